# The sidecar and the grader read the same file, so they judge the same things.
repo: /repository
ref: main
spec: /etc/auditor/task.yaml
state: /var/lib/auditor/state
namespace: default
leave_out:
  kinds: [Secret]  # the account may not read them, so those in git count as `ignored`
