# A quota refused this runner's pod. The quota is empty now, but the Failed runner still fills the set.
# In the shape of: kubectl get ephemeralrunners,ephemeralrunnersets,pods,resourcequotas -A -o yaml
apiVersion: actions.github.com/v1alpha1
kind: EphemeralRunnerSet
metadata: { name: linux-x7k2p, namespace: arc, uid: set-1 }
spec:
  replicas: 1
---
apiVersion: actions.github.com/v1alpha1
kind: EphemeralRunner
metadata:
  name: linux-x7k2p-runner-m4qzt
  namespace: arc
  uid: runner-1
  creationTimestamp: '2026-01-05T09:00:00Z'
  labels:
    actions.github.com/scale-set-name: linux
  ownerReferences:
    - { kind: EphemeralRunnerSet, name: linux-x7k2p, uid: set-1, controller: true }
spec:
  spec:
    containers:
      - name: runner
        resources:
          requests: { cpu: '2' }
status:
  phase: Failed
  reason: InvalidPod
  message: 'Failed to create the pod: pods "linux-x7k2p-runner-m4qzt" is forbidden: exceeded quota: team, requested: requests.cpu=2, used: requests.cpu=60, limited: requests.cpu=60'
---
apiVersion: v1
kind: ResourceQuota
metadata: { name: team, namespace: arc }
status:
  hard: { requests.cpu: '60' }
  used: { requests.cpu: '0' }
---
apiVersion: v1
kind: PodList
items: []
