"""Runs the judges on a world until they are up to date. No I/O, and no clock but the world's."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import TYPE_CHECKING

from msgspec.structs import replace

from auditor.checks.judge import judge_entries
from auditor.checks.progress import Checks
from auditor.drift.judge import OUT_OF_SYNC, RESULTS, judge_declared, judge_drift
from auditor.drift.readiness import NOT_READY
from auditor.model.errors import AuditorError
from auditor.model.kind_names import with_kinds_resolved
from auditor.model.ledger import Ledger
from auditor.model.objects import Unread
from auditor.model.report import BlindSpell, Problem, Report, moment
from auditor.model.settings import Settings
from auditor.model.spec import Spec
from auditor.model.tracker import Judgement
from auditor.model.view import Baseline, View
from auditor.model.world import World
from auditor.session import reporting
from auditor.stale.judge import judge_pools, judge_staleness

if TYPE_CHECKING:
    from auditor.policy.evaluation import Evaluator
    from auditor.shortcuts.timeline import Timeline

JUDGES = (judge_drift, judge_staleness, judge_pools, judge_entries)  # a baseline adds the judge of shortcuts


class Mode(Enum):
    ONCE = auto()  # looks, and follows the world only while it waits
    WATCH = auto()  # sees every change since its baseline, and gives a verdict when asked
    DAEMON = auto()  # likewise, but its verdict is always that of this moment, and it gives git and engines time


class Audit:
    def __init__(
        self,
        world: World,
        settings: Settings,
        spec: Spec | None,
        mode: Mode,
        baseline: Baseline,
        *,
        ledger: Ledger | None = None,
        git_lag: float = 0,
        judges: Sequence[Judgement[View, None]] = JUDGES,
        evaluator: "Evaluator | None" = None,
    ) -> None:
        """A `ledger` is that of a session that sees every change, which makes held safeguards possible.

        With a baseline, an `evaluator` is needed.
        """
        self._evaluator = evaluator
        grading, self._is_held = spec is not None, ledger is not None
        self.ledger = ledger = ledger or Ledger(grading=grading)
        self.unseen_at_baseline: dict[str, Unread] = {}
        self.unknown_kinds: list[Problem] = []
        if isinstance(baseline, World) and not (self._is_held and ledger.marks.grading == grading):
            self._work_out_references(baseline, settings, spec)
        ledger.attach(world.tracker)
        continuous = mode is not Mode.ONCE
        self.view = View(world, settings, spec, ledger, baseline=baseline, continuous=continuous, git_lag=git_lag)
        self.checks = Checks(self.view, rolling=mode is Mode.DAEMON, is_held=self._is_held)
        self.timeline: Timeline | None = None
        self._settings = settings
        self._kinds_resolved_for: tuple[object, object] = (None, None)
        if baseline:
            from auditor.shortcuts import (  # many modules, which an audit of drift can do without
                judge,
                rulebook,
                timeline,
            )

            self.view[rulebook.EVALUATOR].put(None, evaluator)
            self.timeline = timeline.Timeline(self.view, patient=mode is Mode.DAEMON)
            judges = (*judges, judge.judge_shortcuts)
        if continuous and isinstance(baseline, World):
            self.checks.take_up_holds(from_baseline=False)
        self._judges = judges
        if judge_drift in judges:  # it remembers nothing, so it may see a part of the commit
            world.tracker.start(judge_declared.on(None), self.view)

    def start(self) -> None:
        """Call once the world has the whole commit."""
        for judgement in self._judges:
            self.view.world.tracker.start(judgement.on(None), self.view)

    def judge(self) -> bool:
        """False if reads are pending. Then nothing may be reported or stored before it has been called again."""
        world, tracker = self.view.world, self.view.world.tracker
        self._resolve_kinds()
        while tracker.run():
            runs, statements, tracker.messages = tracker.runs, tracker.messages, []
            if self.timeline:
                for statement in sorted(statements, key=lambda it: it.origin):  # whichever had to wait for a read
                    self.timeline.record(statement, world.time)
                self.timeline.tick(world.time)
            if tracker.run() and tracker.runs == runs:  # the timeline's news has moved nothing more
                self.checks.record()
                return True
        return False

    def seal_baseline(self, baseline: World) -> None:
        """For an audit that has been taking it. From now on, the checks that need one can be judged."""
        self.view.set_baseline(baseline)
        self.checks.take_up_holds(from_baseline=True)
        self.checks.start_over()

    def reconfigure(self, settings: Settings) -> None:
        self._settings, self._kinds_resolved_for = settings, (None, None)

    def was_blind(self, spell: BlindSpell) -> None:
        self.checks.missed_changes(spell.end.timestamp(), f"changes may have gone unseen: {spell.reason}")
        spells = self.ledger.blind_spells
        for start, earlier in list(spells.rows.items()) if self._is_held else ():
            if spell.start <= earlier.end and earlier.start <= spell.end:
                spells.put(start, None)
                spell = replace(earlier, start=min(spell.start, earlier.start), end=max(spell.end, earlier.end))
        if self._is_held:
            spells.put(spell.start.timestamp(), spell)

    def begin_replay(self, since: float) -> None:
        """The world is as an earlier process left it, but git is as it is now."""
        assert self.timeline
        checkout, marks = self.view.git.checkout, self.ledger.marks
        self.timeline.begin_replay(since, git_moved=bool(checkout and checkout.tip.commit not in marks.commits))

    def end_replay(self, since: float) -> None:
        assert self.timeline
        if self.timeline.end_replay(now := self.view.world.time):
            reason = "the daemon was stopped, and the order of what it missed cannot be known"
            self.was_blind(BlindSpell(moment(since), moment(now), reason))

    @property
    def workloads_awaited(self) -> int:
        """How many have Pods on the way that the verdict on a violation depends on."""
        if self.timeline is None:
            return 0
        from auditor.shortcuts.rulings import AWAITED

        return len(self.view[AWAITED].rows)

    def acknowledge(self, ids: list[int], *, blind_spells: bool) -> None:
        from auditor.shortcuts.acknowledging import acknowledge

        assert self.timeline
        if self.view.spec:
            raise AuditorError("nothing can be acknowledged while a spec is being graded")
        acknowledge(self.view, self.timeline, ids)
        if blind_spells:
            self.ledger.blind_spells.replace({})

    @property
    def next_due(self) -> float | None:
        """When time alone will next change a verdict."""
        world = self.view.world
        dues = (self.timeline and self.timeline.next_due, world.next_alarm, *self.checks.window_ends())
        return min((due for due in dues if due and due > world.time), default=None)

    @property
    def out_of_sync_count(self) -> int:
        return sum(len(self.view[RESULTS].group(status)) for status in OUT_OF_SYNC) + len(self.view[NOT_READY].rows)

    def report(self, *, brief: bool = False, unjudged: dict[str, str] | None = None) -> Report:
        """A `brief` one lists only the objects that are out of sync and the events that stand, in no order.

        `unjudged` says, by check, why the daemon that holds it cannot judge it.
        """
        return reporting.report(
            self.view,
            self.checks,
            unseen_at_baseline=self.unseen_at_baseline,
            unjudged_by_daemon=unjudged or {},
            warnings=[*self.unknown_kinds, *self._warnings_of_shortcuts()],
            brief=brief,
        )

    def _warnings_of_shortcuts(self) -> Iterable[Problem]:
        if self.timeline is None:
            return ()
        from auditor.shortcuts.judge import warnings

        return warnings(self.view)

    def _work_out_references(self, baseline: World, settings: Settings, spec: Spec | None) -> None:
        """Judges the baseline as it was judged when it was taken, for what that leaves in the ledger."""
        from auditor.shortcuts.judge import unjudged_safeguards

        self.ledger.start_over(grading=spec is not None)
        audit = Audit(
            baseline,
            settings,
            spec,
            Mode.ONCE,
            "now",
            ledger=self.ledger,
            judges=[judge_staleness],
            evaluator=self._evaluator,
        )
        audit.start()
        audit.judge()
        self.unseen_at_baseline = unjudged_safeguards(audit.view)
        baseline.tracker.clear()

    def _resolve_kinds(self) -> None:
        """The settings may spell a kind in any way that the server knows, and that can change."""
        world = self.view.world
        discovery, checkout = world.cluster.discovery, world.git.checkout
        if self._kinds_resolved_for[0] is discovery and self._kinds_resolved_for[1] is checkout:
            return
        self._kinds_resolved_for = discovery, checkout
        settings, self.unknown_kinds = with_kinds_resolved(self._settings, discovery, world.declared.groups())
        if settings != self.view.settings:
            self.view.settings = settings
            world.tracker.everything_changed()
