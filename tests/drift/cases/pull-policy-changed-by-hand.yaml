why: Always is no default for a pinned tag.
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
apply: client
then: |
  kubectl patch deployment/web --type=json -p '[{"op": "replace", "path": "/spec/template/spec/containers/0/imagePullPolicy", "value": "Always"}]'
expect:
  - {kind: Deployment, name: web, status: drifted, field: imagePullPolicy}
