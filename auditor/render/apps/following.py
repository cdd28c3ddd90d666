"""One commit's whole desired state, from the live roots or from the apps that the configured sources hold."""

from collections.abc import Callable, Iterable
from itertools import chain

from msgspec.structs import replace

from auditor.apps import is_app
from auditor.model.manifests import Manifest
from auditor.model.objects import CRD, NAMESPACE, Key, Unread
from auditor.model.report import Problem
from auditor.render.apps.context import Declared, Shared, live_recipe
from auditor.render.apps.outcome import plan_of
from auditor.render.apps.roots import Roots
from auditor.render.apps.tree import AppTree, Node, Root
from auditor.render.apps.written import Candidate, Written
from auditor.render.configured import Desired
from auditor.render.layout import Selection
from auditor.render.live import live_apps
from auditor.render.recipes import Plan, Recipe
from auditor.sources.tree import parent_of, within


def from_live_roots(shared: Shared, selection: Selection) -> Desired | None:
    """None if no live app takes from the audited repository."""
    listed = shared.observe(lambda live: list(map(live_recipe, live_apps(shared.settings, live))))
    if unread := next((it for it in listed if isinstance(it, Unread)), None):
        return Desired(problems=[Problem("git", f"the live apps are not known: {unread.reason}")], lasting=False)
    roots = Roots(shared, Written(shared, selection), sorted(listed, key=lambda it: it.key))
    tree, chosen, seeds = AppTree(shared, roots.pinned), list[Root](), dict[Key, Manifest]()
    nodes: dict[Key, Node] = {}
    while more := roots.next_among({*nodes, *(it.recipe.key for it in chosen)}):
        chosen += [Root(it.recipe) for it in more]
        seeds = {key: manifest for it in more for key, manifest in it.seeds.items()} | seeds
        nodes = tree.grow(chosen, seeds)
        apps = (it.outcome.app for it in nodes.values() if it.outcome)
        roots.leave_out_below({mark for it in apps if it.confidential for mark in it.marks})
    return _with_apps(Desired(problems=roots.problems), nodes.values(), shared) if nodes or roots.problems else None


def from_sources(
    desired: Desired, read_without: Callable[[set[str]], Desired], shared: Shared, selection: Selection
) -> Desired:
    """`desired` is what the sources hold. A folder that an app names is taken from them, and left to that app."""
    tree, found, seeds = AppTree(shared), dict[Key, Root](), dict[Key, Manifest]()
    claims: dict[str, set[Key]] = {}

    def claim(plans: Iterable[tuple[Key, Plan]]) -> bool:
        before = len(claims)
        for key, plan in plans:
            for origin in plan.origins:
                if origin.folder is not None and shared.revisions.is_audited(origin.url):
                    claims.setdefault(origin.folder, set()).add(key)
        return len(claims) > before

    # A source of Flux's may be in a kustomization that was not built, since the folder's overlays are unclear.
    written = shared.index(Written(shared, selection).manifests) if desired.problems else {}
    while True:
        in_sources = shared.index(desired.manifests)
        seeds |= in_sources
        fresh = {key: Root(shared.recipe(it), it.app) for key, it in reversed(in_sources.items()) if is_app(it)}
        found |= fresh
        if not claim(_plans([it.recipe for it in fresh.values()], shared, written | seeds)):
            roots = [it for key, it in found.items() if key in fresh or _is_own_folder(it.recipe, claims)]
            nodes = tree.grow(roots, _beside(roots, seeds) | in_sources)
            if not claim((key, it.outcome.plan) for key, it in nodes.items() if it.outcome):
                return _with_apps(desired, nodes.values(), shared)
        desired = read_without(set(claims))


def _plans(recipes: list[Recipe], shared: Shared, declared: Declared) -> list[tuple[Key, Plan]]:
    apps = [Candidate(it, plan_of(it, shared, declared)) for it in recipes]
    shared.revisions.adopt([url for it in apps if it.is_bootstrap for url in it.git_urls])
    return [(it.recipe.key, it.plan) for it in apps]


def _is_own_folder(recipe: Recipe, claims: dict[str, set[Key]]) -> bool:
    """Whether the innermost of the named folders that hold its file is one that it names itself."""
    holding = [folder for folder in claims if recipe.manifest and within(recipe.manifest.file, folder)]
    return bool(holding) and recipe.key in claims[max(holding, key=len)]


def _beside(roots: list[Root], seeds: Declared) -> dict[Key, Manifest]:
    """What a root that declares itself needs before it has been rendered."""
    folders = {parent_of(it.recipe.manifest.file) for it in roots if it.recipe.manifest}
    return {key: it for key, it in seeds.items() if parent_of(it.file) in folders}


def _with_apps(desired: Desired, nodes: Iterable[Node], shared: Shared) -> Desired:
    outcomes = [(node, node.outcome) for node in nodes if node.outcome]
    for node, outcome in outcomes:
        desired.apps.append(replace(outcome.app, parent=node.parent_id))
        desired.manifests += outcome.manifests
        desired.problems += outcome.problems
        desired.faults += outcome.faults
        desired.lasting &= outcome.lasting
    # A root that is applied by hand is rendered by no app. It is compared all the same, and so is its source.
    declared = shared.index(desired.manifests)
    for node, outcome in outcomes:
        if node.parent is None and outcome.app.status == "audited":
            used = filter(None, chain([node.recipe.manifest], outcome.reads.from_git.values()))
            for key, manifest in shared.index(used).items():
                if key not in declared:
                    declared[key] = manifest
                    desired.manifests.append(replace(manifest, app=manifest.app or outcome.app.id))
    desired.manifests = _without_repeats(desired.manifests)
    return desired


def _without_repeats(manifests: list[Manifest]) -> list[Manifest]:
    """Apps may share a Namespace or a CRD. An object is declared twice only where two of them disagree on it."""

    def identity(manifest: Manifest) -> Key:
        return manifest.key._replace(namespace="") if manifest.key.type in (CRD, NAMESPACE) else manifest.key

    strictest: dict[Key, Manifest] = {}
    for manifest in sorted(manifests, key=lambda it: (it.hook, it.create_only)):
        strictest.setdefault(identity(manifest), manifest)
    return [
        it
        for it in manifests
        if (kept := strictest[identity(it)]) is it
        or kept.app == it.app
        or not (it.create_only or it.body() == kept.body())
    ]
