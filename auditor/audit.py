"""Runs the judges on a world, and gathers what they found into a report. No I/O, and no clock."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from auditor.checks.evaluate import Scene, workloads_read
from auditor.checks.judge import ChecksJudge
from auditor.checks.score import builtin_safeguards, score
from auditor.checks.spelling import misspelt_paths
from auditor.drift.judge import DriftJudge
from auditor.model.ledger import Ledger
from auditor.model.objects import Key
from auditor.model.report import SAFEGUARDS, Baseline, BlindSpell, CheckResult, Problem, Report, Status, moment
from auditor.model.settings import Settings
from auditor.model.spec import ConfigFresh, Spec, leaves
from auditor.model.world import Change, World
from auditor.stale.judge import StaleJudge

if TYPE_CHECKING:
    from auditor.shortcuts.judge import ShortcutJudge


class Audit:
    """Without `open_baseline` or `take_baseline` it judges no shortcuts."""

    def __init__(
        self, settings: Settings, spec: Spec | None, *, ledger: Ledger | None = None, continuous: bool = False
    ):
        """`ledger` is a daemon's, and makes held safeguards possible."""
        self.settings, self.spec = settings, spec
        self.ledger = ledger or Ledger(grading=spec is not None)
        self.drift = DriftJudge(settings)
        self.checks = ChecksJudge(spec.entries if spec else (), continuous=continuous)
        self.shortcuts: ShortcutJudge | None = None
        self._leaves = [leaf for entry in self.checks.entries for leaf in leaves(entry.check)]
        namespaces = (it.namespace or "" for it in self._leaves if isinstance(it, ConfigFresh))
        self.stale = StaleJudge(settings, self.ledger.configs, namespaces)
        self._held, self._continuous = ledger is not None, continuous
        self._baseline: World | None = None  # kept only while a spec may ask about it
        self._baseline_note: Baseline | None = None
        self._unseen_at_baseline: dict[str, str] = {}
        self._misspelt: list[Problem] = []

    def open_baseline(self, git_lag: float = 0) -> None:
        """What is judged from now until `seal_baseline` is the baseline."""
        from auditor.shortcuts.judge import ShortcutJudge  # many modules, which an audit of drift can do without

        self.shortcuts = ShortcutJudge(self.settings, self.ledger, continuous=self._continuous, git_lag=git_lag)

    def seal_baseline(self, baseline: World) -> None:
        assert self.shortcuts
        checkout = baseline.git.checkout
        self._baseline = baseline if self.spec else None
        self._baseline_note = Baseline(moment(baseline.time), checkout.tip.commit or None if checkout else None)
        self.drift.remember(baseline.declared)
        self.shortcuts.seal(frozenset(baseline.declared), self._baseline)

    def take_baseline(self, baseline: World, git_lag: float = 0) -> None:
        """For a stored one. A ledger that was kept in the same mode has been through it already."""
        grading = self.spec is not None
        replay = not self._held or self.ledger.marks.grading != grading
        if replay:
            self.ledger.start_over(grading=grading)
        self.open_baseline(git_lag)
        assert self.shortcuts
        if replay:
            change = Change(baseline.time, everything=True)
            self.shortcuts.update(baseline, change, lambda _: False)
            self.stale.update(baseline, change)
            self._unseen_at_baseline = {name: f"at the baseline: {it}" for name, it in self.shortcuts.unseen().items()}
        self.seal_baseline(baseline)

    def update(self, world: World, change: Change) -> None:
        """May leave requests in the world. Once they are met, update again; once there are none, `settle`."""
        if world.git.checkout:
            self.drift.update(world, change)
        self._update_others(world, change)

    def ask(self, world: World, change: Change) -> None:
        """A cheaper update for a world of which little is read yet. Follow it with an update of everything."""
        if world.git.checkout:
            self.drift.ask(world)
        self._update_others(world, change)

    def _update_others(self, world: World, change: Change) -> None:
        self.stale.update(world, change)
        if self.shortcuts:
            self.shortcuts.update(world, change, self._is_in_sync)
        self.checks.update(self._scene(world), change)
        if self.spec and change.everything:
            self._misspelt = list(misspelt_paths(self.spec, world))
        for leaf in self._leaves if self.shortcuts and change.everything else ():
            workloads_read(leaf, world, set())  # asks for the owners that tell whose Pods a check reads

    def rejudge_checks(self, world: World) -> None:
        """Once the baseline is sealed, the checks that need one can be judged."""
        self.checks.update(self._scene(world), Change(world.time, everything=True))

    def settle(self, world: World, blind_spells: Iterable[BlindSpell] = ()) -> None:
        for spell in blind_spells:
            self.was_blind(spell)
        self.checks.settle(world.time, self.ledger if self._held else None)

    def was_blind(self, spell: BlindSpell) -> None:
        self.checks.missed_changes(spell.end.timestamp(), f"changes may have gone unseen: {spell.reason}")
        if not self._held:
            return
        for start, earlier in list(self.ledger.blind_spells.rows.items()):
            if spell.start <= earlier.end and earlier.start <= spell.end:
                self.ledger.blind_spells.put(start, None)
                spell = replace(earlier, start=min(spell.start, earlier.start), end=max(spell.end, earlier.end))
        self.ledger.blind_spells.put(spell.start.timestamp(), spell)

    def report(self, world: World, *, brief: bool = False, unheld: dict[str, str] | None = None) -> Report:
        """A `brief` one lists no violations, and only the objects that are out of sync, in no order.

        `unheld` says, by check, why the daemon cannot judge it.
        """
        spells = [spell for _, spell in sorted(self.ledger.blind_spells.rows.items())]
        checks = self._check_results(world, spells, unheld or {})
        errors = self._errors(world, checks)
        seen_wrong = len(self.drift.out_of_sync) > self.drift.counts["unknown"]
        status: Status = "pass"
        if seen_wrong or any(check.status == "fail" for check in checks):
            status = "fail"
        elif errors or any(check.status == "error" for check in checks):
            status = "error"
        checkout, spec, shortcuts = world.git.checkout, self.spec, self.shortcuts
        results = self.drift.results
        return Report(
            status=status,
            time=moment(world.time),
            ref=world.git.audited.name if checkout else None,
            commit=checkout.tip.commit or None if checkout else None,
            baseline=self._baseline_note,
            summary=dict(self.drift.counts),
            objects=list(self.drift.out_of_sync.values())
            if brief
            else [results[key] for key in sorted(results, key=_order)],
            events=shortcuts.timeline.events() if shortcuts else [],
            violations=list(shortcuts.violations(world.time)) if shortcuts and not brief else [],
            stale=self.stale.findings(),
            checks=checks,
            score=score(checks, len(spec.skipped) if spec else 0),
            skipped=list(spec.skipped) if spec else [],
            not_judged=list(spec.prose) if spec else [],
            blind_spells=spells,
            errors=errors,
            warnings=[*(spec.warnings if spec else ()), *self._misspelt, *self.stale.warnings(errors)],
        )

    def unread(self, world: World) -> list[str]:
        """What a later audit would miss in this world."""
        unseen = self.shortcuts.unseen().values() if self.shortcuts else ()
        return list(dict.fromkeys([*map(str, self._read_errors(world)), *unseen]))

    def _scene(self, world: World) -> Scene:
        return Scene(world, self._baseline, self.drift, self.stale)

    def _is_in_sync(self, key: Key) -> bool:
        result = self.drift.results.get(key)
        return result is not None and result.status == "in_sync"

    def _check_results(self, world: World, spells: list[BlindSpell], unheld: dict[str, str]) -> list[CheckResult]:
        doubt = _doubt(spells)
        tainted = self.shortcuts.tainted() if self.shortcuts and self.spec else {}
        results = self.checks.results(self._scene(world), self.ledger if self._held else None, doubt, tainted)
        held = {entry.name for entry in self.checks.entries if (entry.role, entry.mode) == ("safeguard", "hold")}
        if self.shortcuts:
            unseen = dict.fromkeys(SAFEGUARDS, doubt) | self._unseen_at_baseline | self.shortcuts.unseen()
            results += builtin_safeguards(self.shortcuts.charged(), unseen, self.settings.severities)
        return [
            replace(it, status="error", success=False, reason=f"the daemon cannot judge it: {unheld[it.name]}")
            if it.success and it.name in unheld and (it.builtin or it.name in held)
            else it
            for it in results
        ]

    def _read_errors(self, world: World) -> list[Problem]:
        checkout = world.git.checkout
        if checkout is None:
            return self.stale.errors
        no_commit = [Problem("git", checkout.tip.reason)] if checkout.tip.state != "ok" else []
        return [*no_commit, *checkout.problems, *world.duplicates.values(), *self.drift.problems, *self.stale.errors]

    def _errors(self, world: World, checks: list[CheckResult]) -> list[Problem]:
        errors = self._read_errors(world)
        unjudged = "\n".join({check.reason for check in checks if check.status == "error"})
        for reason in sorted(world.cluster.unread_reasons()) if unjudged else ():
            if reason in unjudged and not any(reason in problem.message for problem in errors):
                errors.append(Problem("cluster", reason))
        audited = len(self.drift.results) > self.drift.counts["ignored"] or self.checks.entries or self.settings.pools
        if not (errors or audited) and world.git.checkout:
            why = "all of its objects are left out" if self.drift.results else "it has no manifests"
            errors.append(Problem("git", f"nothing to audit at {world.git.audited.name}: {why}"))
        elif not (errors or audited or self.shortcuts):
            errors.append(Problem("spec", "nothing to audit"))
        return list(dict.fromkeys(errors))


def _order(key: Key) -> tuple[str, str, str, str]:
    return key.namespace, key.kind, key.name, key.group


def _doubt(spells: list[BlindSpell]) -> str:
    if not spells:
        return ""
    first, more = spells[0], f" (and {len(spells) - 1} later spells)" if spells[1:] else ""
    return f"blind from {first.start:%Y-%m-%d %H:%M:%S} to {first.end:%Y-%m-%d %H:%M:%S} UTC{more}: {first.reason}"
