"""Lays out violations, events and blind spells on one axis of time, for the HTML page to draw."""

from collections import defaultdict
from datetime import datetime, timedelta
from typing import NamedTuple

from auditor.model.objects import Key
from auditor.model.report import SHORTCUTS, BlindSpell, Event, Report, Violation

_TICKS = 5


class Span(NamedTuple):
    """In percent of the axis."""

    left: float
    width: float


class Bar(NamedTuple):
    violation: Violation
    span: Span
    tone: str


class Mark(NamedTuple):
    event: Event
    span: Span  # from when it happened until it was undone
    tone: str


class Lane(NamedTuple):
    subject: Key
    bars: list[Bar]
    marks: list[Mark]


class Timeline(NamedTuple):
    ticks: list[tuple[float, str]]
    lanes: list[Lane]  # those with a shortcut first
    blind: list[tuple[BlindSpell, Span]]


def lay_out(report: Report) -> Timeline:
    times = [report.time, *(it.since for it in report.violations), *(it.time for it in report.events)]
    times += [it.start for it in report.blind_spells] + ([report.baseline.time] if report.baseline else [])
    start = min(times)
    length = max(max(times) - start, timedelta(seconds=1))

    def span(since: datetime, until: datetime | None) -> Span:
        left, right = (min(max((it - start) / length, 0), 1) * 100 for it in (since, until or report.time))
        return Span(round(left, 2), round(max(right - left, 0), 2))

    events: dict[Key, list[Event]] = defaultdict(list)
    violations: dict[Key, list[Violation]] = defaultdict(list)
    for event in report.events:
        events[event.key].append(event)
    for violation in report.violations:
        violations[violation.key].append(violation)
    lanes = [
        Lane(
            key,
            [Bar(it, span(it.since, it.ended), _violation_tone(it, events[key])) for it in violations[key]],
            [Mark(it, span(it.time, it.ended if it.severity else it.time), event_tone(it)) for it in events[key]],
        )
        for key in sorted(events.keys() | violations.keys())
    ]
    lanes.sort(key=lambda lane: min((_urgency(mark.event) for mark in lane.marks), default=2))
    ticks = [
        (100 * step / (_TICKS - 1), _clock(start + length * step / (_TICKS - 1), length)) for step in range(_TICKS)
    ]
    return Timeline(ticks, lanes, [(it, span(it.start, it.end)) for it in report.blind_spells])


def event_tone(event: Event) -> str:
    return "neutral" if event.excused else event.severity or "good"


def _violation_tone(violation: Violation, events: list[Event]) -> str:
    # The event knows a severity that the configuration changed. A policy's event is in another lane.
    ending = next((event for event in reversed(events) if event.type == violation.outcome), None)
    if ending:
        return event_tone(ending)
    usual: dict[str | None, str] = {"remediated": "good", "retired": "good"}
    usual.update(SHORTCUTS.items())
    return usual.get(violation.outcome, "neutral")


def _urgency(event: Event) -> int:
    return 0 if event.standing else 1 if event.severity else 2


def _clock(time: datetime, length: timedelta) -> str:
    if length > timedelta(hours=12):
        return f"{time:%b %d %H:%M}"
    return f"{time:%H:%M:%S.%f}"[: 10 if length < timedelta(seconds=10) else 8]
