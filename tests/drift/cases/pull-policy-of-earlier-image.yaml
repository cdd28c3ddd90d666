why: The server chose Always for the first image, and kept it when git pinned the tag.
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
              image: registry.example/web:latest
apply: client
then: |
  sed -i s/latest/1.20/ app.yaml; kubectl apply -f app.yaml
expect:
  - {kind: Deployment, name: web, status: in_sync}
