repo: https://git.example.com/platform/manifests.git
ref: main
namespace: default
only_namespaces: [team-*]
leave_out:
  kinds: [Secret]
  cluster_objects: true
