"""Comparing JSON values, and reading Kubernetes quantities and Go durations."""

import gc
import re
from decimal import Decimal
from functools import lru_cache
from typing import Any

MAX_DEPTH = 200  # the judges recurse, and the server accepts deeper nesting than Python's stack does

_QUANTITY = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(?P<suffix>[KMGTPE]i|[numkMGTPE])?(?(suffix)|([eE][-+]?\d{1,3})?)")
DECIMAL_UNITS = {name: Decimal(1000) ** power for power, name in enumerate(["n", "u", "m", "", *"kMGTPE"], -3)}
BINARY_UNITS = {f"{name}i": Decimal(1024) ** power for power, name in enumerate("KMGTPE", 1)}
_UNITS = DECIMAL_UNITS | BINARY_UNITS

_SECONDS = {"ns": "1e-9", "us": "1e-6", "µs": "1e-6", "ms": "1e-3", "s": "1", "m": "60", "h": "3600"}
_SPAN = re.compile(rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_SECONDS)})")
_DURATION = re.compile(rf"[-+]?(?:0|(?:{_SPAN.pattern})+)")
_MAX_DURATION_LENGTH = 100


def identical(one: Any, other: Any) -> bool:
    """Equality without Python's `True == 1`."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(identical(value, other[key]) for key, value in one.items())
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(identical, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def is_deeper_than(limit: int, value: Any) -> bool:
    level = [value]
    for _ in range(limit):
        if not (level := gc.get_referents(*level)):  # the items of lists and the values of mappings, gathered in C
            return False
    return any(type(it) in (dict, list) for it in level)


def is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def has_unit(value: Any) -> bool:
    return isinstance(value, str) and bool((found := _QUANTITY.fullmatch(value.strip())) and found["suffix"])


def has_magnitude(value: Any) -> bool:
    return (is_number(value) or isinstance(value, str)) and bool(_QUANTITY.fullmatch(str(value).strip()))


def magnitude(value: Any) -> Decimal | None:
    """Of a number, or of text that is a quantity."""
    return _magnitude(str(value).strip()) if is_number(value) or isinstance(value, str) else None


@lru_cache(maxsize=4096)
def _magnitude(text: str) -> Decimal | None:
    if not (found := _QUANTITY.fullmatch(text)):
        return None
    suffix = found["suffix"]
    return Decimal(text.removesuffix(suffix)) * _UNITS[suffix] if suffix else Decimal(text)


def duration(text: Any) -> Decimal | None:
    """In seconds, of text such as `1h30m`."""
    if not (isinstance(text, str) and len(text) < _MAX_DURATION_LENGTH and _DURATION.fullmatch(text)):
        return None
    seconds = sum((Decimal(count) * Decimal(_SECONDS[unit]) for count, unit in _SPAN.findall(text)), Decimal())
    return -seconds if text.startswith("-") else seconds
