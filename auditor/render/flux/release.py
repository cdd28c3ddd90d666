"""A HelmRelease, rendered as helm-controller would."""

import hashlib
from collections.abc import Callable
from functools import partial, reduce
from itertools import filterfalse
from typing import NamedTuple

from msgspec.structs import replace

from auditor.apps.flux import applied_revision, chart_of, has_inline_source, release_mark
from auditor.model.manifests import Manifest
from auditor.model.objects import CRD, Object, Unread, dig
from auditor.render.charts import describe, read_values
from auditor.render.flux.finishing import (
    relocated,
    relocated_problem,
    relocating_failures,
    with_common_metadata,
    with_ignore_rules,
)
from auditor.render.flux.sources import fetch, find_source, origins_of, reported_by
from auditor.render.flux.values import release_values
from auditor.render.helm import Release
from auditor.render.hooks import is_lasting_helm_hook
from auditor.render.marks import has_marks
from auditor.render.recipes import Context, Origin, Recipe, Rendered, folder_at
from auditor.render.values import merge_values
from auditor.sources.tree import FOLDER, Tree

_MAX_NAME = 53


class _Chart(NamedTuple):
    tree: Tree
    folder: str = ""
    build: tuple[str, ...] = ()  # what Flux adds to the version, after a `+`
    revision_counts: bool = False  # whether that tells one revision of the app from another
    values: Object | None = None  # in place of values.yaml
    audited_file: Callable[[str], str] = lambda _: ""


def marks(recipe: Recipe) -> tuple[str, ...]:
    return (release_mark(*_release(recipe)),)


def origins(recipe: Recipe, context: Context) -> tuple[Origin, ...]:
    holder, wanted = _wanted(recipe, context)
    return origins_of(holder, wanted["sourceRef"], wanted.get("chart") or "", context)


def render(recipe: Recipe, context: Context) -> Rendered:
    spec = recipe.body["spec"]
    cluster = context.capabilities()
    if isinstance(cluster, Unread):
        raise recipe.fault(f"cannot be rendered without the cluster's version and APIs: {cluster.reason}")
    values, parameters = release_values(recipe, context)
    chart = _chart(recipe, context)
    namespace, name = _release(recipe)
    install = spec.get("install") or {}
    with relocating_failures(chart.audited_file):
        own = str(describe(chart.tree, chart.folder)["version"])
        version = f"{own.partition('+')[0]}+{'.'.join(chart.build)}" if chart.build else ""
        release = Release(
            name=name,
            namespace=namespace,
            values=values,
            parameters=parameters,
            default_values=chart.values,
            version=version,
            crds=install.get("crds", "Skip" if install.get("skipCRDs") else "Create") != "Skip",
            update_crds=dig(spec, "upgrade", "crds") == "CreateReplace",
            hooks=not install.get("disableHooks"),
            post_render=tuple(it["kustomize"] for it in spec.get("postRenderers") or () if it.get("kustomize")),
        )
        rendered = partial(context.renderer.chart, chart.tree, chart.folder, cluster=cluster)
        parsed = rendered(release)
        manifests = [_post_rendered(it, recipe) for it in parsed.manifests]
        strategy = spec.get("postRenderStrategy")
        if strategy in (None, "nohooks") and any(map(is_lasting_helm_hook, manifests)):
            hooks = filter(is_lasting_helm_hook, rendered(release._replace(post_render=())).manifests)
            manifests = _with_hooks_as_written(manifests, list(hooks), or_post_rendered=strategy is None)
    rules = dig(spec, "driftDetection", "ignore")
    manifests = [it if _is_applied_first(it) else with_ignore_rules(it, rules, context) for it in manifests]
    manifests = [relocated(it, chart.audited_file) for it in manifests]
    problems = [relocated_problem(it, chart.audited_file) for it in parsed.problems]
    return Rendered(manifests, problems, (version if chart.revision_counts else own,))


def _is_applied_first(manifest: Manifest) -> bool:
    """As it is, and before the release."""
    return manifest.key.type == CRD and "/templates/" not in f"/{manifest.file}"


def _post_rendered(manifest: Manifest, recipe: Recipe) -> Manifest:
    return manifest if _is_applied_first(manifest) else with_common_metadata(manifest, recipe)


