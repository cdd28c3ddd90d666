"""Brings both sides to what the diff should see: no bookkeeping, and git as the server would complete it."""

from collections.abc import Callable
from typing import Any

from auditor.model.objects import JOB, NAMESPACE, SECRET, Key, Kind, Object, dig
from auditor.model.secrets import fold_string_data
from auditor.model.workloads import pod_spec

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_JUDGED_METADATA = ("labels", "annotations", "finalizers", "ownerReferences", "deletionTimestamp")
# Bookkeeping, even in a manifest that was exported with it.
_BOOKKEEPING = (LAST_APPLIED, "deployment.kubernetes.io/revision", "deprecated.daemonset.template.generation")
_RESTART_STAMP = "kubectl.kubernetes.io/restartedAt"


def judged_part(body: Object) -> Object:
    """Changes the body's pod template, and shares the rest of it."""
    metadata = body.get("metadata") or {}
    kept = {name: metadata[name] for name in _JUDGED_METADATA if name in metadata}
    if isinstance(annotations := kept.get("annotations"), dict):
        kept["annotations"] = {name: value for name, value in annotations.items() if name not in _BOOKKEEPING}
    if isinstance(stamps := dig(body, "spec", "template", "metadata", "annotations"), dict):
        stamps.pop(_RESTART_STAMP, None)
    part = body | {"metadata": kept}
    for name in ("apiVersion", "kind", "status"):
        part.pop(name, None)
    return part


def complete(key: Key, git: Object, live: Object) -> None:
    """Adds to git's side the defaults that come from other parts of the object."""
    try:
        spec = pod_spec(git)
        if spec and spec.get("serviceAccount") and not spec.get("serviceAccountName"):
            spec["serviceAccountName"] = spec["serviceAccount"]
        if completer := _COMPLETERS.get(key.type):
            completer(key, git, live)
    except (AttributeError, TypeError):
        pass  # a manifest of the wrong shape; the diff will show where


def _inside(mapping: Object, *steps: str) -> Object:
    for step in steps:
        mapping[step] = mapping.get(step) or {}
        mapping = mapping[step]
    return mapping


def _namespace(key: Key, git: Object, _: Object) -> None:
    _inside(git, "metadata", "labels")["kubernetes.io/metadata.name"] = key.name


def _labels_from_template(git: Object, live: Object, labels: Object) -> None:
    if not dig(git, "metadata", "labels"):
        present = dig(live, "metadata", "labels") or {}
        git["metadata"]["labels"] = {name: value for name, value in labels.items() if name in present}


def _job(_: Key, git: Object, live: Object) -> None:
    labels = _inside(git, "spec", "template", "metadata", "labels")
    for name, value in (dig(live, "spec", "template", "metadata", "labels") or {}).items():
        if name.removeprefix("batch.kubernetes.io/") in ("controller-uid", "job-name"):
            labels[name] = value
    _labels_from_template(git, live, labels)


def _replication_controller(_: Key, git: Object, live: Object) -> None:
    labels = _inside(git, "spec", "template", "metadata", "labels")
    git["spec"]["selector"] = git["spec"].get("selector") or labels
    _labels_from_template(git, live, labels)


def _limit_range(_: Key, git: Object, __: Object) -> None:
    for limit in dig(git, "spec", "limits") or ():
        if limit.get("type") == "Container":
            limit["default"] = _inside(limit, "max") | _inside(limit, "default")
            limit["defaultRequest"] = _inside(limit, "min") | limit["default"] | _inside(limit, "defaultRequest")


def _policy(type: str, value: int) -> dict[str, Any]:
    return {"type": type, "value": value, "periodSeconds": 15}


_SCALING: dict[str, Object] = {
    "scaleUp": {
        "stabilizationWindowSeconds": 0,
        "selectPolicy": "Max",
        "policies": [_policy("Pods", 4), _policy("Percent", 100)],
    },
    "scaleDown": {"selectPolicy": "Max", "policies": [_policy("Percent", 100)]},
}


def _autoscaler(_: Key, git: Object, __: Object) -> None:
    if (behavior := dig(git, "spec", "behavior")) is not None:
        for direction, rules in _SCALING.items():
            declared = {name: value for name, value in _inside(behavior, direction).items() if value is not None}
            behavior[direction] = rules | declared


_COMPLETERS: dict[Kind, Callable[[Key, Object, Object], None]] = {
    JOB: _job,
    NAMESPACE: _namespace,
    SECRET: lambda _, git, __: fold_string_data(git),
    Kind("", "LimitRange"): _limit_range,
    Kind("", "ReplicationController"): _replication_controller,
    Kind("autoscaling", "HorizontalPodAutoscaler"): _autoscaler,
}
