"""Keeps the list of stale workloads and pool members up to date."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from auditor.model.ledger import ConfigHistory, Table
from auditor.model.objects import CONFIG_MAP, POD, Key, Live, Unread
from auditor.model.report import Problem, Stale
from auditor.model.settings import Settings
from auditor.model.workloads import ownership
from auditor.model.world import Change, World
from auditor.stale.history import freshness, values_of, with_edits, written_at
from auditor.stale.pools import PoolState, judge_pool
from auditor.stale.uses import Use, uses_of


class _Pod(NamedTuple):
    live: Live
    uses: tuple[Use, ...]


class _Finding(NamedTuple):
    owners: tuple[Key, ...]  # the Pod first, its workload last
    outdated: dict[tuple[Key, bool], set[str]]  # keys, by source and by whether that is only probable
    unread: list[Unread]


class _Source(NamedTuple):
    live: Live | None
    keys: frozenset[str]
    written: dict[str, float]


class StaleJudge:
    def __init__(self, settings: Settings, histories: Table[Key, ConfigHistory], also_in: Iterable[str]) -> None:
        """Looks at Pods where git has objects, and in the namespaces `also_in` ("*": all; "": the context's)."""
        self._settings, self._histories, self._also_in = settings, histories, set(also_in)
        self._namespaces: set[str] = set()
        self._unlisted: dict[str, Unread] = {}
        self._pods: dict[Key, _Pod] = {}
        self._consumers: dict[Key, set[Key]] = {}
        self._sources: dict[Key, _Source] = {}
        self._findings: dict[Key, _Finding] = {}
        self._pools: dict[int, PoolState | Unread] = {}

    def update(self, world: World, change: Change) -> None:
        pods = {key for key in change.objects if key.type == POD}
        if change.everything or (change.declared and self._wanted_namespaces(world) != self._namespaces):
            pods |= self._list_pods(world) | self._pods.keys()
        for key in pods:
            self._read_pod(key, world)
        for key in change.objects:
            pods |= self._consumers.get(key, set())
        if change.objects:  # an owner may have come or gone
            pods |= {pod for pod, it in self._findings.items() if not change.objects.keys().isdisjoint(it.owners)}
        for key in pods:
            self._judge_pod(key, world, change)
        kinds = {key.type for key in change.objects}
        for index, pool in enumerate(self._settings.pools):
            state = self._pools.get(index)
            if (
                change.everything
                or change.git
                or not isinstance(state, PoolState)
                or kinds & {state.resource.type, CONFIG_MAP}
            ):
                self._pools[index] = judge_pool(pool, world)

    def findings(self) -> list[Stale]:
        merged: dict[tuple[Key, Key, bool], set[str]] = {}
        for finding in self._findings.values():
            for (source, probable), keys in finding.outdated.items():
                merged.setdefault((finding.owners[-1], source, probable), set()).update(keys)
        return [_stale(*where, keys) for where, keys in sorted(merged.items())] + list(self._members())

    def known(self) -> Iterator[tuple[tuple[Key, ...], Stale]]:
        """What is surely stale, with every object by which a check may select it."""
        for _, finding in sorted(self._findings.items()):
            for (source, probable), keys in finding.outdated.items():
                if not probable:
                    yield finding.owners, _stale(finding.owners[-1], source, False, keys)
        yield from (((member.key,), member) for member in self._members())

    def unseen(self, namespace: str | None = None) -> Iterator[tuple[tuple[Key, ...], str]]:
        """What could not be read, and the objects that it bears on, if that is known."""
        yield from (
            ((), it.reason) for where, it in self._unlisted.items() if namespace in (None, "*", where) or not where
        )
        yield from ((finding.owners, it.reason) for finding in self._findings.values() for it in finding.unread)
        yield from (((), problem.message) for problem in self.errors)

    @property
    def errors(self) -> list[Problem]:
        states = ((self._settings.pools[index], state) for index, state in self._pools.items())
        return [Problem("config", f"{pool.name}: {it.reason}") for pool, it in states if isinstance(it, Unread)]

    def warnings(self, errors: list[Problem]) -> list[Problem]:
        """What could not be read, unless an error says so already."""
        unread = (*self._unlisted.values(), *(it for finding in self._findings.values() for it in finding.unread))
        untold = sorted({it.reason for it in unread if not any(it.reason in error.message for error in errors)})
        return [Problem("cluster", f"staleness was not judged: {reason}") for reason in untold]

    def _members(self) -> Iterator[Stale]:
        for index, state in self._pools.items():
            pool = self._settings.pools[index]
            for member in state.outdated if isinstance(state, PoolState) else ():
                assert isinstance(state, PoolState)
                detail = f"has the hash {member.labels.get(pool.hash_label, '(none)')}; the current one is {state.hash}"
                yield Stale(*member.key, pool.name, (), False, detail)

    def _wanted_namespaces(self, world: World) -> set[str]:
        if "*" in self._also_in:
            return {""}
        declared = filter(self._settings.covers_namespace, {key.namespace for key in world.declared} - {""})
        wanted = {*declared, *(namespace or world.cluster.namespace for namespace in self._also_in)}
        return wanted if self._settings.covers_kind(POD) or self._also_in else set()

    def _list_pods(self, world: World) -> set[Key]:
        self._namespaces = self._wanted_namespaces(world)
        listings = {namespace: world.cluster.list(POD, namespace) for namespace in self._namespaces}
        self._unlisted = {namespace: it for namespace, it in listings.items() if isinstance(it, Unread)}
        return {pod.key for listing in listings.values() if not isinstance(listing, Unread) for pod in listing}

    def _read_pod(self, key: Key, world: World) -> None:
        live = world.cluster.get(key) if self._namespaces & {"", key.namespace} else None
        before = self._pods.get(key)
        if before and before.live is live:
            return
        uses = tuple(uses_of(live.body())) if isinstance(live, Live) and not live.terminating else ()
        self._pods.pop(key, None)
        if isinstance(live, Live):
            self._pods[key] = _Pod(live, uses)
        for use in uses:
            self._consumers.setdefault(use.source, set()).add(key)
        for source in {use.source for use in (before.uses if before else ())} - {use.source for use in uses}:
            self._consumers[source].discard(key)
            if not self._consumers[source]:
                del self._consumers[source]
                if not isinstance(live, Unread):  # an outage must not cost the history
                    self._sources.pop(source, None)
                    self._histories.put(source, None)

    def _judge_pod(self, key: Key, world: World, change: Change) -> None:
        self._findings.pop(key, None)
        if key not in self._pods:
            return
        outdated: dict[tuple[Key, bool], set[str]] = {}
        unread = []
        for use in self._pods[key].uses:
            source = self._source(use.source, world, change)
            if isinstance(source, Unread):
                unread.append(source)
                continue
            history = self._histories.rows[use.source]
            for name in [use.key] if use.key else (source.keys | history.edits.keys()) - use.overridden:
                state = freshness(name, use.started, history, source.written.get(name))
                if state == "fresh" and name not in source.keys and not use.optional and name not in history.edits:
                    state = "probable"  # the container could not have started without it
                if state != "fresh":
                    outdated.setdefault((use.source, state == "probable"), set()).add(name)
        if outdated or unread:
            chain, broken = ownership(self._pods[key].live, world.cluster)
            owners = (*(live.key for live in chain), *([broken[0]] if broken else []))
            self._findings[key] = _Finding(owners, outdated, unread)

    def _source(self, key: Key, world: World, change: Change) -> _Source | Unread:
        """Also brings the source's history up to date."""
        if not self._settings.covers_kind(key.type):
            return Unread(f"the configuration leaves out the kind {key.kind}")
        live, last, history = world.cluster.get(key), self._sources.get(key), self._histories.get(key)
        if isinstance(live, Unread):
            return live
        if last and last.live is live:
            return last
        version, written = live.resource_version if live else "", written_at(live)
        if history is None or history.resource_version != version:
            if history and last and not any(it and it.withheld for it in (live, last.live)):
                history = with_edits(history, last.live, live, change.since, world.time)
            else:
                history = ConfigHistory(written, version)
            self._histories.put(key, history)
        self._sources[key] = _Source(live, frozenset(values_of(live)), written)
        return self._sources[key]


def _stale(workload: Key, source: Key, probable: bool, keys: set[str]) -> Stale:
    verb = "may have changed" if probable else "changed"
    detail = f"{', '.join(sorted(keys))} of {source} {verb} after a container started"
    return Stale(*workload, str(source), tuple(sorted(keys)), probable, detail)
