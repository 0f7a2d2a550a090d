import { duration } from '../../lib/config/fields.ts';
import { examineToken } from '../../lib/doctor/gitlab.ts';
import { PODS } from '../../lib/kube/kinds.ts';
import { defineFunction } from '../../lib/pipeline/declaration.ts';
import { decide } from './decide.ts';
import { JOB_ID } from './job-pod.ts';
import { observe } from './observe.ts';
import { reasons } from './reasons.ts';

export const deleteOrphanPod = defineFunction({
  name: 'delete-orphan-pod',
  summary: 'Deletes a GitLab job pod whose job has finished',
  signals: ['pod-unschedulable', 'sweep'],
  settings: { minAge: duration.prefault('5m') },
  reasons,
  permissions: [{ kind: PODS, verbs: ['get', 'list', 'delete'] }],
  budget: { max: 50, per: '10m' },
  needs: 'gitlab',
  runTargets: { namespaced: PODS.kind },

  // A job's id is no label, and older runners set none of their own, so no selector can narrow the list.
  find: (signal, view) =>
    signal.kind === 'pod-unschedulable'
      ? [{ kind: PODS.kind, namespace: signal.namespace, name: signal.name }]
      : view.scan(PODS, JOB_ID),

  observe,
  decide,
  examine: async ({ gitLab }) => [await examineToken(gitLab, 'read_api')],
});
