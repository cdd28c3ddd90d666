"""What the shortcut judge sees of a workload."""

import hashlib
from datetime import datetime
from functools import cached_property
from typing import Any

import msgspec

from auditor.model.objects import DAEMON_SET, JOB, POD, Labels, Object, dig, group_of
from auditor.model.values import is_number
from auditor.model.workloads import containers, labels_of, pod_template

_PLACEMENT = ("nodeSelector", "affinity", "tolerations", "nodeName")
_BOOKKEEPING = ("kubectl.kubernetes.io/", "deployment.kubernetes.io/", "deprecated.daemonset.")


def digest(value: Any) -> str:
    return hashlib.blake2s(msgspec.json.encode(value, order="sorted"), digest_size=8).hexdigest()


def _annotations(template: Object) -> Object:
    found = dig(template, "metadata", "annotations")
    return (
        {name: it for name, it in found.items() if not name.startswith(_BOOKKEEPING)} if isinstance(found, dict) else {}
    )


class Shape:
    def __init__(self, body: Object, holder: Object | None = None) -> None:
        """`holder` is an object that it owns, for a custom owner that has no pod template of its own."""
        self._body = body
        self._kind = group_of(str(body.get("apiVersion"))), body.get("kind")
        self._template = pod_template(body) or (holder and pod_template(holder)) or {}
        self.pod_spec: Object | None = self._template.get("spec")
        self.replicas = dig(body, "spec", "replicas")
        self.paused = dig(body, "spec", "paused") is True
        ttl = dig(body, "spec", "ttlSecondsAfterFinished")
        self.ttl: int | None = ttl if type(ttl) is int else None
        self.is_daemon_set = self._kind == DAEMON_SET
        own = pod_template(body) if self._kind != POD else None
        self.labels: tuple[Labels, ...] = tuple(labels_of(it) for it in (body, own) if it)

    @property
    def halt(self) -> str | None:
        """How its spec says that nothing is to run, if it does."""
        if is_number(self.replicas) and self.replicas == 0:
            return "scaled to zero"
        if dig(self._body, "spec", "suspend") is True:
            return "suspended"
        if 0 in (dig(self._body, "spec", "parallelism"), dig(self._body, "spec", "jobTemplate", "spec", "parallelism")):
            return "given a parallelism of zero"
        return None

    @property
    def has_no_nodes(self) -> bool:
        return self.is_daemon_set and not dig(self._body, "status", "desiredNumberScheduled")

    @property
    def running(self) -> bool:
        return not self.halt and not self.has_no_nodes

    @property
    def container_names(self) -> tuple[str, ...]:
        return tuple(str(it.get("name")) for it in containers(self.pod_spec))

    @property
    def placement(self) -> str:
        return digest([dig(self.pod_spec, field) for field in _PLACEMENT]) if self.is_daemon_set else ""

    @property
    def finished(self) -> bool:
        status = self._body.get("status")
        if self._kind == JOB:
            conditions = dig(status, "conditions") or ()
            return any(it.get("type") in ("Complete", "Failed") and it.get("status") == "True" for it in conditions)
        return self._kind == POD and dig(status, "phase") in ("Succeeded", "Failed")

    @cached_property
    def rest(self) -> str:
        """A digest of all that a rule may read besides the pod spec."""
        spec = self._body.get("spec")
        settings = {name: it for name, it in spec.items() if name != "template"} if isinstance(spec, dict) else spec
        return digest([self.labels, settings, _annotations(self._body), _annotations(self._template)])

    @cached_property
    def digests(self) -> tuple[str, str]:
        return digest(self.pod_spec), self.rest

    @property
    def fingerprint(self) -> str:
        return "".join(self.digests)

    @property
    def written_at(self) -> float:
        """When its spec was last written, at the earliest."""
        entries = dig(self._body, "metadata", "managedFields") or ()
        times = [it["time"] for it in entries if it.get("time") and it.get("subresource") is None]
        return datetime.fromisoformat(max(times)).timestamp() if times else 0.0
