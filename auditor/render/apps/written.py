"""What the audited commit's files say of apps and Flux sources, before any app is rendered."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import NamedTuple

from msgspec.structs import replace

from auditor.apps import APP_KINDS, flux
from auditor.model.manifests import Manifest
from auditor.model.objects import Key, dig
from auditor.render.apps.context import Declared, Shared
from auditor.render.apps.outcome import plan_of
from auditor.render.kustomization import Inputs
from auditor.render.layout import Selection, kustomization_in, survey
from auditor.render.live import capabilities
from auditor.render.manifests import parse_manifests
from auditor.render.recipes import Plan, Recipe
from auditor.sources.tree import FOLDER, Entry, Unreadable, join, parent_of, within

_ROOT_OR_SOURCE = re.compile(rb"(kustomize|source)\.toolkit\.fluxcd\.io/v|argoproj\.io/v")


class Candidate(NamedTuple):
    """An app that may be a root."""

    recipe: Recipe
    plan: Plan
    seeds: Declared = {}  # what git declares that it may need before it is rendered

    @property
    def file(self) -> str:
        return self.recipe.manifest.file if self.recipe.manifest else ""

    @property
    def paths(self) -> tuple[str, ...]:
        return tuple(it.folder for it in self.plan.origins if it.folder is not None)

    @property
    def declares_itself(self) -> bool:
        return bool(self.file) and any(within(self.file, path) for path in self.paths)

    @property
    def is_bootstrap(self) -> bool:
        """Stricter than `declares_itself`, which also holds for any tenant that deploys `./` of its own repository."""
        places = (it for path in self.paths for it in (path, join(path, self.recipe.key.namespace)))
        return bool(self.file) and parent_of(self.file) in places

    @property
    def git_urls(self) -> list[str]:
        """Of a Flux Kustomization."""
        is_git = dig(self.recipe.body, "spec", "sourceRef", "kind") == "GitRepository"
        return [it.url for it in self.plan.origins if is_git and isinstance(it.url, str)]


class Written:
    def __init__(self, shared: Shared, selection: Selection) -> None:
        self._shared, self._selection, self._tree = shared, selection, shared.revisions.audited.tree
        self._trace = cache(shared.renderer.tracer(self._tree).trace)
        self.manifests: list[Manifest] = []
        for entry in survey(self._tree, self._tree.root, selection, plain=True).files:
            with suppress(Unreadable):  # any app that needs the file will say so
                self.manifests += shared.made.get(entry, partial(self._recipes, entry))
        self.apps: dict[Key, list[Manifest]] = {}
        self._sources: dict[str, list[Manifest]] = {}  # by folder
        for it in self.manifests:
            if it.key[:2] in APP_KINDS:
                self.apps.setdefault(shared.key_of(it), []).append(it)
            else:
                self._sources.setdefault(parent_of(it.file), []).append(it)

    def in_files(self, key: Key) -> list[Candidate]:
        """A file that a kustomization may change or leave out says too little, unless the app itself builds it."""
        found = (self._candidate(it, self._sources.get(parent_of(it.file), [])) for it in self.apps.get(key, ()))
        return [it for it in found if it.declares_itself or not self._kustomization(parent_of(it.file))]

    def applied_by_hand(self, key: Key) -> list[Candidate]:
        """What `kubectl apply -n NAMESPACE` may have made of a file, or of a kustomization that nothing builds on."""
        found: list[Candidate] = []
        named = [it for it in self.manifests if it.key._replace(namespace=key.namespace) == key]
        for manifests in self._builds(named):
            placed = [replace(it, key=it.key._replace(namespace=it.key.namespace or key.namespace)) for it in manifests]
            sources = [it for it in placed if it.key.group == flux.SOURCE_GROUP]
            found += [self._candidate(it, sources) for it in placed if it.key == key]
        return found

    def with_own_sources(self, app: Candidate) -> Candidate:
        """A source in the app's own path is git's to decide, though it takes that source to render the path."""
        folders = (it for it in self._sources if any(within(it, path) for path in app.paths))
        own = [it for folder in folders for it in self._sources[folder] if b"${" not in bytes(it.raw)]
        seeds = {**self._shared.index(own), **app.seeds}
        return Candidate(app.recipe, plan_of(app.recipe, self._shared, seeds), seeds)

    def is_rendered_by_itself(self, app: Candidate) -> bool:
        """As bootstrap has it, and not merely in a file beside what it deploys."""
        if not (app.git_urls and app.is_bootstrap):
            return False
        entry = self._kustomization(app.paths[0])
        return not entry or app.file in self._trace(entry).files

    def _candidate(self, manifest: Manifest, sources: list[Manifest]) -> Candidate:
        recipe, seeds = self._shared.recipe(manifest), self._shared.index(sources)
        return Candidate(recipe, plan_of(recipe, self._shared, seeds), seeds)

    def _builds(self, manifests: list[Manifest]) -> Iterator[list[Manifest]]:
        for manifest in manifests:
            builders = [it for it in self._outermost if manifest.file in it.files]
            if not builders:
                yield [manifest, *self._sources.get(parent_of(manifest.file), ())]
            for inputs in builders:
                with suppress(Unreadable):  # then it cannot have been applied either
                    cluster = partial(self._shared.observe, capabilities)
                    yield self._shared.renderer.kustomization(self._tree, inputs.folder, cluster=cluster).manifests

    @cached_property
    def _outermost(self) -> list[Inputs]:
        entries = survey(self._tree, self._tree.root, self._selection, plain=False).kustomizations
        found = list(map(self._trace, entries))
        bases = {folder for it in found for folder in it.folders}
        return [it for it in found if it.folder not in bases]

    def _kustomization(self, folder: str) -> Entry | None:
        entry = self._tree.find(folder)
        return kustomization_in(self._tree.folder(entry.path)) if entry and entry.mode == FOLDER else None

    def _recipes(self, entry: Entry) -> list[Manifest]:
        data = self._tree.read(entry)
        found = parse_manifests(data, entry.path).manifests if _ROOT_OR_SOURCE.search(data) else []
        return [it for it in found if it.key[:2] in APP_KINDS or it.key.group == flux.SOURCE_GROUP]
