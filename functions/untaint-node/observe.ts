import { DAEMON_SETS, NODES, PODS } from '../../lib/kube/kinds.ts';
import type { Node } from '../../lib/kube/objects/node.ts';
import type { DaemonSet, Pod } from '../../lib/kube/objects/pod.ts';
import { getExisting } from '../../lib/kube/reader.ts';
import { qualifiedName, type Target } from '../../lib/pipeline/decision.ts';
import type { View } from '../../lib/pipeline/declaration.ts';
import { rulesInForce, type Settings } from './settings.ts';

export interface Observation {
  node: Node;
  /** Those of the rules' DaemonSets that exist. */
  daemonSets: DaemonSet[];
  /** The pods on the node, in those DaemonSets' namespaces. */
  pods: Pod[];
}

export async function observe(subject: Target, { cluster, settings }: View<Settings>): Promise<Observation> {
  const node = await getExisting(cluster, NODES, subject);
  const names = rulesInForce(node, settings.rules).flatMap(({ daemonSets }) => daemonSets);
  const wanted = [...new Map(names.map((name) => [qualifiedName(name), name])).values()];
  const namespaces = [...new Set(wanted.map(({ namespace }) => namespace))];
  const [daemonSets, pods] = await Promise.all([
    Promise.all(wanted.map((name) => cluster.get(DAEMON_SETS, name))),
    Promise.all(
      namespaces.map((namespace) =>
        cluster.list(PODS, { namespace, fields: [['spec.nodeName', '=', subject.name]] }),
      ),
    ),
  ]);
  return { node, daemonSets: daemonSets.filter((daemonSet) => daemonSet !== undefined), pods: pods.flat() };
}
