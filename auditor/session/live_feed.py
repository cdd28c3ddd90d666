"""Fills a world from git and the cluster, and keeps it current. The network is left to other threads."""

import contextlib
import os
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from auditor.cluster.connection import Connection
from auditor.cluster.discovery import discover
from auditor.model.cluster import Cluster
from auditor.model.errors import AuditorError
from auditor.model.git import Git, Ref
from auditor.model.listings import Scope
from auditor.model.remotes import is_url
from auditor.model.report import BlindSpell, moment
from auditor.model.settings import Settings
from auditor.model.spec import Spec
from auditor.model.tracker import Tracker
from auditor.model.world import World
from auditor.session import events
from auditor.session.desired import DesiredState
from auditor.session.feed import Feed
from auditor.session.fetcher import ClusterFetcher
from auditor.session.lookups import Lookups
from auditor.session.preview import Preview
from auditor.session.read_ahead import ReadAhead

if TYPE_CHECKING:
    from auditor.session.audit_feed import AuditFeed
    from auditor.session.watches import ClusterWatches

_LOCAL_GIT_LAG = 2.0
_SWEEP_SECONDS = 300


class LiveFeed(Feed):
    def __init__(
        self,
        settings: Settings,
        spec: Spec | None = None,
        *,
        ahead: ReadAhead | None = None,
        resume: tuple[dict[Scope, str], float] | None = None,
        reviewing: bool = False,
    ) -> None:
        """Reads discovery, and starts on the commit; objects are read once a judge asks. Raises AuditorError.

        `resume` has the resource versions, and the time, at which an earlier process left off. The world is then as it
        was, and following it replays what was missed.
        """
        if settings.base and not reviewing:
            raise AuditorError("only `verify` reviews a proposal; take `base` out of this configuration")
        self.last_taken: events.Answer | events.Change | None = None
        self._queue = events.EventQueue()
        self._audit_feed: AuditFeed | None = None
        self._watches: dict[str, ClusterWatches] = {}
        self._replaying_since: float | None = None
        self._ticket = 0
        self._listings_may_be_unread = False
        self._swept_at = time.time()
        with contextlib.ExitStack() as self._resources:
            last = self._resources.enter_context(contextlib.ExitStack())
            self._resources.callback(self._queue.join)
            connections = {"": self._connect(settings.kubeconfig, settings.context, settings)}
            connections |= {path: self._connect(path, None, settings) for path in (spec.kubeconfigs if spec else ())}
            self.connection = connections[""]
            super().__init__(settings, _empty_world(settings, connections))
            remote = settings.repo is not None and is_url(settings.repo)
            self.git_lag = _LOCAL_GIT_LAG + (settings.git.poll_seconds + 10 if remote else 0)
            self._fetchers = {at: ClusterFetcher(at, it, self.world, self._queue) for at, it in connections.items()}
            self._lookups = Lookups(self.world, self.connection, self._queue)
            self._desired = DesiredState(settings, self.world, self._lookups, self._queue)
            self._resources.callback(self._stop)
            last.callback(self._desired.close)
            if settings.audit_log:  # before the cluster, which would grow old while a long log is read
                self._read_audit_log(settings.audit_log)
            if resume:
                self._rewind(*resume)
            if settings.repo:
                self._desired.read_first(ahead)
            self._resources = self._resources.pop_all()

    def close(self) -> None:
        self._resources.close()

    def await_commit(self) -> None:
        if not self.settings.repo or self.world.git.has_repository:
            return
        preview = Preview(self.world, self.settings, self._fetchers[""])
        while not self.world.git.has_repository:
            if self._queue.is_empty:
                preview.go_on()
                self.world.tracker.run()
                self.fetch()
            match self._queue.take(None, changes=True):
                case events.Previewed(manifests, stride):
                    preview.add(manifests, stride)
                case event if event:
                    self._apply(event)
        self._listings_may_be_unread = False
        self.world.set_time(time.time())

    def fetch(self) -> None:
        if self._lookups.deliver():
            self._desired.read_again(fetch=False)
        self._desired.git_fetcher.fetch()
        for fetcher in self._fetchers.values():
            fetcher.fetch()

    def take_answers(self, seconds: float | None) -> bool:
        """Waits for all that is under way, so that a unit which needs several answers is not run for each."""
        deadline, since, any_came = None if seconds is None else time.monotonic() + seconds, self.world.since, False
        while not any_came or self._is_fetching:
            event = self._queue.take(None if deadline is None else deadline - time.monotonic(), changes=False)
            if event is None:
                break
            self._apply(event)
            if isinstance(event, events.Fetched):
                self._fetchers[event.kubeconfig].fetch()  # what had to wait for it
            any_came = True
        if self._audit_feed and not self._watches:  # so that the log is never older than the objects
            self._audit_feed.read()
        self.world.set_time(time.time(), since)
        return any_came and not self._is_fetching

    def judged(self) -> None:
        if not (self.world.cluster.waits or self._is_fetching):
            self.world.set_waiting(True)
        for fetcher in self._fetchers.values():
            fetcher.schemas.forget_documents()
        if sweep := self.world.time - self._swept_at > _SWEEP_SECONDS:
            self._swept_at = self.world.time
        for kubeconfig, watches in self._watches.items():
            watches.drop_new_unread_bodies()
            if sweep or self._listings_may_be_unread:
                watches.drop_unread_listings()
            if sweep and not watches.down:
                self._fetchers[kubeconfig].cluster.drop_unread_bodies()
                self._fetchers[kubeconfig].cluster.drop_unread_places()
        self._listings_may_be_unread = False

    def follow(self) -> None:
        if self._watches:
            return
        from auditor.session.watches import ClusterWatches

        super().follow()
        self._desired.follow()
        if self._audit_feed:
            self._audit_feed.follow(self._queue)
        for kubeconfig, fetcher in self._fetchers.items():
            watches = self._watches[kubeconfig] = ClusterWatches(fetcher, self._queue, self.blind_spells.append)
            watches.align(self._replaying_since or self.world.time, replaying=self._replaying_since is not None)
            watches.drop_new_unread_bodies()

    def take_change(self, seconds: float) -> None:
        event = self.last_taken = self._queue.take(seconds, changes=True)
        since = None if event is None else self._apply(event)
        self.world.set_time(time.time(), since)

    @property
    def has_changes(self) -> bool:
        return not self._queue.is_empty

    def catch_up(self) -> Callable[[], bool]:
        self._ticket = ticket = self._ticket + 1
        for watches in self._watches.values():
            watches.catch_up(ticket)
        self._desired.read_again()
        last_reading: list[int] = []

        def is_caught_up() -> bool:
            # What the cluster has told by now may call for one more reading of the commit.
            if not last_reading and all(watches.served_ticket >= ticket for watches in self._watches.values()):
                last_reading.append(self._desired.ticket)
                if self._audit_feed:
                    self._audit_feed.ticket = max(ticket, self._audit_feed.ticket)
            if self._audit_feed and self._audit_feed.served_ticket < ticket:
                return False
            return bool(last_reading) and self._desired.served_ticket >= last_reading[0] and not self._is_fetching

        return is_caught_up

    def wake(self) -> None:
        """Ends a wait for a change. From any thread, or a signal handler."""
        self._queue.post_answer(events.Woken())

    def require_cluster(self) -> None:
        """Raises AuditorError if the API server has not answered."""
        if not self.world.cluster.discovery.resources:
            raise AuditorError(self.world.cluster.discovery.incomplete)

    def read_histories(self) -> None:
        self._desired.git_fetcher.read_histories()

    def resource_versions(self) -> dict[Scope, str]:
        """Where each watch is. "" cannot be resumed from."""
        listings = self.world.cluster.listings.items()
        return {at: it.resource_version for at, it in listings if it.resource_version or not (at.name and it.unread)}

    @property
    def cluster_down(self) -> str:
        return next(filter(None, (watches.down for watches in self._watches.values())), "")

    @property
    def synced_at(self) -> dict[str, float]:
        return {"cluster": min(it.synced_at for it in self._watches.values()), "git": self._desired.synced_at}

    @property
    def _is_fetching(self) -> bool:
        return self._desired.git_fetcher.under_way or any(it.under_way for it in self._fetchers.values())

    def _connect(self, kubeconfig: str | None, context: str | None, settings: Settings) -> Connection:
        return self._resources.enter_context(contextlib.closing(Connection(kubeconfig, context, settings.cluster)))

    def _stop(self) -> None:
        self._queue.close()
        self._desired.stop()
        for watches in self._watches.values():
            watches.stop()

    def _read_audit_log(self, path: str) -> None:
        from auditor.session.audit_feed import AuditFeed

        self._audit_feed = self._resources.enter_context(contextlib.closing(AuditFeed(path, self.world)))

    def _rewind(self, versions: dict[Scope, str], since: float) -> None:
        from auditor.session.watches import rewind

        self._replaying_since = since
        lost = rewind(self._fetchers[""], versions)
        if lost or self.world.other_clusters:
            what = lost[0] if lost else "a check's own kubeconfig"
            reason = f"the daemon was stopped, and the watch of {what} could not be replayed"
            self.blind_spells.append(BlindSpell(moment(since), moment(time.time()), reason))

    def _apply(self, event: events.Answer | events.Change) -> float | None:
        """Returns since when the change may have been so, if it is not one of this moment."""
        match event:
            case events.Watched(kubeconfig, reflector, news):
                return self._watches[kubeconfig].apply(reflector, news)
            case events.Rediscovered():
                before = self.world.cluster.discovery
                self._watches[event.kubeconfig].rediscovered(event)
                if self.world.cluster.discovery != before:
                    self.world.place_manifests()
            case events.CheckoutRead():
                places = set(self.world.declared.groups())
                self._desired.apply(event)
                self._listings_may_be_unread |= not places.issubset(self.world.declared.groups())
            case events.Fetched():
                self._fetchers[event.kubeconfig].apply(event)
                if watches := self._watches.get(event.kubeconfig):
                    watches.align(event.started)
            case events.GitFetched():
                self._desired.git_fetcher.apply(event)
                if self._watches:
                    self._desired.watch_repositories()
            case events.Logged() if self._audit_feed:
                self._audit_feed.apply(event)
            case events.Lookup():
                self._lookups.take_up(event)
            case events.Crashed(error):
                raise error
        return None


def _empty_world(settings: Settings, connections: dict[str, Connection]) -> World:
    tracker = Tracker()
    clusters = {at: Cluster(discover(it), it.namespace, tracker) for at, it in connections.items()}
    clusters[""].namespace = settings.namespace or clusters[""].namespace
    local = os.path.realpath(settings.repo) if settings.repo and not is_url(settings.repo) else ""
    world = World(clusters.pop(""), Git(None, Ref(local, settings.ref)), time.time())
    world.other_clusters = clusters
    world.set_waiting(True)
    return world
