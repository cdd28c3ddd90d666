"""Puts the wait for the first commit to use: what it has given so far is fetched, and then compared."""

from auditor.model.kind_names import with_kinds_resolved
from auditor.model.listings import Scope, Versioned
from auditor.model.manifests import Manifest
from auditor.model.objects import Key
from auditor.model.settings import Settings
from auditor.model.world import World
from auditor.session.fetcher import ClusterFetcher


class Preview:
    """No verdict rests on it. When the checkout comes, whatever that declares otherwise is judged again.

    Only kinds that are listed whole take part. Any other takes fewer requests once all that is wanted of it is known.
    """

    def __init__(self, world: World, settings: Settings, fetcher: ClusterFetcher) -> None:
        self._world, self._fetcher = world, fetcher
        self._settings, _ = with_kinds_resolved(settings, world.cluster.discovery, ())
        self._waiting: dict[Versioned, list[Key]] = {}
        self._manifests: dict[Key, Manifest] = {}
        self._tried: dict[Versioned, int] = {}  # with how many objects

    def add(self, manifests: list[Manifest], stride: int) -> None:
        kinds = self._waiting if stride == 1 else {}
        for manifest in manifests:
            if self._settings.covers(key := self._world.cluster.key_in_scope(manifest.key)):
                kinds.setdefault((key.group, key.kind, manifest.version), []).append(key)
                self._manifests[key] = manifest
        if stride > 1:
            self._fetcher.fetch_ahead(kinds, stride)

    def go_on(self) -> None:
        """A kind that was not worth listing whole is tried again when git has twice as much of it."""
        cluster, due = self._world.cluster, {}
        for kind, keys in list(self._waiting.items()):
            if (listing := cluster.listings.get(Scope(*kind))) is None:
                if kind not in self._fetcher.under_way and len(keys) >= 2 * self._tried.get(kind, 0):
                    due[kind], self._tried[kind] = keys, len(keys)
            elif kind in cluster.schemas:
                for key in self._waiting.pop(kind):
                    if not ((live := listing.get(key)) and live.partial):
                        self._world.declared.put(key, self._manifests[key])
        self._fetcher.fetch_ahead(due)
