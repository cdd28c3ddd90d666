"""The one predicate, for live objects and for files in git alike."""

import json
import operator
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from auditor.checks.verdict import Verdict, listed
from auditor.model.jsonpath import JsonPath, Match, compile_path
from auditor.model.objects import dig
from auditor.model.secrets import HIDDEN, holds_secret, is_public, is_secret
from auditor.model.spec import Predicate
from auditor.model.values import has_unit, identical, is_number, magnitude

_ORDERINGS = {"gt": operator.gt, "gte": operator.ge, "lt": operator.lt, "lte": operator.le}
_SHOWN_LENGTH = 120


class Subject(NamedTuple):
    """An object, or a document that the path's first step has selected."""

    label: str
    root: Any
    withheld: bool = False  # if it is a Secret, its values are placeholders


class Reading(NamedTuple):
    """All that the verdict needs of one subject."""

    label: str
    secret: bool = False
    values: int = 0
    satisfied: bool = False  # by some value
    culprits: tuple[str, ...] = ()  # what to say of it if the check fails
    decisive: Verdict | None = None  # the verdict, whatever the other subjects hold


class _Element(NamedTuple):
    label: str
    values: list[Any]


def judge(check: Predicate, subjects: Sequence[Subject], start: int = 0) -> Verdict:
    """For a check with a path, whose steps before `start` have led to the subjects."""
    return conclude(check, [read(check, subject, start) for subject in subjects])


def read(check: Predicate, subject: Subject, start: int = 0) -> Reading:
    assert check.path is not None
    path, label = compile_path(check.path), subject.label
    secret = _touches_secret(subject, path, start)
    if secret and subject.withheld and (check.op not in ("exists", "absent") or path.reads_values(start)):
        return Reading(label, decisive=Verdict("error", f"{label}: a snapshot holds no values of Secrets"))
    try:
        elements = _elements(subject, path, start, secret)
    except Exception as error:  # arithmetic and other extensions raise on values of the wrong type
        return Reading(label, decisive=Verdict("fail", f"{label}: the path does not apply ({type(error).__name__})"))
    satisfied, culprits = False, []
    for element in elements:
        met = [check.op in ("exists", "absent") or _holds(check.op, it, check.value) for it in element.values]
        satisfied |= any(met)
        if _is_culprit(check, met):
            shown = ", ".join(_shown(value, secret) for value in element.values[:3])
            culprits.append(f"{element.label} has {shown or 'no value'}")
    return Reading(label, secret, sum(len(it.values) for it in elements), satisfied, tuple(culprits))


def conclude(check: Predicate, readings: Sequence[Reading]) -> Verdict:
    assert check.path is not None
    if decisive := next((it.decisive for it in readings if it.decisive), None):
        return decisive
    secret, across = any(it.secret for it in readings), check.across_matches
    where = "the path" if secret and compile_path(check.path).reads_values() else check.path
    wanted = check.op if check.value is None else f"{check.op} {_shown(check.value, secret)}"
    culprits = [culprit for it in readings for culprit in it.culprits]
    if check.op == "absent":
        return _expect(f"nothing at {where}", culprits)
    if across == "none":
        return _expect(f"no {where} {wanted}", culprits)
    count = sum(it.values for it in readings)
    if not count:
        return Verdict("fail", f"{where} finds nothing in {listed([it.label for it in readings]) or 'the file'}")
    if across == "every":
        return _expect(f"every {where} {wanted}", culprits)
    if across is None and count > 1:
        return Verdict("fail", f"{where} has {count} values, which needs across_matches: {listed(culprits)}")
    satisfied = any(it.satisfied for it in readings)
    return _expect(f"{'some ' if across else ''}{where} {wanted}", [] if satisfied else culprits)


def _is_culprit(check: Predicate, met: list[bool]) -> bool:
    """`met` says, for each of an element's values, whether it satisfies the operator."""
    if check.across_matches == "every":
        return not (met and all(met))
    return any(met) if check.across_matches == "none" else bool(met)


def _expect(rule: str, culprits: list[str]) -> Verdict:
    return Verdict("fail", f"expected {rule}, but {listed(culprits)}") if culprits else Verdict("pass", rule)


def _touches_secret(subject: Subject, path: JsonPath, start: int) -> bool:
    root = subject.root.value if isinstance(subject.root, Match) else subject.root
    if is_secret(root):
        names = path.names[start:]
        return not is_public(names[: names.index(None)] if None in names else names)
    return isinstance(subject.root, Match) and holds_secret(root)


def _elements(subject: Subject, path: JsonPath, start: int, secret: bool) -> list[_Element]:
    """A null is no value: the server drops it, and git and the cluster must agree."""
    middle = max(start, path.elements_end)
    elements = []
    for match in path.find(subject.root, start, middle):
        name = None if secret else dig(match.value, "name")
        label = f"{subject.label} [{name or str(match.path).strip('[]')}]" if middle > start else subject.label
        elements.append(_Element(label, [it.value for it in path.find(match, middle) if it.value is not None]))
    return elements


def _shown(value: Any, secret: bool) -> str:
    if secret or holds_secret(value):
        return HIDDEN
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= _SHOWN_LENGTH else f"{text[:_SHOWN_LENGTH]}…"


def _holds(op: str, actual: Any, expected: Any) -> bool:
    if op in _ORDERINGS:
        left, right = magnitude(actual), magnitude(expected)
        return left is not None and right is not None and _ORDERINGS[op](left, right)
    if op == "matches":
        return isinstance(actual, str) and re.search(str(expected), actual) is not None
    if op == "contains":
        if isinstance(actual, list):
            return any(_equal(item, expected) for item in actual)
        return isinstance(actual, str | dict) and isinstance(expected, str | int | float) and str(expected) in actual
    return _equal(actual, expected) == (op == "eq")


def _equal(actual: Any, expected: Any) -> bool:
    """Two plain strings are text, so that version 1.20 is not version 1.2."""
    if identical(actual, expected):
        return True
    if any(is_number(it) or has_unit(it) for it in (actual, expected)):
        return magnitude(actual) is not None and magnitude(actual) == magnitude(expected)
    return False
