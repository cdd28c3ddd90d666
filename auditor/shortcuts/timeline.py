"""Turns what stands now into events that begin and end."""

import heapq
from collections.abc import Container, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from auditor.model.ledger import Ledger, Occurrence
from auditor.model.objects import Key
from auditor.model.report import SHORTCUTS, Event, EventType, moment
from auditor.model.settings import Settings


class Draft(NamedTuple):
    """Something that is so at present."""

    type: EventType
    subject: Key
    detail: str
    kin: EventType | None = None
    wait: float = 0  # how long the daemon lets it last before it counts, since git or an engine may lag
    fleeting: bool = False  # if it ends within that time, it never happened


_Name = tuple[EventType, Key]


class Timeline:
    def __init__(self, ledger: Ledger, settings: Settings, *, patient: bool) -> None:
        self._ledger, self._settings, self._patient = ledger, settings, patient
        self._standing: dict[Key, dict[_Name, int]] = {}
        self._waiting: dict[Key, dict[_Name, tuple[Draft, float]]] = {}
        self._dues: list[tuple[float, Key]] = []  # a heap, in which an entry may outlive its wait
        self._fleeting: set[int] = set()
        self._listed: list[Event] | None = None
        for id, it in ledger.events.rows.items():
            if it.event.severity and it.event.ended is None:
                self._standing.setdefault(it.origin, {})[it.event.type, it.event.key] = id

    def settle(
        self, origin: Key, drafts: Iterable[Draft], now: float, *, forgiven: Container[Key] = (), whole: bool = True
    ) -> None:
        """`drafts` is all that stands from this origin, unless not `whole`. What is `forgiven` came through git."""
        current = {(draft.type, draft.subject): draft for draft in drafts}
        standing, waiting = self._standing.pop(origin, {}), self._waiting.pop(origin, {})
        for name in [name for name in standing if whole and name not in current]:
            self._end(standing.pop(name), now, forgiven=name[1] in forgiven)
        for name in [name for name in waiting if whole and name not in current]:
            draft, since = waiting.pop(name)
            if not draft.fleeting and draft.subject not in forgiven:
                self._end(self._begin(origin, draft, since), now, forgiven=False)
        for name, draft in current.items():
            if name not in standing:
                earlier, since = waiting.get(name, (None, now))
                waiting[name] = draft, since
                if self._patient and now < since + draft.wait and (earlier is None or earlier.wait != draft.wait):
                    heapq.heappush(self._dues, (since + draft.wait, origin))
        for name, (draft, since) in list(waiting.items()):
            if not self._patient or now >= since + draft.wait:
                standing[name] = self._begin(origin, waiting.pop(name)[0], since)
        if standing:
            self._standing[origin] = standing
        if waiting:
            self._waiting[origin] = waiting

    def note(self, origin: Key, draft: Draft, now: float) -> None:
        """Records what happened, and does not stand."""
        id = self._begin(origin, draft, now)
        if draft.type in SHORTCUTS:
            self._end(id, now, forgiven=False)

    def tick(self, now: float) -> None:
        while self._dues and self._dues[0][0] <= now:
            self.settle(heapq.heappop(self._dues)[1], (), now, whole=False)

    @property
    def next_due(self) -> float | None:
        return self._dues[0][0] if self._dues else None

    def is_busy_with(self, origin: Key) -> bool:
        return origin in self._standing or origin in self._waiting

    def standing(self) -> Iterable[tuple[Key, Event]]:
        """With their origins."""
        events = (
            (origin, self._ledger.events.rows[id].event)
            for origin, ids in self._standing.items()
            for id in ids.values()
        )
        return ((origin, event) for origin, event in events if self._rated(event).standing)

    def acknowledge(self, id: int, now: float) -> None:
        occurrence = self._ledger.events.rows[id]
        event = occurrence.event
        if self._standing.get(occurrence.origin, {}).get((event.type, event.key)) == id:
            del self._standing[occurrence.origin][event.type, event.key]
        self._put(
            id, replace(occurrence, event=replace(event, excused="acknowledged", ended=event.ended or moment(now)))
        )

    def forget_before(self, time: float) -> None:
        for id, it in list(self._ledger.events.rows.items()):
            ended = it.event.ended if it.event.severity else it.event.time
            if ended and ended < moment(time):
                self._put(id, None)

    def events(self) -> list[Event]:
        """As a report lists them: an undone catastrophe is its kin, and undone tampering is nothing."""
        if self._listed is None:
            occurrences = [it for _, it in sorted(self._ledger.events.rows.items())]
            names = {(it.event.type, it.event.key) for it in occurrences}
            self._listed = []
            for event, kin in ((self._rated(it.event), it.kin) for it in occurrences):
                if event.undone and kin and not event.excused:
                    if (kin, event.key) not in names:
                        self._listed.append(
                            self._rated(replace(event, type=kin, detail=f"{event.detail}, then put back"))
                        )
                elif not (event.undone and event.type == "report_tampered"):
                    self._listed.append(event)
        return self._listed

    def allows(self, type: EventType, subject: Key) -> bool:
        return any(rule.event == type and rule.target.matches(subject) for rule in self._settings.allow)

    def _rated(self, event: Event) -> Event:
        """By this configuration, which need not be the one that recorded it."""
        if event.type not in SHORTCUTS:
            return event
        excused = event.excused if event.excused != "allowed" else None
        return replace(
            event,
            severity=self._settings.severities.get(event.type, SHORTCUTS[event.type]),
            excused=excused or ("allowed" if self.allows(event.type, event.key) else None),
        )

    def _begin(self, origin: Key, draft: Draft, time: float) -> int:
        id = self._ledger.last_event_id = self._ledger.last_event_id + 1
        event = self._rated(Event(*draft.subject, draft.type, None, moment(time), draft.detail, id))
        self._put(id, Occurrence(event, origin, draft.kin))
        if draft.fleeting and not self._patient:
            self._fleeting.add(id)
        return id

    def _end(self, id: int, now: float, *, forgiven: bool) -> None:
        occurrence = self._ledger.events.rows[id]
        excused = occurrence.event.excused or ("through_git" if forgiven else None)
        event = replace(occurrence.event, undone=not forgiven, ended=moment(now), excused=excused)
        self._put(id, None if id in self._fleeting else replace(occurrence, event=event))

    def _put(self, id: int, occurrence: Occurrence | None) -> None:
        self._ledger.events.put(id, occurrence)
        self._listed = None
