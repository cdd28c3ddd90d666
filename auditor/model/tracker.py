"""Decides what to judge again.

A judgement is a function of what it reads. The tracker notes each read, and when that thing changes it runs exactly the
judgements that read it. A judgement changes nothing itself: it yields effects, which the tracker carries out only if no
read was still pending.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

if TYPE_CHECKING:
    from auditor.model.tables import Findings, Table

C = TypeVar("C")
S = TypeVar("S", bound=Hashable)
T = TypeVar("T")


class Stage(IntEnum):
    """A stage runs only when the earlier ones are up to date, so nothing is remembered of a half-judged world."""

    FACTS = 0  # judgements without memory
    CONTEXT = 1  # remember what the judgement of a workload rests on
    WORKLOADS = 2


class Found(NamedTuple):
    """A finding. It stands until the unit stops yielding it."""

    findings: "Findings[Any, Any]"
    key: Hashable
    value: Any


class Remember(NamedTuple):
    """A row of memory, which outlives the unit. None forgets it."""

    table: "Table[Any, Any]"
    key: Hashable
    value: Any


class Tell(NamedTuple):
    """News for whoever runs the tracker."""

    message: Any


class Child(NamedTuple):
    """Another unit, which is judged for as long as some unit yields it."""

    judgement: "Judgement[Any, Any]"
    subject: Hashable


class Each(NamedTuple):
    """A child for each member of a collection. Members come and go without the parent being run again."""

    judgement: "Judgement[Any, Any]"
    collection: Hashable
    members: Iterable[tuple[Any, Any]]  # the present keys and values
    where: Callable[[Any], bool] | None = None  # a test of the value


Effect = Found | Remember | Tell | Child | Each


class Judgement(Generic[C, S]):
    """A function of a context and a subject. One subject's judgement is a unit."""

    def __init__(self, function: Callable[[C, S], Any], stage: Stage) -> None:
        self.function, self.stage = function, stage

    def on(self, subject: S) -> Child:
        return Child(self, subject)


def judgement(stage: Stage = Stage.FACTS) -> Callable[[Callable[[C, S], Iterable[Effect]]], Judgement[C, S]]:
    return lambda function: Judgement(function, stage)


class _Unit:
    __slots__ = ("context", "effects", "judgement", "keepers", "pending", "reads", "subject", "value")

    def __init__(self, judgement: Judgement[Any, Any], context: Any, subject: Any) -> None:
        self.judgement, self.context, self.subject = judgement, context, subject
        self.reads: list[Hashable] = []  # a source, an item, a source, an item…
        self.effects: tuple[Found | Child | _Family, ...] = ()
        self.value: Any = None
        self.keepers = 0
        self.pending = False


# Most items have one reader or a few, and a set for each would take more memory than the objects do.
_Readers = _Unit | tuple[_Unit, ...] | dict[_Unit, None]
_FEW = 8


class _Family:
    """The children of one `Each`."""

    def __init__(self, each: Each, context: Any) -> None:
        self.judgement, self.collection, self.where, self.context = each.judgement, each.collection, each.where, context
        self.subjects: dict[Hashable, None] = {}  # half the size of a set


class _Query(Judgement[Any, Any]):
    """Returns a value in place of effects, and lives for as long as some unit has asked it."""


