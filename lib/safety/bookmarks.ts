import type { Guard } from './guard.ts';
import { memo } from './memo.ts';
import { type Bookmark, stateIn, type StateKey } from './state.ts';

/** Where each of a process's scans has got to. */
export type Places = Map<string, Bookmark | undefined>;

/** Keeps a scan's place in the process and, for one that scales to zero, in a Lease. Losing it only repeats work. */
export class Bookmarks {
  readonly #name: string;

  constructor(
    private readonly key: StateKey,
    private readonly places: Places,
    private readonly guard: Guard,
  ) {
    this.#name = JSON.stringify(key);
  }

  async recall(): Promise<Bookmark | undefined> {
    if (!this.places.has(this.#name)) {
      const state = await this.guard.store.read(this.key).catch(() => undefined);
      this.places.set(this.#name, state?.bookmark);
    }
    return this.places.get(this.#name);
  }

  async keep(bookmark: Bookmark | undefined): Promise<void> {
    if (bookmark === this.places.get(this.#name)) return;
    this.places.set(this.#name, bookmark);
    await this.guard.remember(memo(this.key.scope, stateIn(undefined), { bookmark }));
  }
}
