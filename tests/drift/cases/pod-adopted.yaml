why: A controller adopts a bare Pod that its selector matches. An owner set by hand is drift.
files:
  app.yaml: |
    apiVersion: v1
    kind: Pod
    metadata: {name: web}
    spec:
      containers:
      - {name: app, image: 'registry.example/web:1'}
    ---
    apiVersion: v1
    kind: Pod
    metadata: {name: other}
    spec:
      containers:
      - {name: app, image: 'registry.example/web:1'}
    ---
    apiVersion: v1
    kind: ReplicationController
    metadata: {name: web}
    spec:
      template:
        metadata:
          labels: {app: web}
        spec:
          containers:
          - {name: app, image: 'registry.example/web:1'}
apply: client
then: |
  kubectl patch pod/web --field-manager=kube-controller-manager --type=merge -p '{"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "ReplicationController", "name": "web", "uid": "'"$(kubectl get replicationcontroller/web -o jsonpath={.metadata.uid})"'", "controller": true}]}}'
  kubectl patch pod/other --type=merge -p '{"metadata": {"ownerReferences": [{"apiVersion": "v1", "kind": "ReplicationController", "name": "web", "uid": "'"$(kubectl get replicationcontroller/web -o jsonpath={.metadata.uid})"'", "controller": true}]}}'
expect:
- {kind: Pod, name: web, status: in_sync}
- {kind: Pod, name: other, status: drifted, field: ownerReferences}
