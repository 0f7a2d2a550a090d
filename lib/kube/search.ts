import * as z from 'zod';
import { Fault } from '../errors.ts';
import { parseAnswer } from '../input/json.ts';
import type { Api } from './api.ts';
import type { Kind } from './kinds.ts';
import { readPage } from './live-reader.ts';
import type { ObjectName } from './names.ts';
import { part, text } from './objects/fields.ts';
import type { ClusterReader } from './reader.ts';

const METADATA_ONLY = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json';

const named = z.object({
  metadata: z.object({ namespace: text, name: z.string(), annotations: z.looseObject({}).nullish() }),
});
const expiry = z.object({ metadata: part({ continue: text }) });

export type Named = z.output<typeof named>['metadata'];

/** One page of a list, in the order of `namespace/name`. An empty `page` is the first, and an empty `next` the end. */
export type ReadNames = (
  kind: Kind<unknown>,
  namespace: string | undefined,
  page: string,
) => Promise<{ listed: Named[]; next: string }>;

/** Finds the objects with an annotation, which no selector can, in one go. */
export type Search = (
  kind: Kind<unknown>,
  annotation: string,
  namespace: string | undefined,
) => Promise<{ names: ObjectName[]; isWhole: true }>;

export function liveNames(api: Api): ReadNames {
  return async (kind, namespace, page) => {
    const query: Record<string, string> = page ? { continue: page } : {};
    const { metadata, items } = await readPage(api, kind, namespace, query, METADATA_ONLY).catch(resumption);
    const listed = (items ?? []).map(
      (item) => parseAnswer(named, item, `one of the ${kind.plural}`).metadata,
    );
    return { listed, next: metadata.continue };
  };
}

/** With its refusal of a page that is too old, the API server gives the same place in the present. */
function resumption(error: unknown): z.output<typeof expiry> & { items: [] } {
  const { data } = expiry.safeParse(error instanceof Fault && error.status === 410 && error.answer);
  if (!data?.metadata.continue) throw error;
  return { ...data, items: [] };
}

export function namesIn(cluster: ClusterReader): ReadNames {
  return async (kind, namespace) => {
    const objects = await cluster.list(kind, { namespace });
    return { listed: objects.map((object) => named.parse(object).metadata), next: '' };
  };
}

export function hasAnnotation({ annotations }: Named, annotation: string): boolean {
  return annotation in (annotations ?? {});
}

export function searchIn(cluster: ClusterReader): Search {
  return async (kind, annotation, namespace) => {
    const { listed } = await namesIn(cluster)(kind, namespace, '');
    return { names: listed.filter((one) => hasAnnotation(one, annotation)), isWhole: true };
  };
}
