why: Init containers run in order.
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
          initContainers:
            - {name: first, image: "registry.example/a:1"}
            - {name: second, image: "registry.example/b:1"}
          containers:
            - name: app
              image: registry.example/web:1.20
apply: client
then: |
  kubectl patch deployment/web --type=json -p '[{"op": "move", "path": "/spec/template/spec/initContainers/0", "from": "/spec/template/spec/initContainers/1"}]'
expect:
  - {kind: Deployment, name: web, status: drifted, field: initContainers}
