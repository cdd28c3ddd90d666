"""Notices when Flux or Argo CD is kept from correcting the cluster, other than through git."""

import re
from collections.abc import Iterator
from typing import Any

from auditor.apps import APP_KINDS, CONTROLLERS, flux
from auditor.drift.compare import explain_field
from auditor.drift.ownership import may_be_declared
from auditor.model.hidden import redacted
from auditor.model.ledger import Reference
from auditor.model.marking import marked_manifest
from auditor.model.objects import DEPLOYMENT, STATEFUL_SET, Key, Live, Object, Unread, dig
from auditor.model.tracker import Effect, Stage, Tell, judgement
from auditor.model.view import View
from auditor.policy.parts import stoppage
from auditor.shortcuts.drafts import Statement, unseen
from auditor.shortcuts.engine_objects import present_state
from auditor.shortcuts.events import STANDING
from auditor.shortcuts.rule_sets import rule_set

ORIGIN = "reconciliation/"  # comes before the group of the subject
_OBJECT = f"{ORIGIN}object/"
_CONTROLLERS = re.compile(
    r"(^|-)((kustomize|helm|source)-controller|argo-?cd-(application(set)?-controller|repo-server))$"
)


def given_apps(view: View, _: None) -> frozenset[Key]:
    """The baseline's apps, and Flux's sources."""
    world = view.baseline or view.world

    def is_made_for(app: Key, source: Key) -> bool:
        """Such a source changes and goes with its release. One that a `chartRef` names may have the same name."""
        if not flux.may_be_made_for(app, source):
            return False
        release = world.declared.get(app) or world.cluster.get(app)
        return isinstance(release, Unread) or not (release and dig(release.body(), "spec", "chartRef"))

    apps = [it for it in (world.git.checkout.apps if world.git.checkout else ()) if it.key and it.status != "ignored"]
    inputs = (key for app in apps for key in app.live_inputs if app.key and not is_made_for(app.key, key))
    others = (*inputs, *(world.declared.rows if apps else ()))
    return frozenset(
        [*(app.key for app in apps if app.key), *(key for key in others if key.group == flux.SOURCE_GROUP)]
    )


def has_apps(view: View) -> bool:
    checkout = (view.baseline or view.world).git.checkout
    return any(it.key for it in (checkout.apps if checkout else ()))


@judgement()
def judge_reconciliation(view: View, _: None) -> Iterator[Effect]:
    if apps := view.ask(given_apps, None):
        yield from map(_judge_reconciler.on, filter(view.settings.covers, apps))
        yield view.ledger.reconcilers.each(_judge_reconciler)
        yield view.declared.each(_judge_object, lambda it: bool(it.app) and not it.app.startswith("source/"))
        yield from (view.ledger.waits.each(_follow_up), view[STANDING].each(_follow_up))
        for kind in (DEPLOYMENT, STATEFUL_SET):
            each = view.cluster.each(
                _judge_reconciler, kind, bodies=False, where=lambda it: bool(_CONTROLLERS.search(it.key.name))
            )
            yield from () if isinstance(each, Unread) else [each]


@judgement(Stage.CONTEXT)
def _judge_reconciler(view: View, key: Key) -> Iterator[Effect]:
    """An app, a source or a controller."""
    rules, reference, live = rule_set(view), view.ledger.reconcilers.get(key), present_state(view, key)
    if isinstance(live, Unread):
        yield unseen("reconciliation", key, live)
        return
    manifest, how = view.declared.get(key), None
    declared = redacted(marked_manifest(manifest)) if manifest else None
    if reference is None:
        given = view.is_baseline or (rules.follows_git and live is not None)
        reference = Reference(live, view.is_baseline, bool(manifest)) if live and given else None
    elif live is None:
        if reference.declared and not manifest and may_be_declared(view, key):
            yield unseen("reconciliation", key, Unread(f"{key} is gone, and git could not be read in full"))
            return
        how, reference = (None, None) if reference.declared and not manifest else ("removed", reference)
    elif key.type in (DEPLOYMENT, STATEFUL_SET):
        stopped = stoppage(reference.live, live, key.name.rpartition("-")[2])
        how = "stopped" if stopped and not (declared and (declared.get("spec") or {}).get("replicas") == 0) else None
    else:
        controller, body = APP_KINDS.get(key.type, flux), live.body()
        how = controller.switched_off(reference.live.body(), body)
        if how and declared and not controller.switched_off(declared, body):
            how, reference = None, Reference(live, reference.at_baseline, True)
    yield view.ledger.reconcilers.remember(key, reference)
    yield _tell(view, key, how and f"was {how}", ORIGIN)


@judgement(Stage.CONTEXT)
def _judge_object(view: View, key: Key) -> Iterator[Effect]:
    manifest = view.declared.get(key)
    live = view.cluster.metadata(key, manifest.version) if manifest and view.settings.covers(key) else None
    if isinstance(live, Unread):  # a refusal is drift's to report, unless the configuration leaves the object out
        yield from () if live.forbidden else [unseen("reconciliation", ("object", key), live)]
        return
    if (how := _opted_out(live.body()) if live else None) and manifest:
        then = (view.baseline or view.world).cluster.metadata(key, manifest.version)
        if how == _opted_out(manifest.body()) or (isinstance(then, Live) and how == _opted_out(then.body())):
            how = None
        elif isinstance(whole := view.cluster.get(key, manifest.version), Live):  # Flagger marks what it takes over
            path, world = ("metadata", "annotations", how.partition(": ")[0]), rule_set(view).given_world(view)
            is_marked = dig(whole.body(), *path) and isinstance(explain_field(whole, world, view.settings, path), str)
            how = None if is_marked else how
    detail = how and f"was opted out of its app by {how}"
    earlier = view.ledger.events.group(("reconciliation_disabled", key)).values() if how else ()
    accepted = any((it.event.excused, it.event.detail) == ("acknowledged", detail) for it in earlier)
    yield _tell(view, key, None if accepted else detail, _OBJECT)


@judgement()
def _follow_up(view: View, subject: Any) -> Iterator[Effect]:
    """An event's id, or a wait's origin. It must end even if its object has left git."""
    origin = occurrence.origin if (occurrence := view.ledger.events.rows.get(subject)) else subject
    if isinstance(origin, Key) and origin.group.startswith(_OBJECT):
        yield _judge_object.on(origin._replace(group=origin.group.removeprefix(_OBJECT)))


def _opted_out(body: Object) -> str | None:
    return next(filter(None, (it.opted_out(body.get("metadata") or {}) for it in CONTROLLERS)), None)


def _tell(view: View, key: Key, detail: str | None, origin: str) -> Tell:
    drafts = [rule_set(view).switched_off(view, key, detail)] if detail else []
    return Tell(Statement(key._replace(group=origin + key.group), drafts))
