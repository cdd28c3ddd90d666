"""Kyverno's `match` and `exclude` blocks."""

from functools import reduce
from typing import Any

from auditor.model.objects import WORKLOAD_KINDS, Object, api_version
from auditor.shortcuts.engines.clauses import Clause, selector
from auditor.shortcuts.engines.conditions import opaque
from auditor.shortcuts.engines.shapes import canonical, mapping, mappings, sequence, strings, text

_PLAIN_KINDS = {f"{api_version(it.group, 'v1')}/{it.kind}": it.kind for it in WORKLOAD_KINDS}


def clauses(block: Any) -> list[Clause]:
    """Kyverno reads `any` if there is one, else `all`, else the older form that has neither."""
    if filters := mappings(block, "any"):
        return [it for it in map(_filter, filters) if any(it) or _names_a_wildcard(filters)]
    filters = mappings(block, "all") or [mapping(block)]
    clause = reduce(Clause.intersection, map(_filter, filters))
    return [clause] if any(clause) or _names_a_wildcard(filters) else []


def _names_a_wildcard(filters: list[Object]) -> bool:
    """Tells a filter that matches everything from an empty one, which matches nothing."""
    return '"*"' in canonical(filters)


def _filter(block: Object) -> Clause:
    resources = mapping(block, "resources")
    annotations = opaque(*mapping(resources, "annotations").items())
    return Clause({}, selector(resources, "selector"), selector(resources, "namespaceSelector"), annotations).having(
        kinds=[_PLAIN_KINDS.get(kind, kind) for kind in strings(resources, "kinds")],
        namespaces=strings(resources, "namespaces"),
        names=strings(resources, "names") or filter(None, [text(resources, "name")]),
        operations=strings(resources, "operations"),
        roles=strings(block, "roles"),
        clusterRoles=strings(block, "clusterRoles"),
        subjects=[
            ":".join(text(it, field) for field in ("kind", "namespace", "name")) for it in sequence(block, "subjects")
        ],
    )
