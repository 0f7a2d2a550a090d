import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Deadline } from '../deadline.ts';
import type { Kind } from './kinds.ts';
import type { ClusterReader, ListOptions } from './reader.ts';

type Load = () => Promise<unknown[]>;

interface Call {
  load: Load;
  result: Promise<unknown[]>;
}

interface Lane {
  /** The call that has not begun yet, and can still be joined. */
  next?: Call | undefined;
  last: Promise<unknown>;
}

/**
 * Lets a burst of events share lists. A caller never joins a list that has already begun, but the one
 * after it, so what it gets is as fresh as a list of its own.
 */
export class SharedLists {
  readonly #lanes = new Map<string, Lane>();

  through(reader: ClusterReader, deadline: Deadline): ClusterReader {
    return {
      get: (kind, name) => reader.get(kind, name),
      list: async <T>(kind: Kind<T>, options: ListOptions = {}): Promise<T[]> => {
        const shared = this.#join(JSON.stringify([kind.plural, options]), () => reader.list(kind, options));
        return [...(await deadline.join(shared, `list ${kind.plural}`))] as T[];
      },
    };
  }

  #join(key: string, load: Load): Promise<unknown[]> {
    // The first call waits a turn of the event loop, for the other functions of its sweep.
    const lane = this.#lanes.get(key) ?? { last: nextTurn() };
    this.#lanes.set(key, lane);
    lane.next ??= this.#enqueue(key, lane, load);
    // The newest caller is likely to have the most time left, so its reader makes the call.
    lane.next.load = load;
    return lane.next.result;
  }

  #enqueue(key: string, lane: Lane, load: Load): Call {
    const start = async (): Promise<unknown[]> => {
      lane.next = undefined;
      return call.load().finally(() => lane.next ?? this.#lanes.delete(key));
    };
    const call = { load, result: lane.last.then(start, start) };
    lane.last = call.result;
    return call;
  }
}
