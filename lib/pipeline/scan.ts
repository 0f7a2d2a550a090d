import { Fault, isFault } from '../errors.ts';
import type { Kind } from '../kube/kinds.ts';
import { qualifiedName } from '../kube/names.ts';
import { hasAnnotation } from '../kube/search.ts';
import type { Bookmarks } from '../safety/bookmarks.ts';
import type { Bookmark } from '../safety/state.ts';
import { SECOND } from '../time.ts';
import { WHOLE_CLUSTER } from './decision.ts';
import type { Lead } from './declaration.ts';
import type { Pass } from './pass.ts';

// The other functions of a sweep need the API server too.
const SHARE_FOR_LISTING = 1 / 4;
// A lead counts as reached once it is handed out, so there must be time left to act on it.
const TIME_FOR_THE_LAST = 2.5 * SECOND;

/** A stretch of one list. */
interface Leg extends Bookmark {
  upTo?: string;
}

/** One sweep's share of a search by annotation. It goes round from where the last one stopped, as fast as leads are taken. */
export class Scan {
  #reached: Bookmark | undefined;
  #timeToList: number;

  constructor(
    private readonly kind: Kind<unknown>,
    private readonly annotation: string,
    private readonly pass: Pass,
  ) {
    this.#timeToList = pass.deadline.remaining * SHARE_FOR_LISTING;
  }

  async *leads(bookmarks: Bookmarks): AsyncGenerator<Lead> {
    this.#reached = await bookmarks.recall();
    const isWhole = yield* this.#goRound();
    await bookmarks.keep(isWhole ? undefined : this.#reached);
  }

  async *#goRound(): AsyncGenerator<Lead, boolean> {
    for (const leg of legsFrom(this.#reached, this.pass.config.namespaces)) {
      try {
        yield* this.#walk(leg);
      } catch (error) {
        const isOver = isFault(error, 'out-of-time', 'cluster-unavailable');
        const { namespace } = leg;
        yield {
          unsearched: namespace && !isOver ? { kind: 'Namespace', name: namespace } : WHOLE_CLUSTER,
          error,
        };
        if (isOver) return false;
      }
    }
    return true;
  }

  async *#walk({ namespace, page, after, upTo }: Leg): AsyncGenerator<Lead> {
    const { kind, annotation, pass } = this;
    for (;;) {
      this.#stopIfLate();
      const began = performance.now();
      const { listed, next } = await pass.readNames(kind, namespace, page);
      this.#timeToList -= performance.now() - began;
      const from = after;
      for (const one of listed.filter((candidate) => qualifiedName(candidate) > from)) {
        after = qualifiedName(one);
        if (upTo !== undefined && after > upTo) return;
        if (hasAnnotation(one, annotation)) {
          this.#stopIfLate();
          yield { kind: kind.kind, namespace: one.namespace, name: one.name };
        }
        this.#reached = { namespace, page, after };
      }
      if (!next) return;
      page = next;
      this.#reached = { namespace, page, after };
      if (this.#timeToList < 0) throw this.#cutShort();
    }
  }

  #stopIfLate(): void {
    if (this.pass.deadline.remaining < TIME_FOR_THE_LAST) throw this.#cutShort();
  }

  #cutShort(): Fault {
    return new Fault(
      'out-of-time',
      `There are more ${this.kind.plural} than one sweep can search. The next goes on.`,
    );
  }
}

function legsFrom(start: Bookmark | undefined, allowed: string[] | undefined): Leg[] {
  const legs = [...new Set(allowed ?? [undefined])].map((namespace) => ({ namespace, page: '', after: '' }));
  const at = legs.findIndex(({ namespace }) => namespace === start?.namespace);
  if (!start || at < 0) return legs;
  const beginning = { namespace: start.namespace, page: '', after: '', upTo: start.after };
  return [start, ...legs.slice(at + 1), ...legs.slice(0, at), beginning];
}
