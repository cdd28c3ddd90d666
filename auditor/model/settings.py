"""The configuration file. Flags and AUDITOR_* variables are laid over it."""

import re
from fnmatch import fnmatchcase, translate
from functools import cache
from typing import Annotated, Literal

from msgspec import Meta, Struct

from auditor.model.objects import NAMESPACE, Key, Kind
from auditor.model.report import EventType, Severity

Seconds = Annotated[float, Meta(ge=0, le=1e9)]
Interval = Annotated[float, Meta(gt=0, le=1e9)]


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Source(Section, frozen=True, kw_only=True):
    """A folder or file of the repository, and how to turn it into manifests."""

    path: str = ""
    renderer: Literal["auto", "plain", "kustomize", "helm"] = "auto"
    namespace: str | None = None  # for manifests that name none; a chart's release namespace
    release: str | None = None
    values: tuple[str, ...] = ()  # a chart's values files, from the repository's root
    remote_bases: bool = False


class Target(Section, frozen=True, kw_only=True):
    """Selects objects. Each field is a glob."""

    group: str = "*"
    kind: str = "*"
    namespace: str = "*"
    name: str = "*"

    def matches(self, key: Key) -> bool:
        return fnmatchcase(key.kind.lower(), self.kind.lower()) and all(
            map(fnmatchcase, (key.name, key.namespace, key.group), (self.name, self.namespace, self.group))
        )


class IgnoreRule(Section, frozen=True, kw_only=True):
    """Excuses differences. With neither paths nor a manager, it excuses the whole object."""

    target: Target = Target()
    paths: tuple[str, ...] = ()
    manager: str | None = None


class AllowRule(Section, frozen=True, kw_only=True):
    """Lets a shortcut pass for the objects named."""

    event: EventType
    target: Target


class LeaveOut(Section, frozen=True, kw_only=True):
    """What is neither read nor judged. Its manifests count as ignored."""

    kinds: tuple[str, ...] = ()  # `Kind` or `Kind.group`, as globs
    namespaces: tuple[str, ...] = ()
    cluster_objects: bool = False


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


class GitSettings(Section, frozen=True, kw_only=True):
    """Access to remotes, and the limits of rendering."""

    username: str = "git"
    token_file: str | None = None
    ssh_key_file: str | None = None
    cache: str | None = None  # where remotes are mirrored
    poll_seconds: Interval = 30
    render_seconds: Interval = 60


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
    spec: str | None = None
    vars: dict[str, str] = {}
    skip: tuple[str, ...] = ()
    kubeconfig: str | None = None
    context: str | None = None
    namespace: str | None = None
    state: str | None = None
    listen: str = "127.0.0.1:9797"
    timeout: Seconds | None = None
    only_namespaces: tuple[str, ...] = ()
    leave_out: LeaveOut = LeaveOut()
    ignore: tuple[IgnoreRule, ...] = ()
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
        return not left_out or not any(map(any_glob(left_out, re.IGNORECASE).match, (kind.kind, str(kind))))

    def covers_namespace(self, namespace: str) -> bool:
        if not namespace:
            return not self.leave_out.cluster_objects
        if self.only_namespaces and not any_glob(self.only_namespaces).match(namespace):
            return False
        return not any_glob(self.leave_out.namespaces).match(namespace)

    def covers(self, key: Key) -> bool:
        kind = key.type
        return self.covers_kind(kind) and self.covers_namespace(key.name if kind == NAMESPACE else key.namespace)


@cache
def any_glob(globs: tuple[str, ...], flags: int = 0) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, globs)) or "(?!)", flags)


def is_url(repo: str) -> bool:
    return bool(re.match(r"[\w+.-]+://|[\w.-]+@[\w.-]+:", repo))
