import { randomBytes } from 'node:crypto';
import type { Budget } from '../config/schema.ts';
import { Fault } from '../errors.ts';
import type { Action } from '../pipeline/action.ts';
import { release, reserve } from './budget.ts';
import type { StateStore } from './state-store.ts';
import type { Reservation, ResizeRecord, State, StateKey } from './state.ts';

/** The right to perform one action, written down before it: a budget slot and, for a resize, the pool's turn. */
export class Claim {
  readonly #reservation: Reservation;
  #previousResize: ResizeRecord | undefined;

  constructor(
    private readonly store: StateStore,
    private readonly key: StateKey,
    private readonly action: Action,
  ) {
    const target = slotOf(action);
    this.#reservation = { target, attempt: randomBytes(6).toString('hex'), at: new Date().toISOString() };
  }

  take(budget: Budget): Promise<void> {
    const { action } = this;
    const { attempt: id, at } = this.#reservation;
    return this.store.update(this.key, (state) => {
      if (action.type === 'resize' && state.resize?.id !== action.after) {
        throw new Fault('conflict', `Another replica is resizing ${action.pool}`);
      }
      const reserved = reserve(state, budget, this.#reservation, this.key.scope);
      this.#previousResize = state.resize;
      return action.type === 'resize'
        ? { ...reserved, resize: { id, at, nodesPerZone: action.nodesPerZone } }
        : reserved;
    });
  }

  /** Lets a later pass read the result. */
  recordOperation(operation: string): Promise<void> {
    return this.store.update(this.key, (state) =>
      this.#withResize(state, state.resize && { ...state.resize, operation }),
    );
  }

  /**
   * A refusal gives everything back. A 5xx may have taken effect and keeps the slot, but it is over, so
   * the next pass may go by the pool's sizes. With no answer at all, the request may still land.
   */
  async settle({ refused, status }: Fault): Promise<void> {
    if (!refused && (status === undefined || this.action.type !== 'resize')) return;
    await this.store.update(this.key, (state) =>
      this.#withResize(refused ? release(state, this.#reservation) : state, this.#previousResize),
    );
  }

  #withResize(state: State, resize: ResizeRecord | undefined): State {
    return state.resize?.id === this.#reservation.attempt ? { ...state, resize } : state;
  }
}

function slotOf(action: Action): string {
  if (action.type === 'resize') return `${action.nodesPerZone} after ${action.after ?? 'none'}`;
  const { uid, name } = action.object.metadata;
  return uid || name; // A hand-written dump may have no UIDs.
}
