# The daemon, auditing Secrets too.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: auditor
resources: [../../base]
components: [../../components/secrets]
configMapGenerator:
  - name: auditor
    behavior: replace
    files: [config.yaml]
