import type { Kind } from './kinds.ts';
import type { ObjectName } from './names.ts';
import type { ClusterReader } from './reader.ts';

/**
 * Lets the functions that one event starts share their first read of its object. That ends with this turn of the
 * event loop, before any answer can have come, so a second look is always a read of its own.
 */
export function sharingFirstRead(reader: ClusterReader, shared: Kind<unknown>, name: string): ClusterReader {
  let first: Promise<unknown> | undefined;
  let isFirstTurn = true;
  setImmediate(() => (isFirstTurn = false));
  return {
    list: (kind, options) => reader.list(kind, options),
    get<T>(kind: Kind<T>, wanted: ObjectName) {
      if (!isFirstTurn || kind !== shared || wanted.name !== name) return reader.get(kind, wanted);
      return (first ??= reader.get(kind, wanted)) as Promise<T | undefined>;
    },
  };
}
