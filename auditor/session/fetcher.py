"""Fetches what the judges have asked of a cluster, in few requests and without much that nobody asked for."""

import math
import time
from collections.abc import Callable, Container, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from auditor.cluster.connection import ApiError, Connection
from auditor.cluster.lists import Collection
from auditor.cluster.schemas import SchemaReader
from auditor.model.cluster import Cluster
from auditor.model.discovery import Discovery, Resource
from auditor.model.listings import Listing, Requests, Scope, Versioned, Wanted
from auditor.model.objects import CONFIG_MAP, CRD, DEPLOYMENT, NAMESPACE, SECRET, Key, Live, Unread
from auditor.model.world import World
from auditor.session.events import EventQueue, Fetched, Topic

_USUAL_KINDS = ((*NAMESPACE, "v1"), (*DEPLOYMENT, "v1"))  # their schemas are in the two largest documents
_KINDS_AT_ONCE, _REQUESTS_AT_ONCE = 8, 32
_OBJECTS_PER_REQUEST = 100  # a request costs about as much as listing this many objects too many
_BODIES_PER_REQUEST = 20  # or this many with their bodies, where those are known to be wanted of only some
_BULKY = (CONFIG_MAP, SECRET)  # one may be a megabyte, so they are not listed whole on the off chance
_SMALL_BYTES = 32 * 1024  # such a body is kept until the judges have had their say
_MAX_BODIES_BY_NAME = 20
_MAX_REFUSALS = 50  # of one kind's objects by name, where their namespace may not be listed


class ClusterFetcher:
    """Only the judging thread calls it. The requests are made on other threads, and answered through the queue."""

    def __init__(self, kubeconfig: str, connection: Connection, world: World, queue: EventQueue) -> None:
        self.kubeconfig, self.connection = kubeconfig, connection
        self.cluster = world.cluster_at(kubeconfig)
        self.schemas = SchemaReader(connection)
        self.under_way: set[Topic] = set()
        self._world, self._queue = world, queue
        self._too_many: dict[Versioned, float] = {}  # across namespaces, the kind has more than this, or is forbidden

    def collection(self, scope: Scope, discovery: Discovery | None = None) -> Collection | None:
        resource = (discovery or self.cluster.discovery).find(*scope.versioned)
        if not isinstance(resource, Resource):
            return None
        return Collection(self.connection, resource, scope, keeps_body=self._keeps_body)

    def fetch(self) -> None:
        """Starts on what has been asked for. What is asked of a kind that is under way waits for that answer."""
        cluster = self.cluster
        if not cluster.requests:
            return
        asked, now = cluster.take_requests(), Requests()
        for scope, wanted in asked.listings.items():
            self._turn_of(scope.versioned, now).listings[scope] = wanted
        for scope, keys in asked.bodies.items():
            self._turn_of(scope.versioned, now).bodies[scope] = keys
        self._fetch_schemas(asked.schemas)
        now.listings = {scope: it for scope, it in now.listings.items() if not cluster.covers(scope)}
        kinds = {scope.versioned for scope in (*now.listings, *now.bodies)}
        if kinds:
            self._start({*kinds}, lambda batch: batch.read(now))

    def fetch_ahead(self, kinds: dict[Versioned, list[Key]], stride: int = 1) -> None:
        """For a commit that is still being read: schemas, and the kinds that are best listed whole, with their bodies.

        Each key stands for `stride` of them.
        """
        served = {it for it in (*kinds, *_USUAL_KINDS) if self.collection(Scope(*it))}
        self._fetch_schemas(served)
        for kind in (served & kinds.keys()) - self.under_way:
            keys = {*kinds[kind]}
            if len(namespaces := {key.namespace for key in keys}) > 1 or "" in namespaces:
                self._start({kind}, partial(_Batch.read_ahead, whole=Scope(*kind), keys=keys, stride=stride))

    def apply(self, fetched: Fetched) -> None:
        self.under_way -= fetched.topics
        for scope, listing in fetched.listings.items():
            if scope not in self.cluster.listings:
                self.cluster.set_listing(scope, listing)
        for (scope, key), found in fetched.bodies.items():
            self.cluster.put_body(scope, key, found)
        self.cluster.set_schemas(fetched.schemas)

    def _fetch_schemas(self, kinds: set[Versioned]) -> None:
        if new := {it for it in kinds if it not in self.cluster.schemas and ("schema", it) not in self.under_way}:
            self._start(
                {("schema", it) for it in new}, lambda batch: batch.fetched.schemas.update(self.schemas.read(new))
            )

    def _turn_of(self, versioned: Versioned, now: Requests) -> Requests:
        return self.cluster.requests if versioned in self.under_way else now

    def _start(self, topics: set[Topic], work: Callable[["_Batch"], None]) -> None:
        self.under_way |= topics
        batch = _Batch(self, self.cluster, self._too_many, Fetched(self.kubeconfig, topics, time.time(), {}, {}, {}))

        def run() -> None:
            with batch.by_kind, batch.by_request:
                work(batch)
            self._queue.post_answer(batch.fetched)

        self._queue.spawn("fetch", run)

    def _keeps_body(self, live: Live) -> bool:
        return len(live.raw) <= _SMALL_BYTES or self.cluster.body_is_read(live) or live.key in self._world.declared.rows


