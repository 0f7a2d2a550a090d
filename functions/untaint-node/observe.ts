import { DAEMON_SETS, NODES, PODS } from '../../lib/kube/kinds.ts';
import { qualifiedName } from '../../lib/kube/names.ts';
import { isOwnedBy } from '../../lib/kube/objects/metadata.ts';
import type { Node } from '../../lib/kube/objects/node.ts';
import { type DaemonSet, intendedNode, type Pod } from '../../lib/kube/objects/pod.ts';
import { getExisting } from '../../lib/kube/reader.ts';
import type { Target } from '../../lib/pipeline/decision.ts';
import type { View } from '../../lib/pipeline/declaration.ts';
import { rulesInForce, type Settings } from './settings.ts';

export interface Observation {
  node: Node;
  /** Those of the rules' DaemonSets that exist. */
  daemonSets: DaemonSet[];
  /** The pods on the node or meant for it, in those DaemonSets' namespaces. */
  pods: Pod[];
}

export async function observe(subject: Target, { cluster, settings }: View<Settings>): Promise<Observation> {
  const node = await getExisting(cluster, NODES, subject);
  const names = rulesInForce(node, settings.rules).flatMap(({ daemonSets }) => daemonSets);
  const wanted = [...new Map(names.map((name) => [qualifiedName(name), name])).values()];
  const namespaces = [...new Set(wanted.map(({ namespace }) => namespace))];
  const podsOn = async (nodeName: string): Promise<Pod[]> => {
    const lists = namespaces.map((namespace) =>
      cluster.list(PODS, { namespace, fields: [['spec.nodeName', '=', nodeName]] }),
    );
    return (await Promise.all(lists)).flat();
  };
  const [found, bound] = await Promise.all([
    Promise.all(wanted.map((name) => cluster.get(DAEMON_SETS, name))),
    podsOn(subject.name),
  ]);
  const daemonSets = found.filter((daemonSet) => daemonSet !== undefined);

  // A pod that cannot be scheduled is on no node, and its state is the explanation.
  const lacksPod = daemonSets.some((daemonSet) => !bound.some((pod) => isOwnedBy(pod, daemonSet)));
  const unbound = lacksPod ? (await podsOn('')).filter((pod) => intendedNode(pod) === subject.name) : [];
  return { node, daemonSets, pods: [...bound, ...unbound] };
}
