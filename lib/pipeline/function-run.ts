import { backOff, mapInRotation } from '../async.ts';
import type { ConfiguredFunction } from '../config/load.ts';
import { Fault } from '../errors.ts';
import type { Signal } from '../events/signal.ts';
import { qualifiedName } from '../kube/names.ts';
import { exemptionFrom, outsideAllowList } from '../safety/exemptions.ts';
import { Guard } from '../safety/guard.ts';
import { count } from '../text.ts';
import {
  type Decision,
  describeTarget,
  type Proposal,
  type Target,
  type Verdict,
  WHOLE_CLUSTER,
} from './decision.ts';
import type { View } from './declaration.ts';
import type { Pass } from './pass.ts';
import {
  type Result,
  resultOfAction,
  resultOfError,
  resultOfInaction,
  resultOfStoppedAction,
  toDecision,
} from './result.ts';

const MAX_ROUNDS = 10;
const SUBJECTS_AT_ONCE = 8;

/** Takes one function through observe, decide, guard, apply and report. It never throws. */
export class FunctionRun {
  readonly #guard: Guard;
  readonly #view: View<unknown>;
  #leftOver = 0;

  constructor(
    private readonly configured: ConfiguredFunction,
    private readonly pass: Pass,
  ) {
    const { cluster, gke, config } = pass;
    this.#guard = new Guard(configured, pass);
    this.#view = {
      settings: configured.settings,
      cluster,
      gke,
      state: (scope) => this.#guard.store.read({ function: configured.declaration.name, scope }),
      namespaces: config.namespaces,
      startupTaints: config.startupTaints,
    };
  }

  async onSignal(signal: Signal): Promise<Decision[]> {
    try {
      return await this.onSubjects(await this.configured.declaration.find(signal, this.#view));
    } catch (error) {
      return [await this.report(this.#failure(WHOLE_CLUSTER, error))];
    }
  }

  async onSubjects(subjects: Target[]): Promise<Decision[]> {
    const decisions = (
      await mapInRotation(subjects, SUBJECTS_AT_ONCE, (subject) => this.#handle(subject))
    ).flat();
    if (this.#leftOver > 0) {
      const message = `Time ran out with ${count(this.#leftOver, 'candidate')} left. The next sweep goes on.`;
      decisions.push(await this.report(resultOfError(WHOLE_CLUSTER, new Fault('out-of-time', message))));
    }
    if (decisions.length > 0) return decisions;
    const where = (subjects.length === 1 && subjects[0]) || WHOLE_CLUSTER;
    return [
      await this.report(
        resultOfError(where, new Fault('nothing-to-do', `Nothing to mend in ${describeTarget(where)}`)),
      ),
    ];
  }

  async report(result: Result): Promise<Decision> {
    const { observer, deadline } = this.pass;
    const decision = toDecision(this.configured.declaration.name, result);
    observer.decided(decision);
    const { writer } = this.#guard;
    // What is blocked will be reported again, so it may yield to the clock. What was applied will not.
    if (writer && (decision.outcome === 'applied' || (decision.outcome === 'blocked' && !deadline.isNear))) {
      await writer.events
        .record(writer.api, decision, result.involved)
        .catch((error: unknown) => observer.warn('Could not record an Event', error));
    }
    return decision;
  }

  async #handle(subject: Target): Promise<Decision[]> {
    const outside = outsideAllowList(subject, this.pass.config.namespaces);
    if (outside) return [await this.report(resultOfInaction(outside))];

    const settled = new Map<string, Decision>();
    let open: Result[] = [];
    for (let round = 1; round <= MAX_ROUNDS; round++) {
      if (this.#isOutOfTime()) return [...settled.values()];
      open = await this.#round(subject, settled).catch((error: unknown) => [this.#failure(subject, error)]);
      if (!open.some(({ reason }) => reason === 'conflict')) break;
      await backOff(round);
    }
    const decisions = [...settled.values()];
    for (const result of open) decisions.push(await this.report(result));
    return decisions;
  }

  /** Adds what it enacts to `settled`, and returns the rest, which a further round may see differently. */
  async #round(subject: Target, settled: Map<string, Decision>): Promise<Result[]> {
    const { declaration, settings } = this.configured;
    const observation = await declaration.observe(subject, this.#view);
    const verdicts = declaration
      .decide(observation, settings, Date.now())
      .filter((verdict) => !settled.has(keyOf(verdict)))
      .map((verdict) => exemptionFrom(verdict, this.pass.config.namespaces) ?? verdict);

    const open: Result[] = [];
    for (const verdict of verdicts) {
      if (verdict.outcome !== 'act') open.push(resultOfInaction(verdict));
      else if (!this.#isOutOfTime()) {
        const result = await this.#enact(verdict);
        if (result.reason === 'conflict') open.push(result);
        else settled.set(keyOf(verdict), await this.report(result));
      }
    }
    return open;
  }

  async #enact(proposal: Proposal): Promise<Result> {
    try {
      return resultOfAction(proposal, await this.#guard.enact(proposal));
    } catch (error) {
      this.#noteBug(error);
      return resultOfStoppedAction(proposal, error);
    }
  }

  #isOutOfTime(): boolean {
    const { isNear } = this.pass.deadline;
    if (isNear) this.#leftOver++;
    return isNear;
  }

  #failure(target: Target, error: unknown): Result {
    this.#noteBug(error);
    return resultOfError(target, error);
  }

  #noteBug(error: unknown): void {
    if (!(error instanceof Fault)) this.pass.observer.warn('Unexpected error', error);
  }
}

function keyOf({ target }: Verdict): string {
  return `${target.kind} ${qualifiedName(target)}`;
}
