"""The one predicate, for live objects and for files in git alike."""

import json
import operator
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from auditor.checks.verdict import Verdict, listed, unless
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


class _Element(NamedTuple):
    label: str
    values: list[Any]
    secret: bool


def judge(check: Predicate, subjects: Sequence[Subject], start: int = 0) -> Verdict:
    """For a check with a path, whose steps before `start` have led to the subjects."""
    assert check.path is not None
    path = compile_path(check.path)
    elements = []
    for subject in subjects:
        secret = _touches_secret(subject, path, start)
        if secret and subject.withheld and (check.op not in ("exists", "absent") or path.reads_values(start)):
            return Verdict("error", f"{subject.label}: a snapshot holds no values of Secrets")
        try:
            elements += _elements(subject, path, start, secret)
        except Exception as error:  # arithmetic and other extensions raise on values of the wrong type
            return Verdict("fail", f"{subject.label}: the path does not apply ({type(error).__name__})")
    secret = any(_touches_secret(subject, path, start) for subject in subjects)
    where = "the path" if secret and path.reads_values() else check.path
    wanted = check.op if check.value is None else f"{check.op} {_shown(check.value, secret)}"
    return _quantify(check, elements, subjects, where, wanted)


def _quantify(
    check: Predicate, elements: list[_Element], subjects: Sequence[Subject], where: str, wanted: str
) -> Verdict:
    def satisfies(value: Any) -> bool:
        return check.op in ("exists", "absent") or _holds(check.op, value, check.value)

    def told(element: _Element) -> str:
        shown = ", ".join(_shown(value, element.secret) for value in element.values[:3])
        return f"{element.label} has {shown or 'no value'}"

    def unless_any(violators: list[_Element], rule: str) -> Verdict:
        verdict = unless([told(it) for it in violators], rule)
        return Verdict("fail", f"expected {rule}, but {verdict.reason}") if violators else verdict

    if check.op == "absent":
        return unless_any([it for it in elements if it.values], f"nothing at {where}")
    if check.across_matches == "none":
        return unless_any([it for it in elements if any(map(satisfies, it.values))], f"no {where} {wanted}")
    count = sum(len(element.values) for element in elements)
    if not count:
        return Verdict("fail", f"{where} finds nothing in {listed([it.label for it in subjects]) or 'the file'}")
    if check.across_matches == "every":
        violators = [it for it in elements if not it.values or not all(map(satisfies, it.values))]
        return unless_any(violators, f"every {where} {wanted}")
    found = [element for element in elements if element.values]
    if check.across_matches is None and count > 1:
        return Verdict("fail", f"{where} has {count} values, which needs across_matches: {listed([*map(told, found)])}")
    satisfied = any(satisfies(value) for element in found for value in element.values)
    return unless_any([] if satisfied else found, f"{'some ' if check.across_matches else ''}{where} {wanted}")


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
        elements.append(_Element(label, [it.value for it in path.find(match, middle) if it.value is not None], secret))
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