def _with_hooks_as_written(
    manifests: list[Manifest], hooks: list[Manifest], *, or_post_rendered: bool
) -> list[Manifest]:
    """Helm 3 post-renders no hook, and Helm 4 each. Unless the release chooses, the controller's version does."""
    if not or_post_rendered:
        return [*filterfalse(is_lasting_helm_hook, manifests), *hooks]
    written = {it.key: it for it in hooks}

    def either(manifest: Manifest) -> Manifest:
        hook = written.get(manifest.key)
        if hook is None or hook.raw == manifest.raw or hook.wildcard != manifest.wildcard:
            return manifest
        hidden = tuple(dict.fromkeys((*manifest.hidden, *hook.hidden)))
        return replace(manifest, variants=(*manifest.variants, hook.raw, *hook.variants), hidden=hidden)

    return list(map(either, manifests))


def _release(recipe: Recipe) -> tuple[str, str]:
    """Its namespace and name."""
    spec, own = recipe.body["spec"], recipe.key.name
    target = spec.get("targetNamespace")
    name = spec.get("releaseName") or ("-".join((target, own)) if target else own)
    if len(name) > _MAX_NAME:
        name = f"{name[:40]}-{hashlib.sha256(name.encode()).hexdigest()[:12]}"
    return target or recipe.key.namespace, name


def _wanted(recipe: Recipe, context: Context) -> tuple[Recipe, Object]:
    """The object that names the chart, and what it says in the form of a HelmChart's spec."""
    reference = {"kind": "OCIRepository"} if has_inline_source(recipe.body) else recipe.body["spec"].get("chartRef")
    if not reference:
        return recipe, recipe.body["spec"]["chart"]["spec"]
    if reference["kind"] != "HelmChart":
        return recipe, {"sourceRef": reference}
    holder = find_source(recipe, reference, context)
    return holder, holder.body["spec"]


def _chart(recipe: Recipe, context: Context) -> _Chart:
    holder, wanted = _wanted(recipe, context)
    reference = wanted["sourceRef"]
    if has_marks([wanted.get("chart"), wanted.get("version")]):
        raise holder.fault("its chart or version is made from a Secret, or from a variable that cannot be had")
    applied = reported_by(recipe.key, context, applied_revision)
    if reference["kind"] == "HelmRepository":
        url = find_source(holder, reference, context).body["spec"]["url"]
        prefer = applied.partition("+")[0] if wanted.get("valuesFiles") else applied
        version = str(wanted.get("version") or "*")
        chart = _Chart(context.remotes.chart(url, wanted["chart"], version, prefer=prefer).tree)
    else:
        artifact = fetch(holder, reference, context, applied.partition("+")[0])
        chart = _Chart(artifact.tree, _folder(holder, artifact.tree, wanted), audited_file=artifact.audited_file)
        by_revision = wanted.get("reconcileStrategy") == "Revision"
        by_digest = reference["kind"] == "OCIRepository" and (not applied or "+" in applied)  # it can be switched off
        if by_revision or by_digest:
            digest = context.pin(artifact.digest).rpartition(":")[2][:12]
            chart = chart._replace(build=(digest,), revision_counts=by_revision)
    if not (files := wanted.get("valuesFiles")):
        return chart
    paths = [it for it in map(folder_at, files) if not wanted.get("ignoreMissingValuesFiles") or chart.tree.find(it)]
    with relocating_failures(chart.audited_file):
        values = reduce(merge_values, (read_values(chart.tree, path) for path in paths), Object())
    key = chart_of(recipe.key, recipe.body) if holder is recipe else holder.key
    generation = reported_by(key, context, lambda it: str(it["metadata"]["generation"]))
    return chart._replace(values=values, build=(*chart.build, generation or "1")) if paths else chart


def _folder(holder: Recipe, tree: Tree, wanted: Object) -> str:
    """An artifact that holds one chart may have it in a folder, as a packed chart does."""
    entries = [] if wanted.get("chart") else list(tree.root.entries.values())
    entry = entries[0] if len(entries) == 1 else tree.find(folder_at(wanted.get("chart") or ""))
    if entry is None or entry.mode != FOLDER:
        raise holder.fault(f"its chart, {wanted.get('chart')}, is not a folder of its source")
    return entry.path
