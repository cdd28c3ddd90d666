"""What has been read of a cluster.

Judges ask this for objects. What nobody has read yet comes back `Unread` and is noted in `asked`, so that
whoever does the I/O can fetch it and have it judged again. A judge therefore never has to declare its needs.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from msgspec import Struct

from auditor.model.discovery import Discovery, Resource, Schema
from auditor.model.objects import Key, Kind, Live, Unread

Versioned = tuple[str, str, str]  # group, kind, version


class Scope(NamedTuple):
    """What one list or watch covers: a whole kind, a namespace of it, or one object."""

    group: str
    kind: str
    version: str
    namespace: str = ""
    name: str = ""

    def __str__(self) -> str:
        where = f" in namespace {self.namespace}" if self.namespace else ""
        return f"{Kind(self.group, self.kind)}{' ' if self.name else ''}{self.name}{where}"

    @property
    def versioned(self) -> Versioned:
        return self.group, self.kind, self.version

    def contains(self, other: "Scope") -> bool:
        return self[:3] == other[:3] and self.namespace in ("", other.namespace) and self.name in ("", other.name)


class Listing(Struct):
    objects: dict[str, dict[str, Live]] = {}  # by namespace, then name
    position: str = ""  # the resourceVersion that a watch goes on from
    unread: Unread | None = None  # if set, the objects are only the last ones known

    def __iter__(self) -> Iterator[Live]:
        for named in self.objects.values():
            yield from named.values()

    def get(self, key: Key) -> Live | None:
        named = self.objects.get(key.namespace)
        return named.get(key.name) if named else None

    def put(self, live: Live) -> None:
        self.objects.setdefault(live.key.namespace, {})[live.key.name] = live

    def remove(self, key: Key) -> None:
        named = self.objects.get(key.namespace, {})
        named.pop(key.name, None)
        if not named:
            self.objects.pop(key.namespace, None)


class Cluster:
    def __init__(self, discovery: Discovery, namespace: str = "default") -> None:
        self.discovery = discovery
        self.namespace = namespace  # the context's
        self.listings: dict[Scope, Listing] = {}
        self.schemas: dict[Versioned, Schema | Unread] = {}
        self.asked: set[Scope] = set()
        self.asked_schemas: set[Versioned] = set()
        self.consulted: set[tuple[str, ...]] = set()  # scopes; tells which watches are still of use

    def get(self, key: Key, version: str = "") -> Live | Unread | None:
        """None means that the object surely does not exist."""
        resource = self.discovery.find(key.group, key.kind, version)
        if not isinstance(resource, Resource):
            return resource
        if resource.namespaced != bool(key.namespace):
            return None
        listing = self._listing(resource, key.namespace, key.name)
        return listing if isinstance(listing, Unread) else listing.get(key)

    def list(self, kind: Kind, namespace: str = "", version: str = "") -> list[Live] | Unread:
        """The kind's objects in one namespace, or in all for "". A kind that is not served has none."""
        resource = self.discovery.find(kind.group, kind.kind, version)
        if not isinstance(resource, Resource):
            return resource or []
        namespace = namespace if resource.namespaced else ""
        listing = self._listing(resource, namespace, "")
        if isinstance(listing, Unread):
            return listing
        return list(listing.objects.get(namespace, {}).values() if namespace else listing)

    def schema(self, resource: Resource) -> Schema | Unread:
        versioned = (resource.group, resource.kind, resource.version)
        if versioned not in self.schemas:
            self.asked_schemas.add(versioned)
            return Unread(f"the schema of {resource.type} was not read", pending=True)
        return self.schemas[versioned]

    def key_in_scope(self, key: Key) -> Key:
        """Drops the namespace of a cluster-scoped object, and gives the context's to one that lacks it."""
        resource = self.discovery.find(key.group, key.kind)
        namespaced = resource.namespaced if isinstance(resource, Resource) else True
        if namespaced == bool(key.namespace):
            return key
        return Key(key.group, key.kind, self.namespace if namespaced else "", key.name)

    def unread_reasons(self) -> set[str]:
        reasons = {listing.unread.reason for listing in self.listings.values() if listing.unread}
        return {*reasons, *self.discovery.failing.values(), self.discovery.incomplete} - {""}

    def copy(self) -> "Cluster":
        picture = Cluster(self.discovery, self.namespace)
        picture.schemas = dict(self.schemas)
        for scope, listing in self.listings.items():
            objects = {namespace: dict(named) for namespace, named in listing.objects.items()}
            picture.listings[scope] = Listing(objects, listing.position, listing.unread)
        return picture

    def _listing(self, resource: Resource, namespace: str, name: str) -> Listing | Unread:
        """The widest listing that RBAC allows."""
        everywhere: Any = (resource.group, resource.kind, resource.version, "", "")  # cheaper than a Scope
        self.consulted.add(everywhere)
        whole = self.listings.get(everywhere)
        if whole is not None and whole.unread is None:
            return whole
        wanted, refusal = None, None
        for where in dict.fromkeys([("", ""), (namespace, ""), (namespace, name)]):
            scope: Any = (resource.group, resource.kind, resource.version, *where)
            listing = self.listings.get(scope)
            self.consulted.add(scope)
            if listing is None:
                if any(where) or not (namespace or name):  # only the reader widens a request to the whole kind
                    wanted = wanted or scope
            elif listing.unread is None:
                return listing
            elif listing.unread.forbidden:
                refusal = listing.unread
            else:
                return listing.unread
        if wanted is None:
            assert refusal is not None
            return refusal
        self.asked.add(wanted := Scope(*wanted))
        return Unread(f"{wanted} was not read", pending=True)
