import { Counter, Registry } from 'prom-client';
import type { Decision } from '../pipeline/decision.ts';

export class Metrics {
  readonly registry = new Registry();
  readonly #decisions = new Counter({
    name: 'runner_medic_decisions_total',
    help: 'Decisions made, by function, outcome and reason.',
    labelNames: ['function', 'outcome', 'reason'],
    registers: [this.registry],
  });

  count(decisions: Decision[]): void {
    for (const { function: name, outcome, reason } of decisions)
      this.#decisions.inc({ function: name, outcome, reason });
  }
}
