why: A claimRef has a manager for each field although its type is atomic, so the applier keeps only its own.
files:
  app.yaml: |
    apiVersion: v1
    kind: PersistentVolume
    metadata: {name: 'claim-reference-completed'}
    spec:
      capacity: {storage: 1Gi}
      accessModes: [ReadWriteOnce]
      hostPath: {path: /srv}
      claimRef: {name: web, namespace: 'claim-reference-completed'}
apply: client
then: |
  kubectl patch pv/claim-reference-completed --field-manager=kube-controller-manager --type=merge -p '{"spec": {"claimRef": {"apiVersion": "v1", "kind": "PersistentVolumeClaim"}}}'
expect:
- {kind: PersistentVolume, name: claim-reference-completed, status: in_sync}
