apiVersion: v1
kind: Service
metadata:
  name: auditor
  labels: {app.kubernetes.io/name: auditor}
spec:
  clusterIP: None
  publishNotReadyAddresses: true  # a daemon that cannot start says why in its metrics
  selector: {app.kubernetes.io/name: auditor}
  ports:
    - {name: metrics, port: 9797, targetPort: metrics}
