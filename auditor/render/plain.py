"""Parses the plain manifests of a source. Those of a large one can be kept on disk, a batch of files at a time."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from auditor.model.remotes import GitSettings
from auditor.render.manifests import MAX_FILE_OBJECTS, Parsed, parse_manifests
from auditor.sources.tree import Entry, Tree, Unreadable

_WORTH_STORING = 200  # files; fewer are parsed in the time that opening the store takes
_BATCH = 64


class PlainFiles:
    def __init__(self, tree: Tree, app: str, namespace: str, *, expected: bool) -> None:
        """`expected` is as for `parse_manifests`."""
        self._tree, self._app, self._namespace, self._expected = tree, app, namespace, expected

    def parse(self, entries: list[Entry], store: GitSettings | None = None) -> Iterator[Parsed | Unreadable]:
        """One for each entry, as they are asked for. `store` says where the cache is, if it is to be used."""
        if store is None or len(entries) < _WORTH_STORING:
            yield from map(self._parse_or_fail, entries)
            return
        from auditor.render.stored import StoredRenders

        stored = StoredRenders(store)
        for batch in _batches(entries):
            inputs = self._app, self._namespace, self._expected, batch
            try:
                yield from stored.get(inputs, partial(self._parse_all, batch), list[Parsed])
            except Unreadable:
                yield from map(self._parse_or_fail, batch)

    def _parse_all(self, entries: list[Entry]) -> list[Parsed]:
        found, room = [], MAX_FILE_OBJECTS // 10
        for entry in entries:
            found.append(parsed := self._parse(entry))
            if (room := room - len(parsed.manifests) - len(parsed.problems)) < 0:
                raise Unreadable("too much to parse before the caller has checked its own limit")
        return found

    def _parse_or_fail(self, entry: Entry) -> Parsed | Unreadable:
        try:
            return self._parse(entry)
        except Unreadable as error:
            return error

    def _parse(self, entry: Entry) -> Parsed:
        parsed = parse_manifests(self._tree.read(entry), entry.path, self._namespace, expected=self._expected)
        return Parsed([replace(it, app=self._app) for it in parsed.manifests], parsed.problems)


def _batches(entries: list[Entry]) -> Iterator[list[Entry]]:
    """Where one ends depends on its last file alone, so that a commit changes only the batches around its files."""
    start = 0
    for end, entry in enumerate(entries, 1):
        if entry.id[0] % _BATCH == 0 or end - start == 4 * _BATCH or end == len(entries):
            yield entries[start:end]
            start = end
