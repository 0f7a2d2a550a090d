import type { ConfiguredFunction } from '../config/load.ts';
import { Fault, rethrowAsRefusal, tolerate } from '../errors.ts';
import { qualifiedName } from '../kube/names.ts';
import { apply } from '../pipeline/apply.ts';
import type { Proposal } from '../pipeline/decision.ts';
import type { Pass, Writer } from '../pipeline/pass.ts';
import type { StateStore } from './state-store.ts';
import { Claim } from './claim.ts';

export interface Enacted {
  outcome: 'applied' | 'planned';
  /** The cloud operation that the action started. */
  operation?: string | undefined;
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
    await this.#checkPause();
    const claim = await this.#claim(proposal);
    if (!this.writer) return { outcome: 'planned' };
    try {
      // Again, since a contested Lease can take a while.
      if (claim) await this.#checkPause().catch(rethrowAsRefusal);
      const operation = await apply(proposal.action, this.pass.cluster, this.writer);
      if (operation) await this.#keepBooks(claim?.recordOperation(operation));
      return { outcome: 'applied', operation };
    } catch (error) {
      if (error instanceof Fault) await this.#keepBooks(claim?.settle(error));
      throw error;
    }
  }

  #checkPause(): Promise<void> {
    const check = this.pass.pause.check(this.pass.cluster, this.configured.declaration.name);
    return this.writer ? check : check.catch(tolerate('permission-denied', 'not-in-dump'));
  }

  async #claim({ action, budgetScope, target }: Proposal): Promise<Claim | undefined> {
    const { budget, declaration } = this.configured;
    if (!budget) return undefined;
    const claim = new Claim(
      this.store,
      { function: declaration.name, scope: budgetScope ?? qualifiedName(target) },
      action,
    );
    await claim.take(budget);
    return claim;
  }

  /** If this fails, the claim merely stands until it expires. That must not hide what the action did. */
  async #keepBooks(update: Promise<void> | undefined): Promise<void> {
    await update?.catch((error: unknown) =>
      this.pass.observer.warn('Could not update the state Lease', error),
    );
  }
}
