"""One audit, from start to report: of a live cluster or a snapshot, with or without a baseline."""

from collections.abc import Iterator
from pathlib import Path

from auditor.model.autoscalers import AUTOSCALER_KINDS
from auditor.model.errors import AuditorError
from auditor.model.objects import WORKLOAD_KINDS
from auditor.model.report import Report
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
from auditor.session.session import Progress, Session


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
        from auditor.session.with_daemon import verify_with_daemon

        return verify_with_daemon(settings, spec, ahead, tell)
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
