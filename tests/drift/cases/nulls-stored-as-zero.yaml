why: The server stores a null item or quantity as the zero value.
files:
  app.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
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
            args: [a, null]
            resources:
              limits: {cpu: null}
          imagePullSecrets: [null]
    ---
    apiVersion: rbac.authorization.k8s.io/v1
    kind: Role
    metadata: {name: web}
    rules:
    - apiGroups: [null]
      resources: [pods]
      verbs: [get]
apply: create
expect:
- {kind: Deployment, name: web, status: in_sync}
