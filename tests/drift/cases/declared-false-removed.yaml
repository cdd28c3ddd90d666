why: Here false is not the same as absent.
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
          automountServiceAccountToken: false
          containers:
            - name: app
              image: registry.example/web:1.20
apply: client
then: |
  kubectl patch deployment/web --type=json -p '[{"op": "remove", "path": "/spec/template/spec/automountServiceAccountToken"}]'
expect:
  - {kind: Deployment, name: web, status: drifted, field: automountServiceAccountToken}
