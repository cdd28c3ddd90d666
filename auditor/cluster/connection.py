"""Requests to the API server that a kubeconfig names, with credentials that are renewed as they run out."""

import contextlib
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode
from weakref import WeakValueDictionary

import msgspec
import urllib3

from auditor import __version__
from auditor.cluster.credentials import Credentials, PluginError, credentials_of, impersonation
from auditor.cluster.kubeconfig import Kubeconfig, KubeconfigError
from auditor.cluster.transport import Transport, is_loopback, server_url
from auditor.model.errors import AuditorError
from auditor.model.objects import Unread, dig
from auditor.model.settings import ClusterSettings

_CONNECT_SECONDS = 10
_RETRY_PAUSES = (0.1, 0.4, 1.0)
_MAX_RETRY_AFTER = 5
_NEAR_SECONDS = 0.003  # a server that answers so soon sends a list faster than it compresses one

Query = dict[str, str | int]


class ApiError(Exception):
    """`status` is 0 where no answer came."""

    def __init__(self, status: int, message: str, *, retry_after: float = 0, passing: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after
        self.passing = passing or status == 429 or status >= 500  # worth another try at once

    def unread(self, what: object) -> Unread:
        if self.status in (0, 401):
            return Unread(str(self))  # the same for everything, so that it is reported once
        if self.status == 403:  # the server's message would differ for every namespace and name
            return Unread(f"cannot read {what}: forbidden to these credentials", forbidden=True)
        return Unread(f"cannot read {what}: {self}")


class Access(NamedTuple):
    """What a request needs to reach the server and be let in. It is also for other clients, such as a websocket's."""

    headers: list[tuple[str, str]]  # a name may repeat
    tls: ssl.SSLContext | None  # None for plain HTTP
    tls_server_name: str | None
    proxy: str | None


class _Login(NamedTuple):
    access: Access
    transport: Transport
    expires: float


class Connection:
    """Safe to share among threads. Raises AuditorError for a kubeconfig that cannot be used."""

    def __init__(self, kubeconfig: str | None, context: str | None, settings: ClusterSettings) -> None:
        self.settings = settings
        self._kubeconfig = Kubeconfig(kubeconfig)
        self._context = self._kubeconfig.context(context)
        self.namespace = self._context.namespace
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._connections: WeakValueDictionary[int, Any] = WeakValueDictionary()
        self._responses: set[urllib3.HTTPResponse] = set()
        self._login: _Login | None = None
        self._is_near = False
        try:
            self.server = server_url(self._context.cluster).url
            if not self._context.user.exec:  # a plugin runs with the first request, and may fail for a while
                self._login = self._log_in()
        except KubeconfigError as error:
            raise AuditorError(f"cannot use {self._kubeconfig}: {error}") from None

    def close(self) -> None:
        """Releases every socket. Requests under way, and later ones, end in an ApiError."""
        self._closed.set()
        with self._lock:
            if self._login:
                self._login.transport.close()
        for reference in self._connections.valuerefs():
            with contextlib.suppress(OSError, AttributeError):  # it is closed already
                reference().sock.shutdown(socket.SHUT_RDWR)  # type: ignore[union-attr]
        for response in list(self._responses):  # one that is its connection's last has taken over the socket
            with contextlib.suppress(OSError, ValueError, RuntimeError):
                response.shutdown()

    def access(self) -> Access:
        """Ask anew for each request, since credentials run out. Raises ApiError."""
        return self._current_login().access

    def get(
        self, path: str, query: Query | None = None, *, accept: str = "application/json", max_bytes: int | None = None
    ) -> bytes:
        """The whole body; one past `max_bytes` is an ApiError 413. What may pass is tried again for a few seconds."""
        for pause in _RETRY_PAUSES:
            try:
                return self._get_once(path, query, accept, max_bytes)
            except ApiError as error:
                if not error.passing or self._closed.wait(min(max(pause, error.retry_after), _MAX_RETRY_AFTER)):
                    raise
        return self._get_once(path, query, accept, max_bytes)

    def _get_once(self, path: str, query: Query | None, accept: str, max_bytes: int | None) -> bytes:
        encoding = "identity" if self._is_near or self._context.cluster.disable_compression else "gzip"
        started = time.monotonic()
        with self.request("GET", path, query, headers={"Accept": accept, "Accept-Encoding": encoding}) as response:
            self._is_near |= time.monotonic() - started < _NEAR_SECONDS
            if max_bytes is None:
                return response.read()
            chunks, size = [], 0
            while chunk := response.read(2**18):
                chunks.append(chunk)
                if (size := size + len(chunk)) > max_bytes:
                    raise ApiError(413, f"the answer is larger than the limit of {max_bytes:,} bytes")
            return b"".join(chunks)

    @contextlib.contextmanager
    def request(
        self,
        method: str,
        path: str,
        query: Query | None = None,
        *,
        headers: dict[str, str],
        body: Any = None,
        read_seconds: float | None = None,
    ) -> Iterator[urllib3.HTTPResponse]:
        """A successful response. `body` is sent as JSON. Every failure, also while it is read, is an ApiError."""
        url = f"{self.server}{path}?{urlencode(query, doseq=True, quote_via=quote)}" if query else self.server + path
        timeout = urllib3.Timeout(connect=_CONNECT_SECONDS, read=read_seconds or self.settings.request_seconds)
        if body is not None:
            body, headers = msgspec.json.encode(body), {"Content-Type": "application/json"} | headers

        def send(login: _Login) -> Any:
            fields = urllib3.HTTPHeaderDict([*headers.items(), *login.access.headers])
            return login.transport.manager.urlopen(
                method, url, redirect=False, headers=fields, body=body, timeout=timeout, preload_content=False
            )

        try:
            response = send(login := self._current_login())
            if response.status == 401:  # a token file may have rotated, or a plugin's token been revoked
                response.drain_conn()
                response = send(self._current_login(refused=login))
            self._responses.add(response)
            try:
                self._check_open()
                if response.status >= 300:
                    raise _refusal(response)
                yield response
            finally:
                self._responses.discard(response)
                if not response.isclosed():
                    response.close()
                response.release_conn()
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise _no_answer(self.server, error) from None

    def _check_open(self) -> None:
        if self._closed.is_set():
            raise ApiError(0, f"the connection to {self.server} is closed")

    def _current_login(self, refused: _Login | None = None) -> _Login:
        with self._lock:
            self._check_open()
            try:
                if self._login is None or self._login is refused or self._login.expires <= time.time():
                    self._login = self._log_in(reread=refused is not None)
                return self._login
            except PluginError as error:
                self._reread_kubeconfig()
                message = f"the kubeconfig's credential plugin failed: {' '.join(str(error).split())}"
            except KubeconfigError as error:
                self._reread_kubeconfig()
                message = f"cannot use {self._kubeconfig}: {error}"
        raise ApiError(401, message)

    def _reread_kubeconfig(self) -> None:
        """Takes up new credentials from the files, but never another context or server: an audit is of one cluster."""
        with contextlib.suppress(AuditorError):
            context = self._kubeconfig.context(self._context.name)
            if context.cluster.server == self._context.cluster.server:
                self._context = context

    def _log_in(self, *, reread: bool = False) -> _Login:
        if reread:
            self._reread_kubeconfig()
        cluster, user = self._context.cluster, self._context.user
        server = server_url(cluster)
        in_clear = server.scheme == "http" and (cluster.proxy_url or not is_loopback(server))
        credentials = Credentials() if in_clear else credentials_of(user, cluster, self._closed)
        headers = [("User-Agent", f"auditor/{__version__}"), *impersonation(user)]
        if credentials.authorization:
            headers.append(("Authorization", credentials.authorization))
        transport = self._transport_for(credentials.certificate)
        access = Access(
            headers, transport.tls, cluster.tls_server_name or None, transport.proxy.url if transport.proxy else None
        )
        return _Login(access, transport, credentials.expires)

    def _transport_for(self, certificate: bytes) -> Transport:
        """A new token keeps the sockets; a new certificate needs new handshakes."""
        old = self._login.transport if self._login else None
        if old and (old.cluster, old.certificate) == (self._context.cluster, certificate):
            return old
        new = Transport(self._context.cluster, certificate, self._connections)
        if old:
            old.close()
        return new


def _refusal(response: urllib3.HTTPResponse) -> ApiError:
    message = response.reason
    with contextlib.suppress(msgspec.DecodeError):
        message = dig(msgspec.json.decode(response.read()), "message") or message
    if response.status == 401:
        message = "the API server did not accept the credentials"
    pause = response.headers.get("Retry-After", "")
    return ApiError(response.status, f"{message} ({response.status})", retry_after=int(pause) if pause.isdigit() else 0)


def _no_answer(host: str, error: Exception) -> ApiError:
    refused = isinstance(error, urllib3.exceptions.NewConnectionError)
    timed_out = isinstance(error, urllib3.exceptions.TimeoutError) and not refused
    if timed_out:
        cause = "timed out"
    elif isinstance(error, urllib3.exceptions.ProtocolError):
        cause = "the connection was cut"
    else:
        cause = " ".join(str(getattr(error, "reason", None) or error.__cause__ or error).split())
    return ApiError(0, f"no answer from the API server at {host}: {cause}", passing=not timed_out)
