"""What Flux's controllers write on their apps, and on the objects that they deploy."""

from auditor.model.apps import App, Reconciliation
from auditor.model.objects import SECRET, Key, Kind, Object, dig

KUSTOMIZATION = Kind("kustomize.toolkit.fluxcd.io", "Kustomization")
HELM_RELEASE = Kind("helm.toolkit.fluxcd.io", "HelmRelease")
KINDS: tuple[Kind, ...] = (KUSTOMIZATION, HELM_RELEASE)
SOURCE_GROUP = "source.toolkit.fluxcd.io"

_WAITING = ("DependencyNotReady", "SourceNotReady", "Progressing")
NO_ARTIFACT_YET = "Source artifact not found"  # its reason, ArtifactFailed, is also given for a wrong path
# By annotation or label: the values that keep an object from being applied, and from being updated.
NOT_APPLIED = {f"{KUSTOMIZATION.group}/reconcile": "disabled", f"{KUSTOMIZATION.group}/ssa": "ignore"}
NOT_UPDATED = {f"{KUSTOMIZATION.group}/ssa": "ifnotpresent"}
_NOT_CORRECTED = {f"{HELM_RELEASE.group}/driftDetection": "disabled"}
# What says where an app or a source takes its manifests from, and where it puts them.
_POINTERS = (
    ("url",),
    ("ref",),
    ("path",),
    ("ignore",),
    ("chartRef",),
    ("kubeConfig",),
    ("targetNamespace",),
    *(("sourceRef", it) for it in ("kind", "name", "namespace")),
    *(("chart", "spec", it) for it in ("chart", "sourceRef", "url", "ref")),
)
_CREDENTIALS = (
    *((it,) for it in ("secretRef", "certSecretRef", "proxySecretRef")),
    *((it, "secretRef") for it in ("decryption", "verify", "kubeConfig")),
)


def needs_of(key: Key, body: Object) -> list[Key]:
    """What an app or a source needs that git seldom holds: credentials, and the source that is made for it."""
    template = dig(body, "spec", "chart", "spec")
    names = (dig(spec, *path, "name") for spec in (body.get("spec"), template) for path in _CREDENTIALS)
    credentials = [SECRET.key(key.namespace, name) for name in names if isinstance(name, str)]
    return [*credentials, chart_of(key, body)] if template else credentials


def has_inline_source(release: Object) -> bool:
    """Whether its `chart` is the spec of an OCIRepository, and not of a HelmChart."""
    return bool(dig(release, "spec", "chart", "kind") == "OCIRepository")


def chart_of(release: Key, body: Object) -> Key:
    """The source that helm-controller makes of a release's `chart`."""
    place = dig(body, "spec", "chart", "spec", "sourceRef", "namespace")
    namespace = place if place and isinstance(place, str) else release.namespace
    kind = "OCIRepository" if has_inline_source(body) else "HelmChart"
    return Key(SOURCE_GROUP, kind, namespace, _source_name(release))


def may_be_made_for(app: Key, source: Key) -> bool:
    return (
        app.type == HELM_RELEASE and source.kind in ("HelmChart", "OCIRepository") and source.name == _source_name(app)
    )


def _source_name(release: Key) -> str:
    return f"{release.namespace}-{release.name}"


def labels_of(app: Key) -> dict[str, str]:
    """What the controller puts on each object of the app."""
    return {f"{app.group}/name": app.name, f"{app.group}/namespace": app.namespace}


def app_mark(app: Key) -> str:
    return f"{app.kind}:{app.namespace}/{app.name}"


def release_mark(namespace: str, release: str) -> str:
    return f"helm:{namespace}/{release}"


def marks_by(app: Key) -> list[str]:
    return [app_mark(app)]


def marks_on(key: Key, metadata: Object) -> list[str]:
    labels, annotations = metadata.get("labels") or {}, metadata.get("annotations") or {}
    marks = [
        app_mark(kind.key(labels.get(f"{kind.group}/namespace", ""), name))
        for kind in (HELM_RELEASE, KUSTOMIZATION)
        if (name := labels.get(f"{kind.group}/name"))
    ]
    if release := annotations.get("meta.helm.sh/release-name"):
        marks.append(release_mark(annotations.get("meta.helm.sh/release-namespace", ""), release))
    return marks


def reconciliation(app: App, live: Object) -> tuple[Reconciliation | None, str | None]:
    if dig(live, "spec", "suspend"):
        return "suspended", None
    status = live.get("status") or {}
    ready: Object = next((it for it in status.get("conditions") or () if it.get("type") == "Ready"), {})
    reason, message = ready.get("reason"), str(ready.get("message"))
    # The message is not passed on: a failed build or release quotes its input, Secrets included.
    if ready.get("status") == "False" and reason not in _WAITING and not message.startswith(NO_ARTIFACT_YET):
        return "failing", reason
    generation = dig(live, "metadata", "generation")
    if ready.get("status") != "True" or status.get("observedGeneration", generation) != generation:
        return "progressing", reason if ready.get("status") != "True" else None
    applied = applied_revision(live)
    if applied and app.revisions and app.revisions[0] not in (applied, applied.partition("+")[0]):
        return "behind", f"it has applied {applied}"
    return "ready", None


def applied_revision(live: Object) -> str:
    """A release's chart version; a Kustomization's commit or digest."""
    if history := dig(live, "status", "history") if live.get("kind") == HELM_RELEASE.kind else None:
        return str(history[0].get("chartVersion") or "")
    generated = dig(live, "spec", "sourceRef", "kind") == "ExternalArtifact"
    revision = dig(live, "status", "lastAppliedOriginRevision" if generated else "lastAppliedRevision") or ""
    return str(revision).rpartition("@")[2].removeprefix("sha1:")


def inventory(live: Object) -> set[Kind]:
    """An entry's id is NAMESPACE_NAME_GROUP_KIND."""
    ids = (str(entry.get("id")).split("_") for entry in dig(live, "status", "inventory", "entries") or ())
    return {Kind(*parts[-2:]) for parts in ids if len(parts) >= 4}


def switched_off(before: Object, now: Object) -> str | None:
    if dig(now, "spec", "suspend") and not dig(before, "spec", "suspend"):
        return "suspended"
    for path in _POINTERS:
        if (dig(before, "spec", *path) or None) != (dig(now, "spec", *path) or None):
            return f"pointed elsewhere (spec.{'.'.join(path)})"
    modes = [dig(it, "spec", "driftDetection", "mode") for it in (before, now)]
    return "no longer correcting drift" if modes[0] == "enabled" != modes[1] else None


def opted_out(metadata: Object) -> str | None:
    return next(filter(None, (bears(metadata, it) for it in (NOT_APPLIED, NOT_UPDATED, _NOT_CORRECTED))), None)


def bears(metadata: Object, settings: dict[str, str]) -> str | None:
    """The first of the settings that is there, as a label or an annotation. Flux ignores the value's case."""
    for name, value in settings.items():
        for part in ("annotations", "labels"):
            if str(dig(metadata, part, name)).lower() == value:
                return f"{name}: {metadata[part][name]}"
    return None
