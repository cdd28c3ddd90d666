why: Only a Job with a TTL may be gone.
files:
  app.yaml: |
    apiVersion: batch/v1
    kind: Job
    metadata: {name: brief}
    spec:
      ttlSecondsAfterFinished: 0
      template:
        spec:
          restartPolicy: Never
          containers: [{name: app, image: "registry.example/job:1"}]
    ---
    apiVersion: batch/v1
    kind: Job
    metadata: {name: lasting}
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: app, image: "registry.example/job:1"}]
apply: client
then: |
  kubectl delete job brief lasting
expect:
  - {kind: Job, name: brief, status: in_sync}
  - {kind: Job, name: lasting, status: missing}
