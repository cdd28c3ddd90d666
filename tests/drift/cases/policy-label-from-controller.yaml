why: A label that changes policy is drift, whoever sets it.
files:
  app.yaml: |
    apiVersion: v1
    kind: Namespace
    metadata: {name: policy-label-from-controller}
apply: client
then: |
  kubectl label namespace policy-label-from-controller --field-manager=some-operator pod-security.kubernetes.io/enforce=privileged
expect:
  - {kind: Namespace, name: policy-label-from-controller, status: drifted, field: enforce}
