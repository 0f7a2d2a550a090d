import { describeMisfit, fits, type Tenant, tenantOf } from '../../lib/fit/room.ts';
import { PODS } from '../../lib/kube/kinds.ts';
import { type ObjectName, qualifiedName } from '../../lib/kube/names.ts';
import { oldestFirst } from '../../lib/kube/objects/metadata.ts';
import type { Pod } from '../../lib/kube/objects/pod.ts';
import { about, type Verdict } from '../../lib/pipeline/decision.ts';
import { capacityOf } from './capacity.ts';
import { excusal, waitingSince } from './demand.ts';
import type { Observation } from './observe.ts';
import { type MissingPool, NODE_POOL } from './pool.ts';
import type { Reason } from './reasons.ts';
import type { Settings } from './settings.ts';
import { type Queue, sizePool } from './sizing.ts';

export function decide(observation: Observation, _: Settings, now: number): Verdict<Reason>[] {
  const { subject, pods, pools } = observation;
  const queues: Queue[] = pools.flatMap((pool) =>
    'fault' in pool ? [] : [{ pool, capacity: capacityOf(pool, observation, now), pods: [] }],
  );
  const missing = pools.filter((pool) => 'fault' in pool).map(missingPool);
  const unserved = pods.toSorted(oldestFirst).flatMap((pod) => excusal(pod) ?? enqueue(pod, queues) ?? []);
  const sized = (chosen: Queue[]): Verdict<Reason>[] =>
    chosen.map((queue) => sizePool(queue, observation.scaleUps, now));
  const isSubject = (name: ObjectName): boolean => qualifiedName(name) === qualifiedName(subject);

  if (subject.kind === NODE_POOL) {
    return [
      ...missing.filter(({ target }) => isSubject(target)),
      ...sized(queues.filter(({ pool }) => isSubject(pool.settings))),
    ];
  }
  if (subject.kind === PODS.kind) {
    const own = queues.filter((queue) => queue.pods.some(({ metadata }) => isSubject(metadata)));
    return [...missing, ...sized(own), ...unserved.filter(({ target }) => isSubject(target))];
  }
  return [...missing, ...sized(queues), ...unserved];
}

/** A pod belongs to the first listed pool whose new node would take it. Says why, if it is not queued there. */
function enqueue(pod: Pod, queues: Queue[]): Verdict<Reason> | undefined {
  const tenant = tenantOf(pod);
  const queue = queues.find(({ capacity }) => capacity.zones.some(({ newNode }) => fits(tenant, newNode)));
  if (queue) {
    const letDown = newNodeDidNotFit(pod, tenant, queue);
    if (!letDown) queue.pods.push(pod);
    return letDown;
  }
  const misfits = queues.flatMap(({ pool, capacity: { zones } }) =>
    zones[0] ? [`On a new node of ${pool.settings.name}, ${describeMisfit(tenant, zones[0].newNode)}`] : [],
  );
  const message = [`${qualifiedName(pod.metadata)} fits no listed pool`, ...misfits].join('. ');
  return { ...about(PODS, pod), outcome: 'skipped', reason: 'fits-no-pool', message };
}

/** The brake for when real nodes differ from our picture of them, which would otherwise grow the pool to its maximum. */
function newNodeDidNotFit(pod: Pod, tenant: Tenant, { pool, capacity }: Queue): Verdict<Reason> | undefined {
  const came = capacity.unused.filter(
    ({ zone, createdAt }) => createdAt > waitingSince(pod) && zone && fits(tenant, zone.newNode),
  );
  const room = came[0]?.room;
  if (!room || capacity.rooms.some((other) => fits(tenant, other))) return undefined;
  const seen = `${room.name} joined ${pool.settings.name} while ${qualifiedName(pod.metadata)} waited, and is unused, but ${describeMisfit(tenant, room)}`;
  const message = `${seen}. More such nodes would not help: change the pod, or the pool's allocatable, labels or startupTaints.`;
  return { ...about(PODS, pod), outcome: 'blocked', reason: 'new-node-did-not-fit', message };
}

function missingPool({ settings: { name }, fault }: MissingPool): Verdict<Reason> {
  return {
    target: { kind: NODE_POOL, name },
    outcome: 'blocked',
    reason: fault.reason,
    message: `Cannot read pool ${name}. ${fault.message}`,
  };
}
