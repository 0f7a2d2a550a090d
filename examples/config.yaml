# Nothing is changed until this says "enforce".
mode: dry-run

# Only resize-spot-pool needs this.
gke: { project: acme-ci, location: europe-west1, cluster: ci }

functions:
  untaint-node:
    rules:
      - taint: node=waiting:NoSchedule
        daemonSets: [kuik/proxy]

  delete-stale-runner: {}

  resize-spot-pool:
    pools:
      - name: ci-spot
        maxNodes: 12
