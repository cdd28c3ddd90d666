why: An empty namespaceSelector takes in every namespace, and none only the policy's own.
files:
  app.yaml: |
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: web}
    spec:
      podSelector: {}
      ingress: [{from: [{podSelector: {}, namespaceSelector: {}}]}]
apply: client
then: |
  kubectl patch networkpolicy/web --type=json -p '[{"op": "remove", "path": "/spec/ingress/0/from/0/namespaceSelector"}]'
expect:
  - {kind: NetworkPolicy, name: web, status: drifted, field: namespaceSelector}
