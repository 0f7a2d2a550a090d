import { createHash } from 'node:crypto';
import * as z from 'zod';
import { Fault } from '../errors.ts';
import { isRecord, parseJson } from '../input/json.ts';
import type { KubeObject } from '../kube/objects/metadata.ts';

export const STATE_ANNOTATION = 'runner-medic.dev/state';
const FORMAT_VERSION = 1;

const state = z.lazy(() => {
  const time = z.iso.datetime();
  // Loose, so that fields which a later release adds to this version survive our writes during a rollout.
  const reservation = z.looseObject({
    target: z.string(),
    attempt: z.string(),
    at: time,
    isSole: z.boolean().optional(),
  });
  const resize = z.looseObject({
    id: z.string(),
    nodesPerZone: z.number(),
    at: time,
    operation: z.string().optional(),
    shrinks: z.boolean().optional(),
  });
  const release = z.looseObject({
    id: z.string(),
    after: z.string().optional(),
    isOver: z.boolean().optional(),
  });
  const missing = z.looseObject({ since: time, target: z.number() });
  const exhausted = z.looseObject({
    at: time,
    reason: z.string(),
    message: z.string(),
    zones: z.array(z.string()).optional(),
  });
  const setbacks = z.looseObject({
    count: z.number(),
    at: time,
    cause: z.string().optional(),
    seen: z.looseObject({ upTo: time, ids: z.array(z.string()).optional() }).optional(),
  });
  const bookmark = z.looseObject({ namespace: z.string().optional(), page: z.string(), after: z.string() });
  return z.looseObject({
    version: z.literal(FORMAT_VERSION),
    reservations: z.array(reservation),
    resize: resize.optional(),
    release: release.optional(),
    idleSince: time.optional(),
    missing: missing.optional(),
    exhausted: exhausted.optional(),
    setbacks: setbacks.optional(),
    bookmark: bookmark.optional(),
    expiredAt: time.optional(),
    parked: z
      .array(
        z.looseObject({
          job: z.string(),
          namespace: z.string().optional(),
          environment: z.string().optional(),
          at: time,
        }),
      )
      .optional(),
  });
});

/** What one function remembers about one problem. It is stored in an annotation of a Lease. */
export type State = z.output<typeof state>;
export type Bookmark = NonNullable<State['bookmark']>;
export type Reservation = State['reservations'][number];
export type ResizeRecord = NonNullable<State['resize']>;

export interface StateKey {
  function: string;
  scope: string;
}

export function leaseName(key: StateKey): string {
  const readable = key.scope
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, '-')
    .slice(0, 100);
  const hash = createHash('sha256').update(key.scope).digest('hex').slice(0, 8);
  return `${key.function}-${readable}-${hash}`;
}

/** Fails closed: a Lease that cannot be read is never taken for an empty one, and never overwritten. */
export function stateIn(lease: KubeObject | undefined): State {
  if (!lease) return { version: FORMAT_VERSION, reservations: [] };
  const { namespace, name, annotations } = lease.metadata;
  const stored = parseJson(annotations[STATE_ANNOTATION] ?? '');
  const result = state.safeParse(stored);
  if (result.success) return result.data;
  const isNewer = isRecord(stored) && typeof stored.version === 'number' && stored.version > FORMAT_VERSION;
  const problem = isNewer
    ? 'is of a newer format. Upgrade runner-medic, or reset it'
    : 'is corrupt. To reset it';
  throw new Fault(
    'state-unavailable',
    `The state Lease ${problem}: kubectl -n ${namespace} delete lease ${name}`,
  );
}
