"""Reads the commit in a child process, on another core, while this one gets ready for the cluster.

Only the command line does so: forking is not safe in a process that has threads. The child has no connection of its
own. It asks this process what it needs to know of the cluster.
"""

import builtins
import contextlib
import os
import pickle
import threading
from collections.abc import Iterator
from importlib import import_module
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from auditor.model.checkout import Checkout
from auditor.model.manifests import Manifest
from auditor.model.remotes import is_url
from auditor.model.settings import Settings

if TYPE_CHECKING:
    from auditor.model.discovery import Discovery
    from auditor.model.objects import Key, Kind, Live, Unread
    from auditor.render.checkout import Previewer
    from auditor.render.live import LiveCluster

_QUESTIONS_AT_ONCE = 16
_NEEDED_BY_BOTH = ("ssl", "hashlib", "auditor.parsing.documents", "auditor.model.secrets", "auditor.apps")
# JSON is several times as fast as pickle.
_decode_preview = msgspec.json.Decoder(tuple[list[Manifest], int]).decode
_decode_checkout = msgspec.json.Decoder(tuple[Checkout, list[Manifest | int]]).decode  # or a previewed one's number


def read_ahead(settings: Settings) -> "ReadAhead | None":
    """Call before any thread is started."""
    return None if settings.repo is None or settings.base or is_url(settings.repo) else ReadAhead(settings)


class ReadAhead:
    def __init__(self, settings: Settings) -> None:
        self.may_be_outdated = False  # for a caller that lets time pass before it uses the result
        for module in _NEEDED_BY_BOTH:
            import_module(module)
        (from_child, to_parent), (from_parent, to_child) = os.pipe(), os.pipe()
        self._child = os.fork()
        ends = (from_child, to_child), (from_parent, to_parent)
        for other in ends[bool(self._child)]:
            os.close(other)
        self._channel = _Channel(*ends[not self._child])
        if not self._child:
            try:
                _read(settings, self._channel)
                self._channel.hang_up()
            finally:
                os._exit(0)

    def result(self, live: "LiveCluster", preview: "Previewer") -> Checkout | None:
        """None if the child has failed. `preview` gets manifests as they come."""
        from concurrent.futures import ThreadPoolExecutor

        def answer(question: tuple[Any, ...]) -> None:
            try:
                found = getattr(live, question[0])
                self._channel.send((question, found(*question[1:]) if callable(found) else found))
            except Exception:  # the child then gives up, and the caller meets the fault when it reads for itself
                self._channel.hang_up()

        checkout, previewed = None, list[Manifest]()
        with contextlib.closing(self._channel), ThreadPoolExecutor(_QUESTIONS_AT_ONCE) as pool:
            for kind, content in self._channel.messages():
                if kind == "question":
                    pool.submit(answer, content)
                elif kind == "preview":
                    manifests, stride = _decode_preview(content)
                    previewed += manifests
                    preview(manifests, stride)
                else:
                    checkout, listed = _decode_checkout(content)
                    checkout.manifests.extend(previewed[it] if isinstance(it, int) else it for it in listed)
        os.waitpid(self._child, 0)
        return checkout


def _read(settings: Settings, channel: "_Channel") -> None:
    from auditor.render.checkout import CheckoutReader
    from auditor.render.live import needs_cluster

    previewed, turn = list[Manifest](), threading.Lock()

    def preview(manifests: list[Manifest], stride: int) -> None:
        with turn:
            previewed.extend(manifests)
            channel.send(("preview", msgspec.json.encode((manifests, stride))))

    live = _ParentsCluster(channel)
    with contextlib.closing(CheckoutReader(settings, once=True)) as reader:
        checkout = reader.read(None, preview)  # plain manifests need not wait for the cluster
        if checkout is None or needs_cluster(settings, live):
            import auditor.render.renderer  # noqa: F401  # while the parent is not ready to answer

            checkout = reader.read(live, preview)
        numbers = {id(it): number for number, it in enumerate(previewed)}
        listed = [numbers.get(id(it), it) for it in checkout.manifests]
        channel.send(("checkout", msgspec.json.encode((replace(checkout, manifests=[]), listed))))


class _Channel:
    """Any thread may send, and none waits for the other end, which may be busy for seconds."""

    def __init__(self, incoming: int, outgoing: int) -> None:
        self._incoming = open(incoming, "rb")  # noqa: SIM115
        self._outbox: SimpleQueue[bytes] = SimpleQueue()
        self._sender = threading.Thread(target=self._keep_sending, args=[outgoing], daemon=True)
        self._sender.start()

    def send(self, message: tuple[Any, Any]) -> None:
        self._outbox.put(pickle.dumps(message))

    def messages(self) -> Iterator[tuple[Any, Any]]:
        with contextlib.suppress(EOFError, pickle.UnpicklingError):  # the other end has gone
            while True:
                yield pickle.load(self._incoming)

    def hang_up(self) -> None:
        """Returns once all is sent, or the other end has gone."""
        self._outbox.put(b"")
        self._sender.join()

    def close(self) -> None:
        self._incoming.close()
        self.hang_up()

    def _keep_sending(self, outgoing: int) -> None:
        with contextlib.suppress(OSError), open(outgoing, "wb") as stream:
            while message := self._outbox.get():
                stream.write(message)
                stream.flush()


class _ParentsCluster:
    """Fits `LiveCluster`, in the child. Each question is asked once. Raises EOFError if no answer can come."""

    def __init__(self, channel: _Channel) -> None:
        self._channel, self._lock = channel, threading.Lock()
        self._answers: dict[tuple[Any, ...], SimpleQueue[Any]] = {}
        self._ended = False
        threading.Thread(target=self._listen, daemon=True).start()

    @property
    def namespace(self) -> str:
        return str(self._ask("namespace"))

    @property
    def server(self) -> str:
        return str(self._ask("server"))

    def get(self, key: "Key") -> "Live | Unread | None":
        return self._ask("get", key)  # type: ignore[no-any-return]

    def list(self, kind: "Kind", namespace: str = "") -> "builtins.list[Live] | Unread":
        return self._ask("list", kind, namespace)  # type: ignore[no-any-return]

    def discovery(self) -> "Discovery":
        return self._ask("discovery")  # type: ignore[no-any-return]

    def version(self) -> "str | Unread":
        return self._ask("version")  # type: ignore[no-any-return]

    def _ask(self, *question: Any) -> Any:
        with self._lock:
            if self._ended:
                raise EOFError
            is_new, box = question not in self._answers, self._answers.setdefault(question, SimpleQueue())
        if is_new:
            self._channel.send(("question", question))
        box.put(answer := box.get())  # for the next to ask
        if answer is EOFError:
            raise EOFError
        return answer

    def _listen(self) -> None:
        try:
            for question, answer in self._channel.messages():
                self._answers[question].put(answer)
        finally:
            with self._lock:
                self._ended = True
                for box in self._answers.values():
                    box.put(EOFError)
