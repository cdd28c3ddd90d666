"""`verify --state`: judges the present itself, on top of what a daemon has recorded."""

import contextlib
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future, wait
from pathlib import Path

from msgspec.structs import replace

from auditor.checks.progress import Checks
from auditor.model.errors import AuditorError
from auditor.model.history import with_history
from auditor.model.report import BlindSpell, Problem, Report, moment
from auditor.model.settings import Settings
from auditor.model.spec import Spec
from auditor.session.live_feed import LiveFeed
from auditor.session.probing import ProbingSession
from auditor.session.read_ahead import ReadAhead
from auditor.session.session import CATCH_UP_SECONDS, Progress
from auditor.store import control
from auditor.store.history import History
from auditor.store.journal import Journal, Stored

_AT_ONCE_SECONDS = 0.02  # by when it is known that no daemon is there


def verify_with_daemon(settings: Settings, spec: Spec | None, ahead: ReadAhead | None, tell: Progress) -> Report:
    """Raises AuditorError."""
    report, waited_on = _verify(settings, spec, ahead, tell, None)
    # The daemon has gone on meanwhile, and has the last word on what happened.
    return _verify(settings, spec, None, tell, waited_on)[0] if waited_on else report


def _verify(
    settings: Settings, spec: Spec | None, ahead: ReadAhead | None, tell: Progress, earlier: Checks | None
) -> tuple[Report, Checks | None]:
    """Also returns the checks, if it had to wait."""
    tell("waiting for the daemon to catch up")
    with Journal(Path(str(settings.state))) as journal, _caught_up(journal, settings, spec, ahead) as caught_up:
        session, reply, recorded = caught_up
        latest = History(journal).latest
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


@contextlib.contextmanager
def _caught_up(
    journal: Journal, settings: Settings, spec: Spec | None, ahead: ReadAhead | None
) -> Iterator[tuple[ProbingSession, control.Reply, int]]:
    """A session on a journal that has all that happened until now; the daemon's reply; and its last event's number.

    Idle watches take the daemon a second to vouch for. The first look is taken meanwhile, and stands unless the daemon
    turns out to have had news.
    """

    def look(stored: Stored, since: float, blind: str = "") -> ProbingSession:
        feed = LiveFeed(settings, spec, ahead=ahead)
        if blind:
            feed.blind_spells.append(BlindSpell(moment(since), moment(time.time()), blind))
        return ProbingSession(feed, spec, baseline=stored.baseline, ledger=stored.ledger, since=since)

    if ahead:  # a world older than the journal would seem to lack what has been made since
        ahead.may_be_outdated = True
    asked_at, reply = time.time(), _ask_to_catch_up(journal.path.parent)
    if wait([reply], _AT_ONCE_SECONDS).not_done and (stored := journal.load()):
        recorded = stored.ledger.last_event_id
        with look(stored, max(asked_at, stored.alive_at)) as session:
            if not reply.result().blind and journal.digest() == stored.digest:
                yield session, reply.result(), recorded
                return
        ahead = None
    blind = reply.result().blind
    if (stored := journal.load()) is None:
        raise AuditorError(f"the daemon on {journal.path.parent} has not stored a baseline yet")
    recorded = stored.ledger.last_event_id
    with look(stored, stored.alive_at, blind) as session:
        yield session, reply.result(), recorded


def _ask_to_catch_up(folder: Path) -> Future[control.Reply]:
    reply: Future[control.Reply] = Future()

    def ask() -> None:
        try:
            reply.set_result(control.ask(folder, control.Request("catch_up"), CATCH_UP_SECONDS))
        except AuditorError as error:
            reply.set_result(control.Reply(blind=str(error)))
        except Exception as error:
            reply.set_exception(error)

    threading.Thread(target=ask, name="catch-up", daemon=True).start()
    return reply
