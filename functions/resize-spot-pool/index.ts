import { DAEMON_SETS, EVENTS, NODES, PODS } from '../../lib/kube/kinds.ts';
import { WHOLE_CLUSTER } from '../../lib/pipeline/decision.ts';
import { defineFunction } from '../../lib/pipeline/declaration.ts';
import { decide } from './decide.ts';
import { observe } from './observe.ts';
import { NODE_POOL } from './pool.ts';
import { reasons } from './reasons.ts';
import { settings } from './settings.ts';

export const resizeSpotPool = defineFunction({
  name: 'resize-spot-pool',
  summary: 'Grows a GKE node pool for the pods that wait for it',
  signals: ['pod-unschedulable', 'pool-exhausted', 'sweep'],
  settings,
  reasons,
  permissions: [
    { kind: PODS, verbs: ['get', 'list'] },
    { kind: NODES, verbs: ['list'] },
    { kind: DAEMON_SETS, verbs: ['list'] },
    { kind: EVENTS, verbs: ['list'] },
  ],
  budget: { max: 10, per: '10m' },
  needsGke: true,
  runTargets: { named: NODE_POOL, namespaced: PODS.kind },

  find(signal) {
    if (signal.kind === 'pod-unschedulable')
      return [{ kind: PODS.kind, namespace: signal.namespace, name: signal.name }];
    return [signal.kind === 'pool-exhausted' ? { kind: NODE_POOL, name: signal.nodePool } : WHOLE_CLUSTER];
  },

  observe,
  decide,
});
