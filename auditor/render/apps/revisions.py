"""Which URLs mean the audited repository, and which revisions mean the audited commit."""

import re

import pygit2

from auditor.model.settings import Settings
from auditor.render.marks import plain
from auditor.render.recipes import Commit
from auditor.sources.remotes import Remotes
from auditor.sources.repository import GIT_ERRORS, resolve
from auditor.sources.tree import Tree
from auditor.sources.urls import same_repository

_BRANCH_PREFIX = re.compile(r"^(refs/heads/|(refs/remotes/)?origin/)")
_USUAL_DEFAULTS = ("main", "master")


class Revisions:
    """For one read of one commit."""

    def __init__(
        self, settings: Settings, repository: pygit2.Repository, audited: Commit, base: str | None, remotes: Remotes
    ) -> None:
        self.audited = audited
        self._repository, self._remotes, self._repo = repository, remotes, settings.repo or ""
        self._urls = {self._repo, *_remote_urls(repository)}
        head = _target(repository, "HEAD")
        self._default = _target(repository, "refs/remotes/origin/HEAD") or (head if repository.is_bare else None)
        names = (self._default, head if settings.ref == "HEAD" else settings.ref, base)
        self._stand_ins = {"", "HEAD", *(_BRANCH_PREFIX.sub("", it) for it in names if it)}
        self._verdicts: dict[str, bool] = {}
        self._named: dict[str, str] = {}  # the commit of each other revision that was read from the clone

    def adopt(self, urls: list[str]) -> None:
        """Takes further URLs for the audited repository's."""
        self._urls.update(urls)
        self._verdicts = {}

    def is_audited(self, url: str) -> bool:
        """A URL that is made from a Secret may be this one, though no other."""
        if not isinstance(url := plain(url), str):
            return False
        if url not in self._verdicts:
            spellings = filter(None, (url, self._remotes.mirror_of(url)))
            self._verdicts[url] = any(same_repository(one, other) for one in spellings for other in self._urls)
        return self._verdicts[url]

    def commit(self, url: str, revision: str, semver: str, reported: str) -> Commit:
        """Raises Unreadable."""
        if not self.is_audited(url):
            fetched = self._remotes.git(url, revision, semver=semver, prefer=reported)
            return Commit(fetched.tree, fetched.revision, url)
        if not semver:
            branch = revision.removeprefix("refs/heads/")
            if branch in self._stand_ins:
                return self.audited
            found = self._named[revision] = _find(self._repository, revision)
            # A CI job's clone may have one commit and no branch.
            if found == self.audited.id or (not found and not self._default and branch in _USUAL_DEFAULTS):
                return self.audited
            if found:
                return Commit(Tree(self._repository, found), found, url)
        fetched = self._remotes.clone(self._repository.path, revision, semver=semver, prefer=reported)
        return self.audited if fetched.revision == self.audited.id else Commit(fetched.tree, fetched.revision, url)

    def have_moved(self, repository: pygit2.Repository) -> bool:
        return any(_find(repository, revision) != commit for revision, commit in self._named.items())


def _find(repository: pygit2.Repository, revision: str) -> str:
    """A controller sees what was pushed, so origin's branch beats the local one."""
    pushed = f"refs/remotes/origin/{revision.removeprefix('refs/heads/')}"
    if not pygit2.reference_is_valid_name(pushed):  # a range, or git's own arithmetic
        return ""
    return resolve(repository, pushed).commit or resolve(repository, revision).commit


def _remote_urls(repository: pygit2.Repository) -> list[str]:
    """As written, and as `insteadOf` rewrites them."""
    try:
        written = [it.value for it in repository.config if re.fullmatch(r"remote\..+\.(push)?url", it.name)]
        return list(filter(None, [*written, *(it.url for it in repository.remotes)]))
    except GIT_ERRORS:
        return []


def _target(repository: pygit2.Repository, name: str) -> str | None:
    try:
        target = repository.references[name].target
    except GIT_ERRORS:
        return None
    return target if isinstance(target, str) else None
