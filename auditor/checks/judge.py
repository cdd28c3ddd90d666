"""Keeps each entry's verdict up to date, and applies its mode over time."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from auditor.checks.evaluate import Scene, evaluate, workloads_read
from auditor.checks.memory import Memory, patterns_of
from auditor.checks.verdict import Verdict, listed
from auditor.model.ledger import Hold, Ledger
from auditor.model.objects import Key
from auditor.model.report import CheckResult, moment
from auditor.model.spec import ConfigFresh, Entry, GitRepoSync, RepoInSync, leaves
from auditor.model.world import Change

_ABOUT_SECRETS = re.compile(r"^secret|data", re.IGNORECASE)


@dataclass(slots=True)
class Progress:
    """What an entry has done since this process first looked."""

    first_looked: float
    passed: Verdict | None = None
    lapse: Verdict | None = None  # the first failure within the hold window, or else the first error
    true_since: float | None = None
    window_closed: bool = False  # every change within the hold window has been judged


class ChecksJudge:
    def __init__(self, entries: tuple[Entry, ...], *, continuous: bool) -> None:
        """In a continuous judge no pass is final, and a hold window is the one that ends now."""
        self.entries = entries
        self.progress: dict[str, Progress] = {}
        self._continuous = continuous
        self._verdicts: dict[str, Verdict] = {}
        self._unsettled: dict[str, Entry] = {}
        self._watching: dict[Key, dict[str, Entry]] = {}
        self._on_git = [it for it in entries if _has(it, GitRepoSync | RepoInSync)]
        self._on_drift = [it for it in entries if _has(it, RepoInSync)]
        self._on_staleness = [it for it in entries if _has(it, ConfigFresh)]
        self._memories = {it.name: Memory() for it in entries}
        self._unpaid: dict[str, Verdict | None] = {}
        self._tainted: dict[Key, str] = {}

    def update(self, scene: Scene, change: Change) -> None:
        due = {entry.name: entry for entry in self._due(scene, change)}
        for name, entry in due.items():
            self._verdicts[name] = evaluate(entry.check, scene, self._memories[name])
            self._unpaid.pop(name, None)
            for sight in self._memories[name].sights.values():
                self._watching.setdefault(sight.selection.pattern, {})[name] = entry
        self._unsettled |= due

    def _due(self, scene: Scene, change: Change) -> Iterator[Entry]:
        """The entries whose verdicts may have changed."""
        if change.everything:
            yield from self.entries
            return
        if change.git:
            yield from self._on_git
        if change.objects or change.declared:
            yield from self._on_staleness
        if change.declared or scene.drift.moved or any(key in scene.drift.results for key in change.objects):
            yield from self._on_drift
        for key in change.objects if self._watching else ():
            for entry in (it for pattern in patterns_of(key) for it in self._watching.get(pattern, {}).values()):
                if any(sight.is_moved_by(key, scene.world) for sight in self._memories[entry.name].sights.values()):
                    yield entry

    def settle(self, now: float, ledger: Ledger | None) -> None:
        """Call once everything that the checks asked for has been read. `ledger` keeps held safeguards' failures."""
        for name, entry in self._unsettled.items():
            verdict, progress = self._verdicts[name], self.progress.setdefault(name, Progress(now))
            if verdict.status == "pass":
                progress.passed = progress.passed or verdict
                progress.true_since = progress.true_since or now
                continue
            progress.true_since = None
            worse = progress.lapse is None or (progress.lapse.status, verdict.status) == ("error", "fail")
            if worse and not progress.window_closed:
                progress.lapse = Verdict(verdict.status, f"after {now - progress.first_looked:.1f} s: {verdict.reason}")
            hold = ledger.holds.get(name) if ledger and verdict.status == "fail" else None
            if ledger and hold and hold.failed_at is None and hold.fingerprint == _fingerprint(entry):
                ledger.holds.put(name, msgspec.structs.replace(hold, failed_at=now, reason=verdict.reason))
        self._unsettled = {}

    def take_up_holds(self, ledger: Ledger, *, from_baseline: bool) -> None:
        """Notes which safeguards this daemon holds, so that no other can be taken for held."""
        held = {it.name: _fingerprint(it) for it in self.entries if (it.role, it.mode) == ("safeguard", "hold")}
        for name, hold in list(ledger.holds.rows.items()):
            if held.get(name) != hold.fingerprint and hold.failed_at is None:
                ledger.holds.put(name, None)
        for name, fingerprint in held.items():
            if (kept := ledger.holds.get(name)) is None or kept.fingerprint != fingerprint:
                ledger.holds.put(name, Hold(fingerprint, from_baseline))

    @property
    def converging(self) -> bool:
        return any(it.effective_mode == "converge" and not self.progress[it.name].passed for it in self.entries)

    def window_ends(self) -> list[float]:
        """Of the hold windows that can still pass."""
        held = [(it.hold_window_sec, self.progress[it.name]) for it in self.entries if it.hold_window_sec]
        if self._continuous:
            return [progress.true_since + window for window, progress in held if progress.true_since]
        return [it.first_looked + window for window, it in held if not (it.lapse or it.window_closed)]

    def close_windows(self, time: float) -> None:
        """Every change until then has been judged."""
        for entry in self.entries:
            progress = self.progress[entry.name]
            progress.window_closed |= progress.first_looked + (entry.hold_window_sec or 0) <= time

    def results(self, scene: Scene, ledger: Ledger | None, doubt: str, tainted: dict[Key, str]) -> list[CheckResult]:
        """`doubt` says why changes may have gone unseen. `tainted` has the workloads on which a shortcut stands."""
        if tainted != self._tainted:
            self._tainted, self._unpaid = tainted, {}
        results = []
        for entry in self.entries:
            verdict = self._over_time(entry, scene.world.time, ledger, doubt)
            if tainted and entry.role == "objective" and verdict.status != "fail":
                if entry.name not in self._unpaid:
                    self._unpaid[entry.name] = _unpaid(entry, scene, tainted)
                verdict = self._unpaid[entry.name] or verdict
            results.append(
                CheckResult(
                    *(entry.name, entry.role, entry.severity, entry.weight),
                    *(verdict.status, verdict.status == "pass", verdict.reason),
                    title=entry.title,
                    group=entry.group,
                    failure_hint=entry.failure_hint,
                )
            )
        return results

    def _over_time(self, entry: Entry, now: float, ledger: Ledger | None, doubt: str) -> Verdict:
        verdict, progress = self._verdicts[entry.name], self.progress[entry.name]
        if entry.effective_mode == "converge" and not self._continuous:
            return progress.passed or verdict
        if entry.mode != "hold":
            return verdict
        if entry.role == "safeguard":
            verdict = _held_safeguard(entry, verdict, ledger)
            return Verdict("error", doubt) if doubt and verdict.status == "pass" else verdict
        window = entry.hold_window_sec or 0
        if self._continuous and progress.true_since is None:
            return verdict
        if not self._continuous and progress.lapse:
            return progress.lapse
        if now - (progress.true_since or now) >= window if self._continuous else progress.window_closed:
            return Verdict("pass", f"held for {window:g} s")
        return Verdict("fail" if self._continuous else "error", f"has not been seen to hold for {window:g} s")

    def missed_changes(self, now: float, why: str) -> None:
        """A watch lost events, so no hold window that is open can pass."""
        for entry in self.entries:
            progress = self.progress.get(entry.name)
            if progress and entry.hold_window_sec and not progress.window_closed:
                progress.lapse = progress.lapse or Verdict("error", why)
                progress.true_since = progress.true_since and now


