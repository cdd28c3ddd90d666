why: The rules of an aggregated role came from an uncommitted copy, and not from the controller.
files:
  app.yaml: |
    apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata: {name: 'aggregated-rules-applied'}
    aggregationRule:
      clusterRoleSelectors:
      - matchLabels: {part-of: 'aggregated-rules-applied'}
apply: client
then: |
  { cat app.yaml; echo 'rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]'; } | kubectl apply -f -
expect:
- {kind: ClusterRole, name: aggregated-rules-applied, status: drifted, field: rules}
