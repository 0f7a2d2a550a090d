import type { Budget } from '../config/schema.ts';
import type { Fault } from '../errors.ts';
import type { Kind } from '../kube/kinds.ts';
import { type ObjectName, qualifiedName } from '../kube/names.ts';
import type { KubeObject } from '../kube/objects/metadata.ts';
import type { Memo } from '../safety/memo.ts';
import type { Action } from './action.ts';
import type { CommonReason } from './reasons.ts';

export type Outcome = 'applied' | 'planned' | 'skipped' | 'waiting' | 'blocked' | 'failed';

export interface Target extends ObjectName {
  kind: string;
}

/** The target of a decision that is about no one object. */
export const WHOLE_CLUSTER: Target = { kind: 'Cluster', name: '*' };

/** What the caller, the log and the Event are told. */
export interface Decision {
  function: string;
  target: Target;
  outcome: Outcome;
  reason: string;
  message: string;
  evidence: Record<string, unknown>;
}

export interface Involved {
  kind: Kind<unknown>;
  object: KubeObject;
}

/** The waiting pods that a verdict is about: those that it finds room for, and those that it does not. */
export interface Prospects {
  helped: KubeObject[];
  stranded: KubeObject[];
}

interface Finding<Reason extends string> {
  target: Target;
  reason: Reason | CommonReason;
  /** What was seen. A `blocked` one names the next step and holds no running clock, so that its Event dedupes. */
  message: string;
  evidence?: Record<string, unknown>;
  /** The objects that get the Event. An exemption of any of them overrules the verdict. */
  involved?: Involved[];
  /** Written to the problem's Lease. An action is taken only once that has succeeded. */
  memo?: Memo | undefined;
  prospects?: Prospects;
}

export interface Inaction<Reason extends string = string> extends Finding<Reason> {
  outcome: 'skipped' | 'waiting' | 'blocked';
  /** The Event is the point: it is written even for `waiting`, and once for each outcome and reason. */
  announces?: true;
}

export interface Proposal<Reason extends string = string> extends Finding<Reason> {
  outcome: 'act';
  action: Action;
  /** The change in words, to follow "would" and to start a sentence: `delete x`, `Deleted x`. */
  change: { toDo: string; done: string };
  /** The problem whose budget pays, such as a scale set. Defaults to the memo's, or the target. */
  budgetScope?: string;
  /** Actions that name the same slot share it. Defaults to the object's UID. */
  slot?: string;
  /** Room that actions compete for across budgets, such as a quota's: at most `max` in any `per`. */
  share?: (Budget & { scope: string }) | undefined;
  /** One step of several: once it is applied, the subject is observed and decided again. */
  isStep?: true;
  /** It takes back a change of our own, which no pause, budget or allow-list stops. */
  undoes?: true;
  /** If it comes first in a pass, it finishes an earlier pass's work, and leaves this one its own turn. */
  isLeftOver?: true;
  /** What to write down if a guard or the other side says no. The subject is then decided again. */
  ifStopped?: (fault: Fault) => Memo | undefined;
}

/** What `decide` returns. Only the pipeline turns a proposal into `applied` or `planned`. */
export type Verdict<Reason extends string = string> = Inaction<Reason> | Proposal<Reason>;

export function targetOf(kind: Kind<unknown>, { metadata }: KubeObject): Target {
  return kind.namespaced
    ? { kind: kind.kind, namespace: metadata.namespace, name: metadata.name }
    : { kind: kind.kind, name: metadata.name };
}

export function describeTarget(target: Target): string {
  return target.kind === WHOLE_CLUSTER.kind ? 'the cluster' : `${target.kind} ${qualifiedName(target)}`;
}

/** The start of a verdict on one object. */
export function about(kind: Kind<unknown>, object: KubeObject): { target: Target; involved: Involved[] } {
  return { target: targetOf(kind, object), involved: [{ kind, object }] };
}
