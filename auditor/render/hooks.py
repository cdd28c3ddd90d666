"""Which of Helm's and Argo CD's hooks stay in the cluster."""

import re
from typing import Any

from auditor.model.manifests import Manifest
from auditor.model.objects import dig

# For each tool: the annotation, the events of every deployment, and the policy that removes a hook that went well.
_TOOLS = (
    ("argocd.argoproj.io/hook", {"PreSync", "Sync", "PostSync"}, "HookSucceeded"),
    ("helm.sh/hook", {"pre-install", "post-install"}, "hook-succeeded"),
)


def is_passing_hook(body: dict[str, Any]) -> bool:
    """Whether it is a hook or test that need not be live. One that runs only on upgrade may never have run."""
    annotations = dig(body, "metadata", "annotations")
    if not isinstance(annotations, dict):
        return False
    for name, lasting_events, _ in _TOOLS:
        if annotations.get(name):
            removed = any(policy in _listed(annotations, f"{it}-delete-policy") for it, _, policy in _TOOLS)
            runs_once = body.get("kind") in ("Job", "Pod") or not dig(body, "metadata", "name")
            return removed or runs_once or not lasting_events & _listed(annotations, name)
    return False


def is_lasting_helm_hook(manifest: Manifest) -> bool:
    if manifest.hook or b'"helm.sh/hook"' not in bytes(manifest.raw):
        return False
    return bool(dig(manifest.body(), "metadata", "annotations", "helm.sh/hook"))


def is_test(body: dict[str, Any]) -> bool:
    return bool({"test", "test-success"} & _listed(dig(body, "metadata", "annotations"), "helm.sh/hook"))


def _listed(annotations: Any, name: str) -> set[str]:
    return set(re.split(r"[\s,]+", str(dig(annotations, name))))
