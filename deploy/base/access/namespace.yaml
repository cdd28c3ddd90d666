apiVersion: v1
kind: Namespace
metadata:
  name: auditor
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted  # `enforce` sees only Pods; this tells whoever applies a workload
