import type { State } from './state.ts';

/** What a function may write down about a problem. `undefined` forgets. */
export type Memory = Pick<
  State,
  'release' | 'idleSince' | 'missing' | 'exhausted' | 'setbacks' | 'expiredAt' | 'parked' | 'bookmark'
>;

/** A change to a problem's stored state, which holds only if no resize or release has begun or ended since. */
export interface Memo {
  scope: string;
  turn: string;
  /** As a function of the latest state, for a list that others add to at the same time. */
  changes: Memory | ((latest: State) => Memory);
}

export function memo(scope: string, observed: State, changes: Memo['changes'] = {}): Memo {
  return { scope, turn: turnOf(observed), changes };
}

/** `undefined` when the memo is out of date. */
export function withMemo(state: State, { turn, changes }: Memo): State | undefined {
  if (turnOf(state) !== turn) return undefined;
  return { ...state, ...(typeof changes === 'function' ? changes(state) : changes) };
}

function turnOf({ resize, release }: State): string {
  return `${resize?.id} ${release?.id} ${release?.isOver}`;
}
