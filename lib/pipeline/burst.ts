import { setTimeout as sleep } from 'node:timers/promises';
import { unlessAborted } from '../async.ts';
import { PODS } from '../kube/kinds.ts';
import { type ObjectName, qualifiedName } from '../kube/names.ts';
import { isUnschedulable } from '../kube/objects/pod.ts';
import { SECOND } from '../time.ts';
import type { Decision } from './decision.ts';
import type { Observer, Pass } from './pass.ts';
import type { Result } from './result.ts';

const BURST = { events: 20, within: 30 * SECOND };
const GOOD_FOR = 2 * SECOND;
const PAUSE_BETWEEN = 250;

type Report = [Decision, Result];
type Sweep = (pass: Pass) => Promise<Decision[]>;

interface Look {
  isWaiting: boolean;
  version?: string | undefined;
}

/** One sweep's decisions, by the pods that they are about. */
class Census {
  readonly began = performance.now();
  ended: number | undefined;
  readonly done: Promise<Decision[]>;
  readonly #byPod = new Map<string, Report[]>();
  /** What stopped the sweep, or a part of it, and so concerns every pod. */
  readonly troubles: Report[] = [];
  readonly #answered = new Set<string>();
  readonly #versions = new Map<string, string>();

  /** Its changes are logged as they are made. The rest is logged when an event asks for it. */
  constructor(sweep: Sweep, pass: Pass) {
    const decided: Observer['decided'] = (...report) => {
      this.#file(report);
      if (report[0].outcome === 'applied') pass.observer.decided(...report);
    };
    this.done = sweep({ ...pass, observer: { ...pass.observer, decided } }).finally(
      () => (this.ended = performance.now()),
    );
  }

  #file(report: Report): void {
    const { target, prospects, involved, outcome, reason } = report[1];
    const pods = [
      ...(prospects ? [...prospects.helped, ...prospects.stranded] : []),
      ...(target.kind === PODS.kind ? involved.map(({ object }) => object) : []),
    ].map(({ metadata }) => metadata);
    for (const pod of pods) this.#versions.set(qualifiedName(pod), pod.resourceVersion);
    const names = new Set([...pods, ...(target.kind === PODS.kind ? [target] : [])].map(qualifiedName));
    for (const name of names) this.#byPod.set(name, [...(this.#byPod.get(name) ?? []), report]);
    const isTrouble = outcome === 'failed' || outcome === 'blocked' || reason === 'out-of-time';
    if (isTrouble && !prospects && target.kind !== PODS.kind) this.troubles.push(report);
  }

  /** A second event for a pod may say that it has changed. Among many pods, its `version` is taken to show that. */
  isGoodFor(pod: string, version: string | undefined): boolean {
    const isRecent = performance.now() - (this.ended ?? Infinity) < GOOD_FOR;
    const isUnchanged = version !== undefined && version === this.#versions.get(pod);
    const isOwed = !this.#answered.has(pod) || (isUnchanged && this.#byPod.size > BURST.events);
    return (
      isRecent && isOwed && (this.#byPod.has(pod) || (this.#byPod.size === 0 && this.troubles.length > 0))
    );
  }

  reportsOn(pod: string): Report[] {
    this.#answered.add(pod);
    return [...this.troubles, ...(this.#byPod.get(pod) ?? [])];
  }
}

/**
 * Answers a burst of events about waiting pods from one sweep, since each would list the same pods and come to the
 * same decision. Only that sweep acts, on its own reads, so nothing is ever written on an old one.
 */
export class Burst {
  readonly #arrivals: number[] = [];
  #census: Census | undefined;

  /** `undefined` leaves the pod to a pass of its own. */
  async answer(pod: ObjectName, pass: Pass, sweep: Sweep): Promise<Decision[] | undefined> {
    const [arrived, name] = [performance.now(), qualifiedName(pod)];
    if (!this.#isOn(arrived)) return undefined;
    let look: Look | undefined;
    while (!pass.deadline.isNear) {
      const census = this.#census;
      if (census && census.ended === undefined)
        await unlessAborted(census.done, pass.deadline.signal()).catch(() => undefined);
      else if (census && (census.began >= arrived || census.isGoodFor(name, look?.version)))
        return relay(census.reportsOn(name), pass);
      else if (!look) look = await lookAt(pod, pass);
      else if (!look.isWaiting) return undefined;
      else if (performance.now() - (census?.ended ?? -Infinity) < PAUSE_BETWEEN)
        await sleep(PAUSE_BETWEEN / 5);
      else return this.#lead(name, pass, sweep);
    }
    return relay(this.#census?.troubles ?? [], pass);
  }

  #isOn(now: number): boolean {
    this.#arrivals.push(now);
    return this.#arrivals.length > BURST.events && now - (this.#arrivals.shift() ?? 0) < BURST.within;
  }

  async #lead(name: string, pass: Pass, sweep: Sweep): Promise<Decision[] | undefined> {
    const census = (this.#census = new Census(sweep, pass));
    const applied = (await census.done).filter(({ outcome }) => outcome === 'applied');
    const own = census.reportsOn(name).filter(([{ outcome }]) => outcome !== 'applied');
    return applied.length > 0 ? [...applied, ...(relay(own, pass) ?? [])] : relay(own, pass);
  }
}

/** A fault is left for the sweep to meet, and to report. */
function lookAt(pod: ObjectName, { cluster }: Pass): Promise<Look> {
  return cluster.get(PODS, pod).then(
    (found) => ({
      isWaiting: found !== undefined && isUnschedulable(found),
      version: found?.metadata.resourceVersion,
    }),
    () => ({ isWaiting: true }),
  );
}

function relay(reports: Report[], { observer }: Pass): Decision[] | undefined {
  if (reports.length === 0) return undefined;
  return reports.map(([made, result]) => {
    const decision: Decision =
      made.outcome === 'applied'
        ? {
            ...made,
            outcome: 'waiting',
            reason: 'just-done',
            message: `Done for another event: ${made.message}`,
          }
        : made;
    observer.decided(decision, result);
    return decision;
  });
}
