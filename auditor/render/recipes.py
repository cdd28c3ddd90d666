"""What the app tree and a GitOps tool's recipes ask of each other. Each tool has a module that fits `Tool`."""

import posixpath
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol, TypeVar

from auditor.model.manifests import Manifest
from auditor.model.objects import Key, Kind, Object, Unread
from auditor.model.report import Problem
from auditor.model.settings import Settings
from auditor.model.targets import IgnoreRule
from auditor.render.live import Capabilities, LiveCluster
from auditor.sources.tree import Tree, Unreadable

if TYPE_CHECKING:
    from auditor.render.renderer import Renderer
    from auditor.sources.remotes import Remotes


T = TypeVar("T")


class Recipe(NamedTuple):
    """An app's object, or one that it refers to. Leave the body as it is.

    Its leaves are wrapped where they are secret or unknown (see `marks`). A live one comes without its status.
    """

    key: Key
    body: Object
    manifest: Manifest | None = None  # None if git does not declare it

    def is_same_as(self, other: "Recipe") -> bool:
        return self.manifest == other.manifest if self.manifest and other.manifest else self == other

    def fault(self, message: str, *, lasting: bool = True) -> Unreadable:
        file, line = (self.manifest.file, self.manifest.line) if self.manifest else ("", None)
        return Unreadable(message, file, line, lasting=lasting)


class Origin(NamedTuple):
    """One place that an app takes manifests, a chart or values from."""

    url: str
    revision: str = "HEAD"  # of a git repository: a branch, tag, ref, commit or version range
    path: str | None = None  # the folder that it renders, from the repository's root

    @property
    def folder(self) -> str | None:
        return folder_at(self.path) if isinstance(self.path, str) else None


class Plan(NamedTuple):
    """What a recipe says before anything is fetched."""

    origins: tuple[Origin, ...] = ()
    marks: tuple[str, ...] = ()  # see `App.marks`
    elsewhere: str | None = None  # why it is taken to deploy to another cluster


class Commit(NamedTuple):
    tree: Tree
    id: str
    url: str  # "" for the audited commit, whose files a report can point at


class Rendered(NamedTuple):
    """The apps among the manifests are followed. With any problem, the app is not audited."""

    manifests: Sequence[Manifest]  # a file of "" stands for the recipe's file and line
    problems: Sequence[Problem] = ()
    revisions: tuple[str, ...] = ()
    marks: tuple[str, ...] = ()  # in place of the plan's, where the manifests decide them
    ignore: tuple[IgnoreRule, ...] = ()  # dropped unless the configuration has `ignore_from_git`
    live_children: Sequence[Recipe] = ()  # apps that it makes in a way that git does not tell


class Context(Protocol):
    """All that a recipe may read. What it reads is recorded, so that it is rendered again when that changes."""

    @property
    def settings(self) -> Settings: ...
    @property
    def remotes(self) -> "Remotes": ...
    @property
    def renderer(self) -> "Renderer": ...

    def lookup(self, key: Key) -> Recipe | Unread | None:
        """A source, ConfigMap or Secret: from git where git declares it readably, and otherwise from the cluster."""

    def lookup_all(self, kind: Kind, namespace: str = "") -> list[Recipe] | Unread:
        """The same for a whole kind."""

    def observe(self, question: Callable[[LiveCluster], T]) -> T:
        """Anything else of the cluster. Return only what is needed: a different answer costs a new read."""

    def capabilities(self) -> Capabilities | Unread: ...

    def commit(self, url: str, revision: str, *, semver: str = "", reported: str = "") -> Commit:
        """Of any git repository. `reported` is the tag or commit of the live app, for a range. Raises Unreadable."""

    def pin(self, revision: str) -> str:
        """Pass a commit's id through this on its way into a manifest. The app is then rendered for every commit."""

    def cached(self, inputs: Hashable, make: Callable[[], T]) -> T:
        """Runs `make` only if a recent read did not for these `inputs`."""


class Tool(Protocol):
    """Both functions run on any thread, and raise Unreadable. They may read nothing but the recipe and the context."""

    def plan(self, recipe: Recipe, context: Context) -> Plan: ...
    def render(self, recipe: Recipe, context: Context) -> Rendered: ...


def folder_at(path: str) -> str:
    """A recipe's path as a tree spells it. One that climbs stops at the root."""
    return posixpath.normpath(f"/{path}").lstrip("/")
