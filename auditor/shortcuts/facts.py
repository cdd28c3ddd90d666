"""Step one: what a workload consists of, and what the rules and the reports say of each part. It has no memory."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from auditor.model.ledger import RuleId
from auditor.model.objects import POD, SECRET, WORKLOAD_KINDS, Key, Live, Unread, dig, group_of
from auditor.model.shape import digest
from auditor.model.tables import Findings
from auditor.model.tracker import Effect, judgement
from auditor.model.view import View
from auditor.model.workloads import MAX_OWNERS, has_finished, is_ready, owner_of, pod_spec
from auditor.shortcuts import reports, rulebook
from auditor.shortcuts.drafts import unseen
from auditor.shortcuts.policies import FAILING, IN_FORCE

_TOKEN_VOLUME = re.compile(rb"kube-api-access-\w+")  # each Pod's has a name of its own


class Verdicts(NamedTuple):
    """The rules that do not pass an object."""

    fails: frozenset[RuleId] = frozenset()
    unknown: frozenset[RuleId] = frozenset()
    skips: frozenset[RuleId] = frozenset()
    lacks_opa: bool = False


class Part(NamedTuple):
    key: Key
    uid: str
    ours: Verdicts
    said: reports.Said


class Facts(NamedTuple):
    templates: tuple[Part, ...]  # the workload itself; for an owner with no template, the workloads that it owns
    pods: tuple[Part, ...]  # that have neither finished nor begun to terminate
    ready: bool  # any of them is
    is_workload: bool


class _Member(NamedTuple):
    top: Key
    uid: str
    likeness: str = ""  # of a Pod. Those that are alike are evaluated once
    ready: bool = False


_PASSES = Verdicts()  # shared, since even an empty set takes 200 bytes
FACTS = Findings[Key, Facts]()
LACKS_OPA = Findings[Key, bool](lambda *_: True)
_UNPLACED = Findings[Key, Unread](lambda key, _: key.namespace)
_MEMBERS = Findings[Key, _Member](lambda _, member: member.top)


@judgement()
def find_workloads(view: View, place: Key) -> Iterator[Effect]:
    """Where it may not look, it looks in the namespaces that git declares things in."""
    bodies = place.kind not in ("ReplicaSet", "Job")  # most of these only lead from a Pod to its owner
    each = view.cluster.each(_place, place.type, place.namespace, bodies=bodies, where=_is_pod_or_top)
    if not isinstance(each, Unread):
        yield each
    elif not each.forbidden:
        yield unseen("workloads", place, each)
    elif not place.namespace:
        namespaces = filter(view.settings.covers_namespace, {it[2] for it in view.declared.groups()} - {""})
        yield from (find_workloads.on(place._replace(namespace=it)) for it in namespaces)


def _is_pod_or_top(live: Live) -> bool:
    return live.key.type == POD or all((group_of(it.api_version), it.kind) not in WORKLOAD_KINDS for it in live.owners)


def unread_pods(view: View, namespace: str) -> Unread | None:
    """Why its Pods cannot all be given to their workloads."""
    listed = view.cluster.hold(POD, namespace) if view.settings.covers_kind(POD) else None
    return listed or next(iter(view[_UNPLACED].group(namespace).values()), None)


@judgement()
def _place(view: View, key: Key) -> Iterator[Effect]:
    """Gives a Pod, or a workload that a custom resource owns, to its top owner."""
    live = view.cluster.get(key) if view.settings.covers(key) else None
    if not isinstance(live, Live) or live.terminating:
        return
    owner = _answerable_owner(view, live)
    top = view.ask(_top, owner) if owner else key
    if isinstance(top, Unread):
        yield from (_UNPLACED.found(key, top), unseen("workloads", ("owner", key), top))
    elif top and key.type != POD:
        yield from (_MEMBERS.found(key, _Member(top, live.uid)), examine.on(top))
    elif top and not has_finished(body := live.body()):
        alike = [live.labels, dig(body, "metadata", "annotations"), (pod_spec(body) or {}) | {"nodeName": None}]
        token = _TOKEN_VOLUME.search(text := msgspec.json.encode(alike))
        likeness = digest(text.replace(token[0], b"kube-api-access") if token else text)
        yield from (_MEMBERS.found(key, _Member(top, live.uid, likeness, is_ready(body))), examine.on(top))


def _answerable_owner(view: View, live: Live) -> tuple[Key, str] | None:
    """What git declares, or the baseline had on its own, answers for itself, whoever claims to own it."""
    owner = owner_of(live, view.cluster)
    if owner is None or live.key in view.declared or view.cluster.find(*owner[0].type) is None:
        return None
    if (tracked := view.ledger.workloads.get(live.key)) and (tracked.given or tracked.manifest):
        return None
    above = view.cluster.metadata(owner[0]) if owner[0].type not in WORKLOAD_KINDS else None
    return None if isinstance(above, Unread) and above.forbidden else owner


def _top(view: View, owner: tuple[Key, str]) -> Key | Unread | None:
    """None if an owner is gone, so that the rest is about to go."""
    for _ in range(MAX_OWNERS):
        key, uid = owner
        live = view.cluster.metadata(key)
        if not isinstance(live, Live) or uid not in ("", live.uid):
            return live if isinstance(live, Unread) else None
        if (above := _answerable_owner(view, live)) is None:
            break
        owner = above
    return key


def verdicts_on(view: View, key: Key) -> Verdicts:
    live = view.cluster.get(key)
    if not isinstance(live, Live):
        return Verdicts(unknown=frozenset(view.ask(rulebook.rules_in, key.namespace)))
    found = rulebook.evaluate(view, live.body(), key.namespace, confidential=live.withheld).items()
    fails, unknown, skips = (frozenset(id for id, it in found if it.result == of) for of in ("fail", "unknown", "skip"))
    verdicts = Verdicts(fails, unknown, skips, any(it.cause == "no_opa" for _, it in found))
    return _PASSES if verdicts == _PASSES else verdicts


@judgement()
def examine_reported(view: View, subject_and_report: tuple[Key, Key]) -> Iterator[Effect]:
    yield examine.on(subject_and_report[0])


@judgement()
def examine(view: View, top: Key) -> Iterator[Effect]:
    members = sorted(view[_MEMBERS].group(top).items())
    if view[IN_FORCE].get(None) is None:
        return
    if top.type not in WORKLOAD_KINDS and not members and not _is_worth_reading(view, top):
        said = reports.said_of(view, top, None)
        yield from (FAILING.found((top, id), frozenset()) for id, outcome in said.items() if outcome == "fail")
        return
    live = view.cluster.get(top)
    if not isinstance(live, Live) or live.terminating or _answerable_owner(view, live):
        return

    def part(key: Key, uid: str, like: Key) -> Part:
        return Part(key, uid, view.ask(verdicts_on, like), reports.said_of(view, key, uid))

    examples = {it.likeness: key for key, it in reversed(members)}
    pods = [part(key, it.uid, examples[it.likeness]) for key, it in members if it.likeness and key != top]
    has_template = top.type in WORKLOAD_KINDS or pod_spec(live.body()) is not None
    holders = [] if has_template else [part(key, it.uid, key) for key, it in members if not it.likeness]
    templates = [part(top, live.uid, top), *(holders or ([] if has_template else pods))]
    ready = any(it.ready for _, it in members)
    yield FACTS.found(top, Facts(tuple(templates), tuple(pods), ready, has_template or bool(members)))
    failing: dict[RuleId, set[str]] = {}
    for it in (*templates, *pods):
        for id in it.ours.fails | {id for id, outcome in it.said.items() if outcome == "fail"}:
            failing.setdefault(id, set()).add(it.uid)
    yield from (FAILING.found((top, id), frozenset(uids)) for id, uids in failing.items())
    if any(it.ours.lacks_opa for it in (*templates, *pods)):
        yield LACKS_OPA.found(top, True)


def _is_worth_reading(view: View, key: Key) -> bool:
    """Of an object that may be no workload. If only a rule that we lack fails it, it is counted and no more."""
    if key in view.declared or key in view.ledger.workloads:
        return key.type != SECRET
    known = view.ask(rulebook.rules_in, key.namespace).keys() & reports.said_of(view, key, None).keys()
    return bool(known) and key.type != SECRET and isinstance(view.cluster.get(key), Live)
