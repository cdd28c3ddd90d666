apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: auditor
resources:
  - access
  - statefulset.yaml
  - service.yaml
configMapGenerator:
  - name: auditor
    files: [config.yaml]
