why: The server drops a Service's settings that do not apply and an exported autoscaler's status, and overwrites
  an alias.
files:
  app.yaml: |
    apiVersion: v1
    kind: Service
    metadata: {name: web}
    spec:
      selector: {app: web}
      ports:
      - {port: 80}
      sessionAffinity: None
      sessionAffinityConfig:
        clientIP: {timeoutSeconds: 10800}
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: alias}
    spec: {type: ExternalName, externalName: a.example, internalTrafficPolicy: Cluster}
    ---
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          containers:
          - {name: app, image: 'registry.example/web:1.20'}
          serviceAccountName: new
          serviceAccount: old
    ---
    apiVersion: autoscaling/v1
    kind: HorizontalPodAutoscaler
    metadata:
      name: web
      annotations: {autoscaling.alpha.kubernetes.io/conditions: '[]'}
    spec:
      scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
      maxReplicas: 6
apply: client
expect:
- {kind: Service, name: web, status: in_sync}
