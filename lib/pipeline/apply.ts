import { Fault, isFault } from '../errors.ts';
import { pathOf } from '../kube/kinds.ts';
import type { Action, CreateAction, DeleteAction, PatchAction, PatchAllAction } from './action.ts';
import type { Writer } from './pass.ts';

/** What an action started, as the other side names it. */
export interface Receipt {
  operation?: string;
  newJob?: number;
}

/** Performs an action under its preconditions. */
export async function apply(action: Action, writer: Writer): Promise<Receipt> {
  switch (action.type) {
    case 'resize':
      return { operation: (await writer.gke.setSize(action.pool, action.nodesPerZone)).name };
    case 'retry':
      return { newJob: await writer.gitLab.retry(action.job) };
    case 'create':
      await create(action, writer);
      return {};
    case 'patch-all':
      await patchAll(action, writer);
      return {};
    default:
      await change(action, writer);
      return {};
  }
}

async function change(action: PatchAction | DeleteAction, writer: Writer): Promise<void> {
  await write(action, writer).catch((error: unknown) => {
    throw isFault(error, 'not-found') ? new Fault('conflict', error.message, { refused: true }) : error;
  });
}

/** Lets every patch end before it fails, so that the next round sees all that was done. */
async function patchAll({ patches }: PatchAllAction, writer: Writer): Promise<void> {
  const results = await Promise.allSettled(patches.map((patch) => change(patch, writer)));
  const failure = results.find((result) => result.status === 'rejected');
  if (failure) throw failure.reason;
}

async function create({ kind, manifest }: CreateAction, { api }: Writer): Promise<void> {
  const path = pathOf(kind, { namespace: manifest.metadata.namespace });
  await api('POST', path, { apiVersion: kind.apiVersion, kind: kind.kind, ...manifest });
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
