import type { PodSpec, Requirement } from '../kube/objects/pod.ts';

export type Labels = Record<string, string>;

export function hasLabels(labels: Labels, wanted: Labels): boolean {
  return Object.entries(wanted).every(([key, value]) => labels[key] === value);
}

export function meetsRequirement(labels: Labels, { key, operator, values }: Requirement): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    case 'Gt':
      return toInteger(value) > toInteger(values[0]);
    case 'Lt':
      return toInteger(value) < toInteger(values[0]);
    default:
      return false;
  }
}

/** Whether a pod's node selector and required node affinity allow this node. */
export function selectsNode(spec: PodSpec, node: { name: string; labels: Labels }): boolean {
  if (!hasLabels(node.labels, spec.nodeSelector)) return false;
  const required = spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution;
  if (!required) return true;
  return required.nodeSelectorTerms.some(
    ({ matchExpressions, matchFields }) =>
      matchExpressions.length + matchFields.length > 0 && // An empty term matches no node.
      matchExpressions.every((requirement) => meetsRequirement(node.labels, requirement)) &&
      matchFields.every((requirement) => meetsRequirement({ 'metadata.name': node.name }, requirement)),
  );
}

function toInteger(value = ''): number {
  return /^[+-]?\d+$/.test(value) ? Number(value) : NaN;
}
