"""Varies on purpose what a chart takes from outside git: chance, the clock, the release's history, and `lookup`.

Helm has no switch for these, so the calls are rewritten in the scratch copy of the templates. A chart that makes none
is rendered once, and most others twice: as an install, and as an upgrade at another time.
"""

import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import NamedTuple

import msgspec

from auditor.model.encoding import encoded
from auditor.model.objects import SECRET, Object
from auditor.render.manifests import Parsed
from auditor.render.sandbox import RenderFailed
from auditor.render.wildcards import STAND_INS, merge

_TRAP = "auditorVolatile"
_CAUSE = "chance, the clock or the release's revision"
_DIGEST = re.compile(rb"[0-9a-f]{64}")
_TIMES = ("2031-02-13 04:05:06.123456789 +0000 UTC", "2042-11-25 17:38:49.987654321 -0330 NST")
_ZONES = ("UTC", "America/St_Johns")
_RANDOM_TEXT = ("randAlphaNum", "randAlpha", "randAscii", "randNumeric", "randBytes")
# What each call is on either side. `coalesce X` is a function that gives X, whatever else it is passed.
_CALLS = {
    "now": [f"(toDate `2006-01-02 15:04:05 -0700 MST` `{it}`)" for it in _TIMES],
    "randInt": ["min 9007199254740991", "max -9007199254740991"],
    **{name: [f"include `auditor.{name}`"] * 2 for name in _RANDOM_TEXT},
}
_LOOKUP = "coalesce (include `auditor.found` 0 | fromJson)"
# These differ enough from one render to the next as they are.
_ALWAYS_NEW = (
    r"uuidv4|gen(?:CA|SelfSignedCert|SignedCert)(?:WithKey)?|genPrivateKey|htpasswd|bcrypt|encryptAES|shuffle|ago"
)
_VOLATILE = rf"(?<![\w.$])(?:{'|'.join(_CALLS)}|lookup|{_ALWAYS_NEW})\b|\.(?:Revision|IsUpgrade|IsInstall)\b"
_UNSORTED_KEYS = r"(?<![\w.$])keys\b(?![\s\w.$]{0,200}+\|\s{0,9}(?:len|sortAlpha)\b)"
_REWRITTEN = {*map(str.encode, _CALLS), b"lookup", b"keys"}
_THE_SAME_ON_BOTH_SIDES = {b".IsUpgrade", b".IsInstall"}
_OF_UPGRADES = {b"lookup", *_THE_SAME_ON_BOTH_SIDES}
_HINTS = b"now rand lookup uuid genCA genS genP htpasswd crypt shuffle ago keys .Revision .Is".split()
_HINT = re.compile(b"|".join(map(re.escape, _HINTS)))  # for short texts; in long ones, `in` is faster
_ORDERS = (b" | sortAlpha ", b" | sortAlpha | reverse ")  # `keys` gives another order each time
# Every closing mark is optional, so that no text is scanned twice.
_LITERAL = r"""/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*+"?|`[^`]*+`?|'(?:\\.|[^'\\\n])*+'?"""
_ACTION = re.compile(rf"""\{{\{{(?:{_LITERAL}|[^"`'/}}]++|/|\}}(?!\}}))*+""".encode(), re.DOTALL)
_TOKEN = re.compile(f"{_LITERAL}|({_VOLATILE}|{_UNSORTED_KEYS})".encode(), re.DOTALL)
_KEYS_OR_BOUNDARY = re.compile(rf"{_LITERAL}|({_UNSORTED_KEYS}|[(|)]|\s-\Z|\Z)".encode(), re.DOTALL)
_DATA_KEY = re.compile(rb"""\.data\.(\w+)|\.data\)?\s+"([-\w.]+)"|"data"\s+"([-\w.]+)"|"key"\s+"([-\w.]+)\"""")
# Helm runs the deepest template first, and all charts share one `.Release`.
SETUP_FILE = f"templates/{'z/' * 30}auditor.yaml"


