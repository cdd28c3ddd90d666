"""What recipes read, and the record of it, which tells when they must be rendered again."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypeVar

from auditor.model.manifests import Manifest
from auditor.model.objects import CONFIG_MAP, SECRET, Key, Kind, Live, Object, Unread
from auditor.model.secrets import SOPS_VALUE
from auditor.model.settings import Settings
from auditor.render.apps.revisions import Revisions
from auditor.render.configured import Previewer
from auditor.render.live import Capabilities, LiveCluster, capabilities
from auditor.render.marks import UNKNOWN, Secret, is_known, marked, plain, secret
from auditor.render.recipes import Commit, Recipe
from auditor.render.renderer import Renderer
from auditor.sources.footprint import WatchedTree
from auditor.sources.memo import Memo
from auditor.sources.remotes import Remotes

if TYPE_CHECKING:
    from auditor.render.apps.reuse import Outcomes

T = TypeVar("T")
Declared = Mapping[Key, Manifest]
Observe = Callable[[Callable[[LiveCluster], Any]], Any]

_SECRETS_LEFT_OUT = Unread("leave_out.kinds keeps Secrets from being read", forbidden=True)
_STEADY_METADATA = ("name", "namespace", "labels", "annotations", "ownerReferences")


@dataclass
class Shared:
    """What all the apps of one read have in common."""

    settings: Settings
    namespace: str  # the context's
    observe: Observe
    revisions: Revisions
    remotes: Remotes
    renderer: Renderer
    preview: Previewer | None
    made: Memo
    outcomes: "Outcomes"

    def key_of(self, manifest: Manifest) -> Key:
        """Of an app, or of what one refers to. All those kinds are namespaced."""
        return manifest.key if manifest.key.namespace else manifest.key._replace(namespace=self.namespace)

    def index(self, manifests: Iterable[Manifest]) -> dict[Key, Manifest]:
        """The first of two declarations counts."""
        return {self.key_of(it): it for it in reversed(list(manifests))}

    def recipe(self, manifest: Manifest) -> Recipe:
        return Recipe(self.key_of(manifest), marked(manifest), manifest)


@dataclass
class Reads:
    """All that one app was told, but for what it fetched, which stands until the next poll."""

    from_git: dict[Key, Manifest | None] = field(default_factory=dict)
    listed: dict[tuple[Kind, str], list[Key]] = field(default_factory=dict)
    answers: dict[Callable[[LiveCluster], Any], Any] = field(default_factory=dict)
    commits: dict[tuple[str, str, str, str], str] = field(default_factory=dict)  # "" for the audited one
    paths: set[str] = field(default_factory=set)  # in the audited commit
    pinned: set[str] = field(default_factory=set)  # revisions that may be in its manifests

    def agree_with(self, declared: Declared) -> bool:
        """Whether git still says of each object what the app was told."""
        return all(declared.get(key) == it for key, it in self.from_git.items()) and all(
            _keys(declared, *scope) == keys for scope, keys in self.listed.items()
        )


class AppContext:
    """Fits `recipes.Context`, for one app."""

    def __init__(self, shared: Shared, declared: Declared) -> None:
        self.settings, self.remotes, self.renderer = shared.settings, shared.remotes, shared.renderer
        self.reads = Reads()
        self.inputs: list[Recipe] = []  # what it has asked for by name
        self._shared, self._declared = shared, declared

    def lookup(self, key: Key) -> Recipe | Unread | None:
        found = self._find(key)
        if isinstance(found, Recipe):
            self.inputs.append(found)
        return found

    def lookup_all(self, kind: Kind, namespace: str = "") -> list[Recipe] | Unread:
        def keys(live: LiveCluster) -> list[Key] | Unread:
            listed = live.list(kind, namespace)
            return listed if isinstance(listed, Unread) else sorted(it.key for it in listed)

        in_git = self.reads.listed[kind, namespace] = _keys(self._declared, kind, namespace)
        if isinstance(in_cluster := self.observe(keys), Unread):
            return in_cluster
        found = [self._find(key) for key in dict.fromkeys([*in_git, *in_cluster])]
        return next((it for it in found if isinstance(it, Unread)), [it for it in found if isinstance(it, Recipe)])

    def observe(self, question: Callable[[LiveCluster], T]) -> T:
        answer: T = self._shared.observe(question)
        self.reads.answers[question] = answer
        return answer

    def capabilities(self) -> Capabilities | Unread:
        return self.observe(capabilities)

    def commit(self, url: str, revision: str, *, semver: str = "", reported: str = "") -> Commit:
        commit = self._shared.revisions.commit(url, revision, semver, reported)
        is_audited = commit is self._shared.revisions.audited
        self.reads.commits[url, revision, semver, reported] = "" if is_audited else commit.id
        return commit._replace(tree=WatchedTree(commit.tree, self.reads.paths)) if is_audited else commit

    def pin(self, revision: str) -> str:
        self.reads.pinned.add(revision)
        return revision

    def cached(self, inputs: Hashable, make: Callable[[], T]) -> T:
        return self._shared.made.get(inputs, make)

    def _find(self, key: Key) -> Recipe | Unread | None:
        manifest = self.reads.from_git[key] = self._declared.get(key)
        if manifest and not (manifest.encrypted or manifest.create_only or manifest.wildcard):
            return _with_secret_data(self._shared.recipe(manifest))
        left_out = key.type == SECRET and not self.settings.covers_kind(SECRET)
        found = _SECRETS_LEFT_OUT if left_out else self.observe(lambda live: live_recipe(live.get(key)))
        if manifest is None or (isinstance(found, Recipe) and manifest.create_only):
            return found
        declared = self._shared.recipe(manifest)
        return _with_secret_data(_completed(declared, found)) if key.type in (CONFIG_MAP, SECRET) else declared


def live_recipe(live: Live | Unread | None) -> Recipe | Unread | None:
    """Without what a controller rewrites all the time, so that it stays equal while only that changes."""
    if not isinstance(live, Live):
        return live
    body = {name: value for name, value in live.body().items() if name not in ("status", "operation")}
    body["metadata"] = {name: value for name, value in body["metadata"].items() if name in _STEADY_METADATA}
    return _with_secret_data(Recipe(live.key, body))


def _keys(declared: Declared, kind: Kind, namespace: str) -> list[Key]:
    return sorted(key for key in declared if key[:2] == kind and namespace in ("", key.namespace))


def _with_secret_data(recipe: Recipe) -> Recipe:
    if recipe.key.type != SECRET:
        return recipe
    parts = {part: secret(recipe.body[part]) for part in ("data", "stringData") if recipe.body.get(part)}
    return recipe._replace(body=recipe.body | parts)


def _completed(declared: Recipe, live: Recipe | Unread | None) -> Recipe:
    """Takes from the live ConfigMap or Secret the values that git holds encrypted, or cannot tell."""
    known: Object = (live.body.get("data") or {}) if isinstance(live, Recipe) else {}
    body = declared.body | {part: dict(declared.body.get(part) or {}) for part in ("data", "stringData")}
    for part in ("data", "stringData"):
        for name, value in list(body[part].items()):
            encrypted = str(plain(value)).startswith(SOPS_VALUE)
            if encrypted or (name in known and not is_known(value)):
                del body[part][name]
                found = known.get(name, UNKNOWN)
                body["data"][name] = secret(found) if encrypted or isinstance(value, Secret) else found
    return declared._replace(body=body)
