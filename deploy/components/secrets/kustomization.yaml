# Lets auditor read Secrets. Also take `Secret` out of `leave_out.kinds`, as overlays/secrets does.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - target: {kind: ClusterRole, name: auditor}
    patch: |
      - op: add
        path: /rules/-
        value: {apiGroups: [""], resources: [secrets], verbs: [get, list, watch]}