class Variation(NamedTuple):
    """One way to render."""

    trap: bool = False  # a volatile call is made to fail: in the templates, or else as `in_values` says
    side: int = 0  # which of two clocks, revisions and random texts
    upgrade: bool = False
    found: tuple[str, ...] | None = None  # the keys in the `data` of what `lookup` finds, if it finds anything
    in_values: bool = False  # `tpl` runs volatile calls that are in values or other files

    @property
    def time_zone(self) -> str:
        return _ZONES[self.side]

    def rewrite(self, text: bytes, *, is_template: bool) -> bytes:
        """Keeps the numbers of the lines."""
        if not ((is_template or self.in_values) and _may_be_volatile(text)):
            return text
        replacement = self._trapped if self.trap and is_template != self.in_values else self._replacement
        return _ACTION.sub(
            lambda it: self._in_order(_TOKEN.sub(replacement, it[0])) if _HINT.search(it[0]) else it[0], text
        )

    def restore(self, output: bytes) -> bytes:
        """Undoes the rewriting of values that were meant for some other template engine, and were passed on."""
        if self.in_values:
            for name, calls in [*_CALLS.items(), ("lookup", [_LOOKUP] * 2)]:
                output = output.replace(calls[self.side].encode(), name.encode())
            output = output.replace(_ORDERS[self.side], b"")
        return output

    def setup(self) -> bytes:
        """The template that the rewritten ones rely on."""
        letter, digit, stand_in = "ab"[self.side], "12"[self.side], STAND_INS[self.side]
        data = dict.fromkeys(self.found or (), encoded(stand_in))
        metadata = {"name": stand_in, "uid": stand_in, "resourceVersion": stand_in, "labels": {}, "annotations": {}}
        found = {"metadata": metadata, "data": data, "spec": {"clusterIP": stand_in}, "status": {}, "items": []}
        texts = dict.fromkeys(_RANDOM_TEXT, f'repeat . "{letter}"') | {
            "randNumeric": f'repeat . "{digit}"',
            "randBytes": f'repeat . "{letter}" | b64enc',
            "found": f"`{msgspec.json.encode(found).decode()}`",
        }
        release = {
            "Revision": 1 + self.upgrade + 6 * self.side,
            "IsUpgrade": self.upgrade,
            "IsInstall": not self.upgrade,
        }
        lines = ['{{- define "auditor.%s" }}{{ %s }}{{ end }}' % it for it in texts.items()]  # noqa: UP031
        lines += ['{{- $_ := set .Release "%s" %s }}' % (name, str(it).lower()) for name, it in release.items()]  # noqa: UP031
        return "\n".join(lines).encode()

    def _replacement(self, token: re.Match[bytes]) -> bytes:
        word = (token[1] or b"").decode()
        if word == "lookup" and self.found is not None:
            return _LOOKUP.encode()
        return _CALLS[word][self.side].encode() if word in _CALLS else token[0]

    def _trapped(self, token: re.Match[bytes]) -> bytes:
        if not token[1] or (self.in_values and token[1] not in _REWRITTEN):
            return token[0]
        return (b"(fail `%s`)" if token[1] == b"now" else b"coalesce (fail `%s`)") % _TRAP.encode()

    def _in_order(self, action: bytes) -> bytes:
        """Ends each command that calls `keys` with a sort."""
        calls_keys = [False]  # the command at hand, at each depth of brackets

        def visit(token: re.Match[bytes]) -> bytes:
            if token[1] == b"keys":
                calls_keys[-1] = True
            elif token[1] == b"(":
                calls_keys.append(False)
            elif token[1] is not None:
                sort = _ORDERS[self.side] * calls_keys.pop()
                calls_keys.extend([] if token[1] == b")" and calls_keys else [False])
                return sort + token[0]
            return token[0]

        return _KEYS_OR_BOUNDARY.sub(visit, action) if b"keys" in action else action


