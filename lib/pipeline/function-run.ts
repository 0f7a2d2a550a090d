import { backOff, mapAsTheyCome, mapInRotation, mapPatiently } from '../async.ts';
import { clusterTime } from '../clock.ts';
import type { ConfiguredFunction } from '../config/load.ts';
import { Fault } from '../errors.ts';
import type { Signal } from '../events/signal.ts';
import { searchIn } from '../kube/search.ts';
import { Bookmarks } from '../safety/bookmarks.ts';
import { exemptionFrom, outsideAllowList } from '../safety/exemptions.ts';
import { Guard } from '../safety/guard.ts';
import type { Memo } from '../safety/memo.ts';
import type { StateKey } from '../safety/state.ts';
import { count } from '../text.ts';
import { SECOND } from '../time.ts';
import { consult } from './advice.ts';
import { type Decision, describeTarget, type Proposal, type Target, WHOLE_CLUSTER } from './decision.ts';
import type { Lead, View } from './declaration.ts';
import type { Pass } from './pass.ts';
import {
  type Result,
  resultOfAction,
  resultOfError,
  resultOfInaction,
  resultOfStoppedAction,
  toDecision,
} from './result.ts';
import { Scan } from './scan.ts';
import { Settled } from './settled.ts';

const MAX_ROUNDS = 10;
const SUBJECTS_AT_ONCE = 8;
// A write that hangs, as behind a stuck admission webhook, must not use up the time of those after it.
const PATIENCE = SECOND;

/** What one round leaves over. */
interface Round {
  /** The results that a further round may see differently. */
  open: Result[];
  memos: Memo[];
  goesOn: boolean;
}

/** Takes one function through observe, decide, guard, apply and report. It never throws. */
export class FunctionRun {
  readonly #guard: Guard;
  readonly #view: View<unknown>;
  readonly #leftOver: Target[] = [];

  constructor(
    private readonly configured: ConfiguredFunction,
    private readonly pass: Pass,
  ) {
    const { cluster, gke, gitLab, config } = pass;
    const keyOf = (scope: string): StateKey => ({ function: configured.declaration.name, scope });
    this.#guard = new Guard(configured, pass);
    this.#view = {
      ...config,
      settings: configured.settings,
      signal: undefined,
      cluster,
      search: searchIn(cluster),
      scan: (kind, annotation) =>
        new Scan(kind, annotation, pass).leads(
          new Bookmarks(keyOf(`scan of ${kind.plural}`), pass.places, this.#guard),
        ),
      gke,
      gitLab,
      state: (scope) => this.#guard.store.read(keyOf(scope)),
      consult: (kind, subject) =>
        consult(kind, pass, (adviser, rehearsal) =>
          new FunctionRun(adviser, rehearsal).onSubjects([subject]),
        ),
    };
  }

