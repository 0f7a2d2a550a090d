import { BEHIND_A_REFERENCE } from '../events/signal.ts';
import { CONFIG_MAPS, EVENTS, LEASES, PODS } from '../kube/kinds.ts';
import type { Permission, Remediation } from './declaration.ts';

export interface Permissions {
  cluster: Permission[];
  stateNamespace: Permission[];
}

/** What a function declares, and what the pipeline needs on its behalf. */
export function permissionsOf({ permissions, signals, budget }: Remediation): Permissions {
  const lookUps = [
    { kind: PODS, signals: BEHIND_A_REFERENCE.Pod },
    { kind: EVENTS, signals: BEHIND_A_REFERENCE.Event },
  ]
    .filter((reference) => reference.signals.some((signal) => signals.includes(signal)))
    .map(({ kind }): Permission => ({ kind, verbs: ['get'] }));
  const pause: Permission = { kind: CONFIG_MAPS, verbs: ['get'] };
  return {
    cluster: onePerKind([...permissions, ...lookUps, { kind: EVENTS, verbs: ['create'] }]),
    stateNamespace: budget ? [pause, { kind: LEASES, verbs: ['get', 'create', 'patch'] }] : [pause],
  };
}

function onePerKind(permissions: Permission[]): Permission[] {
  return [...new Set(permissions.map(({ kind }) => kind))].map((kind) => ({
    kind,
    verbs: [
      ...new Set(permissions.flatMap((permission) => (permission.kind === kind ? permission.verbs : []))),
    ],
  }));
}
