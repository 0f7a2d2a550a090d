import { unlessAborted } from '../async.ts';
import type { Deadline } from '../deadline.ts';
import { Fault } from '../errors.ts';
import type { Kind } from './kinds.ts';
import type { ClusterReader, ListOptions } from './reader.ts';

type Load = () => Promise<unknown[]>;

interface Lane {
  running: Promise<unknown[]>;
  next?: { load: Load; result: Promise<unknown[]> };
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
        const signal = deadline.signal();
        const objects = await unlessAborted(shared, signal).catch((error: unknown) => {
          throw signal.aborted
            ? new Fault('cluster-unavailable', `Cannot list ${kind.plural}: no answer in time`)
            : error;
        });
        return [...objects] as T[];
      },
    };
  }

  #join(key: string, load: Load): Promise<unknown[]> {
    const lane = this.#lanes.get(key);
    if (!lane) return this.#start(key, load);
    const startNext = (): Promise<unknown[]> => this.#start(key, lane.next?.load ?? load);
    // The newest caller is likely to have the most time left, so its reader makes the call.
    lane.next = { load, result: lane.next?.result ?? lane.running.then(startNext, startNext) };
    return lane.next.result;
  }

  #start(key: string, load: Load): Promise<unknown[]> {
    const lane: Lane = {
      running: load().finally(() => {
        if (!lane.next) this.#lanes.delete(key);
      }),
    };
    this.#lanes.set(key, lane);
    return lane.running;
  }
}
