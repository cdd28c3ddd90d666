why: A CA bundle that was applied, and not injected, is drift once git lacks it.
files:
  app.yaml: |
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: 'ca-bundle-removed-in-git'}
    webhooks:
    - name: a.example.com
      admissionReviewVersions: [v1]
      sideEffects: None
      clientConfig: {caBundle: YWJj, url: 'https://127.0.0.1:1/'}
apply: client
then: |
  sed -i 's/caBundle: YWJj, //' app.yaml
expect:
- {kind: ValidatingWebhookConfiguration, name: ca-bundle-removed-in-git, status: drifted, field: caBundle}
