why: A controller's mark or name excuses only what that controller writes.
files:
  app.yaml: |
    apiVersion: v1
    kind: Namespace
    metadata: {name: 'extras-disguised'}
    ---
    apiVersion: v1
    kind: Secret
    metadata: {name: web}
    ---
    apiVersion: v1
    kind: Endpoints
    metadata: {name: own}
    ---
    apiVersion: v1
    kind: Service
    metadata: {name: web}
    spec:
      ports:
      - {port: 80}
apply: client
then: |
  kubectl apply -f - <<'END'
  apiVersion: v1
  kind: Endpoints
  metadata: {name: web}
  subsets:
  - addresses:
    - {ip: 192.0.2.1}
    ports:
    - {port: 80}
  END
  kubectl create service clusterip door --tcp=80
  kubectl annotate service/door cert-manager.io/certificate-name=a
  kubectl create secret generic borrowed --field-manager=kube-controller-manager
  kubectl create secret generic issued --field-manager=cert-manager-certificates-issuing
  kubectl apply --server-side --field-manager=kube-controller-manager -f - <<'END'
  apiVersion: v1
  kind: Secret
  metadata:
    name: web-token-abcde
    annotations: {kubernetes.io/service-account.name: web}
  type: kubernetes.io/service-account-token
  END
expect:
- {kind: Endpoints, name: web, status: extra}
- {kind: Service, name: door, status: extra}
- {kind: Secret, name: borrowed, status: extra}
