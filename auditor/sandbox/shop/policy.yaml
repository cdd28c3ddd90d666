apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: no-privileged}
spec:
  validationFailureAction: Audit
  rules:
    - name: check
      match: {any: [{resources: {kinds: [Pod]}}]}
      exclude: {any: [{resources: {namespaces: [kube-system]}}]}
      validate:
        message: A container must not be privileged.
        pattern: {spec: {containers: [{=(securityContext): {=(privileged): "false"}}]}}
