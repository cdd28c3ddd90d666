"""A file's documents, as kubectl reads them.

Values are built straight from libyaml's events, which is several times faster than a loader.
Errors never quote the input, since it may be a Secret.
"""

import base64
import json
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ruamel.yaml.error import MarkedYAMLError, YAMLError

from auditor.model.values import MAX_DEPTH, is_deeper_than
from auditor.parsing import events
from auditor.parsing.scalars import as_key, resolve, resolve_key

MAX_FILE_BYTES = 64 * 2**20
MAX_SEPARATORS = 3_000_000  # bounds a file's values, and can be counted in a moment
MAX_ALIASED_NODES = 1_000_000  # what the aliases of one file may add to it
MAX_DOCUMENT_BYTES = 2 * MAX_FILE_BYTES  # what they may make of its text

_NO_KEY, _MERGE = object(), object()
_TAG = "tag:yaml.org,2002:"
_TYPED_TAGS = {f"{_TAG}bool": (bool,), f"{_TAG}int": (int,), f"{_TAG}float": (int, float), f"{_TAG}null": (type(None),)}
_JSON_START = re.compile(rb'(?:\xef\xbb\xbf)?\s*\{\s*"')
_SPACE = re.compile(r"\s*")
_JSON_ESCAPE = re.compile(r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w|(?P<lone>\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE)


class ParseError(Exception):
    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.message, self.line = message, line


class MalformedError(ParseError):
    """The text is no YAML or JSON at all, as opposed to a valid document that Kubernetes could not take."""


class LimitError(ParseError):
    """The file may well be valid, but is too much to read."""


class Lines:
    """Where the keys and items of a file's mappings and lists stand."""

    def __init__(self) -> None:
        self._lines: dict[tuple[int, str | int], int] = {}
        self._containers: list[Any] = []  # keeps their ids from being reused
        self.repeated: list[tuple[str, int]] = []  # keys that a mapping has twice

    def note(self, container: Any, step: str | int, line: int) -> None:
        if (id(container), step) in self._lines:
            self.repeated.append((str(step), line))
        self._lines[id(container), step] = line
        self._containers.append(container)

    def of(self, container: Any, step: str | int, default: int) -> int:
        return self._lines.get((id(container), step), default)


class Document(NamedTuple):
    value: Any
    line: int


def check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise LimitError(f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")


def read_documents(data: bytes, name: str = "", lines: Lines | None = None) -> list[Document]:
    """The documents that are not empty. `lines`, if given, is filled in. Raises ParseError."""
    check_size(len(data))
    if len(data) > MAX_SEPARATORS and _separators(data) > MAX_SEPARATORS:
        raise LimitError(f"the file has more than the limit of {MAX_SEPARATORS:,} lines, commas and brackets")
    named_json = name.lower().endswith(".json")
    if named_json or _JSON_START.match(data):
        try:
            documents = list(_json_documents(data))
        except ParseError:
            if named_json:
                raise  # otherwise it may be YAML's flow style
        else:
            return documents if lines is None else _with_lines(data, lines) or documents
    return _yaml_documents(data, lines)


def _separators(data: bytes) -> int:
    marks = (b",", b"[", b"{", b"- -", b"? ", b"\xc2\x85", b"\xe2\x80\xa8", b"\xe2\x80\xa9")
    return max(data.count(b"\n"), data.count(b"\r")) + sum(map(data.count, marks))


def _with_lines(data: bytes, lines: Lines) -> list[Document] | None:
    """JSON is YAML too, but for surrogate pairs and concatenation. Then only its documents have lines."""
    try:
        return _yaml_documents(data, lines)
    except ParseError:
        return None


def _json_documents(data: bytes) -> Iterator[Document]:
    def refuse(_: str) -> None:
        raise ValueError

    decoder = json.JSONDecoder(parse_float=resolve, parse_constant=refuse)
    line = 1
    try:
        text = data.decode(json.detect_encoding(data))
        if "\\ud" in text or "\\uD" in text:  # as in Go, half of a surrogate pair becomes the replacement character
            text = _JSON_ESCAPE.sub(lambda escape: "\ufffd" if escape["lone"] else escape[0], text)
        counted = end = 0
        while (start := _SPACE.match(text, end).end()) < len(text):  # type: ignore[union-attr]
            line, counted = line + text.count("\n", counted, start), start
            value, end = decoder.raw_decode(text, start)
            if is_deeper_than(MAX_DEPTH, value):
                raise _too_deep(line)
            yield Document(value, line)
    except json.JSONDecodeError as error:
        raise MalformedError(f"not valid JSON: {error.msg}", error.lineno) from None
    except UnicodeError:
        raise ParseError("the file is neither UTF-8 nor UTF-16") from None
    except RecursionError:
        raise _too_deep(line) from None
    except ValueError:
        raise MalformedError("not valid JSON: a number is not finite, or too long", line) from None


def _too_deep(line: int) -> ParseError:
    return LimitError(f"nested deeper than the limit of {MAX_DEPTH}", line)


def _yaml_documents(data: bytes, lines: Lines | None) -> list[Document]:
    try:
        try:
            return list(_build(events.events_of(data), lines))
        except MarkedYAMLError as error:
            if error.problem != events.COLON_REFUSAL:
                raise
        if lines is not None:
            lines.repeated.clear()
        return list(_build(events.events_with_colons(data), lines))
    except MarkedYAMLError as error:
        # For an unclosed quote or a missing colon, the trouble starts where the scanner did.
        scanning = error.context_mark and "scanning" in (error.context or "")
        mark = error.context_mark if scanning else error.problem_mark
        hint = ", such as a tab, `@` or a backtick" if "cannot start any token" in str(error.problem) else ""
        raise MalformedError(f"not valid YAML: {error.problem}{hint}", mark.line + 1 if mark else None) from None
    except (YAMLError, UnicodeError) as error:
        line = data.count(b"\n", 0, getattr(error, "position", 0)) + 1
        raise MalformedError("not valid YAML: a character is not printable UTF-8 or UTF-16", line) from None


def _build(next_event: Any, lines: Lines | None) -> Iterator[Document]:
    """One flat loop, because it runs for every scalar of the repository."""
    scalar, alias, mapping_end, sequence_end = events.Scalar, events.Alias, events.MappingEnd, events.SequenceEnd
    mapping_start, sequence_start = events.MappingStart, events.SequenceStart
    anchors = _Anchors()
    stack: list[tuple[Any, Any, Any]] = []
    container: Any = None
    key: Any = _NO_KEY
    value: Any
    for event in iter(next_event, None):
        kind = type(event)
        if kind is scalar:
            if event.tag is not None:
                value = _tagged(event)
            elif event.style:
                value = event.value
            else:
                value = resolve(event.value)
                if type(value) is float and not math.isfinite(value) and key is not _NO_KEY:
                    raise ParseError("infinity and NaN have no JSON form", _line(event))
        elif kind is mapping_start or kind is sequence_start:
            stack.append((container, key, event))
            if len(stack) > MAX_DEPTH:
                raise _too_deep(_line(event))
            container, key = ({}, _NO_KEY) if kind is mapping_start else ([], None)
            continue
        elif kind is mapping_end or kind is sequence_end:
            value = container
            container, key, event = stack.pop()
        elif kind is alias:
            value = anchors.expand(event, len(stack))
        else:
            assert kind in events.FRAMING
            anchors.values.clear()
            continue

        if event.anchor is not None and kind is not alias:
            anchors.values[event.anchor] = value
        if container is None:
            if value is not None:
                yield Document(value, _line(event))
        elif key is _NO_KEY:
            key = value if type(value) is str and value != "<<" else _key(value, event)
            if lines is not None and key is not _MERGE:
                lines.note(container, key, _line(event))
        elif key is None:
            if lines is not None:
                lines.note(container, len(container), _line(event))
            container.append(value)
        else:
            if key is _MERGE:
                _merge(container, value, event)
            else:
                container[key] = value
            key = _NO_KEY


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _key(value: Any, event: Any) -> Any:
    if value == "<<":
        return value if getattr(event, "style", None) else _MERGE
    if isinstance(value, dict | list):
        raise ParseError("a key is a mapping or list; if this is a {{placeholder}}, quote it", _line(event))
    try:
        plain = type(event) is events.Scalar and event.tag is None
        return as_key(resolve_key(event.value) if plain else value)
    except ValueError as error:
        raise ParseError(str(error), _line(event)) from None


def _merge(container: dict[str, Any], value: Any, event: Any) -> None:
    for source in reversed(value) if isinstance(value, list) else [value]:
        if not isinstance(source, dict):
            raise ParseError("`<<` takes a mapping or a list of mappings", _line(event))
        container.update(source)


def _tagged(event: Any) -> Any:
    tag = str(event.tag)
    if tag == f"{_TAG}binary":
        try:
            return base64.b64decode(re.sub("[\r\n]", "", event.value), validate=True).decode(errors="replace")
        except ValueError:
            raise ParseError("a !!binary value is not base64", _line(event)) from None
    if tag not in _TYPED_TAGS:
        return event.value
    value = resolve(event.value)
    if type(value) not in _TYPED_TAGS[tag] or (isinstance(value, float) and not math.isfinite(value)):
        raise ParseError(f"a value is no !!{tag.removeprefix(_TAG)}", _line(event))
    return value


class _Anchors:
    """Aliases share their value, so expansion is counted here, before anything pays for it."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self._sizes: dict[int, tuple[int, int, int, Any]] = {}
        self._nodes = self._characters = 0

    def expand(self, event: Any, depth: int) -> Any:
        if event.anchor not in self.values:
            raise ParseError("an alias has no anchor before it; if this is text, quote it", _line(event))
        value = self.values[event.anchor]
        nodes, characters, height, _ = self._size(value)
        self._nodes += nodes
        self._characters += characters
        if self._nodes > MAX_ALIASED_NODES or self._characters > MAX_DOCUMENT_BYTES:
            limit = f"{MAX_ALIASED_NODES:,} nodes or {MAX_DOCUMENT_BYTES >> 20} MiB"
            raise LimitError(f"aliases expand past the limit of {limit}", _line(event))
        if depth + height > MAX_DEPTH:
            raise _too_deep(_line(event))
        return value

    def _size(self, value: Any) -> tuple[int, int, int, Any]:
        """Nodes, characters and height; and the value, which keeps its id from being reused."""
        if not isinstance(value, dict | list):
            return 1, len(value) if isinstance(value, str) else 0, 0, value
        if id(value) not in self._sizes:
            parts = [self._size(it) for it in ([*value, *value.values()] if isinstance(value, dict) else value)]
            nodes, characters = sum(part[0] for part in parts), sum(part[1] for part in parts)
            self._sizes[id(value)] = 1 + nodes, characters, 1 + max((part[2] for part in parts), default=0), value
        return self._sizes[id(value)]
