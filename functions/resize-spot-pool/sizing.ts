import { tenantOf } from '../../lib/fit/room.ts';
import { PODS } from '../../lib/kube/kinds.ts';
import { qualifiedName } from '../../lib/kube/names.ts';
import type { KubeEvent } from '../../lib/kube/objects/event.ts';
import type { Pod } from '../../lib/kube/objects/pod.ts';
import { formatResources } from '../../lib/kube/quantity.ts';
import type { Verdict } from '../../lib/pipeline/decision.ts';
import { count } from '../../lib/text.ts';
import type { Capacity } from './capacity.ts';
import { autoscalerHold, type Hold, lastResizeHold, poolStateHold } from './holds.ts';
import { pack } from './packing.ts';
import { NODE_POOL, type Pool } from './pool.ts';
import type { Reason } from './reasons.ts';

/** A pool and the pods that belong to it, oldest first. */
export interface Queue {
  pool: Pool;
  capacity: Capacity;
  pods: Pod[];
}

interface Limit {
  perZone: number;
  source: string;
}

export function sizePool(queue: Queue, scaleUps: KubeEvent[], now: number): Verdict<Reason> {
  const { pool, capacity, pods } = queue;
  const { name } = pool.settings;
  const hold =
    lastResizeHold(pool, capacity, now) ??
    poolStateHold(pool) ??
    idleHold(queue) ??
    autoscalerHold(pool, capacity, pods, scaleUps, now);
  if (hold) return { ...basics(queue), ...hold };

  const limit = limitOf(pool);
  const { extraNodes, nodesPerZone, leftOver } = pack(pods.map(tenantOf), capacity, limit.perZone);
  const waiting = count(pods.length, 'waiting pod');
  const sizes = capacity.zones.map(({ target }) => target).join('/');
  if (extraNodes === 0 && leftOver === 0) {
    const message = `${name} has room for its ${waiting}, counting ${count(capacity.onItsWay, 'node')} on the way`;
    return { ...basics(queue), outcome: 'waiting', reason: 'capacity-on-its-way', message };
  }
  if (extraNodes === 0) {
    const message = `${name} has no room for ${count(leftOver, 'pod')}, and at ${sizes} nodes by zone it cannot grow within ${limit.source}. Raise that, or let the pods wait.`;
    return { ...basics(queue), outcome: 'blocked', reason: 'at-maximum', message };
  }
  // GKE gives every zone the same size, so the largest zone sets the floor.
  if (nodesPerZone > limit.perZone) {
    const message = `${name} has ${sizes} nodes by zone, and any size within ${limit.source} would shrink a zone. Raise that, or even the zones out.`;
    return { ...basics(queue), outcome: 'blocked', reason: 'uneven-zones', message };
  }

  const total = nodesPerZone * capacity.zones.length;
  const growth = `${name} from ${capacity.target} to ${count(total, 'node')} (${nodesPerZone} a zone)`;
  const capped = leftOver > 0 ? `. ${limit.source} leaves no room for ${leftOver} of the pods` : '';
  const { evidence, ...subject } = basics(queue);
  return {
    ...subject,
    outcome: 'act',
    action: { type: 'resize', pool: name, nodesPerZone, after: pool.lastResize?.id, from: pool.zones },
    change: { toDo: `grow ${growth}`, done: `Asked GKE to grow ${growth}` },
    reason: 'pods-need-nodes',
    message: `it is ${count(extraNodes, 'node')} short for ${waiting}, counting ${capacity.onItsWay} on the way${capped}`,
    evidence: { ...evidence, nodesPerZone },
  };
}

function idleHold({ pool: { settings, operation }, pods }: Queue): Hold | undefined {
  if (pods.length > 0) return undefined;
  const result = operation && !operation.failure ? `. Its last resize succeeded (${operation.name})` : '';
  return {
    outcome: 'skipped',
    reason: 'no-waiting-pods',
    message: `No pod waits for ${settings.name}${result}`,
  };
}

function limitOf({ settings: { maxNodes }, gke: { autoscaling }, zones }: Pool): Limit {
  const spread = (total: number): number => Math.floor(total / zones.length);
  const own = { perZone: spread(maxNodes), source: `maxNodes (${maxNodes})` };
  if (!autoscaling.enabled) return own;
  const { totalMaxNodeCount: total, maxNodeCount: perZone } = autoscaling;
  const theirs = total
    ? { perZone: spread(total), source: `the autoscaler's maximum (${total})` }
    : { perZone, source: `the autoscaler's maximum (${perZone} a zone)` };
  return theirs.perZone < own.perZone ? theirs : own;
}

function basics({ pool, capacity, pods }: Queue): Pick<Verdict, 'target' | 'involved' | 'evidence'> {
  return {
    target: { kind: NODE_POOL, name: pool.settings.name },
    // A pool is no Kubernetes object, so its Events go to the pod that has waited longest.
    involved: pods.slice(0, 1).map((object) => ({ kind: PODS, object })),
    evidence: {
      waitingPods: pods.length,
      firstPods: pods.slice(0, 5).map(({ metadata }) => qualifiedName(metadata)),
      targetSizes: Object.fromEntries(capacity.zones.map(({ zone, target }) => [zone, target])),
      onItsWay: capacity.onItsWay,
      freeOnNewNode: formatResources(capacity.zones[0]?.newNode.free ?? {}),
      lastOperation: pool.operation,
    },
  };
}
