import { Fault, rethrowAsRefusal } from '../errors.ts';
import { podsByNode } from '../fit/room.ts';
import { isInPool } from '../gke/node-template.ts';
import { NODES, PODS } from '../kube/kinds.ts';
import { isNodeAgent } from '../kube/objects/pod.ts';
import type { ClusterReader } from '../kube/reader.ts';
import { BOUND_AND_ALIVE } from '../scheduling/waiting-pods.ts';
import type { Action, ResizeAction, Witness } from './action.ts';
import type { Pass } from './pass.ts';

/** Reads again what an action rests on and no precondition can cover. A change is a conflict. */
export async function lookAgain(action: Action, pass: Pass): Promise<void> {
  if (action.type === 'resize') return lookAtPool(action, pass);
  const changes = action.type === 'patch-all' ? action.patches : [action];
  const witnesses = changes.flatMap((change) => ('witness' in change && change.witness) || []);
  await Promise.all(witnesses.map((witness) => lookAtWitness(witness, pass.cluster)));
}

function lookAtWitness(witness: Witness, cluster: ClusterReader): Promise<void> {
  const { kind, namespace, name, resourceVersion } = witness;
  const current = cluster.get(kind, witness).then((object) => object?.metadata.resourceVersion);
  return confirm(current, resourceVersion, `${kind.kind} ${namespace}/${name}`);
}

async function lookAtPool({ pool, from, shrinks }: ResizeAction, { gke, cluster }: Pass): Promise<void> {
  // If the autoscaler or a person has grown a zone meanwhile, our size could shrink it.
  await Promise.all(
    from.map(({ group, target }) => confirm(gke.targetSize(group), target, `The size of ${pool}`)),
  );
  if (shrinks) await confirm(isVacant(pool, cluster), true, `A node of ${pool}`);
}

async function isVacant(pool: string, cluster: ClusterReader): Promise<boolean> {
  const nodes = (await cluster.list(NODES)).filter((node) => isInPool(node, pool));
  const onNodes = nodes.map(({ metadata }) => metadata.name);
  const podsOn = podsByNode(await cluster.list(PODS, { fields: BOUND_AND_ALIVE, onNodes }));
  return nodes.every((node) => node.spec.unschedulable && podsOn(node).every(isNodeAgent));
}

async function confirm<T>(reading: Promise<T>, observed: T, what: string): Promise<void> {
  const current = await reading.catch(rethrowAsRefusal);
  if (current !== observed) throw new Fault('conflict', `${what} has just changed`, { refused: true });
}
