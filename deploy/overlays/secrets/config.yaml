repo: https://git.example.com/platform/manifests.git
ref: main
namespace: default  # for manifests that name none; in a Pod it would otherwise be auditor's own
