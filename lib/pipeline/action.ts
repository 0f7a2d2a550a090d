import type { ZoneSize } from '../gke/reader.ts';
import type { Kind } from '../kube/kinds.ts';
import type { KubeObject } from '../kube/objects/metadata.ts';

/** Another object that the decision rests on, read again just before the write. */
export interface Witness {
  kind: Kind<KubeObject>;
  namespace: string;
  name: string;
  /** `undefined` says that the object did not exist. */
  resourceVersion: string | undefined;
}

interface ObjectAction {
  kind: Kind<unknown>;
  /** As observed. Its UID and resourceVersion are the write's preconditions. */
  object: KubeObject;
  witness?: Witness;
}

export interface PatchAction extends ObjectAction {
  type: 'patch';
  mergePatch: { metadata?: Record<string, unknown>; spec?: Record<string, unknown> };
}

export interface DeleteAction extends ObjectAction {
  type: 'delete';
}

export interface ResizeAction {
  type: 'resize';
  pool: string;
  nodesPerZone: number;
  // GKE's setSize takes no precondition, so these two stand in for one.
  /** The id of the last resize in the pool's Lease. */
  after: string | undefined;
  /** The sizes as observed, read again just before the call. */
  from: ZoneSize[];
}

export type Action = PatchAction | DeleteAction | ResizeAction;
