import * as z from 'zod';
import {
  duration,
  labelMap,
  nonEmptyList,
  quantity,
  section,
  taintPattern,
  wholeNumber,
} from '../../lib/config/fields.ts';
import { isLabelKey, poolName, validName } from '../../lib/kube/names.ts';

const resourceName = validName(
  'resource: write cpu, memory, pods, ephemeral-storage, hugepages-<size> or domain/name',
  (name) =>
    /^(cpu|memory|pods|ephemeral-storage|hugepages-\w+)$/.test(name) ||
    (name.includes('/') && isLabelKey(name)),
);

const pool = section({
  name: poolName,
  maxNodes: wholeNumber(1, 100_000),
  allocatable: z
    .record(
      resourceName,
      quantity.refine((amount) => amount >= 0n, 'must not be negative'),
    )
    .default({}),
  assistAutoscalerAfter: duration.optional(),
  labels: labelMap.default({}),
  startupTaints: z.array(taintPattern).default([]),
});

export const settings = {
  pools: nonEmptyList(pool).superRefine((pools, context) => {
    for (const [index, { name }] of pools.entries()) {
      if (pools.findIndex((other) => other.name === name) === index) continue;
      context.addIssue({ code: 'custom', path: [index, 'name'], message: `pool ${name} is listed twice` });
    }
  }),
};
export type PoolSettings = z.output<typeof pool>;
export interface Settings {
  pools: PoolSettings[];
}
