"""What rendering needs of the cluster."""

from typing import NamedTuple, Protocol

from msgspec.structs import replace

from auditor.apps import APP_KINDS
from auditor.model.discovery import Discovery
from auditor.model.kind_names import with_kinds_resolved
from auditor.model.objects import Key, Kind, Live, Unread, api_version
from auditor.model.settings import LeaveOut, Settings


class LiveCluster(Protocol):
    """The cluster, for rendering. Any thread may ask, and each call waits for its answer."""

    @property
    def namespace(self) -> str:
        """The context's."""

    @property
    def server(self) -> str: ...
    def get(self, key: Key) -> Live | Unread | None: ...
    def list(self, kind: Kind, namespace: str = "") -> list[Live] | Unread: ...
    def discovery(self) -> Discovery: ...
    def version(self) -> str | Unread: ...


class Capabilities(NamedTuple):
    """What a chart is told about the cluster."""

    version: str
    apis: tuple[str, ...]
    namespace: str  # the context's


def capabilities(live: LiveCluster) -> Capabilities | Unread:
    version, discovery = live.version(), live.discovery()
    if isinstance(version, Unread):
        return version
    if discovery.incomplete:
        return Unread(discovery.incomplete)
    apis = {api_version(it.group, it.version) + kind for it in discovery.resources for kind in ("", f"/{it.kind}")}
    return Capabilities(version, tuple(sorted(apis)), live.namespace)


def left_out(settings: Settings, live: LiveCluster) -> LeaveOut:
    """With each kind under its own name, since it may be spelled as `secrets`."""
    return (
        with_kinds_resolved(settings, live.discovery(), ())[0].leave_out
        if settings.leave_out.kinds
        else settings.leave_out
    )


def live_apps(settings: Settings, live: LiveCluster) -> list[Live | Unread]:
    """Those that may be roots. With no right to list a kind, the tree is read as if the cluster had none of it."""
    apps: list[Live | Unread] = []
    if settings.sources:
        return apps
    for kind in filter(replace(settings, leave_out=left_out(settings, live)).covers_kind, APP_KINDS):
        listings = [live.list(kind)]
        if isinstance(listings[0], Unread) and listings[0].forbidden:
            listings = [live.list(kind, it) for it in settings.namespaces_to_list if it]
        for found in listings:
            apps += found if isinstance(found, list) else [] if found.forbidden else [found]
    return apps


def needs_cluster(settings: Settings, live: LiveCluster) -> bool:
    """Whether a checkout that was read without the cluster must be read again."""
    return bool(live_apps(settings, live))
