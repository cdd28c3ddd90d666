"""Reads the desired state on a thread of its own, and again when git moves, or what rendering read of the cluster."""

import threading
import time
from functools import cached_property
from typing import TYPE_CHECKING

from auditor.model.checkout import Checkout
from auditor.model.manifests import Manifest
from auditor.model.settings import Settings
from auditor.model.world import World
from auditor.session.events import CheckoutRead, EventQueue, Previewed
from auditor.session.git_fetcher import GitFetcher
from auditor.session.lookups import Lookups
from auditor.session.read_ahead import ReadAhead

if TYPE_CHECKING:
    from auditor.render.checkout import CheckoutReader

_RETRY_SECONDS = 5


class DesiredState:
    def __init__(self, settings: Settings, world: World, lookups: Lookups, queue: EventQueue) -> None:
        self.git_fetcher = GitFetcher(world.git, lambda: self._reader.path, queue)
        self.synced_at = time.time()
        self.ticket = self.served_ticket = 0  # of the last reading that was asked for, and that was applied
        self._settings, self._world, self._lookups, self._queue = settings, world, lookups, queue
        self._wake = threading.Event()
        self._fetch_asked = threading.Event()
        self._watched: set[str] = set()

    @cached_property
    def _reader(self) -> "CheckoutReader":
        if self._settings.base:
            from auditor.render.proposal import ProposalReader

            return ProposalReader(self._settings)
        from auditor.render.checkout import CheckoutReader

        return CheckoutReader(self._settings)

    def read_first(self, ahead: ReadAhead | None) -> None:
        def read() -> None:
            checkout = ahead.result(self._lookups, self._previewed) if ahead else None
            if checkout and ahead and ahead.may_be_outdated:
                checkout = (
                    checkout if self.git_fetcher.read_tip(self._world.git.audited, None) == checkout.tip else None
                )
            self._post(checkout or self._reader.read(self._lookups, self._previewed), 0)

        self._queue.spawn("desired state", read)

    def follow(self) -> None:
        checkout = self._world.git.checkout
        self._queue.spawn("desired state", lambda: self._keep_reading(checkout))
        self.watch_repositories()

    def watch_repositories(self) -> None:
        """The local ones that are not watched yet."""
        git = self._world.git
        for path in {git.audited.repo, *(ref.repo for ref in git.tips)} - self._watched - {""}:
            self._watched.add(path)
            self._queue.spawn("refs", lambda path=path: self._keep_watching(path))  # type: ignore[misc]

    def read_again(self, *, fetch: bool = True) -> None:
        """Without `fetch`, a remote repository is taken to be where it was last seen."""
        if fetch:
            self._fetch_asked.set()
        self.ticket += 1
        self._wake.set()

    def apply(self, read: CheckoutRead) -> None:
        self.served_ticket = read.ticket
        if read.checkout is None or read.checkout.tip.state == "ok":
            self.synced_at = time.time()
        if read.checkout:
            self._world.set_checkout(read.checkout)
        self.git_fetcher.move_tips(read.tips)
        self._lookups.keep_only(read.questions)

    def stop(self) -> None:
        self._wake.set()

    def close(self) -> None:
        """Once its threads have ended."""
        if "_reader" in vars(self):
            self._reader.close()

    def _keep_watching(self, path: str) -> None:
        from auditor.sources.wake import wake_ups  # most audits never follow git

        for _ in wake_ups(path, self._queue.closed):
            self._wake.set()

    def _keep_reading(self, checkout: Checkout | None) -> None:
        poll, fetched = self._settings.git.poll_seconds, time.monotonic()
        while True:
            troubled = checkout and (checkout.tip.state != "ok" or not checkout.lasting)
            due = fetched + (min(poll, _RETRY_SECONDS) if troubled else poll)
            self._wake.wait(due - time.monotonic())
            self._wake.clear()
            if self._queue.closed.is_set():
                return
            ticket = self.ticket
            if fetch := self._fetch_asked.is_set() or time.monotonic() >= due:
                self._fetch_asked.clear()
            checkout = self._reader.read(self._lookups, fetch=fetch) if self._settings.repo else None
            fetched = time.monotonic() if fetch else fetched
            self._post(checkout, ticket)

    def _post(self, checkout: Checkout | None, ticket: int) -> None:
        audited = checkout.tip if checkout else None
        tips = {ref: self.git_fetcher.read_tip(ref, audited) for ref in list(self._world.git.tips)}
        questions, self._lookups.asked = self._lookups.asked, set()
        self._queue.post_change(CheckoutRead(checkout, tips, questions, ticket))

    def _previewed(self, manifests: list[Manifest], stride: int) -> None:
        self._queue.post_answer(Previewed(manifests, stride))
