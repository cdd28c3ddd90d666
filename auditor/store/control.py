"""The socket in the state folder, through which commands reach a running daemon. One request, one reply."""

import contextlib
import os
import socket
import socketserver
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from auditor.model.errors import AuditorError
from auditor.model.report import Report

_NAME = "daemon.sock"
_LONGEST_ADDRESS = 100
_REPLY_SECONDS = 300


class Request(Struct):
    command: Literal["catch_up", "report", "acknowledge", "rebaseline"]
    ids: list[int] = []
    blind_spells: bool = False


class Reply(Struct):
    error: str = ""
    blind: str = ""  # why the daemon cannot see at present
    unheld: dict[str, str] = {}  # by check, why the daemon cannot judge it
    report: Report | None = None


class NoDaemon(AuditorError):
    pass


@contextlib.contextmanager
def _address(folder: Path) -> Iterator[str]:
    """A socket's path has a short limit, so a long one goes by way of the open folder."""
    if len(os.fsencode(folder / _NAME)) <= _LONGEST_ADDRESS:
        yield str(folder / _NAME)
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{descriptor}/{_NAME}"
    finally:
        os.close(descriptor)


def ask(folder: Path, request: Request, seconds: float) -> Reply:
    """Raises NoDaemon if none answers in time, and AuditorError if it refuses."""
    try:
        with socket.socket(socket.AF_UNIX) as connection, _address(folder) as address:
            connection.settimeout(seconds)
            connection.connect(address)
            connection.sendall(msgspec.json.encode(request) + b"\n")
            reply = msgspec.json.decode(connection.makefile("rb").read(), type=Reply)
    except TimeoutError:
        raise NoDaemon(f"the daemon on {folder} did not answer within {seconds:g} s") from None
    except PermissionError:
        raise NoDaemon(f"this user may not reach the daemon on {folder}") from None
    except (OSError, msgspec.DecodeError):
        raise NoDaemon(f"no daemon is running on {folder}") from None
    if reply.error:
        raise AuditorError(reply.error)
    return reply


@contextlib.contextmanager
def serve(folder: Path, submit: Callable[[Request, Future[Reply]], None]) -> Iterator[None]:
    """For the holder of the folder's lock."""

    class Handler(socketserver.StreamRequestHandler):
        timeout = 10

        def handle(self) -> None:
            with contextlib.suppress(OSError, msgspec.DecodeError):
                reply: Future[Reply] = Future()
                submit(msgspec.json.decode(self.rfile.readline(2**20), type=Request), reply)
                self.wfile.write(msgspec.json.encode(reply.result(_REPLY_SECONDS)))

    try:
        (folder / _NAME).unlink(missing_ok=True)
        with _address(folder) as address:
            server = socketserver.ThreadingUnixStreamServer(address, Handler)
    except OSError as error:
        raise AuditorError(f"cannot make a socket in {folder}: {error.strerror}") from None
    server.daemon_threads = True
    threading.Thread(target=server.serve_forever, args=[3600], name="control", daemon=True).start()
    try:
        yield
    finally:
        (folder / _NAME).unlink(missing_ok=True)
