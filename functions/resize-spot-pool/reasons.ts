export const reasons = {
  'pods-need-nodes': 'The pool is grown for pods that its nodes, present and coming, cannot hold.',
  'pod-not-waiting': 'Skipped: the pod is not unschedulable.',
  'node-would-not-help': 'Skipped: the pod waits for something that a new node does not bring.',
  'fits-no-pool': 'Skipped: no listed pool has a node shape that takes the pod.',
  'no-waiting-pods': 'Skipped: no unschedulable pod belongs to the pool.',
  'autoscaled-pool': 'Skipped: the autoscaler owns the pool, and `assistAutoscalerAfter` is not set.',
  'autoscaler-has-time': 'Waiting: no pod has waited `assistAutoscalerAfter` yet.',
  'autoscaler-scaling-up': 'Waiting: a scale-up is under way.',
  'resize-in-progress': 'Waiting: the last resize has not finished.',
  'capacity-on-its-way': 'Waiting: the pods fit on nodes that are there or coming.',
  'new-node-did-not-fit': 'Blocked: a node came for the pod, is empty, and does not take it.',
  'at-maximum': "Blocked: the pool is at `maxNodes`, or at its autoscaler's maximum.",
  'uneven-zones': 'Blocked: no size both keeps the largest zone and stays within the maximum.',
  'pool-unhealthy': 'Blocked: GKE reports the pool in error, or with no instance group.',
};
export type Reason = keyof typeof reasons;
