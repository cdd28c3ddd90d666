"""One audit, from start to report: of a live cluster or a snapshot, with or without a baseline."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from auditor.model.autoscalers import AUTOSCALER_KINDS
from auditor.model.errors import AuditorError
from auditor.model.objects import WORKLOAD_KINDS
from auditor.model.report import BlindSpell, Problem, Report, moment
from auditor.model.settings import Settings
from auditor.model.spec import Spec
from auditor.model.tracker import Effect, judgement
from auditor.model.view import View
from auditor.model.world import World
from auditor.session.audit import JUDGES
from auditor.session.feed import Feed
from auditor.session.live_feed import LiveFeed
from auditor.session.probing import ProbingSession
from auditor.session.read_ahead import ReadAhead
from auditor.session.reporting import read_errors
from auditor.session.session import CATCH_UP_SECONDS, Progress, Session

if TYPE_CHECKING:
    from auditor.checks.progress import Checks


def verify(
    settings: Settings,
    spec: Spec | None,
    *,
    baseline: Path | None = None,
    snapshot: Path | None = None,
    ahead: ReadAhead | None = None,
    tell: Progress = lambda _: None,
) -> Report:
    """Raises AuditorError."""
    if settings.base:
        from auditor.session.review import review

        return review(settings, spec, baseline=baseline, snapshot=snapshot, tell=tell)
    if not (settings.repo or settings.spec or settings.pools or settings.state or baseline or snapshot):
        raise AuditorError("nothing to audit; give --repo, --spec, --baseline or --state")
    if snapshot:
        now, then = _read_snapshot(snapshot), _read_snapshot(baseline) if baseline else None
        if then and then.time > now.time:
            raise AuditorError(f"{snapshot} is older than the baseline {baseline}")
        if settings.audit_log:
            from auditor.session.audit_feed import AuditFeed

            AuditFeed(settings.audit_log, now).close()
        with Session(Feed(settings, now), spec, baseline=then) as session:
            return session.report()
    if settings.state and not baseline:
        report, waited_on = _verify_with_daemon(settings, spec, ahead, tell, None)
        # The daemon has gone on meanwhile, and has the last word on what happened.
        return _verify_with_daemon(settings, spec, None, tell, waited_on)[0] if waited_on else report
    tell("reading git and the cluster")
    then = _read_snapshot(baseline) if baseline else None
    with ProbingSession(LiveFeed(settings, spec, ahead=ahead), spec, baseline=then) as session:
        session.wait(settings.timeout, tell)
        return session.report()


def take_snapshot(
    settings: Settings, spec: Spec | None, *, baseline: Path | None = None, ahead: ReadAhead | None = None
) -> tuple[World, list[str]]:
    """The world, and why parts of it could not be read. Raises AuditorError."""
    from auditor.shortcuts.judge import unjudged_safeguards

    then = _read_snapshot(baseline) if baseline else None
    feed = open_for_baseline(settings, spec, ahead, needs_commit=then is None)
    with ProbingSession(feed, spec, baseline=then or "now", judges=(*JUDGES, _hold_workloads)) as session:
        feed.read_histories()
        for cluster in session.world.clusters:
            cluster.drop_unread_bodies()
        view = session.audit.view
        unread = [*map(str, read_errors(view)), *(it.reason for it in unjudged_safeguards(view).values())]
        return session.world, list(dict.fromkeys(unread))


def open_for_baseline(
    settings: Settings, spec: Spec | None, ahead: ReadAhead | None = None, *, needs_commit: bool = True
) -> LiveFeed:
    """A baseline must not be taken of what could not be seen. Raises AuditorError."""
    feed = LiveFeed(settings, spec, ahead=ahead)
    try:
        feed.await_commit()
        feed.require_cluster()
        checkout = feed.world.git.checkout
        if needs_commit and checkout and checkout.tip.state != "ok":
            raise AuditorError(checkout.tip.reason)
    except BaseException:
        feed.close()
        raise
    return feed


@judgement()
def _hold_workloads(view: View, _: None) -> Iterator[Effect]:
    """Any baseline may have tracked them."""
    for kind in filter(view.settings.covers_kind, (*WORKLOAD_KINDS, *AUTOSCALER_KINDS)):
        for namespace in view.settings.namespaces_to_list:
            view.cluster.list(kind, namespace)
    yield from ()


def _read_snapshot(file: Path) -> World:
    from auditor.store import snapshot

    return snapshot.read(file)


def _verify_with_daemon(
    settings: Settings, spec: Spec | None, ahead: ReadAhead | None, tell: Progress, earlier: "Checks | None"
) -> "tuple[Report, Checks | None]":
    """Judges the present itself, on top of what the daemon has recorded. Also returns the checks, if it had to wait."""
    from auditor.model.history import with_history
    from auditor.store import control
    from auditor.store.history import History
    from auditor.store.journal import Journal

    folder = Path(str(settings.state))
    tell("waiting for the daemon to catch up")
    try:
        reply = control.ask(folder, control.Request("catch_up"), CATCH_UP_SECONDS)
    except AuditorError as error:
        reply = control.Reply(blind=str(error))
    with Journal(folder) as journal:
        stored, latest = journal.load(), History(journal).latest
    if stored is None:
        raise AuditorError(f"the daemon on {folder} has not stored a baseline yet")
    recorded = stored.ledger.last_event_id
    if ahead:  # a world older than the journal would seem to lack what has been made since
        ahead.may_be_outdated = True
    feed = LiveFeed(settings, spec, ahead=ahead)
    if reply.blind:
        feed.blind_spells.append(BlindSpell(moment(stored.alive_at), moment(time.time()), reply.blind))
    with ProbingSession(feed, spec, baseline=stored.baseline, ledger=stored.ledger, since=stored.alive_at) as session:
        if earlier:
            session.audit.checks.go_on_from(earlier)
        waited = earlier is None and session.wait(settings.timeout, tell)
        ours = {it.name for it in session.audit.checks.entries if it.only_probes}  # the daemon never probes
        unjudged = {name: why for name, why in reply.unjudged.items() if name not in ours}
        report = with_history(session.audit.report(unjudged=unjudged), latest)
    # Only the daemon numbers events, since a number is what `acknowledge` takes.
    events = [event if event.id <= recorded else replace(event, id=0) for event in report.events]
    errors = report.errors + ([Problem("daemon", reply.blind)] if reply.blind else [])
    return replace(report, events=events, errors=errors), session.audit.checks if waited else None
