"""Asks the server which kinds it serves."""

import msgspec
from msgspec import Struct

from auditor.cluster.connection import ApiError, Connection
from auditor.model.discovery import Discovery, Resource
from auditor.model.objects import Unread, api_version

_AGGREGATED = ",".join(
    f"application/json;g=apidiscovery.k8s.io;v={version};as=APIGroupDiscoveryList" for version in ("v2", "v2beta1")
)


class _Named(Struct):
    name: str = ""
    kind: str = ""


class _Resource(Struct, rename="camel"):
    resource: str
    response_kind: _Named | None = None
    scope: str = ""
    singular_resource: str = ""
    short_names: tuple[str, ...] = ()
    verbs: tuple[str, ...] | None = None


class _Version(Struct):
    version: str
    resources: list[_Resource] = []
    freshness: str = ""


class _Group(Struct):
    metadata: _Named = msgspec.field(default_factory=_Named)
    versions: list[_Version] = []


class _Groups(Struct):
    items: list[_Group]


def discover(connection: Connection) -> Discovery:
    """Never raises: without an answer, nothing is known to be served or not."""
    try:
        discovery = Discovery(incomplete=_not_ready(connection))
        for root in ("/api", "/apis"):
            for group in msgspec.json.decode(connection.get(root, accept=_AGGREGATED), type=_Groups).items:
                _add(discovery, group)
    except ApiError as error:
        return Discovery(incomplete=error.unread("the list of API groups").reason)
    except msgspec.DecodeError:
        return Discovery(incomplete="the server's answer is not aggregated discovery, which needs Kubernetes 1.27")
    return discovery


def _not_ready(connection: Connection) -> str:
    """A server that is starting lists only some of its groups."""
    try:
        with connection.request("GET", "/readyz", headers={}) as response:
            response.read()
    except ApiError as error:
        if error.status >= 500:
            return "the API server is not ready, so a kind that it does not list may exist"
        if error.status == 0 and not error.passing:
            raise
    return ""


def _add(discovery: Discovery, group: _Group) -> None:
    name = group.metadata.name
    for version in group.versions:
        if version.freshness == "Stale":
            discovery.failing[name] = f"the API {api_version(name, version.version)} is failing"
        for it in version.resources:
            if it.response_kind and it.response_kind.kind:
                aliases = tuple(filter(None, (it.singular_resource, *it.short_names)))
                kind, namespaced = it.response_kind.kind, it.scope == "Namespaced"
                discovery.resources.append(
                    Resource(name, version.version, kind, it.resource, namespaced, aliases, it.verbs or ())
                )


def server_version(connection: Connection) -> str | Unread:
    try:
        return str(msgspec.json.decode(connection.get("/version"))["gitVersion"])
    except ApiError as error:
        return error.unread("the server's version")
