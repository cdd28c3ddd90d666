"""Which parts of a tree a piece of work has looked at, and so whether another commit would give the same result."""

from collections.abc import Mapping
from typing import Any

from auditor.sources.tree import Content, Entry, Folder, Tree, Unreadable, name_of

_ANYWHERE = "//"  # before a name, in place of a folder; no path of a tree starts so

Footprint = dict[str, object]  # what was at each path; a folder's entry stands for all that is in it


class WatchedTree(Tree):
    """Notes each path that is looked at, as do the trees that are made of it. Its root stands for all of it."""

    def __init__(self, tree: Tree, paths: set[str]) -> None:
        self._tree, self._paths = tree, paths

    def __getattr__(self, name: str) -> Any:
        if name in ("root", "top"):
            self._paths.add("")
        return getattr(self._tree, name)

    def find(self, path: str, links: dict[str, str] | None = None) -> Entry | None:
        followed: list[str] = []
        try:
            return self._tree._follow(self._tree.top, path, {} if links is None else links, followed)
        finally:
            self._paths.add("" if followed or path.startswith("/") else path)

    def folder(self, path: str) -> Folder:
        self._paths.add(path)
        return self._tree.folder(path)

    def edited(self, changes: Mapping[str, Content]) -> Tree:
        return WatchedTree(self._tree.edited(changes), self._paths)

    def _lost(self, path: str, error: Exception) -> Unreadable:
        return self._tree._lost(path, error)


def unwatched(tree: Tree, *, but_for: str) -> Tree:
    """For work on the whole tree whose result, for any one path, depends only on the files of that name."""
    if not isinstance(tree, WatchedTree):
        return tree
    tree._paths.add(_ANYWHERE + but_for)
    return tree._tree


class Contents:
    """What one tree has at each path of a footprint."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._found: Footprint = {}

    def footprint(self, paths: set[str]) -> Footprint:
        return {path: self._at(path) for path in paths if not _is_inside(path, paths)}

    def match(self, footprint: Footprint) -> bool:
        return all(self._at(path) == before for path, before in footprint.items())

    def _at(self, path: str) -> object:
        if path not in self._found:
            try:
                if path.startswith(_ANYWHERE):
                    self._found[path] = {it for it in self._tree.walk() if _ANYWHERE + name_of(it.path) == path}
                else:
                    self._found[path] = self._tree.find(path)
            except Unreadable:
                return object()  # equal to nothing
        return self._found[path]


def _is_inside(path: str, others: set[str]) -> bool:
    steps = path.split("/")
    return "" not in steps and ".." not in steps and any("/".join(steps[:n]) in others for n in range(len(steps)))
