# Cluster-scoped objects, and every namespace that no other replica takes: a new one is never unwatched.
repo: https://git.example.com/platform/manifests.git
ref: main
namespace: default
leave_out:
  kinds: [Secret]
  namespaces: [team-*]
