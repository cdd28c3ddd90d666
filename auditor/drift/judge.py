"""Each object's drift: what git declares against what is live, and what is live that git does not declare."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from auditor.apps.argo import APPLICATION, APPLICATION_SET
from auditor.drift.apps import UNREAD_APPS, inventory, judge_apps
from auditor.drift.compare import compare
from auditor.drift.extras import is_expected
from auditor.drift.ownership import Belonging, belonging, may_be_declared, owners
from auditor.drift.readiness import judge_app_readiness, judge_readiness
from auditor.drift.rules import Rules, Undeclared
from auditor.drift.types import FREE_FORM, Type, root_type
from auditor.model.discovery import Resource
from auditor.model.listings import Versioned
from auditor.model.manifests import Manifest
from auditor.model.objects import JOB, NAMESPACE, WORKLOAD_KINDS, Key, Kind, Live, Unread, api_version, dig
from auditor.model.report import Excused, FieldDiff, ObjectResult, ObjectStatus, Problem
from auditor.model.tables import Findings
from auditor.model.tracker import Effect, judgement
from auditor.model.view import View
from auditor.model.workloads import labels_of

RESULTS = Findings[Key, ObjectResult](lambda _, result: result.status, logged=True)
UNREAD = Findings[Key, Unread]()  # why an object is unknown; an empty name is a place that could not be searched
UNSEARCHED = Findings[Key, Unread]()  # the places that could not be searched for apps' marks

OUT_OF_SYNC: tuple[ObjectStatus, ...] = ("drifted", "missing", "extra", "unknown")

_NARROWER = "; to search less for what apps left behind, set only_namespaces or leave_out"
_COMMONLY_DEPLOYED = {
    *WORKLOAD_KINDS,
    *(Kind("", it) for it in ("Service", "ConfigMap", "ServiceAccount")),
    Kind("networking.k8s.io", "Ingress"),
    *(Kind("rbac.authorization.k8s.io", it) for it in ("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding")),
}


class _Served(NamedTuple):
    resource: Resource
    exactly: bool  # in the version that was asked for
    type: Type | Unread


@judgement()
def judge_declared(view: View, _: None) -> Iterator[Effect]:
    yield view.declared.each(_judge_object)


@judgement()
def judge_drift(view: View, _: None) -> Iterator[Effect]:
    yield judge_declared.on(None)
    yield judge_apps.on(None)
    yield _search_for_extras.on(None)
    yield _search_for_marks.on(None)
    yield _follow_once_declared.on(None)
    if view.settings.ready:
        yield view[RESULTS].each(judge_readiness, where=lambda it: it.status in ("in_sync", "drifted"))
        yield judge_app_readiness.on(None)


def expired_rules(view: View) -> list[Problem]:
    return view.ask(_rules, None).expired


def unread(view: View) -> list[tuple[Key, Unread]]:
    """All that kept an object, a place or an app from being judged."""
    return sorted(
        (row for it in (UNREAD, UNSEARCHED, UNREAD_APPS) for row in view[it].all().items()), key=lambda it: it[0]
    )


def is_in_sync(view: View, key: Key) -> bool:
    result = view[RESULTS].get(key)
    return result is not None and result.status == "in_sync"


@judgement()
def _judge_object(view: View, key: Key) -> Iterator[Effect]:
    manifest = view.declared.get(key)
    found = _judge_manifest(view, key, manifest) if manifest else _judge_undeclared(view, key)
    if isinstance(found, Unread):
        yield UNREAD.found(key, found)
        found = _result(key, manifest, "unknown", found.reason)
    if found:
        yield RESULTS.found(key, found)


def _result(
    key: Key, manifest: Manifest | None, status: ObjectStatus, detail: str | None = None, **found: Any
) -> ObjectResult:
    if manifest is None:
        return ObjectResult(*key, None, None, status, detail=detail)
    return ObjectResult(*key, manifest.file, manifest.line, status, detail=detail, app=manifest.app or None, **found)


def _judge_manifest(view: View, key: Key, manifest: Manifest) -> ObjectResult | Unread | None:
    rules = view.ask(_rules, None)
    if why := rules.ignores_object(key, manifest):
        return _result(key, manifest, "ignored", why)
    if twice := view.declared.duplicates.get(key):
        return _result(key, manifest, "unknown", twice.message)
    served = view.ask(_served, (key.group, key.kind, manifest.version))
    if not isinstance(served, _Served):
        return served or (None if manifest.hook else _result(key, manifest, "missing", "its kind is not served"))
    live = view.cluster.get(key, served.resource.version)
    if isinstance(live, Unread):
        return live
    if manifest.hook and (live is None or manifest.create_only):  # nothing is expected, so nothing is in sync
        return None
    if live is None:
        expires = key.type == JOB and dig(manifest.body(), "spec", "ttlSecondsAfterFinished") is not None
        return (
            _result(key, manifest, "in_sync", "a Job that its TTL removes")
            if expires
            else _result(key, manifest, "missing")
        )
    if manifest.create_only:
        return _result(key, manifest, "in_sync", "its app never updates it, so it need only exist")
    if not served.exactly:
        declared, found_as = (api_version(key.group, it.version) for it in (manifest, live))
        field = FieldDiff("apiVersion", declared, found_as, None)
        return _result(key, manifest, "drifted", "the server does not serve git's version", fields=(field,))
    type = served.type if isinstance(served.type, Type) else FREE_FORM
    found = compare(manifest, live, resource=served.resource, type=type, world=view.world, rules=rules)
    if found.fields and isinstance(served.type, Unread):  # without a schema, a default looks like drift
        return served.type
    if found.unread and not found.fields:
        return found.unread
    return _result(
        key,
        manifest,
        "drifted" if found.fields else "in_sync",
        "encrypted in git or generated, so its values were not compared" if manifest.encrypted else None,
        fields=found.fields,
        ignored_fields=found.ignored,
        excused=found.excused if view.settings.explain else (),
    )


def _rules(view: View, _: None) -> Rules:
    return Rules(view.settings, view.world.is_past)


def _served(view: View, versioned: Versioned) -> _Served | Unread | None:
    exact = view.cluster.find(*versioned)
    resource = exact or view.cluster.find(*versioned[:2])
    if not isinstance(resource, Resource):
        return resource
    schema = view.cluster.schema(resource)
    return _Served(resource, exact is not None, schema if isinstance(schema, Unread) else root_type(schema))


@judgement()
def _search_for_extras(view: View, _: None) -> Iterator[Effect]:
    """In the namespaces that git declares, among workloads and the kinds that git declares, or did at the baseline."""
    if view.ask(owners, None).unmarked_in_doubt:
        return
    desired = [view.declared, *([view.baseline.declared] if view.baseline else [])]
    kinds = {*WORKLOAD_KINDS, *(Kind(*place[:2]) for declared in desired for place in declared.groups())}
    namespaces = {key.name for declared in desired for key in declared.group((*NAMESPACE, ""))}
    for namespace in filter(view.settings.covers_namespace, namespaces):
        for kind in filter(view.settings.covers_kind, kinds):
            yield _search.on(kind.key(namespace, ""))


@judgement()
def _search(view: View, place: Key) -> Iterator[Effect]:
    resource = view.cluster.find(*place.type)
    if isinstance(resource, Resource) and not (resource.namespaced and "list" in resource.verbs):
        return
    each = view.cluster.each(_judge_object, place.type, place.namespace, bodies=False, where=_is_no_copy)
    yield UNREAD.found(place, each) if isinstance(each, Unread) else each


@judgement()
def _search_for_marks(view: View, _: None) -> Iterator[Effect]:
    """An app's mark makes an extra in any namespace, and of more kinds."""
    apps = [it for it in view.git.checkout.apps if it.status == "audited" and it.marks] if view.git.checkout else []
    if not apps:
        return
    kinds = _COMMONLY_DEPLOYED | {Kind(*place[:2]) for place in view.declared.groups()}
    kinds = kinds.union(*(view.ask(inventory, it.key) for it in apps if it.key))
    yield from map(_search_kind_for_marks.on, filter(view.settings.covers_kind, kinds))


