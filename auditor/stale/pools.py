"""Warm pools: the current hash, and the members that carry another."""

import hashlib
import json
from typing import Any, NamedTuple

from auditor.model.discovery import Resource
from auditor.model.git import AUDITED
from auditor.model.jsonpath import compile_path
from auditor.model.objects import CONFIG_MAP, Live, Unread
from auditor.model.selectors import parse_selector, selects
from auditor.model.settings import Pool
from auditor.model.world import World


class PoolState(NamedTuple):
    resource: Resource
    hash: str
    outdated: list[Live]


def hash_of(value: Any) -> str:
    if not isinstance(value, dict) or not value:
        return "empty"
    pairs = json.dumps([[key, value[key]] for key in sorted(value)], ensure_ascii=False, separators=(",", ":"))
    return hashlib.sha256(pairs.encode()).hexdigest()[:16]


def is_outdated(member: Live, pool: Pool, current: str) -> bool:
    """A claimed member finishes on what it started with."""
    claimed = pool.claimed_label and selects(parse_selector(pool.claimed_label), member.labels)
    belongs = selects(parse_selector(pool.selector), member.labels)
    return belongs and not claimed and not member.terminating and member.labels.get(pool.hash_label) != current


def pool_kind(spelling: str, world: World) -> Resource | Unread:
    discovery = world.cluster.discovery
    return discovery.resolve(spelling) or Unread(discovery.incomplete or f"the server serves no kind {spelling!r}")


def judge_pool(pool: Pool, world: World) -> PoolState | Unread:
    namespace = pool.namespace or world.cluster.namespace
    resource, current = pool_kind(pool.kind, world), _current_hash(pool, namespace, world)
    if isinstance(resource, Unread):
        return resource
    members = world.cluster.list(resource.type, "" if namespace == "*" else namespace, resource.version)
    if isinstance(current, Unread):
        return current
    if isinstance(members, Unread):
        return members
    outdated = sorted((it for it in members if is_outdated(it, pool, current)), key=lambda it: it.key)
    return PoolState(resource, current, outdated)


def _current_hash(pool: Pool, namespace: str, world: World) -> str | Unread:
    """What is not there is never `empty`: a typo must not wipe the pool."""
    source = pool.hash_from
    if source is None:
        return str(pool.hash)
    if source.configmap:
        home, _, name = source.configmap.rpartition("/")
        key = CONFIG_MAP.key(home or namespace, name)
        live = world.cluster.get(key)
        return hash_of(live.body().get("data")) if isinstance(live, Live) else live or Unread(f"there is no {key}")
    if world.git.checkout is None or world.git.checkout.tip.state != "ok":
        return Unread(world.git.checkout.tip.reason if world.git.checkout else "a hash from git needs --repo")
    file, path = world.git.file(AUDITED, str(source.file)), compile_path(str(source.path))
    if file.state != "ok" or file.withheld:
        return Unread(file.reason or f"a snapshot holds no values of the Secrets in {source.file}")
    roots = [file.documents] if path.steps and path.steps_into_items(0) else file.documents
    found = [match.value for root in roots for match in path.find(root)]
    if len(found) != 1:
        return Unread(f"{source.path} has {len(found) or 'no'} values in {source.file}; expected one")
    return hash_of(found[0])
