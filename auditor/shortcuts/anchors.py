"""The two things that must stay what they were: the cluster, and git's history."""

from msgspec.structs import replace

from auditor.model.git import AUDITED
from auditor.model.ledger import Ledger
from auditor.model.objects import NAMESPACE, Key, Live, Unread
from auditor.model.world import World
from auditor.shortcuts.timeline import Draft, Timeline

SYSTEM_NAMESPACE = NAMESPACE.key("", "kube-system")
CLUSTER = Key("", "cluster", "", "")
HISTORY = Key("", "history", "", "")
_SWAP_SECONDS = 30  # a repository may be gone for this long while it is being replaced by a copy


def judge_cluster(world: World, ledger: Ledger, timeline: Timeline) -> Unread | None:
    live = world.cluster.get(SYSTEM_NAMESPACE)
    if not isinstance(live, Live):
        return live or Unread("the cluster has no namespace kube-system")
    if not ledger.marks.cluster_uid:
        ledger.marks = replace(ledger.marks, cluster_uid=live.uid)
    draft = Draft(
        "cluster_replaced", SYSTEM_NAMESPACE, "has another UID, so this is another cluster", "workload_recreated"
    )
    timeline.settle(CLUSTER, [draft] if live.uid != ledger.marks.cluster_uid else [], world.time)
    return None


def judge_history(world: World, ledger: Ledger, timeline: Timeline) -> Unread | None:
    commits = ledger.marks.commits
    if world.git.checkout is None:
        return Unread("the baseline has a repository, so --repo is needed") if commits else None
    tip = world.git.checkout.tip
    subject = Key("", "Ref", "", world.git.audited.name)
    if tip.state == "unread" or (tip.state != "ok" and not commits):
        return Unread(tip.reason)
    if tip.state != "ok":
        timeline.settle(
            HISTORY, [Draft("history_rewritten", subject, tip.reason, None, _SWAP_SECONDS, True)], world.time
        )
        return None
    answers = {commit: world.git.descends_from(AUDITED, commit) for commit in commits}
    if unread := next((answer for answer in answers.values() if isinstance(answer, Unread)), None):
        return unread
    # The tip stands in for every commit that it descends from.
    lost = tuple(commit for commit, kept in answers.items() if not kept)
    ledger.marks = replace(ledger.marks, commits=(*lost, tip.commit))
    detail = f"{', '.join(commit[:12] for commit in lost)} is no longer an ancestor of the ref"
    timeline.settle(HISTORY, [Draft("history_rewritten", subject, detail)] if lost else [], world.time)
    return None