@judgement()
def _search_kind_for_marks(view: View, kind: Kind) -> Iterator[Effect]:
    resource = view.cluster.find(*kind)
    namespaced = not isinstance(resource, Resource) or resource.namespaced
    if (isinstance(resource, Resource) and "list" not in resource.verbs) or not (
        namespaced or view.settings.covers_namespace("")
    ):
        return
    places = list(view.settings.namespaces_to_list) if namespaced else [""]
    for namespace in places:  # grows if the whole cluster may not be searched
        each = view.cluster.each(_judge_if_marked, kind, namespace, bodies=False, where=_is_no_copy)
        if not isinstance(each, Unread):
            yield each
        elif not each.forbidden:
            yield UNSEARCHED.found(kind.key(namespace, ""), each)
        else:
            if namespaced and not namespace:
                places += filter(view.settings.covers_namespace, {it[2] for it in view.declared.groups()} - {""})
            if view.ask(owners, None).has_controllers:  # a lone chart needs no rights beyond its own
                yield UNSEARCHED.found(kind.key(namespace, ""), Unread(each.reason + _NARROWER, forbidden=True))


@judgement()
def _judge_if_marked(view: View, key: Key) -> Iterator[Effect]:
    live = None if key in view.declared else view.cluster.metadata(key)
    if isinstance(live, Live) and belonging(view, live).app:
        yield _judge_object.on(key)


