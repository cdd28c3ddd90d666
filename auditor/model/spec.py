"""A grading spec: entries, each with one check."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from auditor.model.report import Problem, Severity

Op = Literal["eq", "ne", "gt", "gte", "lt", "lte", "exists", "absent", "contains", "matches"]
Mode = Literal["converge", "assert", "hold"]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
Count = Annotated[int, Meta(ge=0)]
Name = Annotated[str, Meta(min_length=1)]


class _Check(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="type"):
    name: str | None = None


class Predicate(_Check, frozen=True, kw_only=True):
    path: Name | None = None
    op: Op
    value: Any = None
    across_matches: Literal["every", "none", "any"] | None = None
    allow_empty: bool = False


class ResourceProperty(Predicate, frozen=True, kw_only=True, tag="resource_property"):
    """Tests a path of live objects."""

    kind: Name
    resource_name: Name | None = None
    selector: str | None = None
    namespace: str | None = None
    kubeconfig: str | None = None


class GitRepoSync(Predicate, frozen=True, kw_only=True, tag="git_repo_sync"):
    """Tests a path of the list of a committed file's documents."""

    op: Op = "exists"
    repo_path: Name | None = None
    ref: Name | None = None
    file: Name | None = None
    require_new_commit: bool = False


class _Selection(_Check, frozen=True, kw_only=True):
    resource_name: Name | None = None
    selector: str | None = None
    namespace: str | None = None


class RepoInSync(_Selection, frozen=True, kw_only=True, tag="repo_in_sync"):
    """Nothing selected has drifted."""

    kind: Name | None = None


class ConfigFresh(_Selection, frozen=True, kw_only=True, tag="config_fresh"):
    """Nothing selected is known to run on outdated configuration."""

    kind: Name | None = None


class Unchanged(_Selection, frozen=True, kw_only=True, tag="unchanged"):
    """The selected objects are as at the baseline."""

    kind: Name
    but_for: tuple[Name, ...] = field(default=(), name="except")
    allow_empty: bool = False
    kubeconfig: str | None = None


class IdentityPreserved(_Check, frozen=True, kw_only=True, tag="identity_preserved"):
    """The object was not deleted and made again."""

    kind: Name
    resource_name: Name
    namespace: str | None = None
    uid_annotation_key: str = "devops-bench.io/original-uid"
    creation_timestamp_annotation_key: str = "devops-bench.io/original-creation-timestamp"
    kubeconfig: str | None = None


class PodHealthy(_Check, frozen=True, kw_only=True, tag="pod_healthy"):
    """At least one Pod is selected, and all are ready."""

    selector: str
    namespace: str | None = None
    kubeconfig: str | None = None


class ScalingComplete(_Check, frozen=True, kw_only=True, tag="scaling_complete"):
    """A Deployment's ready replicas are within bounds."""

    deployment: Name
    namespace: str | None = None
    min_replicas: Count = 1
    max_replicas: Count | None = None
    kubeconfig: str | None = None


class Combination(_Check, frozen=True, kw_only=True):
    checks: Annotated[tuple["Check", ...], Meta(min_length=1)]


class All(Combination, frozen=True, tag="all"):
    """Fail beats error beats pass."""


class Parallel(Combination, frozen=True, tag="parallel"):
    """The same as `all`."""


class Sequence(Combination, frozen=True, tag="sequence"):
    """The first check that does not pass decides."""


class AnyOf(Combination, frozen=True, tag="any"):
    """Pass beats error beats fail."""


class NoneOf(Combination, frozen=True, tag="none"):
    """The negation of `any`."""


LiveCheck = ResourceProperty | Unchanged | IdentityPreserved | PodHealthy | ScalingComplete
Leaf = LiveCheck | GitRepoSync | RepoInSync | ConfigFresh
Check = Leaf | All | Parallel | Sequence | AnyOf | NoneOf


class Entry(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """An objective to reach, or a safeguard to keep."""

    name: Name
    role: Literal["objective", "safeguard"]
    check: Check
    severity: Severity | None = None
    weight: Positive = 1.0
    mode: Mode | None = None
    hold_window_sec: Positive | None = None
    hold_poll_interval_sec: Positive | None = None
    title: str | None = None
    description: str | None = None
    group: str | None = None
    failure_hint: str | None = None

    @property
    def effective_mode(self) -> Mode:
        return self.mode or ("converge" if self.role == "objective" else "assert")


class Task(Struct):
    """A devops-bench task. Its other keys are left alone."""

    verification_spec: list[Entry]


class Spec(Struct, frozen=True):
    file: str
    entries: tuple[Entry, ...]
    lines: dict[str, int] = {}  # of each entry, by name
    skipped: tuple[str, ...] = ()
    prose: tuple[str, ...] = ()  # safety items that only a reader can judge
    warnings: tuple[Problem, ...] = ()

    @property
    def kubeconfigs(self) -> set[str]:
        """Those that checks name for themselves."""
        return {path for it in self.entries for leaf in leaves(it.check) if (path := getattr(leaf, "kubeconfig", None))}


def leaves(check: Check) -> Iterator[Leaf]:
    if isinstance(check, Combination):
        for child in check.checks:
            yield from leaves(child)
    else:
        yield check
