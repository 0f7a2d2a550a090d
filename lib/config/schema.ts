import * as z from 'zod';
import type { StartupTaint } from '../fit/taints.ts';
import { isRecord } from '../input/json.ts';
import { type LabelTerm, parseLabelSelector } from '../kube/label-selector.ts';
import { isDnsLabel, namespaceName, validName } from '../kube/names.ts';
import type { Remediation } from '../pipeline/declaration.ts';
import { duration, nonEmptyList, parsedText, section, wholeNumber } from './fields.ts';
import { contestedTaints, type NodeGroup, nodeGroups } from './node-groups.ts';
import type { Problem } from './problems.ts';

// A Lease holds one entry for each action, and must stay within the size limit of annotations.
const LARGEST_BUDGET = 1000;

const mode = z.enum(['dry-run', 'enforce'], 'must be dry-run or enforce');
export type Mode = z.output<typeof mode>;

export interface Budget {
  max: number;
  per: number;
}

function bareUrl(value: string): URL | undefined {
  const url = URL.canParse(value) ? new URL(value) : undefined;
  return url && /^https?:$/.test(url.protocol) && !url.username && !url.password && !url.search
    ? url
    : undefined;
}

function baseUrl(path: RegExp): z.ZodType<string> {
  return parsedText('a base URL with no path, such as https://host:443', (value) => {
    const url = bareUrl(value);
    return url && path.test(url.pathname) ? url.origin : undefined;
  });
}

const gke = section({
  project: validName('project id', (id) => /^[a-z0-9][-a-z0-9.:]*$/.test(id)),
  location: validName('region or zone', isDnsLabel),
  cluster: validName('cluster name', isDnsLabel),
  endpoint: z.enum(['dns', 'ip', 'private-ip'], 'must be dns, ip or private-ip').optional(),
  containerEndpoint: baseUrl(/^(\/v1)?\/?$/).prefault('https://container.googleapis.com'),
  computeEndpoint: baseUrl(/^(\/compute\/v1)?\/?$/).prefault('https://compute.googleapis.com'),
});
export type GkeConfig = z.output<typeof gke>;

const gitLabUrl = parsedText('the URL of a GitLab, such as https://gitlab.example.com', (value) => {
  const url = bareUrl(value);
  return url && url.origin + url.pathname.replace(/(\/api\/v4)?\/?$/, '');
});
const gitlab = section({
  url: gitLabUrl,
  otherUrls: z.array(gitLabUrl).default([]),
  caFile: z.string().optional(),
});
export type GitLabConfig = z.output<typeof gitlab>;

const labelSelector = parsedText(
  'a label selector: write key, !key, key=value or key!=value, joined by commas',
  parseLabelSelector,
);

interface FunctionEntry {
  mode?: Mode | undefined;
  budget?: Budget;
}

export function functionSchema({ settings, budget }: Remediation): z.ZodType<FunctionEntry> {
  const budgetKey = budget && {
    budget: section({
      max: wholeNumber(0, LARGEST_BUDGET).default(budget.max),
      per: duration.prefault(budget.per),
    }).prefault({}),
  };
  const entry = section({ ...settings, ...budgetKey, mode: mode.optional() }) as z.ZodType<FunctionEntry>;
  // A name with nothing after it lists the function with its defaults.
  return z.preprocess((value) => value ?? {}, entry);
}

export interface ConfigFile {
  mode: Mode;
  stateNamespace: string;
  namespaces?: string[] | undefined;
  podSelectors?: LabelTerm[][] | undefined;
  gke?: GkeConfig | undefined;
  gitlab?: GitLabConfig | undefined;
  nodeGroups: NodeGroup[];
  functions: Record<string, FunctionEntry | undefined>;
}

/** Given the `file` that it is for, it spares itself the schemas of the functions that are not listed there. */
export function configSchema(catalogue: Remediation[], file?: unknown): z.ZodType<ConfigFile> {
  const listed = isRecord(file) && isRecord(file.functions) ? file.functions : undefined;
  const absent = z.never().optional();
  const entries = catalogue.map(
    (entry) =>
      [entry.name, listed && !(entry.name in listed) ? absent : functionSchema(entry).optional()] as const,
  );
  return section({
    mode: mode.default('dry-run'),
    stateNamespace: namespaceName.default('runner-medic'),
    namespaces: nonEmptyList(namespaceName).optional(),
    podSelectors: nonEmptyList(labelSelector).optional(),
    gke: gke.optional(),
    gitlab: gitlab.optional(),
    nodeGroups: nodeGroups.default([]),
    functions: section(Object.fromEntries(entries)),
  });
}

/** What is wrong between the parts of a configuration, each of which is valid by itself. */
export function contradictions(config: ConfigFile, catalogue: Remediation[]): Problem[] {
  const listed = catalogue.filter(({ name }) => config.functions[name]);
  if (listed.length === 0)
    return [{ path: ['functions'], message: 'lists no function, so nothing would run' }];
  const lacking = {
    gke: config.gke ? undefined : 'gke: {project, location, cluster}',
    gitlab: config.gitlab ? undefined : 'gitlab: {url}',
    nodeGroups: config.nodeGroups.length > 0 ? undefined : 'nodeGroups: [{name, labels, taints}]',
  };
  const unmet = listed.flatMap(({ name, needs }) =>
    needs && lacking[needs]
      ? [{ path: ['functions', name], message: `needs the top-level setting ${lacking[needs]}` }]
      : [],
  );
  return [...unmet, ...contestedTaints(config.nodeGroups, startupTaintsOf(config, catalogue))];
}

export function startupTaintsOf({ functions }: ConfigFile, catalogue: Remediation[]): StartupTaint[] {
  return catalogue.flatMap(
    (entry) => (functions[entry.name] && entry.startupTaints?.(functions[entry.name])) ?? [],
  );
}
