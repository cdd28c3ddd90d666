"""Tells when a local repository's refs may have moved."""

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from inotify_simple import INotify, flags

_WRITES = flags.MOVED_TO | flags.MOVED_FROM | flags.DELETE | flags.CREATE | flags.CLOSE_WRITE
_NO_REFS = (".lock", "_EDITMSG")
_STOP_MILLISECONDS = 100  # how soon a stop is noticed
_RECHECK_SECONDS = 1


def wake_ups(repository: str, stop: threading.Event) -> Iterator[None]:
    """A watch goes silent when its folder is replaced, so the folders are looked at again every second."""
    while not stop.is_set():
        try:
            yield from _watch(Path(repository), stop)
        except (OSError, AttributeError):  # gone meanwhile, out of watches, or not Linux: poll instead
            stop.wait(_RECHECK_SECONDS)
            yield


def _watch(repository: Path, stop: threading.Event) -> Iterator[None]:
    """Until its folders are no longer the same."""
    folders = _ref_folders(repository)
    with INotify() as inotify:
        for folder in folders:
            inotify.add_watch(folder, _WRITES)
        yield  # for what came before the watch began
        while _ref_folders(repository) == folders:
            recheck_at = time.monotonic() + _RECHECK_SECONDS
            while time.monotonic() < recheck_at:
                if stop.is_set():
                    return
                events = inotify.read(_STOP_MILLISECONDS)
                if any(it.name != "index" and not it.name.endswith(_NO_REFS) for it in events):
                    yield
                if any(it.mask & flags.ISDIR for it in events):
                    break


def _ref_folders(repository: Path) -> dict[str, tuple[int, int]]:
    """Each with what tells it from a replacement."""
    folders = {}
    with contextlib.suppress(OSError, ValueError):
        own = repository / ".git"
        if own.is_file():  # a linked work tree
            own = repository / own.read_text().partition("gitdir:")[2].strip()
        own = own if own.is_dir() else repository
        common = own / (own / "commondir").read_text().strip() if (own / "commondir").exists() else own
        for folder in {str(own), str(common), *(path for path, _, _ in os.walk(common / "refs"))}:
            status = os.stat(folder)
            folders[folder] = status.st_dev, status.st_ino
    return folders
