import { failedRunners } from './failed-runners.ts';
import type { Incident } from './incident.ts';
import { spotPool } from './spot-pool.ts';
import { startupTaint } from './startup-taint.ts';

export const INCIDENTS: Incident[] = [startupTaint, spotPool, failedRunners];

export const HEALING_CONFIG = {
  mode: 'enforce',
  functions: Object.fromEntries(INCIDENTS.map((incident) => [incident.function, incident.settings])),
};