class _Batch:
    """One round of requests. It takes what it needs of the world at the start, since that moves on meanwhile."""

    def __init__(
        self, fetcher: ClusterFetcher, cluster: Cluster, too_many: dict[Versioned, float], fetched: Fetched
    ) -> None:
        self.fetched = fetched
        self.by_kind, self.by_request = ThreadPoolExecutor(_KINDS_AT_ONCE), ThreadPoolExecutor(_REQUESTS_AT_ONCE)
        self._fetcher, self._too_many, self._discovery = fetcher, too_many, cluster.discovery
        self._sizes = {scope: listing.size for scope, listing in cluster.listings.items()}

    def read(self, requests: Requests) -> None:
        kinds: dict[Versioned, dict[Scope, Wanted]] = {}
        for scope, wanted in requests.listings.items():
            kinds.setdefault(scope.versioned, {})[scope] = wanted
        slowest_first = sorted(kinds, key=lambda it: (not any(at.names for at in kinds[it].values()), not it[0]))
        tasks = [self.by_kind.submit(self._read_kind, Scope(*it), kinds[it]) for it in slowest_first]
        tasks += [self.by_kind.submit(self._read_bodies, {scope: keys}) for scope, keys in requests.bodies.items()]
        for task in tasks:
            task.result()

    def read_ahead(self, whole: Scope, keys: set[Key], stride: int) -> None:
        if whole[:2] in (*_BULKY, CRD):
            listing = self._list(whole, kept=keys) if self._count(whole) <= 2 * len(keys) * stride else None
        else:
            worth = max(len(keys) * stride, len({key.namespace for key in keys}) * _OBJECTS_PER_REQUEST)
            listing = self._list(whole, at_most=worth, kept=keys)
        if listing is not None and not listing.unread:
            self.fetched.listings[whole] = listing

    def _read_kind(self, whole: Scope, asked: dict[Scope, Wanted]) -> None:
        listing = self._list_whole(whole, asked)
        if listing is not None and not (listing.unread and listing.unread.forbidden):
            listings, scope_of = {whole: listing}, dict.fromkeys(asked, whole)
        else:
            listings = {whole: listing} if listing is not None and whole in asked else {}
            listings |= self._list_each({scope: it for scope, it in sorted(asked.items()) if scope != whole})
            scope_of = {scope: scope for scope in asked}
        self.fetched.listings.update(listings)
        lacking: dict[Scope, set[Key]] = {}
        for scope, wanted in asked.items():
            objects = listings[scope_of[scope]].objects.get(scope.namespace, {})
            keys = [live.key for name in wanted.names if (live := objects.get(name)) and live.partial]
            lacking.setdefault(scope_of[scope], set()).update(keys)
        self._sizes.update({scope: listing.size for scope, listing in listings.items()})
        self._read_bodies(lacking)

    def _list_whole(self, whole: Scope, asked: dict[Scope, Wanted]) -> Listing | None:
        """The kind in all namespaces, if that is asked for or cheaper."""
        names, every_body = sum(len(it.names) for it in asked.values()), any(it.every_body for it in asked.values())
        if whole in asked:
            if names and not every_body and whole[:2] in (*_BULKY, CRD):
                return self._list(whole, metadata_only=self._count(whole) > 2 * names)
            may_be_few = names and not every_body
            listing = self._list(whole, at_most=names * _BODIES_PER_REQUEST // 2) if may_be_few else None
            return self._list(whole, metadata_only=not every_body) if listing is None else listing
        parts = len(asked) + sum(scope.versioned == whole.versioned for scope in list(self._sizes))
        worth = parts * (1 if whole[:2] == CRD else _OBJECTS_PER_REQUEST)  # a CRD can be megabytes
        if parts == 1 or whole in self._sizes or worth < 2 * self._too_many.get(whole.versioned, 0):
            return None
        if whole[:2] not in _BULKY:
            listing = self._list(whole, at_most=worth, metadata_only=not (names or every_body))
        elif (count := self._count(whole)) <= 2 * names or (count <= worth // 2 and not every_body):
            listing = self._list(whole, metadata_only=count > 2 * names)
        else:
            listing = None
        if listing is None or (listing.unread and listing.unread.forbidden):
            self._too_many[whole.versioned] = worth if listing is None else math.inf
        return listing

    def _list_each(self, asked: dict[Scope, Wanted]) -> dict[Scope, Listing]:
        def read(scope: Scope) -> Listing:
            wanted, bulky = asked[scope], scope[:2] in _BULKY and not scope.name
            whole_objects = wanted.every_body or len(wanted.names) > (_MAX_BODIES_BY_NAME if bulky else 0)
            return self._list(scope, metadata_only=not (whole_objects or scope.name)) or Listing()

        later = [scope for scope in asked if scope.name][_MAX_REFUSALS:]
        first = sorted(asked.keys() - set(later))
        listings = dict(zip(first, self.by_request.map(read, first), strict=True))
        if later and all(refusals := [listing.unread for scope, listing in listings.items() if scope.name]):
            return listings | {scope: Listing(unread=refusals[0]) for scope in later}
        return listings | dict(zip(later, self.by_request.map(read, later), strict=True))

    def _read_bodies(self, lacking: dict[Scope, set[Key]]) -> None:
        """By name if they are few, and few of what is there; otherwise by listing again."""
        reads: list[tuple[Scope, Scope, Iterable[Key]]] = []
        for scope, keys in lacking.items():
            worth = len(keys) * (2 if scope[:2] in (*_BULKY, CRD) else _BODIES_PER_REQUEST)
            if len(keys) > 1 and worth >= self._sizes.get(scope, 0):
                reads.append((scope, scope, keys))
                continue
            namespaces: dict[str, list[Key]] = {}
            for key in keys:
                namespaces.setdefault(key.namespace, []).append(key)
            for namespace, inside in namespaces.items():
                if len(inside) > _MAX_BODIES_BY_NAME:
                    reads.append((scope, Scope(*scope.versioned, namespace), inside))
                else:
                    reads += [(scope, Scope(*scope.versioned, namespace, key.name), [key]) for key in inside]
        listings = self.by_request.map(lambda read: self._list(read[1], kept=set(read[2])) or Listing(), reads)
        for (scope, _, wanted), listing in zip(reads, listings, strict=True):
            self.fetched.bodies.update({(scope, key): listing.unread or listing.get(key) for key in wanted})

    def _count(self, scope: Scope) -> float:
        collection = self._fetcher.collection(scope, self._discovery)
        try:
            return collection.size() if collection else math.inf
        except ApiError:
            return math.inf

    def _list(
        self, scope: Scope, *, at_most: int | None = None, metadata_only: bool = False, kept: Container[Key] = ()
    ) -> Listing | None:
        """None if there are more than `at_most`. The bodies of the `kept` stay, however large."""
        collection = self._fetcher.collection(scope, self._discovery)
        if collection is None:
            return Listing(unread=Unread(f"{scope} is no longer served"))
        keeps_body = (lambda live: live.key in kept or collection.keeps_body(live)) if kept else collection.keeps_body
        try:
            return collection._replace(metadata_only=metadata_only, keeps_body=keeps_body).list(at_most=at_most)
        except ApiError as error:
            return Listing(unread=error.unread(collection.resource.type))
