"""The one lifecycle: read, take or load a baseline, follow, report.

`verify`, the daemon, the Python API, `recycle` and the tests all go through it.
"""

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Self

from auditor.model.errors import AuditorError
from auditor.model.ledger import Ledger
from auditor.model.report import Report
from auditor.model.spec import Spec
from auditor.model.tracker import Judgement
from auditor.model.view import Baseline, View
from auditor.model.world import World
from auditor.session.audit import JUDGES, Audit, Mode
from auditor.session.feed import Feed

if TYPE_CHECKING:
    from auditor.policy.evaluation import Evaluator

DEFAULT_TIMEOUT = 120
CATCH_UP_SECONDS = 20
_PATIENCE_SECONDS = 2  # how long a slow read may hold up the changes behind it; after that it counts as unread

Progress = Callable[[str], None]


class Session:
    """When one of its methods returns, all that is in the world has been judged. One thread at a time may use it."""

    _evaluator: "Evaluator | None" = None

    def __init__(
        self,
        feed: Feed,
        spec: Spec | None,
        *,
        mode: Mode = Mode.ONCE,
        baseline: Baseline = None,
        ledger: Ledger | None = None,
        since: float | None = None,
        judges: Sequence[Judgement[View, None]] = JUDGES,
    ) -> None:
        """Takes the first look, and closes the feed in the end.

        A `ledger` has what happened since the baseline, up to the time `since`.
        """
        self.feed, self.world = feed, feed.world
        self.judging_seconds = 0.0  # of the last step
        self._patience: float | None = None
        self._evaluator = _new_evaluator() if baseline else None
        self._replay: tuple[Callable[[], bool], float] | None = None  # a test of whether it is over, and its start
        resumes = mode is Mode.DAEMON and since is not None
        try:
            self.audit = Audit(
                feed.world,
                feed.settings,
                spec,
                mode,
                baseline,
                ledger=ledger,
                git_lag=feed.git_lag,
                judges=judges,
                evaluator=self._evaluator,
            )
            feed.await_commit()
            self.audit.start()
            if since and resumes:
                self.audit.begin_replay(since)
            self.world.since = since or (baseline.time if isinstance(baseline, World) else self.world.time)
            self._judge()
            if baseline == "now":
                for cluster in self.world.clusters:
                    cluster.drop_unread_bodies()
            if baseline == "now" and mode is not Mode.ONCE:
                self.audit.seal_baseline(self.world.copy())
                self._judge()
            if mode is not Mode.ONCE:
                feed.follow()
            if since and resumes:
                self._replay = feed.catch_up(), since
        except BaseException:
            self.close()
            raise
        self._patience = _PATIENCE_SECONDS if mode is Mode.DAEMON else None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        try:
            self.feed.close()
        finally:
            if self._evaluator:
                self._evaluator.close()

    @property
    def is_replaying(self) -> bool:
        """Whether changes that were made while no daemon ran are still to come."""
        return self._replay is not None

    def step(self, seconds: float = 0) -> None:
        """Judges the next change, or what time alone has changed. Waits for one, but for no more than `seconds`."""
        due = self.audit.next_due
        self.feed.take_change(seconds if due is None else min(seconds, max(due - time.time(), 0)))
        started = time.perf_counter()
        self._judge()
        if self._replay and self._replay[0]():
            self.audit.end_replay(self._replay[1])
            self._replay = None
            self._judge()
        self.judging_seconds = time.perf_counter() - started

    def catch_up(self) -> None:
        """Judges all that has happened until now. A silent watch may be a hung one, so silence alone proves nothing."""
        self.feed.follow()
        started, caught_up = self.world.time, self.feed.catch_up()
        while not caught_up():
            if self.world.time > started + CATCH_UP_SECONDS:
                raise AuditorError("git or the API server stopped answering, so the final state was not seen")
            self.step(1)
        self.audit.checks.close_windows(started)

    def wait(self, timeout: float | None, tell: Progress) -> bool:
        """Follows the world until objectives hold and, given a timeout, drift is gone. Returns whether it had to."""
        world, audit, checks = self.world, self.audit, self.audit.checks
        deadline = checks.deadline = world.time + (DEFAULT_TIMEOUT if timeout is None else timeout)

        def awaited() -> str | None:
            if world.time < deadline and timeout is not None and (count := audit.out_of_sync_count):
                goal = "reach git and be ready" if audit.view.settings.ready else "reach git"
                return f"up to {deadline - world.time:.0f} s for {count:,} objects to {goal}"
            if world.time < deadline and checks.converging:
                return f"up to {deadline - world.time:.0f} s for checks to pass"
            if world.time < deadline and (count := audit.workloads_awaited):
                return f"up to {deadline - world.time:.0f} s for Pods to be ready (workloads: {count:,})"
            return f"{max(ends) - world.time:.0f} s for objectives to hold" if (ends := checks.window_ends()) else None

        unreachable = not world.cluster.discovery.resources
        if not awaited() or (unreachable and timeout is None):
            return False
        self.feed.follow()
        while waiting := awaited():
            tell(f"waiting {waiting}")
            self.step(min(1, deadline - world.time) if deadline > world.time else 1)
            if any(end <= world.time for end in checks.window_ends()):
                self.catch_up()
        if audit.timeline or any(entry.effective_mode == "assert" for entry in checks.entries):
            self.catch_up()
        return True

    def acknowledge(self, ids: list[int], *, blind_spells: bool = False) -> None:
        """Raises AuditorError."""
        self.audit.acknowledge(ids, blind_spells=blind_spells)
        self._judge()

    def report(self) -> Report:
        return self.audit.report()

    def _judge(self) -> None:
        feed = self.feed
        while True:
            while feed.blind_spells:
                self.audit.was_blind(feed.blind_spells.pop(0))
            is_whole = self.audit.judge()
            feed.fetch()
            if is_whole:
                break
            if not feed.take_answers(self._patience):
                self.world.set_waiting(False)
        feed.judged()


def _new_evaluator() -> "Evaluator":
    """It starts a process only for a rule that needs one. An audit with no baseline does not even import it."""
    from auditor.policy.evaluation import Evaluator

    return Evaluator()
