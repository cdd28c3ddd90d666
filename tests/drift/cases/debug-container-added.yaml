why: An ephemeral container was attached to a declared Pod.
files:
  app.yaml: |
    apiVersion: v1
    kind: Pod
    metadata: {name: solo}
    spec:
      hostNetwork: true
      containers:
        - {name: app, image: "registry.example/web:1", ports: [{containerPort: 80}], resources: {limits: {cpu: 1}}}
apply: client
then: |
  kubectl debug solo --image=registry.example/shell:1 --profile=baseline
expect:
  - {kind: Pod, name: solo, status: drifted, field: ephemeralContainers}
