"""The audited ref to its manifests."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import pygit2

from auditor.git.manifests import SUFFIXES, Parsed, parse_manifests
from auditor.git.repository import GIT_ERRORS, Unavailable, open_repository, read_blob, resolve
from auditor.model.git import Checkout
from auditor.model.objects import Unread
from auditor.model.report import Problem
from auditor.model.settings import Settings, Source
from auditor.parsing.documents import ParseError


class Capabilities(NamedTuple):
    """What a chart is told about the cluster."""

    version: str
    apis: tuple[str, ...]
    namespace: str  # the context's


class CheckoutReader:
    """Reads the ref again and again. Unchanged files yield the very same Manifest objects."""

    def __init__(self, settings: Settings) -> None:
        assert settings.repo is not None
        self._settings = settings
        self._parsed: dict[tuple[str, pygit2.Oid, str], Parsed] = {}
        self.path = settings.repo  # of the local repository, or of a remote's mirror
        self.remote = False

    def read(self, capabilities: Callable[[], Capabilities | Unread]) -> Checkout:
        """Never raises: what cannot be read is in the tip or the problems."""
        try:
            repository = open_repository(self.path)
        except Unavailable as error:
            return Checkout(error.tip)
        checkout = Checkout(resolve(repository, self._settings.ref))
        if checkout.tip.state != "ok":
            return checkout
        before, self._parsed = self._parsed, {}
        for source in self._settings.sources or [Source()]:
            try:
                tree = repository[checkout.tip.commit].peel(pygit2.Tree)
                for file, blob in _files(tree[source.path] if source.path else tree, source.path):
                    key = (file, blob, source.namespace or "")
                    try:
                        parsed = before.get(key) or parse_manifests(read_blob(repository, blob), file, key[2])
                    except ParseError as error:
                        parsed = Parsed([], [Problem("git", error.message, file)])
                    self._parsed[key] = parsed
                    checkout.manifests.extend(parsed.manifests)
                    checkout.problems.extend(parsed.problems)
            except GIT_ERRORS as error:
                checkout.problems.append(Problem("git", f"cannot be read: {error}", source.path))
        return checkout


def _files(entry: pygit2.Object, path: str) -> Iterator[tuple[str, pygit2.Oid]]:
    if isinstance(entry, pygit2.Tree):
        for child in entry:
            yield from _files(child, f"{path}/{child.name}".lstrip("/"))
    elif path.lower().endswith(SUFFIXES):
        yield path, entry.id
