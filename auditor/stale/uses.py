"""Which keys of ConfigMaps and Secrets a Pod's running containers took once, at their start."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from auditor.model.objects import CONFIG_MAP, SECRET, Key, Kind, Object, dig
from auditor.model.workloads import containers

_ENV = {"configMapKeyRef": CONFIG_MAP, "secretKeyRef": SECRET}
_ENV_FROM = {"configMapRef": CONFIG_MAP, "secretRef": SECRET}
_VOLUMES = {"configMap": CONFIG_MAP, "secret": SECRET}


class Use(NamedTuple):
    source: Key
    key: str | None  # None for all of them
    started: float
    optional: bool
    overridden: frozenset[str] = frozenset()  # keys whose variable `env` sets itself


def uses_of(pod: Object) -> Iterator[Use]:
    status, namespace = pod.get("status"), dig(pod, "metadata", "namespace")
    statuses = [*(dig(status, "containerStatuses") or ()), *(dig(status, "initContainerStatuses") or ())]
    starts = {it.get("name"): dig(it, "state", "running", "startedAt") for it in statuses}
    if not any(starts.values()):
        return
    volumes = {volume.get("name"): volume for volume in dig(pod, "spec", "volumes") or ()}
    for container in containers(pod.get("spec")):
        if start := starts.get(container.get("name")):
            started = datetime.fromisoformat(start).timestamp()
            for kind, reference, key, overridden in (*_environment(container), *_sub_paths(container, volumes)):
                name = reference.get("name") or reference.get("secretName") or ""
                yield Use(kind.key(namespace, name), key, started, bool(reference.get("optional")), overridden)


_Taken = tuple[Kind, Object, str | None, frozenset[str]]


def _references(holder: object, kinds: dict[str, Kind]) -> Iterator[tuple[Kind, Object]]:
    return ((kind, reference) for field, kind in kinds.items() if (reference := dig(holder, field)))


def _environment(container: Object) -> Iterator[_Taken]:
    variables = container.get("env") or ()
    for variable in variables:
        for kind, reference in _references(variable.get("valueFrom"), _ENV):
            yield kind, reference, reference.get("key"), frozenset()
    for source in container.get("envFrom") or ():
        prefix = source.get("prefix", "")
        overridden = frozenset(it["name"].removeprefix(prefix) for it in variables if it["name"].startswith(prefix))
        for kind, reference in _references(source, _ENV_FROM):
            yield kind, reference, None, overridden


def _sub_paths(container: Object, volumes: dict[str, Object]) -> Iterator[_Taken]:
    """The kubelet refreshes a whole volume, but never a file mounted out of one."""
    for mount in container.get("volumeMounts") or ():
        path = mount.get("subPath") or mount.get("subPathExpr")
        if not path:
            continue
        for variable in container.get("env") or () if "subPathExpr" in mount else ():
            path = path.replace(f"$({variable['name']})", variable.get("value", "\0"))
        path = path.removeprefix("./").rstrip("/")
        volume = volumes.get(mount.get("name"), {})
        projected = dig(volume, "projected", "sources")
        for holder in projected or [volume]:
            for kind, reference in _references(holder, _VOLUMES):
                items = reference.get("items")
                keys = [it["key"] for it in items if f"{it['path']}/".startswith(f"{path}/")] if items else [path]
                # Without items, the file may come from any of a projection's sources.
                reference = reference if items else reference | {"optional": True}
                yield from ((kind, reference, key, frozenset()) for key in keys)
