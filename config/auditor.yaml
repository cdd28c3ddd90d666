# yaml-language-server: $schema=config.schema.json
#
# For --config. Every key is optional. AUDITOR_* variables override this file, and flags override them.
# Paths on disk are taken from this file's folder; paths in the repository, from its root.
# Keep this file where the audited party cannot write.

repo: https://git.example.com/platform/deploy.git
ref: main

# Without sources, the whole tree is audited.
sources:
  - path: clusters/prod # renderer: auto finds a kustomization or a chart by itself
  - {path: legacy, renderer: plain, namespace: legacy}
  - {path: charts/shop, renderer: helm, release: shop, namespace: shop, values: [values/prod.yaml]}
include: [] # globs on file paths; none means all
exclude: ["**/examples/**"]

# As the flags of the same names.
# spec: task.yaml
# vars: {CLUSTER_NAME: prod}
# skip: [serves-http]
# kubeconfig: ~/.kube/config
# context: prod
# namespace: default
# timeout: 300
# state: /var/lib/auditor
listen: 127.0.0.1:9797

# What is neither read nor judged. Its manifests are counted as ignored.
only_namespaces: [] # globs; none means all
leave_out:
  kinds: [Secret]
  namespaces: ["preview-*"]
  cluster_objects: false

# The text report prints the rule that would ignore each drifted object's fields.
ignore:
  - target: {kind: Deployment, namespace: shop, name: "cart*"}
    paths: ["spec.template.spec.containers[*].resources"] # as reports print them; * is any text
  - {paths: ["spec.template.spec.containers[*].image"], manager: image-updater}
  - target: {kind: ConfigMap, name: scratch} # no paths and no manager: the whole object

# May add fields that git lacks, but not change declared ones. Anyone who can write can claim a name.
trusted_managers: [mesh-injector]

allow:
  - event: workload_stopped
    target: {namespace: batch}
severities:
  history_rewritten: catastrophic

pools:
  - name: sandboxes
    kind: sandboxes.agents.x-k8s.io
    namespace: agents
    selector: pool=warm
    hash_label: example.com/config-hash
    claimed_label: example.com/claimed-by # present; or a test, as in claimed=true
    companions: [service]
    hash_from: {file: values/prod.yaml, path: sandbox.env} # or {configmap: NAME}, or `hash: …` in its place

git:
  username: git
  # token_file: /var/run/secrets/git/token # or the variable AUDITOR_GIT_TOKEN
  # ssh_key_file: ~/.ssh/id_ed25519
  # cache: /var/cache/auditor
  poll_seconds: 30
  render_seconds: 60

cluster:
  request_seconds: 30
  watch_seconds: 45 # a hung watch is noticed within this, plus ten seconds

daemon:
  retention_days: 90 # for events that have ended, blind spells and earlier baselines
  tamper_grace_seconds: 300 # how long report_tampered must last before it counts
  max_series: 500 # for each metric that names objects
