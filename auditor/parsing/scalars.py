"""Plain YAML scalars as kubectl reads them. Neither YAML 1.1 nor 1.2 agrees with it."""

import math
import re
from array import array
from decimal import Decimal
from functools import lru_cache

Scalar = str | int | float | bool | None

_WORDS: dict[str, Scalar] = {
    **dict.fromkeys(["y", "Y", "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON"], True),
    **dict.fromkeys(["n", "N", "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF"], False),
    **dict.fromkeys(["", "~", "null", "Null", "NULL"], None),
    **{sign + word: float(f"{sign}inf") for sign in ("", "+", "-") for word in (".inf", ".Inf", ".INF")},
    **dict.fromkeys([".nan", ".NaN", ".NAN"], math.nan),
}
_INTEGER = re.compile(r"[-+]?(?:0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?")
_FRACTION = re.compile(r"\.[0-9]+(?:_[0-9]+)*(?:[eE][-+]?[0-9]+(?:_[0-9]+)*)?")


@lru_cache(maxsize=4096)
def resolve(text: str) -> Scalar:
    value = resolve_key(text)
    # kubectl goes through JSON, where a whole number has no fraction.
    whole = type(value) is float and value.is_integer() and abs(value) < 2**63
    return int(Decimal(repr(value))) if whole else value


def resolve_key(text: str) -> Scalar:
    """A key becomes text before it gets to JSON, so a whole float is still a float."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] == ".":
        return _real(text) if _FRACTION.fullmatch(text) else text
    if text[0] not in "+-0123456789":
        return text
    digits = text.replace("_", "")
    if integer := _INTEGER.fullmatch(digits):
        number = int(digits, 8 if integer["octal"] else 0)
        if -(2**63) <= number < 2 ** (63 if digits[0] == "+" else 64):
            return number
    if re.fullmatch(r"0b[-+][01]{1,63}", digits):
        return int(digits[2:], 2)
    return _real(text) if _FLOAT.fullmatch(digits) else text


def _real(text: str) -> Scalar:
    number = float(text.replace("_", ""))
    return text if math.isinf(number) else number


def as_key(value: Scalar) -> str:
    """JSON keys are text. Raises ValueError for a null."""
    if value is None:
        raise ValueError("a key is null")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int) and value >= 2**63:
        raise ValueError("a key is too large a number; quote it")
    if not isinstance(value, float):
        return str(value)
    # Go's shortest text that gives the same 32-bit float.
    single = _single(value)
    if not math.isfinite(single):
        return {math.inf: ".inf", -math.inf: "-.inf"}.get(single, ".nan")
    short = next(text for n in range(9) if _single(float(text := f"{single:.{n}e}")) == single)
    return f"{Decimal(short):f}" if -4 <= int(short.partition("e")[2]) < 6 else short


def _single(number: float) -> float:
    return array("f", [number])[0]
