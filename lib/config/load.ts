import { isDeepStrictEqual } from 'node:util';
import { UsageError } from '../errors.ts';
import { isRecord } from '../input/json.ts';
import { nearest } from '../input/nearest.ts';
import { readTextFile } from '../input/text-file.ts';
import { readYamlDocuments } from '../input/yaml.ts';
import type { Remediation, Surroundings } from '../pipeline/declaration.ts';
import { quote } from '../text.ts';
import { configError, type Problem, problemsOf, wordIssue } from './problems.ts';
import {
  type Budget,
  type ConfigFile,
  configSchema,
  contradictions,
  functionSchema,
  type Mode,
  startupTaintsOf,
} from './schema.ts';

export interface ConfiguredFunction {
  declaration: Remediation;
  settings: unknown;
  mode: Mode;
  budget: Budget | undefined;
}

export interface Config extends Pick<ConfigFile, 'gke' | 'gitlab' | 'podSelectors'>, Surroundings {
  functions: ConfiguredFunction[];
}

/** With no file, the functions that need no settings run, as a dry run. */
export function loadConfig(file: string | undefined, catalogue: Remediation[]): Config {
  if (file !== undefined) return parseConfig(readTextFile(file), file, catalogue);
  return parseConfig(defaultConfigText(catalogue), 'the default configuration', catalogue);
}

export function defaultConfigText(catalogue: Remediation[]): string {
  const selfSufficient = catalogue.filter(
    (entry) => !entry.needs && functionSchema(entry).safeParse({}).success,
  );
  return `mode: dry-run\nfunctions:\n${selfSufficient.map(({ name }) => `  ${name}: {}\n`).join('') || '  {}\n'}`;
}

export function parseConfig(text: string, file: string, catalogue: Remediation[]): Config {
  const documents = readYamlDocuments(text, file);
  const problems: Problem[] = [];
  const merged = documents.reduce<unknown>((all, { value }) => merge(all, value, [], problems), undefined);
  const written = withoutAnchorKeys(merged ?? {});
  const result = configSchema(catalogue, written).safeParse(written, {
    error: wordIssue,
    jitless: true,
  });
  problems.push(
    ...(result.success ? contradictions(result.data, catalogue) : result.error.issues.flatMap(problemsOf)),
  );
  if (result.data && problems.length === 0) return resolve(result.data, catalogue);
  throw configError(file, documents, problems);
}

/** Narrows to the functions named on the command line, or keeps all when none is. */
export function selectFunctions(
  config: Config,
  names: string[],
  catalogue: Remediation[],
): ConfiguredFunction[] {
  const known = catalogue.map(({ name }) => name);
  for (const name of names) {
    if (!known.includes(name)) {
      throw new UsageError(`There is no function ${quote(name)}. Did you mean ${nearest(name, known)}?`);
    }
    if (!config.functions.some(({ declaration }) => declaration.name === name)) {
      throw new UsageError(
        `${name} is not configured. List it under "functions" in the file given by --config or RUNNER_MEDIC_CONFIG.`,
      );
    }
  }
  return config.functions.filter(({ declaration }) => names.length === 0 || names.includes(declaration.name));
}

function resolve(file: ConfigFile, catalogue: Remediation[]): Config {
  const { mode, functions: entries, namespaces, ...shared } = file;
  const functions = catalogue.flatMap((declaration) => {
    const settings = entries[declaration.name];
    return settings ? [{ declaration, settings, mode: settings.mode ?? mode, budget: settings.budget }] : [];
  });
  const [groupLabel] = functions.flatMap(
    ({ declaration, settings }) => declaration.groupLabel?.(settings) ?? [],
  );
  const gitLabUrls = file.gitlab ? [file.gitlab.url, ...file.gitlab.otherUrls] : [];
  return {
    ...shared,
    namespaces,
    functions,
    groupLabel,
    gitLabUrls,
    startupTaints: startupTaintsOf(file, catalogue),
  };
}

/** Several documents add up to one configuration, as long as they do not disagree. */
function merge(earlier: unknown, later: unknown, path: string[], problems: Problem[]): unknown {
  if (earlier === undefined || isDeepStrictEqual(earlier, later)) return later;
  if (!isRecord(earlier) || !isRecord(later)) {
    problems.push({ path, message: 'an earlier document of this file gives it another value' });
    return earlier;
  }
  const before = new Map(Object.entries(earlier));
  const added = Object.entries(later).map(([key, value]) => [
    key,
    merge(before.get(key), value, [...path, key], problems),
  ]);
  return { ...earlier, ...Object.fromEntries(added) };
}

/** Top-level keys that start with `x-` or `.` only hold YAML anchors, as in Compose and GitLab CI. */
function withoutAnchorKeys(value: unknown): unknown {
  return isRecord(value)
    ? Object.fromEntries(Object.entries(value).filter(([key]) => !/^(x-|\.)/.test(key)))
    : value;
}
