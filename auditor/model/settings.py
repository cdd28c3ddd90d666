"""The configuration file. Flags and AUDITOR_* variables are laid over it."""

import re
from fnmatch import translate
from functools import lru_cache
from typing import Annotated

from msgspec import Meta

from auditor.model.conventions import ConventionSettings
from auditor.model.objects import NAMESPACE, Key, Kind
from auditor.model.remotes import GitSettings, Remote
from auditor.model.report import EventType, Severity
from auditor.model.section import Interval, Seconds, Section
from auditor.model.sources import Source
from auditor.model.targets import AllowRule, IgnoreRule


class LeaveOut(Section, frozen=True, kw_only=True):
    """What is neither read nor judged. Its manifests count as ignored."""

    kinds: tuple[str, ...] = ()  # `Kind` or `Kind.group`, as globs
    namespaces: tuple[str, ...] = ()
    cluster_objects: bool = False
    apps: tuple[str, ...] = ()  # globs on an app's id


class HashSource(Section, frozen=True, kw_only=True):
    """The map that a pool's hash is computed from: a path in a file in git, or a ConfigMap's data."""

    file: str | None = None
    path: str | None = None
    configmap: str | None = None


class Pool(Section, frozen=True, kw_only=True):
    """A warm pool, whose members carry the hash of the configuration that they started with."""

    name: str = "pool"
    kind: str
    namespace: str | None = None
    selector: str
    hash_label: str
    claimed_label: str | None = None
    companions: tuple[str, ...] = ()  # kinds of the objects that share a member's name
    hash: str | None = None
    hash_from: HashSource | None = None


class ClusterSettings(Section, frozen=True, kw_only=True):
    """How soon a silent API server is taken to be gone."""

    request_seconds: Interval = 30
    watch_seconds: Annotated[int, Meta(ge=1, le=3600)] = 45

    @property
    def longest_silence(self) -> float:
        """Of a watch that works: one request for events, a new list, and the pause between two polls."""
        return self.watch_seconds + 2 * self.request_seconds + 10


class DaemonSettings(Section, frozen=True, kw_only=True):
    """What only `auditor run` reads."""

    retention_days: Interval = 90
    tamper_grace_seconds: Seconds = 300
    max_series: Annotated[int, Meta(ge=0)] = 500


class Settings(Section, frozen=True, kw_only=True):
    """auditor's configuration file."""

    repo: str | None = None
    ref: str = "HEAD"
    sources: tuple[Source, ...] = ()
    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    remotes: tuple[Remote, ...] = ()
    offline: bool = False
    spec: str | None = None
    vars: dict[str, str] = {}
    skip: tuple[str, ...] = ()
    kubeconfig: str | None = None
    context: str | None = None
    namespace: str | None = None
    state: str | None = None
    listen: str = "127.0.0.1:9797"
    timeout: Seconds | None = None
    ready: bool = False
    audit_log: str | None = None
    machine_users: tuple[str, ...] = ()  # globs on the audit log's users that are no people
    probes: bool = False
    probe_kubeconfig: str | None = None
    base: str | None = None
    only_namespaces: tuple[str, ...] = ()
    leave_out: LeaveOut = LeaveOut()
    ignore: tuple[IgnoreRule, ...] = ()
    ignore_from_git: bool = False
    conventions: ConventionSettings = ConventionSettings()
    explain: bool = False
    trusted_managers: tuple[str, ...] = ()
    allow: tuple[AllowRule, ...] = ()
    severities: dict[EventType, Severity] = {}
    pools: tuple[Pool, ...] = ()
    git: GitSettings = GitSettings()
    cluster: ClusterSettings = ClusterSettings()
    daemon: DaemonSettings = DaemonSettings()

    @property
    def namespaces_to_list(self) -> tuple[str, ...]:
        """Where to look for what may be in any namespace. "" is all of them."""
        return ("",) if re.search(r"[*?\[]", "".join(self.only_namespaces) or "*") else self.only_namespaces

    def covers_kind(self, kind: Kind) -> bool:
        left_out = self.leave_out.kinds
        return not left_out or not any(
            map(any_glob(left_out, re.IGNORECASE).match, (kind.kind, f"{kind.kind}.{kind.group}"))
        )

    def covers_namespace(self, namespace: str) -> bool:
        if not namespace:
            return not self.leave_out.cluster_objects
        if self.only_namespaces and not any_glob(self.only_namespaces).match(namespace):
            return False
        return not any_glob(self.leave_out.namespaces).match(namespace)

    def covers(self, key: Key) -> bool:
        kind = key.type
        return self.covers_kind(kind) and self.covers_namespace(key.name if kind == NAMESPACE else key.namespace)


@lru_cache(maxsize=256)
def any_glob(globs: tuple[str, ...], flags: int = 0) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, globs)) or "(?!)", flags)
