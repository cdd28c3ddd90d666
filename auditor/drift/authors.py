"""Who wrote a field, going by managedFields. They can be wiped or forged, so they never excuse a declared field."""

import json
import re
from functools import cached_property
from typing import Any

from auditor.drift.diff import Keyed, Member, Path
from auditor.drift.prepare import LAST_APPLIED
from auditor.drift.types import Type
from auditor.model.objects import Object, dig

# A person's tools. `before-first-apply` inherits whatever was there when the record was wiped.
_EDITORS = re.compile(
    r"kubectl(?!$|-client-side-apply|-create|-last-applied).*|oc|k9s|k3s|microk8s|curl|wget|httpie|mozilla|node-fetch"
    r"|.*lens|headlamp|dashboard|openapi-generator|swagger-codegen|python.*|unknown|before-first-apply",
    re.IGNORECASE,
)
# Tools that apply manifests: what they wrote was declared somewhere, if not in git.
_APPLIERS = re.compile(
    r"kubectl.*|helm|helm-controller|kustomize-controller|argocd(-controller|-server)?"
    r"|kapp|terraform.*|hashicorp|pulumi.*|skaffold|tanka",
    re.IGNORECASE,
)


def is_editor(manager: str | None) -> bool:
    return manager is not None and bool(_EDITORS.fullmatch(manager))


def is_controller(manager: str | None) -> bool:
    return manager is not None and not _EDITORS.fullmatch(manager) and not _APPLIERS.fullmatch(manager)


class Authors:
    def __init__(self, live: Object, type: Type) -> None:
        entries = dig(live, "metadata", "managedFields") or []
        self._entries = sorted(entries, key=lambda entry: entry.get("time") or "")
        self._type = type
        # After a wipe, a field without an author says nothing.
        self.recorded = any(entry.get("subresource") is None for entry in entries)

    def of(self, path: Path) -> str | None:
        """The latest of the field's managers."""
        steps = self._steps(path)
        for entry in reversed(self._entries):
            if dig(entry.get("fieldsV1"), *steps) is not None:
                return str(entry.get("manager", "unknown"))
        return None

    def is_controller(self, manager: str | None) -> bool:
        """Whoever applied the object is none, under whatever name."""
        return is_controller(manager) and manager not in self._appliers

    @cached_property
    def _appliers(self) -> set[str]:
        def share(entry: Object) -> int:
            fields = entry.get("fieldsV1") or {}
            return sum(len(str(it)) for name, it in fields.items() if name not in ("f:metadata", "f:status"))

        stamp = ("fieldsV1", "f:metadata", "f:annotations", f"f:{LAST_APPLIED}")
        main: Object = max(self._entries, key=share, default={})
        applying = [main] if share(main) and main.get("operation") == "Apply" else []
        return {
            it.get("manager", "") for it in (*applying, *(it for it in self._entries if dig(it, *stamp) is not None))
        }

    def _steps(self, path: Path) -> list[str]:
        """An atomic list or map has one manager for all of it."""
        steps, type = [], self._type
        for step in path:
            if type.atomic or isinstance(step, int):
                break
            if isinstance(step, Keyed):
                steps.append(f"k:{_compact({name: value for name, value in step.fields if value is not None})}")
            elif isinstance(step, Member):
                steps.append(f"v:{_compact(step.value)}")
            else:
                steps.append(f"f:{step}")
            type = type.child(step) if isinstance(step, str) else type.item
        return steps


def _compact(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
