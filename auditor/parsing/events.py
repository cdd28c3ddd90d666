"""libyaml's events, through ruamel's C parser."""

import json
import re
from collections.abc import Callable
from typing import Any

import _ruamel_yaml
from msgspec import Struct

COLON_REFUSAL = "found unexpected ':'"
_STAND_IN = "\ufdd0"  # one of the characters that Unicode reserves for a program's own use
# Tags are passed over. After a quote, a bracket or a space, a colon may part a key from its value.
_INNER_COLON = re.compile(r"""((?<![^\s[{,])![^\s,"']*|^%TAG.*)|(?<=[^\s"'[\]{},]):(?=\S)""", re.MULTILINE)


class Scalar(Struct, gc=False):
    anchor: str | None
    tag: str | None
    implicit: Any
    value: str
    start_mark: Any
    end_mark: Any
    style: str | None


class _Start(Struct, gc=False):
    anchor: str | None
    tag: str | None
    implicit: Any
    start_mark: Any
    end_mark: Any
    flow_style: bool | None


class MappingStart(_Start, gc=False):
    pass


class SequenceStart(_Start, gc=False):
    pass


class End(Struct, gc=False):
    start_mark: Any
    end_mark: Any


Alias = _ruamel_yaml.AliasEvent
FRAMING = {getattr(_ruamel_yaml, f"{part}{edge}Event") for part in ("Stream", "Document") for edge in ("Start", "End")}

# The parser spends two thirds of its time in the Python constructors of ruamel's event classes. It looks them up
# by name, so it can be given these, which are made in C. ruamel's loaders build nodes, and use none of them.
_ruamel_yaml.ScalarEvent = Scalar
_ruamel_yaml.MappingStartEvent, _ruamel_yaml.SequenceStartEvent = MappingStart, SequenceStart
_ruamel_yaml.MappingEndEvent = _ruamel_yaml.SequenceEndEvent = End


def events_of(data: bytes) -> Callable[[], Any]:
    """Each call gives the next, and then None."""
    next_event: Callable[[], Any] = _ruamel_yaml.CParser(data).get_event
    return next_event


def events_with_colons(data: bytes) -> Callable[[], Any]:
    """kubectl takes `{image: web:1}`, and ruamel's old libyaml does not. Such colons go through it in disguise."""
    text = data.decode(json.detect_encoding(data))
    if not re.search(rf"{_STAND_IN}|\\(u|U0000)(?i:fdd0)", text):
        text = _INNER_COLON.sub(lambda found: found[1] or _STAND_IN, text)
    disguised = events_of(text.encode())

    def next_event() -> Any:
        event = disguised()
        if type(event) is Scalar:
            event.value = event.value.replace(_STAND_IN, ":")
        return event

    return next_event
