why: With its manager's entry removed, a field looks like admission's, but no webhook applies.
files:
  app.yaml: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: web
    spec:
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          containers:
            - name: app
              image: registry.example/web:1.20
apply: client
then: |
  kubectl set env deployment/web SKIP_CHECKS=1
  entry=$(kubectl get deployment/web -o jsonpath='{range .metadata.managedFields[*]}{.manager}{"\n"}{end}' | grep -n kubectl-set | cut -d: -f1)
  kubectl patch deployment/web --type=json -p '[{"op": "remove", "path": "/metadata/managedFields/'$((entry - 1))'"}]'
expect:
  - {kind: Deployment, name: web, status: drifted, field: env}
