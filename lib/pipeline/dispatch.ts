import type { Config, ConfiguredFunction } from '../config/load.ts';
import { Fault } from '../errors.ts';
import { lookUp } from '../events/objects.ts';
import { type Decoded, type Hint, possibleSignals, type Signal } from '../events/signal.ts';
import { sharingFirstRead } from '../kube/first-read.ts';
import { NODES } from '../kube/kinds.ts';
import { type Decision, type Target, WHOLE_CLUSTER } from './decision.ts';
import { FunctionRun } from './function-run.ts';
import type { Pass } from './pass.ts';
import { resultOfError } from './result.ts';

/** Gives an event to each function that wants it. No decision means that it concerned none of them. */
export async function dispatch(
  { hint, otherCluster }: Decoded,
  functions: ConfiguredFunction[],
  pass: Pass,
): Promise<Decision[]> {
  const listeners = hint ? functions.filter((configured) => listensFor(hint, configured, pass.config)) : [];
  if (!hint || listeners.length === 0) return [];
  const tellAll = (target: Target, error: unknown): Promise<Decision[]> =>
    Promise.all(
      listeners.map((listener) => new FunctionRun(listener, pass).report(resultOfError(target, error))),
    );
  if (otherCluster) {
    return tellAll(
      WHOLE_CLUSTER,
      new Fault('other-cluster', `The log entry is about another cluster, ${otherCluster}`),
    );
  }
  if (hint.kind === 'node-changed' && listeners.length > 1)
    return deliver(hint, listeners, { ...pass, cluster: sharingFirstRead(pass.cluster, NODES, hint.name) });
  if (hint.kind !== 'reference') return deliver(hint, listeners, pass);

  return lookUp(hint, pass.cluster).then(
    (signal) => dispatch({ hint: signal }, listeners, pass),
    (error: unknown) => tellAll({ kind: hint.to, namespace: hint.namespace, name: hint.name }, error),
  );
}

export function listensFor(
  hint: Hint,
  { declaration, settings }: ConfiguredFunction,
  config: Config,
): boolean {
  if (!possibleSignals(hint).some((kind) => declaration.signals.includes(kind))) return false;
  return hint.kind === 'reference' || (declaration.concerns?.(hint, settings, config) ?? true);
}

async function deliver(signal: Signal, functions: ConfiguredFunction[], pass: Pass): Promise<Decision[]> {
  const run = async (configured: ConfiguredFunction): Promise<Decision[]> => {
    const began = performance.now();
    const decisions =
      (await inBurst(signal, configured, pass)) ?? (await new FunctionRun(configured, pass).onSignal(signal));
    const [isSweep, took] = [signal.kind === 'sweep', performance.now() - began];
    pass.observer.finished?.({ function: configured.declaration.name, isSweep, took, decisions });
    return decisions;
  };
  const inTurns = signal.kind === 'sweep' ? pass.turns?.take(functions, pass.deadline, run) : undefined;
  return (await (inTurns ?? Promise.all(functions.map(run)))).flat();
}

function inBurst(
  signal: Signal,
  configured: ConfiguredFunction,
  pass: Pass,
): Promise<Decision[] | undefined> | undefined {
  if (signal.kind !== 'pod-unschedulable' || pass.config.namespaces?.includes(signal.namespace) === false)
    return undefined;
  return pass.bursts
    ?.get(configured)
    ?.answer(signal, pass, (own) => new FunctionRun(configured, own).onSignal({ kind: 'sweep' }));
}
