# `auditor recycle`, under its own account: the daemon's stays read-only.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - rbac.yaml
  - deployment.yaml
configMapGenerator:
  - name: auditor-recycle
    namespace: auditor
    files: [config.yaml]
