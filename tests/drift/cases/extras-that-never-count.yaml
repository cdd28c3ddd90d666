why: Claims of a StatefulSet, Helm's and cert-manager's Secrets and owned objects are not extra; their likes by hand are.
files:
  app.yaml: |
    apiVersion: v1
    kind: Namespace
    metadata: {name: extras-that-never-count}
    ---
    apiVersion: apps/v1
    kind: StatefulSet
    metadata:
      name: web
    spec:
      volumeClaimTemplates:
        - metadata: {name: data}
          spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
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
    {apiVersion: v1, kind: Secret, metadata: {name: own}}
    ---
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: own}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
apply: client
then: |
  for name in data-web-0 data-other-0; do
    tail -n 4 app.yaml | sed "s/name: own/name: $name/" | kubectl create -f -
  done
  kubectl create secret generic sh.helm.release.v1.web.v1 --type=helm.sh/release.v1
  kubectl create secret generic web-tls
  kubectl annotate secret web-tls cert-manager.io/certificate-name=web
  kubectl create secret generic by-hand
  kubectl run by-hand --image=registry.example/web:1 --annotations=cert-manager.io/certificate-name=web
  kubectl run web-0 --image=registry.example/web:1 --overrides='{"metadata": {"ownerReferences": [{"apiVersion": "apps/v1", "kind": "StatefulSet", "name": "web", "uid": "1"}]}}'
expect:
  - {kind: StatefulSet, name: web, status: in_sync}
  - {kind: PersistentVolumeClaim, name: data-other-0, status: extra}
  - {kind: Secret, name: by-hand, status: extra}
  - {kind: Pod, name: by-hand, status: extra}
