why: A node port is allocated, unless somebody chose it.
files:
  app.yaml: |
    apiVersion: v1
    kind: Service
    metadata: {name: web}
    spec: {type: NodePort, ports: [{port: 80}]}
apply: client
then: |
  kubectl patch service/web --type=json -p '[{"op": "replace", "path": "/spec/ports/0/nodePort", "value": 30007}]'
expect:
  - {kind: Service, name: web, status: drifted, field: nodePort}
