"""Kubernetes objects, as git declares them and as the cluster holds them.

Both keep their JSON as bytes and decode it on demand, which takes a tenth of the memory of dictionaries.
"""

from functools import lru_cache
from sys import intern
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

Object = dict[str, Any]
Labels = dict[str, str]

decode_object = msgspec.json.Decoder(Object).decode


class Kind(NamedTuple):
    group: str
    kind: str

    def __str__(self) -> str:
        return f"{self.kind}.{self.group}" if self.group else self.kind

    def key(self, namespace: str, name: str) -> "Key":
        return Key(self.group, self.kind, namespace, name)


class Key(NamedTuple):
    """Names an object in every API version. A cluster-scoped object has the namespace ""."""

    group: str
    kind: str
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.kind} {self.namespace}/{self.name}" if self.namespace else f"{self.kind} {self.name}"

    @property
    def type(self) -> Kind:
        return tuple.__new__(Kind, self[:2])  # half the time of a call, and asked several times of each object


LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
RBAC = "rbac.authorization.k8s.io"

CONFIG_MAP = Kind("", "ConfigMap")
CRD = Kind("apiextensions.k8s.io", "CustomResourceDefinition")
MUTATING_WEBHOOKS = Kind("admissionregistration.k8s.io", "MutatingWebhookConfiguration")
NAMESPACE = Kind("", "Namespace")
POD = Kind("", "Pod")
SECRET = Kind("", "Secret")
CRON_JOB = Kind("batch", "CronJob")
DAEMON_SET = Kind("apps", "DaemonSet")
DEPLOYMENT = Kind("apps", "Deployment")
JOB = Kind("batch", "Job")
REPLICA_SET = Kind("apps", "ReplicaSet")
STATEFUL_SET = Kind("apps", "StatefulSet")
WORKLOAD_KINDS = (
    DEPLOYMENT,
    STATEFUL_SET,
    DAEMON_SET,
    CRON_JOB,
    JOB,
    REPLICA_SET,
    POD,
    Kind("", "ReplicationController"),
)


class Unread(Struct, frozen=True):
    """Stands where something could not be read, so that it never looks absent."""

    reason: str
    forbidden: bool = False


class Pending(Unread, frozen=True):
    """Not read yet. A judge may treat it as unread: its result is thrown away, and it is run again with the answer."""


PENDING = Pending("not read yet")


class Owner(Struct, frozen=True, rename="camel", gc=False):
    api_version: str = ""
    kind: str = ""
    name: str = ""
    uid: str = ""
    controller: bool | None = None


class Live(Struct, frozen=True, array_like=True, gc=False):
    key: Key
    version: str
    uid: str
    resource_version: str
    labels: Labels  # shared: leave it as it is
    owners: tuple[Owner, ...]
    terminating: bool
    raw: Raw
    withheld: bool = False  # a stored Secret, whose values are placeholders
    partial: bool = False  # `raw` has the metadata alone

    def body(self) -> Object:
        """A fresh copy, which the caller may change."""
        body = decode_object(self.raw)
        # The items of built-in lists come without these two.
        body["apiVersion"], body["kind"] = api_version(self.key.group, self.version), self.key.kind
        return body

    def without_body(self) -> "Live":
        """The metadata, without its two large parts. kubectl's annotation holds a copy of the whole object."""
        metadata = _decode_metadata(self.raw).metadata
        (metadata.get("annotations") or {}).pop("kubectl.kubernetes.io/last-applied-configuration", None)
        for entry in metadata.get("managedFields") or ():
            entry.pop("fieldsV1", None)
        return replace(self, raw=Raw(msgspec.json.encode({"metadata": metadata})), partial=True)


class _Metadata(Struct, rename="camel", gc=False):
    name: str
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    labels: Raw = Raw(b"null")
    owner_references: tuple[Owner, ...] | None = None
    deletion_timestamp: str | None = None


class _Head(Struct, gc=False):
    metadata: _Metadata


class _WholeMetadata(Struct, gc=False):
    metadata: Object


_decode_metadata = msgspec.json.Decoder(_WholeMetadata).decode
_decode_labels = msgspec.json.Decoder(Labels | None).decode
_decode_head = msgspec.json.Decoder(_Head).decode


@lru_cache(maxsize=1024)
def _labels(text: bytes) -> Labels:
    """Shared, as the objects of one release or ReplicaSet have the same."""
    return _decode_labels(text) or {}


def live_from_json(raw: Raw, group: str, kind: str, version: str) -> Live:
    meta = _decode_head(raw).metadata
    return Live(
        Key(group, kind, intern(meta.namespace), meta.name),
        version,
        meta.uid,
        meta.resource_version,
        _labels(bytes(meta.labels)),
        meta.owner_references or (),
        meta.deletion_timestamp is not None,
        raw.copy(),  # or it would keep the whole response alive
    )


def api_version(group: str, version: str) -> str:
    return f"{group}/{version}" if group else version


def group_of(api_version: str) -> str:
    return api_version.rpartition("/")[0]


def dig(value: Any, *steps: str) -> Any:
    """The value at a path of keys, or None where the path ends early."""
    for step in steps:
        if not isinstance(value, dict):
            return None
        value = value.get(step)
    return value
