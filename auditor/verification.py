"""One audit, from start to report: of a live cluster or a snapshot, with or without a baseline."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from auditor.model.autoscalers import AUTOSCALER_KINDS
from auditor.model.errors import AuditorError
from auditor.model.objects import WORKLOAD_KINDS
from auditor.model.report import BlindSpell, Problem, Report, moment
from auditor.model.settings import Settings
from auditor.model.spec import Spec
from auditor.model.world import Change, World
from auditor.observe.observer import Observer

if TYPE_CHECKING:  # imported after the observer has set a child process to work
    from auditor.audit import Audit

Progress = Callable[[str], None]
DEFAULT_TIMEOUT = 120
CATCH_UP_SECONDS = 20


def verify_snapshot(settings: Settings, spec: Spec | None, file: Path, baseline: Path | None) -> Report:
    from auditor.store import snapshot

    world = snapshot.read(file)
    audit, since = _new_audit(settings, spec, baseline)
    if since is not None and since > world.time:
        raise AuditorError(f"{file} is older than the baseline {baseline}")
    audit.update(world, Change(since or world.time, everything=True))
    audit.settle(world)
    return audit.report(world)


def verify_live(settings: Settings, spec: Spec | None, baseline: Path | None, progress: Progress) -> Report:
    progress("reading git and the cluster")
    with _observer(settings, spec) as observer:
        audit, since = _new_audit(settings, spec, baseline)
        _first_look(observer, audit, since)
        _wait(observer, audit, progress)
        return audit.report(observer.world)


def verify_state(settings: Settings, spec: Spec | None, folder: Path, progress: Progress) -> Report:
    """Judges the present itself, on top of what the daemon has recorded."""
    report, waited_on = _look_with_daemon(settings, spec, folder, progress, None)
    # The daemon has gone on meanwhile, and has the last word on what happened.
    return _look_with_daemon(settings, spec, folder, progress, waited_on)[0] if waited_on else report


def take_snapshot(settings: Settings, spec: Spec | None, baseline: Path | None) -> tuple[World, list[str]]:
    """The world, and why parts of it could not be read."""

    def judge(world: World, change: Change) -> None:
        audit.update(world, change)
        for kind in filter(settings.covers_kind, (*WORKLOAD_KINDS, *AUTOSCALER_KINDS)):
            for namespace in settings.namespaces_to_list:  # any baseline may have tracked them
                world.cluster.list(kind, namespace)

    with _observer(settings, spec) as observer:
        observer.require_cluster()
        audit, since = _new_audit(settings, spec, baseline)
        if baseline is None:
            audit.open_baseline()
        checkout = observer.world.git.checkout
        if baseline is None and checkout and checkout.tip.state != "ok":
            raise AuditorError(checkout.tip.reason)
        observer.settle(judge, Change(since or observer.world.time, everything=True))
        audit.settle(observer.world)
        observer.git.read_histories()
        report = audit.report(observer.world, brief=True)
    unseen = [check.reason for check in report.checks if check.builtin and check.status == "error"]
    unread = [str(problem) for problem in report.errors if not problem.message.startswith("nothing to audit")]
    return observer.world, list(dict.fromkeys(unread + unseen))


def _observer(settings: Settings, spec: Spec | None, *, once: bool = True) -> Observer:
    return Observer(settings, spec.kubeconfigs if spec else (), once=once)


def _new_audit(settings: Settings, spec: Spec | None, baseline: Path | None) -> tuple["Audit", float | None]:
    """With the time of the baseline."""
    from auditor.audit import Audit

    audit = Audit(settings, spec)
    if baseline is None:
        return audit, None
    from auditor.store import snapshot

    then = snapshot.read(baseline)
    audit.take_baseline(then)
    return audit, then.time


def _first_look(observer: Observer, audit: "Audit", since: float | None) -> None:
    observer.settle(audit.update, Change(since or observer.world.time, everything=True))
    audit.settle(observer.world)


def _look_with_daemon(
    settings: Settings, spec: Spec | None, folder: Path, progress: Progress, earlier: "Audit | None"
) -> tuple[Report, "Audit | None"]:
    """Also returns the audit, if it had to wait."""
    from auditor.store import control
    from auditor.store.journal import Journal

    def catch_up() -> control.Reply:
        try:
            return control.ask(folder, control.Request("catch_up"), CATCH_UP_SECONDS)
        except AuditorError as error:
            return control.Reply(blind=str(error))

    progress("waiting for the daemon to catch up")
    with ThreadPoolExecutor(1) as pool:
        caught_up = pool.submit(catch_up)
        import auditor.observe.cluster_reads  # noqa: F401 (slow, so done while the daemon works)
        from auditor.audit import Audit
    reply = caught_up.result()
    # The journal first: a world older than it would seem to lack what has been made since.
    with Journal(folder) as journal:
        stored = journal.load()
    if stored is None:
        raise AuditorError(f"the daemon on {folder} has not stored a baseline yet")
    recorded = stored.ledger.last_event_id
    with _observer(settings, spec, once=False) as observer:
        audit = Audit(settings, spec, ledger=stored.ledger)
        audit.take_baseline(stored.baseline)
        if reply.blind:
            audit.was_blind(BlindSpell(moment(stored.alive_at), moment(time.time()), reply.blind))
        if earlier:
            audit.checks.progress = earlier.checks.progress
        _first_look(observer, audit, stored.alive_at)
        waited = earlier is None and _wait(observer, audit, progress)
        report = audit.report(observer.world, unheld=reply.unheld)
    # Only the daemon numbers events, since a number is what `acknowledge` takes.
    events = [event if event.id <= recorded else replace(event, id=0) for event in report.events]
    errors = report.errors + ([Problem("daemon", reply.blind)] if reply.blind else [])
    return replace(report, events=events, errors=errors), audit if waited else None


def _wait(observer: Observer, audit: "Audit", progress: Progress) -> bool:
    """Follows the world until nothing is left to wait for. Returns whether anything was."""
    world, timeout = observer.world, audit.settings.timeout
    deadline = world.time + (DEFAULT_TIMEOUT if timeout is None else timeout)

    def awaited() -> tuple[str, float] | None:
        if world.time < deadline and timeout is not None and audit.drift.out_of_sync:
            return f"{len(audit.drift.out_of_sync):,} objects to reach git", deadline
        if world.time < deadline and audit.checks.converging:
            return "checks to pass", deadline
        held_until = max(audit.checks.window_ends(), default=0)
        return ("objectives to hold", held_until) if world.time < held_until else None

    def step(seconds: float) -> None:
        observer.settle(audit.update, observer.next_change(seconds))
        while observer.blind_spells:
            audit.was_blind(observer.blind_spells.pop())
        audit.settle(world)

    if not awaited() or (timeout is None and not world.cluster.discovery.resources and not audit.checks.window_ends()):
        return False
    observer.follow()
    while waiting := awaited():
        progress(f"waiting up to {waiting[1] - world.time:.0f} s for {waiting[0]}")
        step(min(waiting[1] - time.time(), 1))
    if audit.checks.window_ends():  # a silent watch may be a hung one
        caught_up, limit = observer.catch_up(), time.time() + CATCH_UP_SECONDS
        while not caught_up() and time.time() < limit:
            step(1)
        if why := observer.cluster_down or ("" if caught_up() else "the watches did not catch up"):
            audit.was_blind(BlindSpell(moment(observer.synced_at["cluster"]), moment(world.time), why))
    return True
