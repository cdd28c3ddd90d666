"""The audited ref to its apps and their manifests."""

import math
import os
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, overload

import pygit2
from msgspec.structs import replace

from auditor.apps import is_app
from auditor.model.checkout import Checkout, Tip
from auditor.model.manifests import Manifest
from auditor.model.remotes import is_url
from auditor.model.settings import Settings
from auditor.render.configured import Desired, Files, Previewer, SourceReader
from auditor.render.layout import Selection
from auditor.render.live import LiveCluster, capabilities, left_out, needs_cluster
from auditor.render.names import give_live_names
from auditor.sources.memo import Memo
from auditor.sources.repository import Unavailable, open_repository, resolve
from auditor.sources.tree import Folder, Tree, Unreadable

if TYPE_CHECKING:  # a folder of plain manifests needs none of these
    from auditor.render.apps.context import Shared
    from auditor.render.apps.reuse import Kept, Outcomes
    from auditor.render.apps.revisions import Revisions
    from auditor.render.renderer import Renderer
    from auditor.sources.remotes import Remotes

__all__ = ["CheckoutReader", "Previewer"]

# After a slow read with a failure that may pass, the next try waits this many times as long as the read took.
_PATIENCE = 5
_SWEEP_SECONDS = 60  # after a commit, until all apps are gone through again and what none of them needs is dropped


class _NeedsCluster(Exception):
    pass


@dataclass
class _Basis:
    """What a checkout was worked out from, the commit aside."""

    live: LiveCluster | None
    answers: dict[Callable[[LiveCluster], Any], Any] = field(default_factory=dict)
    revisions: "Revisions | None" = None
    outcomes: "Outcomes | None" = None
    expires: float = math.inf

    def observe(self, question: Callable[[LiveCluster], Any]) -> Any:
        if self.live is None:
            raise _NeedsCluster
        if question not in self.answers:
            self.answers[question] = question(self.live)
        return self.answers[question]

    def holds(self, live: LiveCluster | None, repository: pygit2.Repository) -> bool:
        if live is None or self.live is None or time.monotonic() >= self.expires:
            return False
        moved = self.revisions and self.revisions.have_moved(repository)
        return not moved and all(question(live) == answer for question, answer in self.answers.items())


