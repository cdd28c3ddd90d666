why: Variables that do not refer to each other, and a Role's verbs, mean the same in any order.
files:
  app.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
    spec:
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          containers:
            - name: app
              image: registry.example/web:1.20
              env:
                - {name: A, value: one}
                - {name: B, value: two}
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: reader}
    rules:
      - {apiGroups: [apps], resources: [deployments], verbs: [get, list]}
apply: client
then: |
  kubectl patch deployment/web --type=json -p '[{"op": "move", "path": "/spec/template/spec/containers/0/env/0", "from": "/spec/template/spec/containers/0/env/1"}]'
  kubectl patch role/reader --type=json -p '[{"op": "replace", "path": "/rules/0/verbs", "value": ["list", "get"]}]'
expect:
  - {kind: Deployment, name: web, status: in_sync}
  - {kind: Role, name: reader, status: in_sync}
