apiVersion: v1
kind: ServiceAccount
metadata:
  name: auditor-recycle
  namespace: auditor
---
# A Role in the pool's namespace, which must exist: nothing outside it can be deleted.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: auditor-recycle
  namespace: warm-pool
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [get, list, watch, delete]
  - apiGroups: [""]
    resources: [configmaps]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: auditor-recycle
  namespace: warm-pool
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: auditor-recycle}
subjects:
  - {kind: ServiceAccount, name: auditor-recycle, namespace: auditor}