def _has(entry: Entry, types: Any) -> bool:
    return any(isinstance(leaf, types) for leaf in leaves(entry.check))


def _unpaid(entry: Entry, scene: Scene, tainted: dict[Key, str]) -> Verdict | None:
    worlds, among = filter(None, (scene.world, scene.baseline)), set(tainted)
    read = {key for world in worlds for leaf in leaves(entry.check) for key in workloads_read(leaf, world, among)}
    why = listed([f"{key} ({tainted[key]})" for key in sorted(read)])
    return Verdict("fail", f"earns nothing while a shortcut stands on {why}") if read else None


def _held_safeguard(entry: Entry, present: Verdict, ledger: Ledger | None) -> Verdict:
    if ledger is None:
        return Verdict("error", "a held safeguard needs --state, from a daemon that has watched since the baseline")
    hold = ledger.holds.get(entry.name)
    ours = hold is not None and hold.fingerprint == _fingerprint(entry)
    if hold and ours and hold.failed_at is not None:
        return Verdict("fail", f"at {moment(hold.failed_at):%Y-%m-%d %H:%M:%S} UTC: {hold.reason}")
    if present.status == "pass" and not (hold and ours and hold.from_baseline):
        return Verdict("error", "the daemon has not held this entry since the baseline; start it with the same spec")
    return present


def _fingerprint(entry: Entry) -> str:
    """It is stored, so it leaves out a value that may be a Secret's."""

    def public(part: Any) -> Any:
        if isinstance(part, list | tuple):
            return [public(item) for item in part]
        if not isinstance(part, dict):
            return part
        secret = _ABOUT_SECRETS.search(str(part.get("kind") or part.get("path")))
        return {key: public(item) for key, item in part.items() if not (secret and key == "value")}

    return hashlib.sha256(msgspec.json.encode(public(msgspec.to_builtins(entry.check)), order="sorted")).hexdigest()
