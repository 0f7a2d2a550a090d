import { setTimeout as sleep } from 'node:timers/promises';
import { unlessAborted } from '../async.ts';
import { SECOND } from '../time.ts';

// A longer wait would outlast the request, which is then a passing fault like any other.
const LONGEST_WAIT = 4 * SECOND;

/** Lets so many calls go at once. After a 429, reads wait for as long as the API server asked, queued ones too. */
export class Throttle {
  #until = 0;
  #free: number;
  readonly #queue = new Set<() => void>();

  constructor(atOnce: number) {
    this.#free = atOnce;
  }

  note(retryAfter: string | undefined): void {
    const seconds = /^\d+$/.test(retryAfter ?? '') ? Number(retryAfter) : 1;
    this.#until = Math.max(this.#until, performance.now() + Math.min(seconds * SECOND, LONGEST_WAIT));
  }

  async run<T>(call: () => Promise<T>, isRead: boolean, signal: AbortSignal): Promise<T> {
    await this.#take(signal);
    while (isRead && performance.now() < this.#until) {
      // A write must not queue behind reads that only wait.
      this.#give();
      await sleep(this.#until - performance.now(), undefined, { signal });
      await this.#take(signal);
    }
    return call().finally(() => this.#give());
  }

  async #take(signal: AbortSignal): Promise<void> {
    if (this.#free > 0) return void this.#free--;
    let admit!: () => void;
    const turn = new Promise<void>((resolve) => this.#queue.add((admit = resolve)));
    await unlessAborted(turn, signal).catch((error: unknown) => {
      // No longer in the queue, it was given a turn just as it gave up.
      if (!this.#queue.delete(admit)) this.#give();
      throw error;
    });
  }

  #give(): void {
    const [next] = this.#queue;
    if (!next) return void this.#free++;
    this.#queue.delete(next);
    next();
  }
}
