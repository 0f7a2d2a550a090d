import type { Sandbox } from '../index.ts';

/** A fault that someone met in production, as the demo shows it and the tests heal it. */
export interface Incident {
  title: string;
  function: string;
  /** The function's entry in the configuration. */
  settings: object;
  /** The same state as a file, for `plan`. */
  dump: string;
  /** Each `take` makes its own objects, so that an incident can be staged again. */
  stage(sandbox: Sandbox, take: number): Promise<Staged>;
}

export interface Staged {
  /** The CloudEvent that reports it. */
  event: { type: string; data: object };
  /** The live state, a line a fact. */
  describe(): Promise<string[]>;
  /** Plays the stand-ins' part, and returns the nodes on which the real scheduler bound the waiting pods. */
  recover(): Promise<string[]>;
}
