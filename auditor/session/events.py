"""What the threads that read tell the one thread that judges, and the queue between them."""

import queue
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from auditor.model.checkout import Checkout, Tip
from auditor.model.discovery import Discovery, Schema
from auditor.model.files import File
from auditor.model.git import Ref
from auditor.model.listings import Listing, Scope, Versioned
from auditor.model.manifests import Manifest
from auditor.model.objects import Key, Live, Unread
from auditor.model.writes import Address, Write

if TYPE_CHECKING:
    from auditor.cluster.reflector import News, Reflector

_MAX_CHANGES = 64  # each may hold an object of 1.5 MiB; past this the watches wait, and the server buffers
_JOIN_SECONDS = 5

Question = tuple[Any, ...]  # a method of `Cluster`, and its arguments
Topic = Versioned | tuple[Literal["schema"], Versioned]  # a kind's objects, or its schema


class Fetched(NamedTuple):
    kubeconfig: str  # "" for the audited cluster
    topics: set[Topic]  # those that were asked about
    started: float
    listings: dict[Scope, Listing]
    bodies: dict[tuple[Scope, Key], Live | Unread | None]
    schemas: dict[Versioned, Schema | Unread]


class GitFetched(NamedTuple):
    commits: dict[Ref, str]  # where the refs were
    tips: dict[Ref, Tip]
    files: dict[tuple[Ref, str], File]
    ancestors: dict[tuple[Ref, str], bool | Unread]


class Lookup(NamedTuple):
    """Rendering needs something of the cluster."""

    question: Question
    answer: Future[Any]


class Previewed(NamedTuple):
    """Manifests of a commit that is still being read. With a `stride` over 1, those of every `stride`th file."""

    manifests: list[Manifest]
    stride: int


class Crashed(NamedTuple):
    error: BaseException


class Woken(NamedTuple):
    pass


class Watched(NamedTuple):
    kubeconfig: str
    reflector: "Reflector"
    news: "News"


class Rediscovered(NamedTuple):
    kubeconfig: str
    discovery: Discovery
    schemas: dict[Versioned, Schema | Unread]
    ticket: int


class CheckoutRead(NamedTuple):
    checkout: Checkout | None
    tips: dict[Ref, Tip]  # of the other refs that checks read
    questions: set[Question]  # what it rests on in the cluster
    ticket: int


class Logged(NamedTuple):
    """New lines of the audit log."""

    writes: list[tuple[Address, Write]]
    unread: str
    ticket: int


Answer = Fetched | GitFetched | Lookup | Previewed | Crashed | Woken
Change = Watched | Rediscovered | CheckoutRead | Logged


class EventQueue:
    """Changes are taken in order, and only between judgements. Answers, which a judgement may wait for, pass them."""

    def __init__(self) -> None:
        self.closed = threading.Event()
        self._answers: deque[Answer] = deque()
        self._changes: deque[Change] = deque()
        self._room = threading.Semaphore(_MAX_CHANGES)
        self._bell: queue.SimpleQueue[None] = queue.SimpleQueue()  # unlike a condition, safe in a signal handler
        self._threads: list[threading.Thread] = []

    def post_answer(self, answer: Answer) -> None:
        self._answers.append(answer)
        self._ring()

    def post_change(self, change: Change) -> None:
        """Waits while the queue is full."""
        if not self.closed.is_set():
            self._room.acquire()
            self._changes.append(change)
            self._ring()

    def take(self, seconds: float | None, *, changes: bool) -> Answer | Change | None:
        deadline = None if seconds is None else time.monotonic() + seconds
        while not self._answers:
            if changes and self._changes:
                self._room.release()
                return self._changes.popleft()
            try:
                self._bell.get(timeout=None if deadline is None else max(deadline - time.monotonic(), 0))
            except queue.Empty:
                return None
        return self._answers.popleft()

    @property
    def is_empty(self) -> bool:
        return not (self._answers or self._changes)

    def spawn(self, name: str, work: Callable[[], None]) -> None:
        """A thread that ends with the queue. Its failure is the session's, which would otherwise go on blind."""

        def run() -> None:
            try:
                work()
            except BaseException as error:
                self.post_answer(Crashed(error))

        thread = threading.Thread(target=run, name=name, daemon=True)
        thread.start()
        self._threads = [*(it for it in self._threads if it.is_alive()), thread]

    def close(self) -> None:
        self.closed.set()
        self._room.release(len(self._threads) + 1)

    def join(self) -> None:
        deadline = time.monotonic() + _JOIN_SECONDS
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _ring(self) -> None:
        if self._bell.empty():
            self._bell.put(None)