  async onSignal(signal: Signal): Promise<Decision[]> {
    this.#view.signal = signal;
    try {
      return await this.onSubjects(await this.configured.declaration.find(signal, this.#view));
    } catch (error) {
      return [await this.report(this.#failure(WHOLE_CLUSTER, error))];
    }
  }

  async onSubjects(leads: Lead[] | AsyncIterable<Lead>): Promise<Decision[]> {
    const handle = (lead: Lead): Promise<Decision[]> => this.#handle(lead);
    const subjects = Array.isArray(leads) ? leads : [];
    const handling = Array.isArray(leads)
      ? mapInRotation(leads, SUBJECTS_AT_ONCE, handle)
      : mapAsTheyCome(leads, SUBJECTS_AT_ONCE, handle);
    const decisions = (await handling).flat();
    if (this.#leftOver.length > 0) decisions.push(await this.report(this.#lateness(decisions)));
    if (decisions.length > 0) return decisions;
    const [only, other] = subjects;
    const where = only && 'kind' in only && !other ? only : WHOLE_CLUSTER;
    return [
      await this.report(
        resultOfError(where, new Fault('nothing-to-do', `Nothing to mend in ${describeTarget(where)}`)),
      ),
    ];
  }

  async report(result: Result): Promise<Decision> {
    const { observer } = this.pass;
    const decision = toDecision(this.configured.declaration.name, result);
    observer.decided(decision, result);
    const { writer } = this.#guard;
    if (writer && (await this.#deservesEvent(result))) {
      await writer.events
        .record(writer.api, decision, result)
        .catch((error: unknown) => observer.warn('Could not record an Event', error));
    }
    return decision;
  }

  async #deservesEvent({ outcome, reason, announces, involved }: Result): Promise<boolean> {
    if (outcome === 'applied') return true;
    if (involved.length === 0 || reason === 'paused' || (outcome !== 'blocked' && !announces)) return false;
    // It will be reported again, so it may yield to the clock.
    return !this.pass.deadline.isNear && !(await this.#guard.isPaused());
  }

  async #handle(subject: Lead): Promise<Decision[]> {
    if ('unsearched' in subject) return [await this.report(this.#failure(subject.unsearched, subject.error))];
    const outside = outsideAllowList(subject, this.pass.config.namespaces);
    if (outside) return [await this.report(resultOfInaction(outside))];

    const settled = new Settled();
    let last: Round = { open: [], memos: [], goesOn: true };
    for (let round = 1; round <= MAX_ROUNDS && last.goesOn; round++) {
      if (round > 1) await backOff(round - 1);
      if (this.#isTooLateFor(subject)) return settled.decisions;
      last = await this.#round(subject, settled).catch((error: unknown) => ({
        open: [this.#failure(subject, error)],
        memos: [],
        goesOn: false,
      }));
    }
    for (const memo of last.memos) await this.#guard.remember(memo);
    const { decisions } = settled;
    for (const result of last.open) decisions.push(await this.report(result));
    return decisions;
  }

  /** Adds what it enacts to `settled`. */
  async #round(subject: Target, settled: Settled): Promise<Round> {
    const { declaration, settings } = this.configured;
    const observation = await declaration.observe(subject, this.#view);
    const verdicts = declaration
      .decide(observation, settings, clusterTime())
      .filter((verdict) => !settled.has(verdict))
      .map((verdict) => exemptionFrom(verdict, this.pass.config.namespaces) ?? verdict);

    const round: Round = { open: [], memos: [], goesOn: false };
    const proposals: Proposal[] = [];
    for (const verdict of verdicts) {
      const flaw = verdict.involved?.find(({ object }) => object.flaw)?.object.flaw;
      if (flaw) round.open.push(resultOfError(verdict.target, flaw));
      else if (verdict.outcome === 'act') proposals.push(verdict);
      else {
        round.open.push(resultOfInaction(verdict));
        if (verdict.memo) round.memos.push(verdict.memo);
      }
    }
    await mapPatiently(proposals, PATIENCE, async (proposal) => {
      if (this.#isTooLateFor(proposal.target)) return;
      const result = await this.#enact(proposal);
      if (result.reason === 'conflict') round.open.push(result);
      else settled.add(proposal, await this.report(result));
      if (callsForAnotherRound(proposal, result)) round.goesOn = true;
    });
    return round;
  }

  async #enact(proposal: Proposal): Promise<Result> {
    try {
      return resultOfAction(proposal, await this.#guard.enact(proposal));
    } catch (error) {
      this.#noteBug(error);
      return resultOfStoppedAction(proposal, error);
    }
  }

  #isTooLateFor(target: Target): boolean {
    const { isNear } = this.pass.deadline;
    if (isNear) this.#leftOver.push(target);
    return isNear;
  }

  /** An event that came to nothing is worth sending again. One that got somewhere must not hold up its source. */
  #lateness(decisions: Decision[]): Result {
    const [first = WHOLE_CLUSTER] = this.#leftOver;
    const isEvent = (this.#view.signal?.kind ?? 'sweep') !== 'sweep';
    if (isEvent && !decisions.some(({ outcome }) => outcome === 'applied' || outcome === 'planned')) {
      const message = `Time ran out before ${describeTarget(first)} was dealt with. Send the event again.`;
      return resultOfError(first, new Fault('too-slow', message));
    }
    const message = `Time ran out with ${count(this.#leftOver.length, 'candidate')} left. The next sweep goes on.`;
    return resultOfError(WHOLE_CLUSTER, new Fault('out-of-time', message));
  }

  #failure(target: Target, error: unknown): Result {
    this.#noteBug(error);
    return resultOfError(target, error);
  }

  #noteBug(error: unknown): void {
    if (!(error instanceof Fault)) this.pass.observer.warn('Unexpected error', error);
  }
}

function callsForAnotherRound({ isStep, ifStopped }: Proposal, { outcome, reason }: Result): boolean {
  if (reason === 'conflict') return true;
  return outcome === 'applied' ? isStep === true : outcome !== 'planned' && ifStopped !== undefined;
}
