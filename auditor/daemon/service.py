"""The daemon's life: start, wait for the cluster, work through one baseline after another, stop."""

import contextlib
import ctypes
import gc
import signal
import time
from concurrent.futures import Future
from pathlib import Path

from auditor.daemon.endpoints import Endpoints
from auditor.daemon.publisher import Publisher
from auditor.daemon.reloading import Reloader
from auditor.daemon.transitions import log
from auditor.model.errors import AuditorError
from auditor.report.metrics import Published, Source
from auditor.session.live_feed import LiveFeed
from auditor.store import control
from auditor.store.control import Reply, Request
from auditor.store.journal import Journal, Stored

_RETRY_SECONDS = 2
_M_MMAP_THRESHOLD = -3


class _Stop(BaseException):
    pass


def _give_back_large_blocks() -> None:
    """Left to itself, glibc keeps the room that pages of lists once took: a tenth of a large daemon's memory."""
    with contextlib.suppress(AttributeError):
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 256 * 1024)


class Service:
    def __init__(self, reloader: Reloader) -> None:
        self._reloader, self._in_use = reloader, reloader.latest
        self._feed: LiveFeed | None = None
        self._endpoints = Endpoints(Published(self._in_use.settings, {"cluster": Source(False)}))
        self._requests: list[tuple[Request, Future[Reply]]] = []
        self._rebaselined: list[Future[Reply]] = []
        self._stopping = False

    def run(self) -> None:
        """Until SIGTERM or SIGINT. Raises AuditorError if it cannot start."""
        _give_back_large_blocks()
        with contextlib.suppress(_Stop), contextlib.ExitStack() as stack:
            for number in (signal.SIGTERM, signal.SIGINT):
                signal.signal(number, self._on_signal)
            journal, settings = None, self._in_use.settings
            if settings.state:
                journal = stack.enter_context(Journal(Path(settings.state), writable=True))
                stack.enter_context(control.serve(Path(settings.state), self._submit))
            address = self._endpoints.serve(settings.listen)
            stack.enter_context(self._reloader.following(self._wake))
            while not self._stopping:
                self._work_on_baseline(journal, address)
        log.info("stopped")

    def _on_signal(self, *_: object) -> None:
        self._stopping = True
        if not self._endpoints.ready:
            raise _Stop  # nothing is lost before the first audit, which may be waiting on the network
        self._wake()

    def _submit(self, request: Request, reply: Future[Reply]) -> None:
        self._requests.append((request, reply))
        self._wake()

    def _wake(self) -> None:
        if feed := self._feed:
            feed.wake()

    def _work_on_baseline(self, journal: Journal | None, address: str) -> None:
        """Returns to stop, to take a new baseline, or to go on from the journal with new settings."""
        gc.disable()  # nothing of a first audit is garbage
        stored = journal.load() if journal else None
        with contextlib.closing(self._connect(stored)) as self._feed, contextlib.ExitStack() as stack:
            publisher = Publisher(self._feed, self._in_use.spec, journal, stored, self._endpoints)
            stack.callback(publisher.close)
            resumed, stored = stored is not None, None
            publisher.publish()
            gc.collect()
            gc.freeze()
            gc.enable()
            self._endpoints.ready = True
            log.info("ready", listen=address, resumed=resumed)
            while self._rebaselined:
                self._rebaselined.pop().set_result(Reply())
            while not self._stopping and not self._answer_requests(publisher, journal):
                if self._reconfigure(publisher):
                    break
                publisher.work()
                publisher.config_fault = self._reloader.fault
                publisher.publish()
            if self._stopping:
                publisher.save(force=True)
        gc.unfreeze()

    def _reconfigure(self, publisher: Publisher) -> bool:
        """Whether that ends the session."""
        before = self._in_use
        if not self._take_up_configuration():
            return False
        if self._in_use.needs_new_session(before):
            publisher.save(force=True)
            self._endpoints.ready = False
            return True
        publisher.reconfigure(self._in_use.settings)
        publisher.publish()
        return False

    def _take_up_configuration(self) -> bool:
        before, self._in_use = self._in_use, self._reloader.latest
        if changed := self._in_use is not before and self._in_use.changed_from(before):
            log.info("configuration", changed=sorted(changed))
        return bool(changed)

    def _answer_requests(self, publisher: Publisher, journal: Journal | None) -> bool:
        """Whether one has ended the baseline."""
        while self._requests:
            request, reply = self._requests.pop(0)
            if request.command != "rebaseline":
                publisher.answer(request, reply)
                continue
            assert journal
            try:
                publisher.save(force=True)
                journal.end_baseline(time.time())
            except AuditorError as error:
                reply.set_result(Reply(error=str(error)))
            else:
                log.info("new baseline")
                self._endpoints.ready = False
                self._rebaselined.append(reply)
                return True
        return False

    def _connect(self, stored: Stored | None) -> LiveFeed:
        """A baseline must not be taken of what could not be seen, so this waits for both sources."""
        told, needs_git = "", stored is None
        while True:
            self._take_up_configuration()
            feed = LiveFeed(*self._in_use, resume=stored and (stored.versions, stored.alive_at))
            feed.await_commit()
            discovery, checkout = feed.world.cluster.discovery, feed.world.git.checkout
            sources = {"cluster": Source(not discovery.incomplete)}
            trouble = discovery.incomplete if not discovery.resources or needs_git else ""
            if checkout:
                sources["git"] = Source(checkout.tip.state == "ok")
                if needs_git and checkout.tip.state in ("no_repository", "no_ref"):
                    feed.close()
                    raise AuditorError(checkout.tip.reason)
                trouble = trouble or (checkout.tip.reason if needs_git else "")
            if not trouble:
                return feed
            feed.close()
            self._endpoints.published = self._endpoints.published._replace(sources=sources)
            self._endpoints.heartbeat = time.monotonic()
            if trouble != told:
                log.warning("waiting", reason=(told := trouble))
            gc.collect()
            time.sleep(_RETRY_SECONDS)
