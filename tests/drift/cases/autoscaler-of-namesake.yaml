why: The autoscaler targets another kind of the same name.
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
    ---
    apiVersion: autoscaling/v2
    kind: HorizontalPodAutoscaler
    metadata: {name: web}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: web}
      maxReplicas: 4
      behavior: {scaleDown: {stabilizationWindowSeconds: 60}}
apply: client
then: |
  kubectl scale deployment/web --replicas=3
expect:
  - {kind: Deployment, name: web, status: drifted, field: replicas}
  - {kind: HorizontalPodAutoscaler, name: web, status: in_sync}
