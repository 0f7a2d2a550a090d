import { CONFIG_MAPS, EVENTS, LEASES } from '../kube/kinds.ts';
import type { Permission, Remediation } from './declaration.ts';

export interface Permissions {
  cluster: Permission[];
  stateNamespace: Permission[];
}

/** What a function declares, and what the pipeline needs on its behalf. */
export function permissionsOf({ permissions, budget }: Remediation): Permissions {
  const pause: Permission = { kind: CONFIG_MAPS, verbs: ['get'] };
  return {
    cluster: [...permissions, { kind: EVENTS, verbs: ['create'] }],
    stateNamespace: budget ? [pause, { kind: LEASES, verbs: ['get', 'create', 'patch'] }] : [pause],
  };
}
