import type * as z from 'zod';
import type { NodeGroup } from '../config/node-groups.ts';
import type { Mode } from '../config/schema.ts';
import type { Check } from '../doctor/check.ts';
import type { Signal, SignalKind } from '../events/signal.ts';
import type { StartupTaint } from '../fit/taints.ts';
import type { GitLabReader } from '../gitlab/reader.ts';
import type { GkeReader } from '../gke/reader.ts';
import type { Kind } from '../kube/kinds.ts';
import type { ObjectName } from '../kube/names.ts';
import type { ClusterReader } from '../kube/reader.ts';
import type { Search } from '../kube/search.ts';
import type { AllowList } from '../safety/exemptions.ts';
import type { State } from '../safety/state.ts';
import type { Advice } from './advice.ts';
import type { Target, Verdict } from './decision.ts';

/** The part of the configuration that is no one function's own. */
export interface Surroundings {
  stateNamespace: string;
  namespaces: AllowList;
  nodeGroups: NodeGroup[];
  /** The taints that any configured function takes off new nodes. */
  startupTaints: StartupTaint[];
  /** The label that a configured function needs on a group's nodes, with the group's name as its value. */
  groupLabel: string | undefined;
  /** The addresses that the configured GitLab goes by. */
  gitLabUrls: string[];
}

/** All that a function may see of the world. Nothing here can write. */
export interface View<Settings> extends Surroundings {
  settings: Settings;
  /** Absent when a person named the subject. */
  signal: Signal | undefined;
  cluster: ClusterReader;
  /** None of our functions calls it, but it is released, and users' own may. */
  search: Search;
  /** A search for a sweep of the allowed namespaces, which may take several to get round. */
  scan(kind: Kind<unknown>, annotation: string): AsyncIterable<Lead>;
  gke: GkeReader;
  gitLab: GitLabReader;
  /** The function's own stored state for one problem. */
  state(scope: string): Promise<State>;
  /** Asks the functions that advise on this kind. For pods, the subject may be the whole cluster. */
  consult(kind: 'Pod' | 'Node', subject: Target): Promise<Advice[]>;
}

/** What `doctor` lets a function look at. */
export interface Premises<Settings> extends Omit<
  View<Settings>,
  'signal' | 'search' | 'scan' | 'state' | 'consult'
> {
  mode: Mode;
  /** The mode of each configured function. */
  modes: Record<string, Mode>;
}

/** A subject, or a place that could not be searched for subjects, which must not hide those found elsewhere. */
export type Lead = Target | { unsearched: Target; error: unknown };

export interface Permission {
  kind: Kind<unknown>;
  verbs: ('get' | 'list' | 'create' | 'update' | 'patch' | 'delete')[];
  /** Narrows it from the whole cluster to one namespace, or to one object. */
  only?: 'stateNamespace' | { namespace: string; name: string } | undefined;
  /** With `stateNamespace`, the one object there. */
  name?: string | undefined;
  /** It is granted only if the function's settings use this key. */
  withSetting?: string | undefined;
  /** The function decides without it too, so `plan` does not ask for the kind. */
  isOptional?: true;
}

/** The kinds that `name` and `namespace/name` refer to. */
export interface TargetKinds {
  named?: string;
  namespaced?: string;
}

export interface TargetGrammar {
  form: string;
  parse(text: string): Target | undefined;
}

export interface Declaration<
  Shape extends z.ZodRawShape = z.ZodRawShape,
  Observation = unknown,
  Reason extends string = string,
  Settings = z.output<z.ZodObject<Shape>>,
> {
  name: string;
  summary: string;
  signals: SignalKind[];
  /** The function's keys in the configuration. The pipeline adds `mode` and `budget`. */
  settings: Shape;
  /** Its own reason codes, each with its meaning. */
  reasons: Record<Reason, string>;
  /** The kind that the function is about comes first. */
  permissions: Permission[];
  /** Its IAM permissions in Google Cloud. */
  googlePermissions?: string[];
  /** It keeps a replica warm, since a start would be too slow, or would need the node that it is to provide. */
  isUrgent?: true;
  /** The default budget, as it would be configured. A function without one cannot be given one. */
  budget?: { max: number; per: string };
  /** A top-level setting without which it cannot run. */
  needs?: 'gke' | 'gitlab' | 'nodeGroups';
  /** It gets pods a node, or nodes ready for pods, so other functions may ask what it would do about one. */
  advisesOn?: 'Pod' | 'Node';
  /** Its sweep has a verdict for every waiting pod, at about the cost of one, so it can answer a burst of their events. */
  sweepsWaitingPods?: true;
  /** What `run <function> <target>` takes. */
  runTargets: TargetKinds | TargetGrammar;

  startupTaints?(settings: Settings): StartupTaint[];
  /** Those whose pods it wants to hear of, so that no other namespace is watched. */
  daemonSets?(settings: Settings): ObjectName[];
  groupLabel?(settings: Settings): string;
  /** Checks for `doctor` that the settings fit the world. */
  examine?(premises: Premises<Settings>): Check[] | Promise<Check[]>;
  /** Lets a payload rule an event out, with no API call. */
  concerns?(signal: Signal, settings: Settings, surroundings: Surroundings): boolean;
  /** The subjects to observe and decide on, each apart from the others. */
  find(signal: Signal, view: View<Settings>): Lead[] | Promise<Lead[]> | AsyncIterable<Lead>;
  observe(subject: Target, view: View<Settings>): Promise<Observation>;
  decide(observation: Observation, settings: Settings, now: number): Verdict<NoInfer<Reason>>[];
}

/** A declaration whose own types the pipeline need not know. */
export type Remediation = Declaration<z.ZodRawShape, unknown, string, unknown>;

export function defineFunction<Shape extends z.ZodRawShape, Observation, Reason extends string>(
  declaration: Declaration<Shape, Observation, Reason>,
): Remediation {
  return declaration;
}
