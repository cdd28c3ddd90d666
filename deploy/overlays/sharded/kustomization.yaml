# Replicas that split a large cluster by namespace. Each reads the file named after its Pod.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: auditor
resources: [../../base]
replicas:
  - {name: auditor, count: 2}
configMapGenerator:
  - name: auditor
    behavior: replace
    files: [auditor-0.yaml, auditor-1.yaml]
patches:
  - path: config-by-pod.yaml
