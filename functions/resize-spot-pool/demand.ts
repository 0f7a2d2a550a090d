import { unmodelledNeed } from '../../lib/fit/room.ts';
import { PODS } from '../../lib/kube/kinds.ts';
import { qualifiedName } from '../../lib/kube/names.ts';
import { conditionOf } from '../../lib/kube/objects/fields.ts';
import { ownerOf } from '../../lib/kube/objects/metadata.ts';
import { isUnschedulable, type Pod } from '../../lib/kube/objects/pod.ts';
import { about, type Inaction } from '../../lib/pipeline/decision.ts';
import { isIgnored } from '../../lib/safety/exemptions.ts';
import type { Reason } from './reasons.ts';

// Every node is refused alike while a claim is unbound. The scheduler's message is the only sign on the pod.
const WAITS_FOR_VOLUME =
  /unbound immediate PersistentVolumeClaims|persistentvolumeclaim "|waiting for ephemeral volume/;

/** Why a pod does not count towards any pool, if it does not. */
export function excusal(pod: Pod): Inaction<Reason> | undefined {
  const name = qualifiedName(pod.metadata);
  const skip = (reason: Inaction<Reason>['reason'], message: string): Inaction<Reason> => ({
    ...about(PODS, pod),
    outcome: 'skipped',
    reason,
    message,
  });
  if (isIgnored(pod)) return skip('ignored', `${name} is to be ignored`);
  if (!isUnschedulable(pod)) return skip('pod-not-waiting', `${name} is not unschedulable`);
  const need = otherNeed(pod);
  return need ? skip('node-would-not-help', `A new node may not help ${name}: ${need}`) : undefined;
}

export function waitingSince(pod: Pod): number {
  return conditionOf(pod, 'PodScheduled')?.lastTransitionTime ?? pod.metadata.creationTimestamp;
}

function otherNeed(pod: Pod): string | undefined {
  if (ownerOf(pod, 'DaemonSet')) return "it is a DaemonSet's pod, for one particular node";
  if (pod.status.nominatedNodeName)
    return `the scheduler is making room for it on ${pod.status.nominatedNodeName}`;
  if (WAITS_FOR_VOLUME.test(conditionOf(pod, 'PodScheduled')?.message ?? '')) return 'it waits for a volume';
  return unmodelledNeed(pod.spec);
}
