why: Helm, Argo CD and Flux mark what they deploy.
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
  kubectl label deployment/web --field-manager=helm app.kubernetes.io/managed-by=Helm
  kubectl annotate deployment/web --field-manager=helm meta.helm.sh/release-name=web
  kubectl label deployment/web --field-manager=argocd-controller app.kubernetes.io/instance=web
  kubectl annotate deployment/web --field-manager=argocd-controller argocd.argoproj.io/tracking-id=web
  kubectl label deployment/web --field-manager=kustomize-controller kustomize.toolkit.fluxcd.io/name=web
expect:
  - {kind: Deployment, name: web, status: in_sync}
