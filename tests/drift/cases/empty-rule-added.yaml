why: An empty rule allows everything.
files:
  app.yaml: |
    apiVersion: networking.k8s.io/v1
    kind: NetworkPolicy
    metadata: {name: web}
    spec: {podSelector: {}, policyTypes: [Ingress]}
apply: client
then: |
  kubectl patch networkpolicy/web --type=json -p '[{"op": "add", "path": "/spec/ingress", "value": [{}]}]'
expect:
  - {kind: NetworkPolicy, name: web, status: drifted, field: ingress}
