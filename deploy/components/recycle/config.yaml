# Keep the namespace and kinds in step with rbac.yaml.
pools:
  - name: workers
    kind: Pod
    namespace: warm-pool
    selector: pool=workers
    hash_label: config-hash
    claimed_label: claimed-by
    hash_from: {configmap: worker-settings}
