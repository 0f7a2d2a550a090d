import { isFault, tolerate } from '../../lib/errors.ts';
import { PODS, QUOTAS, RUNNER_SETS, RUNNERS } from '../../lib/kube/kinds.ts';
import type { EphemeralRunner, EphemeralRunnerSet } from '../../lib/kube/objects/arc.ts';
import { isAlive, type Pod } from '../../lib/kube/objects/pod.ts';
import type { ResourceQuota } from '../../lib/kube/objects/quota.ts';
import { type ClusterReader, getExisting } from '../../lib/kube/reader.ts';
import type { Target } from '../../lib/pipeline/decision.ts';
import type { View } from '../../lib/pipeline/declaration.ts';
import type { Settings } from './settings.ts';

/** One namespace. `undefined` is a kind that a dump lacks. */
export interface Observation {
  /** The one runner that was asked about. The others still count towards the quota. */
  only?: string | undefined;
  runners: EphemeralRunner[];
  sets: EphemeralRunnerSet[] | undefined;
  pods: Pod[] | undefined;
  quotas: ResourceQuota[] | undefined;
}

export async function observe(subject: Target, { cluster }: View<Settings>): Promise<Observation> {
  const { namespace, name } = subject;
  if (namespace === undefined) return observeNamespace(cluster, name);

  // Nearly every event is about a healthy runner, and two reads settle that.
  const runner = await getExisting(cluster, RUNNERS, subject);
  const pod = await cluster.get(PODS, subject).catch(tolerate('not-in-dump'));
  if (pod && isAlive(pod)) return { runners: [runner], sets: [], pods: [pod], quotas: [] };
  return { ...(await observeNamespace(cluster, namespace)), only: name };
}

// In this order, a pod that starts between two reads is counted twice against the quota, never missed.
async function observeNamespace(cluster: ClusterReader, namespace: string): Promise<Observation> {
  const runners = await cluster.list(RUNNERS, { namespace });
  if (runners.length === 0) return { runners, sets: [], pods: [], quotas: [] };
  const [sets, pods] = await Promise.all([
    cluster
      .list(RUNNER_SETS, { namespace })
      .catch((error: unknown) => (isFault(error, 'not-installed') ? [] : tolerate('not-in-dump')(error))),
    cluster.list(PODS, { namespace }).catch(tolerate('not-in-dump')),
  ]);
  const quotas = await cluster.list(QUOTAS, { namespace }).catch(tolerate('not-in-dump'));
  return { runners, sets, pods, quotas };
}
