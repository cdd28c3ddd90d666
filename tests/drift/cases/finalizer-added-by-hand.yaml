why: A finalizer from a person is drift.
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
  kubectl patch deployment/web --type=json -p '[{"op": "add", "path": "/metadata/finalizers", "value": ["example.com/keep"]}]'
expect:
  - {kind: Deployment, name: web, status: drifted, field: finalizers}
