why: Uncommitted copies add a volume and a toleration that are only named like those of admission.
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
apply: none
then: |
  kubectl apply -f - <<'END'
  apiVersion: v1
  kind: Pod
  metadata: {name: web}
  spec:
    containers:
    - {name: app, image: 'registry.example/web:1'}
    volumes:
    - name: kube-api-access-x
      secret: {secretName: admin}
  END
  kubectl apply -f - <<'END'
  apiVersion: v1
  kind: Pod
  metadata: {name: other}
  spec:
    containers:
    - {name: app, image: 'registry.example/web:1'}
    tolerations:
    - {key: node.kubernetes.io/unschedulable, operator: Exists}
  END
expect:
- {kind: Pod, name: web, status: drifted, field: volumes}
- {kind: Pod, name: other, status: drifted, field: tolerations}
