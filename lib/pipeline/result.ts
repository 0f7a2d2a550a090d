import { Fault } from '../errors.ts';
import type { Enacted } from '../safety/guard.ts';
import { messageOf, plainText } from '../text.ts';
import type { Decision, Inaction, Involved, Proposal, Target } from './decision.ts';
import { COMMON_REASONS } from './reasons.ts';

/** A decision before it is reported. */
export interface Result extends Omit<Decision, 'function'> {
  involved: Involved[];
}

export function resultOfInaction({
  target,
  outcome,
  reason,
  message,
  evidence = {},
  involved = [],
}: Inaction): Result {
  return { target, outcome, reason, message, evidence, involved };
}

export function resultOfAction(proposal: Proposal, { outcome, operation }: Enacted): Result {
  const { target, reason, change, message, evidence, involved = [] } = proposal;
  const lead = outcome === 'applied' ? change.done : `Would ${change.toDo}`;
  return {
    target,
    outcome,
    reason,
    message: `${lead}: ${message}`,
    evidence: { ...evidence, ...(operation && { operation }) },
    involved,
  };
}

export function resultOfError(target: Target, error: unknown): Result {
  const reason = error instanceof Fault ? error.reason : 'internal-error';
  return {
    target,
    outcome: COMMON_REASONS[reason].outcome,
    reason,
    message: messageOf(error),
    evidence: {},
    involved: [],
  };
}

export function resultOfStoppedAction(proposal: Proposal, error: unknown): Result {
  const { target, change, evidence, involved = [] } = proposal;
  const result = resultOfError(target, error);
  return {
    ...result,
    message: `Could not ${change.toDo}. ${result.message}`,
    evidence: { ...evidence, wanted: proposal.reason },
    // A pause means no writes at all, so it leaves no Event either.
    involved: result.reason === 'paused' ? [] : involved,
  };
}

export function toDecision(
  functionName: string,
  { target, outcome, reason, message, evidence }: Result,
): Decision {
  return { function: functionName, target, outcome, reason, message: plainText(message), evidence };
}
