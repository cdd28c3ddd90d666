"""One manifest against its live object."""

from typing import Any, NamedTuple

from auditor.drift.authors import Authors
from auditor.drift.diff import Difference, diff, spell
from auditor.drift.excuses import Case, Subject, excuse, needs_context
from auditor.drift.prepare import complete, judged_part
from auditor.drift.rules import Rules
from auditor.drift.types import Type
from auditor.model.cluster import Cluster
from auditor.model.discovery import Resource
from auditor.model.objects import SECRET, WORKLOAD_KINDS, Live, Manifest, Unread
from auditor.model.report import FieldDiff
from auditor.model.secrets import HIDDEN, borrow_encrypted, is_public, withhold_within


class Comparison(NamedTuple):
    fields: tuple[FieldDiff, ...] = ()
    ignored: int = 0
    unread: Unread | None = None  # kept a difference from being judged
    contextual: bool = False  # other objects had a say


_EQUAL = Comparison()


def compare(
    manifest: Manifest, live: Live, *, resource: Resource, type: Type, cluster: Cluster, rules: Rules
) -> Comparison:
    body = live.body()
    git, have = judged_part(manifest.body()), judged_part(body)
    complete(live.key, git, have)
    differences = diff(git, have, type)
    if manifest.encrypted:
        differences = [it for it in differences if not _is_only_encryption(it, live)]
    if not differences:
        return _EQUAL
    subject = Subject(live, resource, git, body, Authors(body, type), cluster)
    fields, ignored, unread, contextual = [], 0, None, False
    for difference in differences:
        case = Case(subject, difference, spell(difference.path), subject.authors.of(difference.path))
        contextual = contextual or needs_context(case)
        excused = excuse(case)
        if excused is True:
            continue
        if rules.ignores_field(case):
            ignored += 1
        elif excused is False:
            manager = None if difference.live is None else case.manager
            fields.append(FieldDiff(case.path, *_shown(live, difference), manager))
        else:
            unread = excused
    return Comparison(tuple(fields), ignored, unread, contextual)


def _is_only_encryption(difference: Difference, live: Live) -> bool:
    """The audited party can write "encrypted" anywhere, so a workload's image or privileges get no such benefit."""
    may_be_secret = live.key.type not in WORKLOAD_KINDS or bool({"annotations", "env"} & set(difference.path))
    return may_be_secret and borrow_encrypted(difference.git, difference.live) == difference.live


def _shown(live: Live, difference: Difference) -> tuple[Any, Any]:
    if live.key.type == SECRET and not is_public(difference.path):
        return None if difference.git is None else HIDDEN, None if difference.live is None else HIDDEN
    return withhold_within(difference.git), withhold_within(difference.live)  # a template may embed a Secret
