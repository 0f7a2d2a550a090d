import { diagnose } from '../../lib/gke/errors.ts';
import { qualifiedName } from '../../lib/kube/names.ts';
import { type KubeEvent, lastSeen } from '../../lib/kube/objects/event.ts';
import type { Pod } from '../../lib/kube/objects/pod.ts';
import type { Inaction } from '../../lib/pipeline/decision.ts';
import { count } from '../../lib/text.ts';
import { elapsed, formatDuration, MINUTE } from '../../lib/time.ts';
import { type Capacity, NODE_COMES_WITHIN } from './capacity.ts';
import { waitingSince } from './demand.ts';
import type { Pool } from './pool.ts';
import type { Reason } from './reasons.ts';

// A request whose answer was lost has long since landed or died.
const UNCONFIRMED_FOR = MINUTE;
const BACK_OFF_AFTER_FAILURE = 5 * MINUTE;

/** A reason not to grow a pool now, whatever its pods need. */
export type Hold = Pick<Inaction<Reason>, 'outcome' | 'reason' | 'message'>;

export function lastResizeHold(
  { settings: { name }, lastResize, stateFault, operation }: Pool,
  capacity: Capacity,
  now: number,
): Hold | undefined {
  if (stateFault) return { outcome: 'blocked', reason: stateFault.reason, message: stateFault.message };
  if (!lastResize) return undefined;
  const resize = `The resize of ${name} to ${lastResize.nodesPerZone} a zone`;
  const startedAt = Date.parse(lastResize.at);
  if (!operation) {
    const hasLanded = capacity.zones.every(({ target }) => target >= lastResize.nodesPerZone);
    if (hasLanded || elapsed(startedAt, now) >= UNCONFIRMED_FOR) return undefined;
    return {
      outcome: 'waiting',
      reason: 'resize-in-progress',
      message: `${resize} was asked for, and is not confirmed yet`,
    };
  }
  if (!operation.isDone) {
    return {
      outcome: 'waiting',
      reason: 'resize-in-progress',
      message: `${resize} is still running (${operation.name})`,
    };
  }
  // While the nodes that failed are still missing, asking for more would fail the same way.
  const isOver =
    capacity.onItsWay === 0 && elapsed(operation.endedAt ?? startedAt, now) >= BACK_OFF_AFTER_FAILURE;
  if (!operation.failure || isOver) return undefined;
  const { reason, message } = diagnose(operation.failure);
  const isLasting = reason === 'gke-quota-exceeded' || reason === 'gke-stockout';
  return {
    outcome: 'blocked',
    reason: isLasting ? reason : 'gke-refused',
    message: `${resize} failed. ${message}`,
  };
}

export function poolStateHold({ gke: { name, status, statusMessage }, zones }: Pool): Hold | undefined {
  if (['PROVISIONING', 'RECONCILING', 'STOPPING'].includes(status)) {
    return { outcome: 'waiting', reason: 'gke-busy', message: `GKE is changing ${name}, which is ${status}` };
  }
  // A blue-green upgrade has two groups a zone, and one size cannot be right for both.
  if (new Set(zones.map(({ zone }) => zone)).size < zones.length) {
    return { outcome: 'waiting', reason: 'gke-busy', message: `${name} is in a blue-green upgrade` };
  }
  if (status !== 'ERROR' && zones.length > 0) return undefined;
  const state = status === 'ERROR' ? `in error (${statusMessage || 'no detail'})` : 'without instance groups';
  return {
    outcome: 'blocked',
    reason: 'pool-unhealthy',
    message: `GKE reports ${name} ${state}. Repair or replace the pool.`,
  };
}

export function autoscalerHold(
  pool: Pool,
  { onItsWay }: Capacity,
  pods: Pod[],
  scaleUps: KubeEvent[],
  now: number,
): Hold | undefined {
  const { name, assistAutoscalerAfter: after } = pool.settings;
  if (!pool.gke.autoscaling.enabled) return undefined;
  if (after === undefined) {
    const message = `${name} is autoscaled, and left to the autoscaler. Set assistAutoscalerAfter to step in when it does not act.`;
    return { outcome: 'skipped', reason: 'autoscaled-pool', message };
  }
  const waited = pods.reduce((longest, pod) => Math.max(longest, elapsed(waitingSince(pod), now)), 0);
  if (waited < after) {
    const message = `The autoscaler may still grow ${name} (${formatDuration(waited)} of ${formatDuration(after)})`;
    return { outcome: 'waiting', reason: 'autoscaler-has-time', message };
  }
  // Only the Event shows a scale-up of some other pool for these pods.
  const recent = scaleUps.filter((event) => elapsed(lastSeen(event), now) < NODE_COMES_WITHIN);
  const served = new Set(
    recent.map(({ involvedObject }) => involvedObject.uid || qualifiedName(involvedObject)),
  );
  const triggered = pods.find(
    ({ metadata }) => served.has(metadata.uid) || served.has(qualifiedName(metadata)),
  );
  if (onItsWay === 0 && !triggered) return undefined;
  const sign = triggered
    ? `${qualifiedName(triggered.metadata)} triggered it`
    : `${name} has ${count(onItsWay, 'node')} on the way`;
  return { outcome: 'waiting', reason: 'autoscaler-scaling-up', message: `A scale-up is under way: ${sign}` };
}
