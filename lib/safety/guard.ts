import { setTimeout as sleep } from 'node:timers/promises';
import type { ConfiguredFunction } from '../config/load.ts';
import { Fault, isFault, rethrowAsRefusal, tolerate } from '../errors.ts';
import { apply, type Receipt } from '../pipeline/apply.ts';
import type { Proposal } from '../pipeline/decision.ts';
import { lookAgain } from '../pipeline/last-look.ts';
import type { Pass, Writer } from '../pipeline/pass.ts';
import { SECOND } from '../time.ts';
import { Claim } from './claim.ts';
import { type Memo, withMemo } from './memo.ts';
import type { StateStore } from './state-store.ts';

// A scheduler that has not yet seen a cordon can still bind a pod, which the last check must then see.
const CORDONS_REACH_SCHEDULER = SECOND;

export interface Enacted extends Receipt {
  outcome: 'applied' | 'planned';
}

/** The only way to a write. A guard that says no throws a Fault. */
export class Guard {
  /** Absent in a dry run, which therefore cannot write, whatever else goes wrong. */
  readonly writer: Writer | undefined;
  readonly store: StateStore;

  constructor(
    private readonly configured: ConfiguredFunction,
    private readonly pass: Pass,
  ) {
    this.writer = configured.mode === 'enforce' ? pass.writer : undefined;
    this.store = this.writer?.store ?? pass.rehearsal;
  }

  async enact(proposal: Proposal): Promise<Enacted> {
    try {
      return await this.#enact(proposal);
    } catch (error) {
      const memo = error instanceof Fault && error.reason !== 'conflict' && proposal.ifStopped?.(error);
      if (memo) await this.#write(memo);
      throw error;
    }
  }

  /** Writes down what an inaction has noticed. If that fails, the next pass notices it again. */
  async remember(memo: Memo): Promise<void> {
    if (this.writer && !(await this.isPaused())) await this.#write(memo);
  }

  /** For Events and memos, which unlike actions go ahead when the pause cannot be read. */
  isPaused(): Promise<boolean> {
    return this.#checkPause().then(
      () => false,
      (error: unknown) => isFault(error, 'paused'),
    );
  }

  async #enact(proposal: Proposal): Promise<Enacted> {
    const { action, undoes } = proposal;
    if (!undoes) await this.#checkPause();
    if (this.writer && action.type === 'resize' && action.shrinks) await sleep(CORDONS_REACH_SCHEDULER);
    const claim = await this.#claim(proposal);
    if (!this.writer) return { outcome: 'planned' };
    try {
      await lookAgain(action, this.pass);
      // Again, since a contested Lease and the last look can take a while.
      if ((claim || 'witness' in action) && !undoes) await this.#checkPause().catch(rethrowAsRefusal);
      const receipt = await apply(action, this.writer);
      if (receipt.operation) await this.#keepBooks(claim?.recordOperation(receipt.operation));
      return { outcome: 'applied', ...receipt };
    } catch (error) {
      if (error instanceof Fault) await this.#keepBooks(claim?.settle(error));
      throw error;
    }
  }

  #checkPause(): Promise<void> {
    const check = this.pass.pause.check(this.pass, this.configured.declaration.name);
    return this.writer ? check : check.catch(tolerate('permission-denied', 'not-in-dump'));
  }

  async #claim(proposal: Proposal): Promise<Claim | undefined> {
    const budget = proposal.undoes ? undefined : this.configured.budget;
    if (!budget && !proposal.memo) return undefined;
    const claim = new Claim(this.store, this.configured.declaration.name, proposal);
    await claim.take(budget);
    return claim;
  }

  #write(memo: Memo): Promise<void> {
    const key = { function: this.configured.declaration.name, scope: memo.scope };
    return this.#keepBooks(this.store.update(key, (state) => withMemo(state, memo) ?? state));
  }

  /** If this fails, the claim merely stands until it expires. That must not hide what the action did. */
  async #keepBooks(update: Promise<void> | undefined): Promise<void> {
    await update?.catch((error: unknown) =>
      this.pass.observer.warn('Could not update the state Lease', error),
    );
  }
}
