# The daemon, and `auditor recycle` beside it. Set no `namespace` here: it would move the Role out of the pool's.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base]
components: [../../components/recycle]