class CheckoutReader:
    """Reads the ref again and again. What has not changed yields the very same Manifest objects, or Checkout."""

    def __init__(self, settings: Settings, base: str | None = None, *, once: bool = False) -> None:
        """An app that follows the branch `base` is taken to follow the audited commit.

        One that reads only `once` keeps parsed files on disk, as it cannot keep them in memory.
        """
        assert settings.repo is not None
        self._settings, self._base, self._once = settings, base, once
        self._selection = Selection(settings)
        self._root: Folder | None = None
        self._files: Files = {}
        self._made = Memo()
        self._kept: Kept = {}
        self._sweep_at = math.inf
        self._last: tuple[Checkout, _Basis] | None = None
        self._polled = time.monotonic()
        self._fetched: Tip | None = None
        self._mirror = None
        self.remote = is_url(settings.repo)
        if self.remote:
            from auditor.sources.mirror import Mirror

            self._mirror = Mirror(settings.repo, settings.ref, settings.git, offline=settings.offline)
        self.path = str(self._mirror.path) if self._mirror else os.path.expanduser(settings.repo)

    @overload
    def read(self, live: LiveCluster, preview: Previewer | None = None, *, fetch: bool = True) -> Checkout: ...
    @overload
    def read(self, live: None, preview: Previewer | None = None) -> Checkout | None: ...
    def read(
        self, live: LiveCluster | None, preview: Previewer | None = None, *, fetch: bool = True
    ) -> Checkout | None:
        """Never raises: what cannot be read is in the tip or the problems. `preview` gets manifests as they come.

        Without a cluster, a commit that may need one gives None, and any other what it would give in a cluster of
        which `needs_cluster` is false. Without `fetch`, a remote repository is where it was last seen.
        """
        if self._mirror and (fetch or not self._fetched):
            self._fetched = self._mirror.fetch()
        fetched = self._fetched
        if fetched and fetched.state != "ok":
            return Checkout(fetched)
        try:
            repository = open_repository(self.path)
        except Unavailable as error:
            return Checkout(Tip("unread", reason=error.tip.reason) if self.remote else error.tip)
        tip = fetched or resolve(repository, self._settings.ref)
        if tip.state != "ok":
            return Checkout(tip)
        return self._read_at(repository, tip, live, preview)

    def _read_at(
        self, repository: pygit2.Repository, tip: Tip, live: LiveCluster | None, preview: Previewer | None
    ) -> Checkout | None:
        if self._poll() or time.monotonic() >= self._sweep_at:
            self._kept, self._sweep_at = {}, math.inf
        elif self._last and self._last[0].tip == tip and self._last[1].holds(live, repository):
            return self._last[0]
        try:
            tree = Tree(repository, tip.commit, self._root)
        except Unreadable as error:
            if self._mirror and not error.lasting:
                self._mirror.distrust()
            return Checkout(Tip("unread", reason=f"commit {tip.commit[:12]}: {error.problem.message}"))
        basis, started = _Basis(live), time.monotonic()
        try:
            desired = self._desired(repository, tree, tip, basis, preview)
            give_live_names(desired, basis.observe)
        except _NeedsCluster:
            return None
        if not desired.lasting:
            took = time.monotonic() - started
            basis.expires = started + (took * _PATIENCE if took > 1 else 0)
        if self._mirror and tree.damaged:
            self._mirror.distrust()
        if self._kept:  # an app that is not rendered asks for nothing, and would lose what it has fetched
            self._sweep_at = min(self._sweep_at, time.monotonic() + _SWEEP_SECONDS)
        elif "_renderer" in vars(self):
            for memory in (self._renderer, self._remotes, self._made):
                memory.sweep()
        self._kept = basis.outcomes.kept if basis.outcomes else {}
        self._root, self._last = tree.root, (self._checkout(tip, desired), basis)
        return self._last[0]

    def close(self) -> None:
        self._root, self._files, self._made, self._kept, self._last = None, {}, Memo(), {}, None
        vars(self).pop("_renderer", None)
        if remotes := vars(self).pop("_remotes", None):
            remotes.close()

    def _desired(
        self, repository: pygit2.Repository, tree: Tree, tip: Tip, basis: _Basis, preview: Previewer | None
    ) -> Desired:
        settings, selection = self._settings, self._selection
        if basis.live and basis.observe(lambda live: needs_cluster(settings, live)):
            from auditor.render.apps.following import from_live_roots

            shared = self._shared(repository, tree, tip, basis, preview)
            if desired := from_live_roots(shared, selection):
                self._files = {}
                return desired

        def renderer() -> "Renderer":
            if not (basis.live or settings.sources):  # live apps may ask for other builds altogether
                raise _NeedsCluster
            return self._renderer

        cluster = partial(basis.observe, capabilities)
        sources = SourceReader(
            tip.commit, tree, settings, selection, renderer, cluster, self._files, preview, self._once
        )
        desired = sources.read()
        if any(map(is_app, desired.manifests)):
            from auditor.render.apps.following import from_sources

            shared = self._shared(repository, tree, tip, basis, preview)
            desired = from_sources(desired, sources.read, shared, selection)
        self._files = sources.files
        return desired

    def _shared(
        self, repository: pygit2.Repository, tree: Tree, tip: Tip, basis: _Basis, preview: Previewer | None
    ) -> "Shared":
        from auditor.render.apps.context import Shared
        from auditor.render.apps.reuse import Outcomes
        from auditor.render.apps.revisions import Revisions
        from auditor.render.recipes import Commit

        namespace = basis.observe(lambda live: live.namespace)
        settings = replace(self._settings, leave_out=basis.observe(partial(left_out, self._settings)))
        basis.revisions = Revisions(self._settings, repository, Commit(tree, tip.commit, ""), self._base, self._remotes)
        basis.outcomes = Outcomes(self._kept, basis.revisions, basis.observe)
        tools = self._remotes, self._renderer, preview, self._made, basis.outcomes
        return Shared(settings, namespace, basis.observe, basis.revisions, *tools)

    def _checkout(self, tip: Tip, desired: Desired) -> Checkout:
        before = self._last[0] if self._last else Checkout(tip)
        # A parsed file's manifests are the same objects already.
        manifests = _reusing(before.manifests, desired.manifests) if "_renderer" in vars(self) else desired.manifests
        problems, faults = (list(dict.fromkeys(it)) for it in (desired.problems, desired.faults))
        checkout = Checkout(tip, manifests, problems, desired.apps, faults, desired.lasting)
        return before if checkout == before else checkout

    def _poll(self) -> bool:
        """Whether another repository, or a chart's floating version, has moved."""
        # A little early, or a call that comes once in each interval would poll only in every other.
        if "_remotes" not in vars(self) or time.monotonic() - self._polled < 0.9 * self._settings.git.poll_seconds:
            return False
        self._polled = time.monotonic()
        return self._remotes.poll()

    @cached_property
    def _remotes(self) -> "Remotes":
        from auditor.sources.remotes import Remotes

        return Remotes(self._settings)

    @cached_property
    def _renderer(self) -> "Renderer":
        from auditor.render.renderer import Renderer

        return Renderer(self._settings, self._remotes)


def _reusing(before: list[Manifest], now: list[Manifest]) -> list[Manifest]:
    known = {(it.app, it.key): it for it in before}
    return [same if (same := known.get((it.app, it.key))) and same == it else it for it in now]
