import type { Node, Taint } from '../kube/objects/node.ts';
import type { Pod, PodAffinityTerm, PodSpec } from '../kube/objects/pod.ts';
import { amountOf, formatQuantity, type Resources, shortage, subtract } from '../kube/quantity.ts';
import { podRequests } from './requests.ts';
import { hasLabels, type Labels, meetsRequirement, selectsNode } from './selectors.ts';
import { formatTaint, untolerated } from './taints.ts';

export const HOSTNAME_LABEL = 'kubernetes.io/hostname';
export const ZONE_LABEL = 'topology.kubernetes.io/zone';

/** A pod, with what it takes from a node worked out once. */
export interface Tenant {
  namespace: string;
  labels: Labels;
  spec: PodSpec;
  requests: Resources;
  hostPorts: string[];
  /** The pods that it will not share a node with. */
  avoids: PodAffinityTerm[];
}

/** A node, real or yet to be made, and the space left on it. */
export interface Room {
  name: string;
  labels: Labels;
  taints: Taint[];
  free: Resources;
  tenants: Tenant[];
}

export function tenantOf({ spec, metadata }: Pick<Pod, 'spec' | 'metadata'>): Tenant {
  const hostPorts = [...spec.initContainers.filter(({ restartPolicy }) => restartPolicy), ...spec.containers]
    .flatMap(({ ports }) => ports)
    .flatMap(({ hostPort, protocol }) => (hostPort ? [`${hostPort}/${protocol || 'TCP'}`] : []));
  const avoids = spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution.filter(
    ({ topologyKey }) => topologyKey === HOSTNAME_LABEL,
  );
  const { namespace, labels } = metadata;
  return { namespace, labels, spec, requests: podRequests(spec), hostPorts, avoids };
}

export function roomOn({ metadata: { name, labels }, spec, status }: Node, pods: Pod[]): Room {
  const cordon = spec.unschedulable
    ? [{ key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' }]
    : [];
  const empty: Room = {
    name,
    labels,
    taints: [...spec.taints, ...cordon],
    free: status.allocatable,
    tenants: [],
  };
  return pods.map(tenantOf).reduce(withTenant, empty);
}

export function withTenant(room: Room, tenant: Tenant): Room {
  return { ...room, free: subtract(room.free, tenant.requests), tenants: [...room.tenants, tenant] };
}

export function fits(tenant: Tenant, room: Room): boolean {
  return (
    shortage(tenant.requests, room.free) === undefined &&
    isAdmitted(tenant.spec, room) &&
    !clashes(tenant, room)
  );
}

/** By labels and taints alone, whatever space is left. */
export function isAdmitted(spec: PodSpec, room: Room): boolean {
  return selectsNode(spec, room) && untolerated(spec, room.taints).length === 0;
}

/** Why a pod that does not fit does not. */
export function describeMisfit(tenant: Tenant, room: Room): string {
  if (!selectsNode(tenant.spec, room)) return 'its node selector or affinity does not match';
  const [taint] = untolerated(tenant.spec, room.taints);
  if (taint) return `it does not tolerate ${formatTaint(taint)}`;
  const short = shortage(tenant.requests, room.free);
  if (!short) return 'its host port or anti-affinity clashes with a pod there';
  const show = (amounts: Resources): string => formatQuantity(short, amountOf(amounts, short));
  return `it requests ${show(tenant.requests)} ${short} and ${show(room.free)} is free`;
}

/** A need that an empty node may not meet, and that this model cannot judge. */
export function unmodelledNeed({ affinity, resourceClaims }: PodSpec): string | undefined {
  if (resourceClaims.length > 0) return 'it claims devices';
  if (affinity.podAffinity.requiredDuringSchedulingIgnoredDuringExecution.length > 0) {
    return 'it requires the company of other pods';
  }
  const avoided = affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution;
  const wide = avoided.find(({ topologyKey }) => topologyKey !== HOSTNAME_LABEL);
  return wide && `it has an anti-affinity by ${wide.topologyKey}`;
}

function clashes(tenant: Tenant, room: Room): boolean {
  return room.tenants.some(
    (other) =>
      tenant.hostPorts.some((port) => other.hostPorts.includes(port)) ||
      avoids(tenant, other) ||
      avoids(other, tenant),
  );
}

function avoids(tenant: Tenant, other: Tenant): boolean {
  return tenant.avoids.some(({ labelSelector, namespaces, namespaceSelector }) => {
    // Namespaces' labels are not read, so a namespace selector is taken to match them all.
    const scope = namespaces.length > 0 ? namespaces : [tenant.namespace];
    if (!labelSelector || !(namespaceSelector ?? scope.includes(other.namespace))) return false;
    return (
      hasLabels(other.labels, labelSelector.matchLabels) &&
      labelSelector.matchExpressions.every((requirement) => meetsRequirement(other.labels, requirement))
    );
  });
}
