# A new node keeps its startup taint although the image proxy is up.
# In the shape of: kubectl get nodes,daemonsets,pods -A -o yaml
apiVersion: v1
items:
  - apiVersion: v1
    kind: Node
    metadata: { name: ci-1, uid: node-1, creationTimestamp: '2026-01-05T09:00:00Z' }
    spec:
      taints:
        - { key: node, value: waiting, effect: NoSchedule }
    status:
      conditions:
        - { type: Ready, status: 'True' }
  - apiVersion: apps/v1
    kind: DaemonSet
    metadata: { name: proxy, namespace: kuik, uid: proxy-1 }
    spec:
      template:
        spec:
          tolerations:
            - operator: Exists
  - apiVersion: v1
    kind: Pod
    metadata:
      name: proxy-8cv7c
      namespace: kuik
      creationTimestamp: '2026-01-05T09:00:01Z'
      ownerReferences:
        - { kind: DaemonSet, name: proxy, uid: proxy-1, controller: true }
    spec:
      nodeName: ci-1
    status:
      phase: Running
      conditions:
        - { type: Ready, status: 'True' }
kind: List
