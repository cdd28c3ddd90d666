why: A field without an author is not the work of a webhook that does not select the namespace.
before: |
  kubectl apply -f - <<'END'
  apiVersion: admissionregistration.k8s.io/v1
  kind: MutatingWebhookConfiguration
  metadata: {name: 'webhook-of-another-namespace'}
  webhooks:
  - name: a.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {url: 'https://127.0.0.1:1/'}
    namespaceSelector:
      matchLabels: {selected-by: 'webhook-of-another-namespace'}
    rules:
    - apiGroups: [apps]
      apiVersions: [v1]
      operations: [CREATE]
      resources: [deployments]
  END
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
          - {name: app, image: 'registry.example/web:1.20'}
apply: client
then: |
  kubectl apply --server-side --field-manager=forger -f - <<'END'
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
        - {name: app, image: 'registry.example/web:1.20'}
        nodeSelector: {pool: fast}
  END
  kubectl patch deployment/web --type=json -p '[{"op": "remove", "path": "/metadata/managedFields/0"}]'
expect:
- {kind: Deployment, name: web, status: drifted, field: nodeSelector}
