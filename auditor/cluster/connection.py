"""Requests to the API server, on the kubernetes package's credentials and transport."""

import contextlib
import logging
import os
import re
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec
import urllib3
from kubernetes.client import ApiClient, ApiException, Configuration
from kubernetes.config import ConfigException, incluster_config, kube_config

from auditor import __version__
from auditor.model.errors import AuditorError
from auditor.model.objects import Unread, dig
from auditor.model.settings import ClusterSettings

_CONNECT_SECONDS = 10
_RETRY_PAUSES = (0.1, 0.4, 1.0)
_MAX_RETRY_AFTER = 5
_POOL_SIZE = 256  # each watch holds a connection
_POD_NAMESPACE = Path(incluster_config.SERVICE_TOKEN_FILENAME).with_name("namespace")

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


class _LibraryLog(logging.Handler):
    """The package tells of a failing exec plugin only through the root logger."""

    last = ""

    def emit(self, record: logging.LogRecord) -> None:
        self.last = record.getMessage()


_library_log = _LibraryLog(logging.ERROR)
logging.getLogger().addHandler(_library_log)
urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)  # the kubeconfig has asked for it


class _Loader(kube_config.KubeConfigLoader):  # type: ignore[misc]
    def _load_from_exec_plugin(self) -> bool:
        if "exec" in self._user and not super()._load_from_exec_plugin():
            # Left alone, the package would go on anonymously.
            raise ApiError(401, f"the kubeconfig's credential plugin failed: {' '.join(_library_log.last.split())}")
        return "exec" in self._user

    def impersonation(self) -> list[tuple[str, str]]:
        """The package passes over these keys, and would act with wider rights than the kubeconfig asks for."""
        user = self._user.value if self._user else {}
        values = {"User": [user.get("as")], "Uid": [user.get("as-uid")], "Group": user.get("as-groups") or ()}
        values |= {f"Extra-{quote(name, safe='')}": it for name, it in (user.get("as-user-extra") or {}).items()}
        return [(f"Impersonate-{name}", str(value)) for name, listed in values.items() for value in listed if value]


class Connection:
    """Raises AuditorError for a kubeconfig that cannot be used."""

    def __init__(self, kubeconfig: str | None, context: str | None, settings: ClusterSettings) -> None:
        self.settings = settings
        self._paths = kubeconfig or os.environ.get("KUBECONFIG") or "~/.kube/config"
        self._context = context
        found = any(Path(path).expanduser().exists() for path in self._paths.split(os.pathsep) if path)
        self._in_pod = not found and not kubeconfig and incluster_config.SERVICE_HOST_ENV_NAME in os.environ
        if not found and not self._in_pod:
            raise AuditorError(f"no kubeconfig at {self._paths}; name one with --kubeconfig")
        self._lock = threading.Lock()
        self._client: Any = None
        self._impersonation: list[tuple[str, str]] = []
        self.namespace = "default"
        with contextlib.suppress(ApiError):  # a plugin may work next time, and the first request will tell
            self._client = self._new_client()

    def get(self, path: str, query: Query | None = None, *, accept: str = "application/json") -> bytes:
        """The whole body. What may pass is tried again for a few seconds."""
        for pause in _RETRY_PAUSES:
            try:
                return self._get_once(path, query, accept)
            except ApiError as error:
                if not error.passing:
                    raise
                time.sleep(min(max(pause, error.retry_after), _MAX_RETRY_AFTER))
        return self._get_once(path, query, accept)

    def _get_once(self, path: str, query: Query | None, accept: str) -> bytes:
        with self.request("GET", path, query, headers={"Accept": accept, "Accept-Encoding": "gzip"}) as response:
            return response.read()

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
        """A successful response. Every failure, also while it is read, is an ApiError."""
        timeout = (_CONNECT_SECONDS, read_seconds or self.settings.request_seconds)

        def send(client: Any) -> urllib3.HTTPResponse:
            _, url, fields, *rest = client.param_serialize(
                method, path, query_params=query, header_params=dict(headers), body=body, auth_settings=["BearerToken"]
            )
            call = method, url, urllib3.HTTPHeaderDict([*fields.items(), *self._impersonation]), *rest
            return client.call_api(*call, _request_timeout=timeout).response  # type: ignore[no-any-return]

        client = self._client or self._renew(None)
        try:
            response = send(client)
            if response.status == 401:  # a token file may have rotated, or a plugin's token been revoked
                response.drain_conn()
                response = send(self._renew(client))
            try:
                if response.status >= 300:
                    raise _refusal(response)
                yield response
            finally:
                if not response.isclosed():
                    response.close()
                response.release_conn()
        except (urllib3.exceptions.HTTPError, ApiException, ConfigException, OSError) as error:
            raise _no_answer(client.configuration.host, error) from None

    def _renew(self, refused: Any) -> Any:
        with self._lock:
            if self._client is refused:
                try:
                    self._client = self._new_client()
                except AuditorError as error:
                    raise ApiError(401, str(error)) from None
            return self._client

    def _new_client(self) -> Any:
        configuration = Configuration()
        try:
            if self._in_pod:
                incluster_config.load_incluster_config(configuration)
                self.namespace = _POD_NAMESPACE.read_text().strip()
            else:
                loader = _Loader(kube_config.KubeConfigMerger(self._paths).config, self._context, config_base_path=None)
                self.namespace = dig(loader.current_context, "context", "namespace") or "default"
                self._impersonation = loader.impersonation()
                loader.load_and_set(configuration)
                if not hasattr(loader, "host"):
                    raise ConfigException("its cluster has no server")
        except ApiError:
            raise
        except Exception as error:  # the package checks little, so a malformed file can raise anything
            source = "the Pod's service account" if self._in_pod else f"the kubeconfig {self._paths}"
            raise AuditorError(f"cannot use {source}: {_without_credentials(error)}") from None
        configuration.retries = False
        configuration.connection_pool_maxsize = _POOL_SIZE
        client = ApiClient(configuration)
        client.user_agent = f"auditor/{__version__}"
        return client


def _without_credentials(error: Exception) -> str:
    """The package's messages quote whole entries of the file, and its YAML parser's quote lines."""
    if mark := getattr(error, "problem_mark", None):
        return f"line {mark.line + 1} is not valid YAML"
    if isinstance(error, ConfigException | OSError):
        return re.sub(r"/?\{.*\}", "", str(error), flags=re.DOTALL).removeprefix("Invalid kube-config file. ")
    return "it is not in a kubeconfig's form"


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
