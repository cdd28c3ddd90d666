apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: auditor
  namespace: auditor
  labels: {app.kubernetes.io/name: auditor}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: auditor}
  endpoints:
    - port: metrics
      interval: 30s
      honorLabels: true  # `namespace` is the audited object's, not the daemon's
      relabelings:
        # The Pod's name outlasts a restart, and so the counters' series and the alerts' timers do.
        - action: replace
          sourceLabels: [__meta_kubernetes_pod_name]
          targetLabel: instance
