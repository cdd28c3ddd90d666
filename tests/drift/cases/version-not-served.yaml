why: The object is there, but git's version of it can no longer be applied.
files:
  app.yaml: |
    apiVersion: policy/v1
    kind: PodDisruptionBudget
    metadata: {name: web}
    spec: {minAvailable: 1}
apply: client
then: |
  sed -i s,policy/v1,policy/v1beta1, app.yaml
expect:
  - {kind: PodDisruptionBudget, name: web, status: drifted, field: apiVersion}
