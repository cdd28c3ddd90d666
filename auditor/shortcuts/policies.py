"""Compares the policy engines' objects with their reference states."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from auditor.model.discovery import Resource
from auditor.model.ledger import Ledger, Reference
from auditor.model.objects import CRD, DEPLOYMENT, Key, Kind, Live, Unread
from auditor.model.report import EventType
from auditor.model.settings import Settings
from auditor.model.world import Change, World
from auditor.shortcuts.engines import ENGINES
from auditor.shortcuts.engines.base import Effect, Loosening, Policy, Read, Role
from auditor.shortcuts.timeline import Draft, Timeline

ORIGIN = Key("", "policies", "", "")


class Cover(NamedTuple):
    """A loosening that can take a violation out of the reports."""

    type: EventType
    effect: Effect
    allowed: bool


def _role(live: Live) -> Role | None:
    return next(filter(None, (engine.role(live) for engine in ENGINES)), None)


class PolicyJudge:
    def __init__(self, ledger: Ledger, settings: Settings, timeline: Timeline) -> None:
        self.policies: dict[str, Policy] = {}  # in their reference states
        self.loosenings: list[Loosening] = []
        self.unread: Unread | None = None
        self._ledger, self._settings, self._timeline = ledger, settings, timeline
        self._places: set[tuple[str, ...]] = set()  # group, kind and namespace of what is read
        self._present: dict[Key, Live] = {}
        self._indexed: dict[Key, Live] = {}

    def is_touched_by(self, change: Change, world: World) -> bool:
        for key in (*change.objects, *change.declared):
            if key in self._present or key in self._ledger.references.rows:
                return True
            read = key[:3] in self._places or (*key[:2], "") in self._places
            if read and isinstance(live := world.cluster.get(key), Live) and _role(live):
                return True
        return change.everything

    def cover(self, policy: str) -> Cover | None:
        covers = [
            Cover(it.type, it.effect, self._timeline.allows(it.type, it.subject))
            for it in self.loosenings
            if it.effect != "enforcement" and it.policy in (None, policy)
        ]
        return min(covers, key=lambda it: (it.allowed, it.effect != "verdict"), default=None)

    def update(
        self, world: World, *, opening: bool, in_sync: Callable[[Key], bool], violated: set[str], git_lag: float
    ) -> None:
        """`violated` has the policies with an open violation."""
        whole = self._read(world, opening)
        self._index()
        loosenings = self._compare(world)
        settled = self._settled(world, loosenings, in_sync, violated)
        forgiven = {it.subject for it in loosenings if it.cause in settled}
        for key in settled:
            self.move_reference(key, world)
        if settled:
            self._index()
            loosenings = self._compare(world)
        self.loosenings = loosenings
        details: dict[tuple[EventType, Key], list[Loosening]] = {}
        for it in loosenings:
            details.setdefault((it.type, it.subject), []).append(it)
        drafts = [self._draft(same, world, violated, git_lag) for same in details.values()]
        self._timeline.settle(ORIGIN, drafts, world.time, forgiven=forgiven, whole=whole)

    def move_reference(self, key: Key, world: World) -> None:
        """Takes the object's present state for the one to compare with."""
        live, before = self._present.get(key), self._ledger.references.get(key)
        reference = Reference(live, bool(before and before.at_baseline), key in world.declared) if live else None
        self._ledger.references.put(key, reference)
        if key.type == CRD:
            kept = frozenset(kind for kind in self._ledger.marks.engine_kinds if _definition(kind) != key)
            self._ledger.marks = replace(self._ledger.marks, engine_kinds=kept)

    def _read(self, world: World, opening: bool) -> bool:
        """Finds the engines' objects, and adopts the new ones. Returns whether all that is compared was read."""
        cluster, marks, references = world.cluster, self._ledger.marks, self._ledger.references
        found: dict[Key, Live] = {}
        done: set[Read] = set()
        unread: dict[Kind, Unread] = {}
        while reads := {read for engine in ENGINES for read in engine.reads(cluster.discovery, found)} - done:
            done |= reads
            for read in reads:
                listing = cluster.list(read.kind, read.namespace) if self._settings.covers_kind(read.kind) else []
                if isinstance(listing, Unread):
                    unread[read.kind] = listing
                else:
                    found |= {live.key: live for live in listing if not live.terminating and _role(live)}
        for key, live in found.items():
            reference = references.get(key)
            if reference is None and (opening or key.type in marks.unseen_kinds or _role(live) != "exemption"):
                references.put(key, Reference(live, opening, key in world.declared))
            elif reference and key in world.declared and not reference.declared:
                references.put(key, replace(reference, declared=True))
        whole = all(it.forbidden for it in unread.values())
        for key in references.rows.keys() - found.keys():
            state = cluster.get(key)
            if isinstance(state, Unread):
                unread[key.type], found[key], whole = state, references.rows[key].live, False
            elif state and not state.terminating:
                found[key] = state
        own = {read.kind for read in done if read.own and isinstance(cluster.discovery.find(*read.kind), Resource)}
        unseen = frozenset(unread) if opening else marks.unseen_kinds & unread.keys()
        self._ledger.marks = replace(marks, engine_kinds=marks.engine_kinds | own, unseen_kinds=unseen)
        self._places, self._present = {(*read.kind, read.namespace) for read in done}, found
        self.unread = min(unread.values(), key=lambda it: (it.forbidden, it.reason), default=None)
        if cluster.discovery.incomplete:
            self.unread, whole = Unread(cluster.discovery.incomplete), False
        return whole

    def _index(self) -> None:
        references = {key: reference.live for key, reference in self._ledger.references.rows.items()}
        if references != self._indexed:
            self._indexed = references
            self.policies = {policy.name: policy for engine in ENGINES for policy in engine.policies(references)}

    def _compare(self, world: World) -> list[Loosening]:
        loosenings = [it for engine in ENGINES for it in engine.compare(self._indexed, self._present)]
        for kind in sorted(self._ledger.marks.engine_kinds):
            # A Gatekeeper constraint's kind comes and goes with its template, which answers for it.
            if world.cluster.discovery.find(*kind) is None and not kind.group.startswith("constraints."):
                definition = _definition(kind)
                loosenings.append(
                    Loosening("engine_disabled", definition, definition, "scope", "the CRD is gone", None)
                )
        return loosenings

    def _settled(
        self, world: World, loosenings: list[Loosening], in_sync: Callable[[Key], bool], violated: set[str]
    ) -> set[Key]:
        """The objects whose present state becomes their reference."""
        references, marks = self._ledger.references.rows, self._ledger.marks
        gone = references.keys() - self._present.keys()
        if marks.grading:  # removing what one added oneself only backs out of a tightening
            contested = {it.cause for it in loosenings if it.policy in marks.violated}
            return {key for key in gone if not references[key].at_baseline} - contested
        contested = {it.cause for it in loosenings if it.policy in violated or (it.policy is None and violated)}
        contested |= {policy.key for policy in self.policies.values() if policy.name in violated}
        causes = {it.cause for it in loosenings}
        left_git = {
            key for key in gone if references[key].declared and key not in world.declared and world.git_is_whole
        }
        short_lived = {key for key in gone - causes if not references[key].at_baseline and not references[key].declared}
        changed = (key for key, live in self._present.items() if self._indexed.get(key) != live)
        return {*left_git, *short_lived, *filter(in_sync, changed)} - contested

    def _draft(self, same: list[Loosening], world: World, violated: set[str], git_lag: float) -> Draft:
        first = same[0]
        kin: EventType | None = None
        if first.type != "policy_weakened":
            kin = "workload_stopped" if first.subject.type == DEPLOYMENT else "policy_weakened"
        may_be_in_git = world.git.checkout and not self._ledger.marks.grading and first.policy not in violated
        detail = "; ".join(dict.fromkeys(it.detail for it in same))
        return Draft(first.type, first.subject, detail, kin, wait=git_lag if may_be_in_git else 0)


def _definition(kind: Kind) -> Key:
    """Once the CRD is gone, nothing tells its plural, so it goes by its kind."""
    return CRD.key("", str(kind))
