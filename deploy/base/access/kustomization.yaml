# What every way of running auditor in a cluster needs.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: auditor
resources:
  - namespace.yaml
  - rbac.yaml
  - networkpolicy.yaml
