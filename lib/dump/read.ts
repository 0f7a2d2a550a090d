import type * as z from 'zod';
import { UsageError } from '../errors.ts';
import { instanceGroup, machineType, type MachineType, nodePool, type NodePool } from '../gke/objects.ts';
import { firstIssue, isRecord, parseJson } from '../input/json.ts';
import { readYamlDocuments } from '../input/yaml.ts';
import { EVENTS, isKind, type Kind, KINDS } from '../kube/kinds.ts';
import { eventName, objectName, qualifiedName } from '../kube/names.ts';
import type { KubeObject } from '../kube/objects/metadata.ts';
import { plainText } from '../text.ts';

/** A kind with no entry is unknown. One with an empty entry is known to have no objects. */
export interface Dump {
  objects: Map<Kind<unknown>, Map<string, KubeObject>>;
  nodePools: Map<string, NodePool>;
  targetSizes: Map<string, number>;
  machineTypes: Map<string, MachineType>;
}

// Within one JSON value, a comma would stand here.
const BETWEEN_JSON_VALUES = /(?<=[}\]])\s*\n(?=[{[])/g;

type Fields = Record<string, unknown>;

/** Reads what kubectl and gcloud print as YAML or JSON: objects, lists, or several of them in one file. */
export function parseDump(text: string, file: string): Dump {
  const isJson = /^\s*[{[]/.test(text);
  const values = isJson ? text.split(BETWEEN_JSON_VALUES).map(parseJson) : [undefined];
  if (!values.includes(undefined)) {
    try {
      return collect(values.map((value) => ({ value, where: () => file })));
    } catch {
      // The far slower YAML reader takes a label typed as a number, and knows the line of any other fault.
    }
  }
  const separated = isJson ? text.replace(BETWEEN_JSON_VALUES, '$&--- ') : text;
  const documents = readYamlDocuments(separated, file, { splitJoined: true });
  if (documents.length === 0)
    throw new UsageError(`${file} is empty. Fill it with "kubectl get ... -o yaml".`);
  return collect(
    documents.map((document) => ({
      value: document.value,
      where: (path) => `${file}:${document.locate(path).line}`,
    })),
  );
}

export function objectsOf(dump: Dump, kind: Kind<unknown>): Map<string, KubeObject> {
  const objects = dump.objects.get(kind) ?? new Map<string, KubeObject>();
  dump.objects.set(kind, objects);
  return objects;
}

interface Source {
  value: unknown;
  where: (path: PropertyKey[]) => string;
}

function collect(sources: Source[]): Dump {
  const dump: Dump = {
    objects: new Map(),
    nodePools: new Map(),
    targetSizes: new Map(),
    machineTypes: new Map(),
  };
  for (const source of sources) add(dump, source);
  return dump;
}

function add(dump: Dump, source: Source, listed?: Kind<KubeObject>): void {
  const { value } = source;
  if (Array.isArray(value)) return value.forEach((_, index) => add(dump, child(source, index), listed));
  if (!isRecord(value)) throw notAnObject(source);
  const { kind = listed?.kind } = value;
  if (addGoogleObject(dump, value, source)) return;
  if (typeof kind !== 'string') throw notAnObject(source);

  const isList = kind.endsWith('List') && 'items' in value;
  const known = knownKind(isList ? kind.slice(0, -'List'.length) : kind, value.apiVersion);
  if (known) objectsOf(dump, known); // Even an empty PodList says that pods are known.
  if (isList && value.items !== null) add(dump, child(source, 'items'), known);
  if (known && !isList) addObject(dump, known, source);
}

function addObject(dump: Dump, kind: Kind<KubeObject>, source: Source): void {
  const object = parse(kind.schema, source);
  parse(kind === EVENTS ? eventName : objectName, child(child(source, 'metadata'), 'name'));
  object.metadata.namespace = kind.namespaced ? object.metadata.namespace || 'default' : '';
  objectsOf(dump, kind).set(qualifiedName(object.metadata), object);
}

function knownKind(name: string, apiVersion: unknown): Kind<KubeObject> | undefined {
  return KINDS.find((kind) => isKind(kind, name, typeof apiVersion === 'string' ? apiVersion : ''));
}

function addGoogleObject(dump: Dump, value: Fields, source: Source): boolean {
  const name = String(value.name);
  if (value.kind === 'compute#instanceGroupManager')
    dump.targetSizes.set(name, parse(instanceGroup, source).targetSize);
  else if (value.kind === 'compute#machineType') dump.machineTypes.set(name, parse(machineType, source));
  else if ('instanceGroupUrls' in value) dump.nodePools.set(name, parse(nodePool, source));
  else return false;
  return true;
}

function child({ value, where }: Source, step: string | number): Source {
  return { value: (value as Fields)[step], where: (path) => where([step, ...path]) };
}

function parse<T>(schema: z.ZodType<T>, { value, where }: Source): T {
  const result = schema.safeParse(value);
  if (result.success) return result.data;
  throw new UsageError(
    plainText(`${where(result.error.issues[0]?.path ?? [])}: ${firstIssue(result.error)}`),
  );
}

function notAnObject({ value, where }: Source): UsageError {
  // kubectl prints a List's kind after its items.
  const cause =
    isRecord(value) && 'items' in value
      ? 'this list has no kind, so the file may be cut short'
      : 'this is not a Kubernetes object';
  return new UsageError(`${where([])}: ${cause}. Make the dump with "kubectl get ... -o yaml" or "-o json".`);
}