def _is_no_copy(live: Live) -> bool:
    """An object with an owner is its owner's business, unless that is an app whose output git decides."""
    return not live.owners or (
        live.key.type == APPLICATION and all(it.kind == APPLICATION_SET.kind for it in live.owners)
    )


@judgement()
def _follow_once_declared(view: View, _: None) -> Iterator[Effect]:
    """What has left git is an extra wherever it is."""
    if view.baseline and not view.ask(owners, None).unmarked_in_doubt:
        yield from map(_judge_object.on, view.baseline.declared.rows)


def _judge_undeclared(view: View, key: Key) -> ObjectResult | Unread | None:
    if not view.settings.covers(key):
        return None
    live = view.cluster.metadata(key)
    if live is None or (isinstance(live, Live) and not _is_no_copy(live)):
        return None
    once_declared = view.baseline is not None and key in view.baseline.declared
    belongs = belonging(view, live) if isinstance(live, Live) else Belonging()
    owned = isinstance(live, Live) and bool(live.owners)
    if belongs.excused or (not belongs.app and (owned or (once_declared and may_be_declared(view, key)))):
        return None
    expected = live if isinstance(live, Unread) else is_expected(live, view.world, view.settings)
    if isinstance(expected, str) and view.settings.explain:
        made = Excused("metadata.name", None, key.name, None, expected)
        return ObjectResult(*key, None, None, "ignored", detail="a tool makes it", excused=(made,))
    if expected is True or isinstance(expected, str):
        return None
    then = view.baseline.declared.get(key) if view.baseline else None
    labels = labels_of(then.body()) if then else live.labels if isinstance(live, Live) else None
    if why := view.ask(_rules, None).ignores_object(key, Undeclared(labels, belongs.app)):
        return _result(key, None, "ignored", why)
    if isinstance(expected, Unread):
        return expected
    detail = "git declared it at the baseline" if once_declared else belongs.app and "it bears its app's mark"
    return ObjectResult(*key, None, None, "extra", detail=detail, app=belongs.app)
