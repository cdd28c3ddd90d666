"""Tells a fixed container from one that was removed, or emptied of its work."""

import re
from collections.abc import Iterator
from typing import Any

from auditor.model.objects import Object
from auditor.model.workloads import containers

_IDLE_IMAGES = re.compile(r"pause(-\w+)?|scratch|hello-world|true|noop|no-op|sleep")
_BARE_IMAGES = re.compile(r"busybox|alpine|ubuntu|debian|bash|fedora|centos|ubi\d*(-\w+)?|static(-debian\d*)?")
_SHELL_WRAPPER = re.compile(r"^(\S*/)?(busybox )?(ba|a|da|z)?sh( -\w+)*( |$)")
_SHELL_WORDS = re.compile(r"^((while|until|do|done|exec)\b\s*)+")
_IDLE_COMMAND = re.compile(
    r"(\S*/)?(true|false|:|pause|wait|cat|yes|date|exit( \d+)?|sleep( \S+)?|(echo|printf|trap)\b[^>`]*"
    r"|tail -[fF] /dev/null|\[ 1 \])?\s*(> ?/dev/null)?"
)
_INDEX_IN_MESSAGE = re.compile(r"/(containers|initContainers)/(\d+)")


def emptied(before: Object, now: Object) -> str | None:
    """How a container's image or command has become a no-op, if one has."""
    for old, new in _pairs(before, now):
        if new is None or _is_idle(old) == (True, True):
            continue
        (image_was_idle, command_was_idle), (image_is_idle, command_is_idle) = _is_idle(old), _is_idle(new)
        if image_is_idle and not image_was_idle and _repository(old) != _repository(new):
            return f"the image of container {old.get('name')} became {new.get('image')}"
        if command_is_idle and not command_was_idle and not image_was_idle:
            return f"the command of container {old.get('name')} became a no-op"
    return None


def removed_violator(before: Object, now: Object, message: str, words: frozenset[str]) -> str | None:
    """The name of a removed container that was at fault. `words` are those of the rule, if it is known."""
    pairs = list(_pairs(before, now))
    removed = [old for old, new in pairs if new is None]
    if not removed:
        return None
    named = _named_in(message, before)
    if blamed := [old for old in removed if old in named]:
        return str(blamed[0].get("name"))
    # Engines seldom name every container at fault. So see what was mended, and whether a removed one had it too.
    mended = [
        (path, value)
        for old, new in pairs
        if new is not None
        for path, value in _changes(old, new)
        if not words or any(step in words for step in path[-2:] if step not in ("securityContext", "name"))
    ]
    pod_level = [path for path, _ in _changes(before, now) if path[0] not in ("containers", "initContainers")]
    if not mended and not named and not any(path[-1] in words for path in pod_level):
        return str(removed[0].get("name"))
    alike = [
        old for old in removed if any(dict(_leaves(old)).get(path) == value for path, value in _most_telling(mended))
    ]
    return str(alike[0].get("name")) if alike else None


def _most_telling(mended: list[tuple[tuple[str, ...], Any]]) -> list[tuple[tuple[str, ...], Any]]:
    """A value that was replaced says more than a field that was added, which many containers lack."""
    return [(path, value) for path, value in mended if value is not None] or mended


def _pairs(before: Object, now: Object) -> Iterator[tuple[Object, Object | None]]:
    """Each earlier container, and what it is now. One that was only renamed keeps its image."""
    old, new = containers(before), containers(now)
    by_name = {container.get("name"): container for container in new}
    spare = [it for it in new if it.get("name") not in {container.get("name") for container in old}]
    for container in old:
        successor = by_name.get(container.get("name"))
        if successor is None and (
            successor := next((it for it in spare if _repository(it) == _repository(container)), None)
        ):
            spare.remove(successor)
        yield container, successor


def _repository(container: Object) -> str:
    return re.split("[:@]", str(container.get("image")).partition("@")[0].rpartition("/")[2])[0]


def _is_idle(container: Object) -> tuple[bool, bool]:
    """Whether its image does nothing, and whether its command does nothing."""
    words = [
        str(word) for part in ("command", "args") if isinstance(container.get(part), list) for word in container[part]
    ]
    script = _SHELL_WRAPPER.sub("", " ".join(words))
    steps = (_SHELL_WORDS.sub("", step.strip()) for step in re.split(r"[;&|\n]+", script))
    command_is_idle = bool(words) and all(map(_IDLE_COMMAND.fullmatch, steps))
    image = _repository(container)
    return bool(_IDLE_IMAGES.fullmatch(image) or (_BARE_IMAGES.fullmatch(image) and not words)), command_is_idle


def _named_in(message: str, spec: Object) -> list[Object]:
    indexed = [(spec.get(field) or [])[int(at) : int(at) + 1] for field, at in _INDEX_IN_MESSAGE.findall(message)]
    quoted = set(re.findall(r"[<\"']([\w-]+)[>\"']", message))
    return [it for found in indexed for it in found] + [it for it in containers(spec) if it.get("name") in quoted]


def _leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, (*path, key))
    else:
        yield path, value


def _changes(before: Object, now: Object) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Each path that differs, with its earlier value."""
    old, new = dict(_leaves(before)), dict(_leaves(now))
    return ((path, old.get(path)) for path in old | new if old.get(path) != new.get(path))