def render_steadily(templates: list[bytes], others: list[bytes], render: Callable[[Variation], Parsed]) -> Parsed:
    """The same result every time, which any honest install or upgrade of the chart matches."""
    # Other files are often templates for some other engine, where `.Revision` is no release's.
    of_others = _volatile_words(others, lambda word, text: not word.startswith(b".") or b"Release" in text)
    in_values = bool(of_others & _REWRITTEN) and _falls_into_trap(render)
    of_others -= set() if in_values else _REWRITTEN
    words = _volatile_words(templates) | of_others
    install = Variation(in_values=in_values)
    if not words:
        return render(install)

    @cache
    def attempt(variation: Variation) -> Parsed | None:
        """A chart may refuse what is made up here. Then only what it did render is right."""
        try:
            parsed = render(variation)
        except RenderFailed as failure:
            if not failure.lasting:
                raise
            return None
        return None if parsed.problems else parsed

    # Most calls are for options that are off. `lookup` seldom is, and reading a field cannot be made to fail.
    may_be_steady = not (of_others or words & {*_OF_UPGRADES, b".Revision"})
    if may_be_steady and (steady := attempt(Variation(trap=True))):
        return steady

    # The second render can run beside the first, unless that decides what `lookup` is to find.
    second_side = install._replace(side=1, upgrade=bool(words & _OF_UPGRADES))
    with ThreadPoolExecutor(1, "auditor-render") as pool:
        early = pool.map(attempt, [] if b"lookup" in words else [second_side])
        first, pairs = render(install), []
        list(early)  # raises what it raised
    upgrade = install._replace(upgrade=True, found=_data_keys(templates, first) if b"lookup" in words else None)
    for later in dict.fromkeys([upgrade, upgrade._replace(found=None)]) if words & _OF_UPGRADES else ():
        if last := attempt(later._replace(side=1)):
            if _outline(last) == _outline(first):  # most often; and then the other two renders would add nothing
                return merge([(first, last)], cause=_CAUSE, guarded=True)
            pairs.append(((words - _THE_SAME_ON_BOTH_SIDES and attempt(later)) or last, last))
            break
    second = attempt(install._replace(side=1)) if words - _OF_UPGRADES else None
    return merge([(first, second or first), *pairs], cause=_CAUSE, guarded=True)


def _outline(parsed: Parsed) -> list[bytes]:
    """The objects without the values of Secrets, and without checksums."""

    def without_values(body: Object) -> Object:
        return body | {part: list(body[part]) for part in ("data", "stringData") if isinstance(body.get(part), dict)}

    raws = (
        msgspec.json.encode(without_values(it.body())) if it.key.type == SECRET else it.raw for it in parsed.manifests
    )
    return [_DIGEST.sub(b"", raw) for raw in raws]


def _falls_into_trap(render: Callable[[Variation], Parsed]) -> bool:
    try:
        render(Variation(trap=True, in_values=True))
    except RenderFailed as failure:
        if not failure.lasting:
            raise
        return _TRAP in failure.said
    return False


def _may_be_volatile(text: bytes) -> bool:
    return b"{{" in text and any(hint in text for hint in _HINTS)


def _volatile_words(texts: Iterable[bytes], counts: Callable[[bytes, bytes], bool] = lambda *_: True) -> set[bytes]:
    """`counts` is given a word and the text that holds it."""
    words = set()
    for text in filter(_may_be_volatile, texts):
        found = {
            word for action in filter(_HINT.search, _ACTION.findall(text)) for word in _TOKEN.findall(action) if word
        }
        words |= {word for word in found if counts(word, text)}
    return words


def _data_keys(templates: list[bytes], installed: Parsed) -> tuple[str, ...]:
    """Those that the templates name, and those of the chart's own Secrets and ConfigMaps."""
    keys = {b"".join(found).decode() for text in templates for found in _DATA_KEY.findall(text)}
    for body in (it.body() for it in installed.manifests if it.key.kind in ("Secret", "ConfigMap")):
        keys.update(key for part in ("data", "stringData") if isinstance(body.get(part), dict) for key in body[part])
    return tuple(sorted(key for key in keys if "`" not in key))
