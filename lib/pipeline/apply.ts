import { Fault, isFault, rethrowAsRefusal } from '../errors.ts';
import type { GkeClient } from '../gke/reader.ts';
import { pathOf } from '../kube/kinds.ts';
import type { ClusterReader } from '../kube/reader.ts';
import type { Action, DeleteAction, PatchAction, ResizeAction } from './action.ts';
import type { Writer } from './pass.ts';

/** Performs an action under its preconditions. Returns the name of the cloud operation, if it started one. */
export async function apply(
  action: Action,
  cluster: ClusterReader,
  writer: Writer,
): Promise<string | undefined> {
  if (action.type === 'resize') return resize(action, writer.gke);
  const { witness } = action;
  if (witness) {
    const current = cluster.get(witness.kind, witness).then((object) => object?.metadata.resourceVersion);
    await confirm(
      current,
      witness.resourceVersion,
      `${witness.kind.kind} ${witness.namespace}/${witness.name}`,
    );
  }
  await write(action, writer).catch((error: unknown) => {
    throw isFault(error, 'not-found') ? new Fault('conflict', error.message, { refused: true }) : error;
  });
  return undefined;
}

function write(action: PatchAction | DeleteAction, { api }: Writer): Promise<unknown> {
  const { uid, resourceVersion } = action.object.metadata;
  const path = pathOf(action.kind, action.object.metadata);
  if (action.type === 'patch') {
    const { mergePatch } = action;
    return api('PATCH', path, { ...mergePatch, metadata: { ...mergePatch.metadata, uid, resourceVersion } });
  }
  // Foreground would let the garbage collector take the pod before the owner's finalizers have run.
  const options = { preconditions: { uid, resourceVersion }, propagationPolicy: 'Background' };
  return api('DELETE', path, { apiVersion: 'v1', kind: 'DeleteOptions', ...options });
}

async function resize({ pool, nodesPerZone, from }: ResizeAction, gke: GkeClient): Promise<string> {
  // If the autoscaler or a person has grown a zone meanwhile, our size could shrink it.
  await Promise.all(
    from.map(({ group, target }) => confirm(gke.targetSize(group), target, `The size of ${pool}`)),
  );
  return (await gke.setSize(pool, nodesPerZone)).name;
}

async function confirm<T>(reading: Promise<T>, observed: T, what: string): Promise<void> {
  const current = await reading.catch(rethrowAsRefusal);
  if (current !== observed) throw new Fault('conflict', `${what} has just changed`, { refused: true });
}
