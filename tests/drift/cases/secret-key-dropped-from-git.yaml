why: A stringData key that git drops stays in data, with no manager.
files:
  app.yaml: |
    apiVersion: v1
    kind: Secret
    metadata: {name: login}
    stringData:
      phrase: sample-one
      spare: sample-two
apply: server
then: |
  sed -i /spare/d app.yaml; kubectl apply --server-side -f app.yaml
expect:
  - {kind: Secret, name: login, status: drifted, field: spare}
