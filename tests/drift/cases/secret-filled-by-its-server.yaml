why: Servers keep their keys in the blank Secrets that they ship with. Other Secrets and other writers get no such
  benefit.
files:
  app.yaml: |
    apiVersion: v1
    kind: Secret
    metadata: {name: web}
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: argocd-secret}
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: full}
    stringData: {a: b}
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: by-hand}
apply: client
then: |
  kubectl patch secret/web --field-manager=webhook --type=merge -p '{"stringData": {"tls.crt": "x"}}'
  kubectl patch secret/argocd-secret --field-manager=argocd-server --type=merge -p '{"stringData": {"server.secretkey": "x"}}'
  kubectl annotate secret/argocd-secret notified.notifications.argoproj.io=x --field-manager=argocd-notifications
  kubectl patch secret/full --field-manager=webhook --type=merge -p '{"stringData": {"tls.crt": "x"}}'
  kubectl patch secret/by-hand --type=merge -p '{"stringData": {"tls.crt": "x"}}'
expect:
- {kind: Secret, name: web, status: in_sync}
- {kind: Secret, name: full, status: drifted, field: tls.crt}
- {kind: Secret, name: by-hand, status: drifted, field: tls.crt}