class Tracker:
    def __init__(self) -> None:
        self.messages: list[Any] = []  # what units have told; the caller empties it
        self.runs = 0
        self._units: dict[Judgement[Any, Any], dict[Hashable, _Unit]] = {}
        self._queries: dict[Callable[..., Any], _Query] = {}
        self._tables: dict[Findings[Any, Any], Table[Any, Any]] = {}
        self._readers: dict[Hashable, dict[Hashable, _Readers]] = {}
        self._families: dict[Hashable, set[_Family]] = {}
        self._due: list[dict[_Unit, None]] = [{} for _ in Stage]
        self._pending: set[_Unit] = set()
        self._unasked: set[_Unit] = set()
        self._running: _Unit | None = None

    # What the things that can be read call.

    def read(self, source: Hashable, item: Hashable = None) -> None:
        unit = self._running
        if unit is None:
            return
        items = self._readers.get(source)
        if items is None:
            items = self._readers[source] = {}
        known = items.get(item)
        if known is None:
            items[item] = unit
        elif known is unit:
            return
        elif isinstance(known, _Unit):
            items[item] = known, unit
        elif unit in known:
            return
        elif isinstance(known, dict):
            known[unit] = None
        else:
            items[item] = (*known, unit) if len(known) < _FEW else dict.fromkeys((*known, unit))
        unit.reads += source, item

    def read_is_pending(self) -> None:
        if self._running:
            self._running.pending = True

    def items_read(self, source: Hashable) -> Mapping[Any, object]:
        return self._readers.get(source, {})

    def changed(self, source: Hashable, *items: Hashable) -> None:
        """Without items, all of the source has changed."""
        if readers := self._readers.get(source):
            for known in map(readers.get, items) if items else readers.values():
                for unit in (known,) if isinstance(known, _Unit) else known or ():
                    self._due[unit.judgement.stage][unit] = None

    def member_changed(self, collection: Hashable, key: Hashable, value: Any) -> None:
        """None is a member that has left."""
        for family in list(self._families.get(collection, ())):
            self._set_member(family, key, value)

    # What judgements call.

    def ask(self, function: Callable[[C, S], T], context: C, subject: S) -> T:
        """The function's value, worked out once. The asker is run again only if it comes out different."""
        if self._running is None:
            return function(context, subject)
        query = self._queries.get(function) or self._queries.setdefault(function, _Query(function, Stage.FACTS))
        unit = self._unit(query, context, subject)
        if unit in self._due[Stage.FACTS]:
            self._run(unit)
        self.read(unit)
        self._running.pending |= unit.pending
        return unit.value  # type: ignore[no-any-return]

    def table(self, findings: "Findings[Any, Any]") -> "Table[Any, Any]":
        if findings not in self._tables:
            self._tables[findings] = findings.new_table(self)
        return self._tables[findings]

    # What the session calls.

    def start(self, child: Child, context: Any) -> None:
        self._unit(child.judgement, context, child.subject).keepers += 1

    def stop(self, child: Child) -> None:
        self._release(self._units[child.judgement][child.subject])

    def retry_pending(self) -> None:
        for unit in self._pending:
            self._due[unit.judgement.stage][unit] = None

    def everything_changed(self) -> None:
        """For what is too widely read, and too seldom changed, to be tracked: the settings."""
        for judgement, units in self._units.items():
            self._due[judgement.stage].update(dict.fromkeys(units.values()))

    def clear(self) -> None:
        self._units, self._tables, self._readers, self._families = {}, {}, {}, {}
        self._due, self._pending = [{} for _ in Stage], set()

    def run(self) -> bool:
        """Brings every unit up to date. False if it had to stop short, at reads that are pending."""
        while (stage := next((it for it in Stage if self._due[it]), None)) is not None:
            if stage and any(unit.judgement.stage < stage for unit in self._pending):
                break
            due = self._due[stage]
            # What is remembered must not depend on the order in which the units fell due.
            for unit in sorted(due, key=_by_name) if stage else list(due):
                if unit in due:
                    self._run(unit)
        while self._unasked:
            if (unit := self._unasked.pop()) not in self._readers:
                self._remove(unit)
        return not self._pending and not any(self._due)

    def _unit(self, judgement: Judgement[Any, Any], context: Any, subject: Hashable) -> _Unit:
        units = self._units.get(judgement) or self._units.setdefault(judgement, {})
        unit = units.get(subject)
        if unit is None:
            unit = units[subject] = _Unit(judgement, context, subject)
            self._due[judgement.stage][unit] = None
        return unit

    def _run(self, unit: _Unit) -> None:
        del self._due[unit.judgement.stage][unit]
        self.runs += 1
        if unit.reads:
            self._forget_reads(unit)
        outer, self._running, was_pending, unit.pending = self._running, unit, unit.pending, False
        is_query = type(unit.judgement) is _Query
        try:
            result = unit.judgement.function(unit.context, unit.subject)
            result = result if is_query else list(result)
        finally:
            self._running = outer
        if unit.pending != was_pending:
            (self._pending.add if unit.pending else self._pending.discard)(unit)
        if not is_query:
            if not unit.pending:
                unit.keepers += 1  # what it forgets may be all that kept it
                self._carry_out(unit, result)
                self._release(unit)
        elif unit.pending != was_pending or (result is not unit.value and result != unit.value):
            unit.value = result
            self.changed(unit)

    def _carry_out(self, unit: _Unit, effects: list[Effect]) -> None:
        """The new effects come before the old ones go, so that what is in both is never disturbed."""
        standing: list[Found | Child | _Family] = []
        for effect in effects:
            if type(effect) is Found:
                self.table(effect.findings).put(effect.key, effect.value)
                standing.append(effect)
            elif type(effect) is Child:
                self.start(effect, unit.context)
                standing.append(effect)
            elif type(effect) is Each:
                family = _Family(effect, unit.context)
                self._families.setdefault(effect.collection, set()).add(family)
                for key, value in effect.members:
                    self._set_member(family, key, value)
                standing.append(family)
            elif type(effect) is Remember:
                effect.table.put(effect.key, effect.value)
            elif type(effect) is Tell:
                self.messages.append(effect.message)
        before, unit.effects = unit.effects, tuple(standing)
        if before:
            self._withdraw(before, {it[:2] for it in standing if type(it) is Found})

    def _withdraw(self, effects: Iterable[Found | Child | _Family], renewed: set[tuple[Any, ...]]) -> None:
        for effect in effects:
            if isinstance(effect, Found):
                if effect[:2] not in renewed:
                    self.table(effect.findings).put(effect.key, None)
            elif isinstance(effect, Child):
                self.stop(effect)
            else:
                self._families[effect.collection].discard(effect)
                if not self._families[effect.collection]:
                    del self._families[effect.collection]
                for subject in list(effect.subjects):
                    self._set_member(effect, subject, None)

    def _set_member(self, family: _Family, key: Hashable, value: Any) -> None:
        belongs = value is not None and (family.where is None or family.where(value))
        if belongs and key not in family.subjects:
            family.subjects[key] = None
            self._unit(family.judgement, family.context, key).keepers += 1
        elif not belongs and key in family.subjects:
            del family.subjects[key]
            self.stop(Child(family.judgement, key))

    def _release(self, unit: _Unit) -> None:
        unit.keepers -= 1
        if not unit.keepers:
            self._remove(unit)

    def _remove(self, unit: _Unit) -> None:
        self._units[unit.judgement].pop(unit.subject, None)
        self._due[unit.judgement.stage].pop(unit, None)
        self._pending.discard(unit)
        self._forget_reads(unit)
        effects, unit.effects = unit.effects, ()
        self._withdraw(effects, set())

    def _forget_reads(self, unit: _Unit) -> None:
        reads, unit.reads = iter(unit.reads), []
        for source, item in zip(reads, reads, strict=True):
            items = self._readers[source]
            known = items[item]
            if not isinstance(known, _Unit) and len(known) > 1:
                if isinstance(known, dict):
                    del known[unit]
                else:
                    items[item] = tuple(it for it in known if it is not unit)
                continue
            del items[item]
            if not items:
                del self._readers[source]
                if isinstance(source, _Unit):
                    self._unasked.add(source)


def _by_name(unit: _Unit) -> tuple[str, Any]:
    return unit.judgement.function.__name__, unit.subject or ()
