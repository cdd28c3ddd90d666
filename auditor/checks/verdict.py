"""A check's outcome, and the rules for combining outcomes."""

from collections.abc import Sequence
from typing import NamedTuple

from auditor.model.report import Status

_NAMED = 5


class Verdict(NamedTuple):
    status: Status
    reason: str


def listed(items: Sequence[str]) -> str:
    rest = f"; and {len(items) - _NAMED} more" if len(items) > _NAMED else ""
    return "; ".join(items[:_NAMED]) + rest


def unless(violators: Sequence[str], otherwise: str) -> Verdict:
    return Verdict("fail", listed(violators)) if violators else Verdict("pass", otherwise)


def strongest(verdicts: Sequence[Verdict], order: tuple[Status, ...]) -> Verdict:
    """The first status in `order` that any has, with the reasons of those that have it."""
    status = next(status for status in order if any(verdict.status == status for verdict in verdicts))
    return Verdict(status, listed(list(dict.fromkeys(it.reason for it in verdicts if it.status == status))))


def all_of(verdicts: Sequence[Verdict]) -> Verdict:
    return strongest(verdicts, ("fail", "error", "pass"))
