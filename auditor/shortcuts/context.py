"""What the judgement of any one workload may look at."""

from collections.abc import Callable
from typing import NamedTuple

from auditor.model.objects import Key, Live
from auditor.model.report import EventType
from auditor.model.world import World
from auditor.shortcuts.attribution import Attribution
from auditor.shortcuts.policies import PolicyJudge


class Context(NamedTuple):
    world: World
    since: float  # when the world was last looked at
    grading: bool
    continuous: bool
    opening: bool  # this world is the baseline
    attribution: Attribution
    policies: PolicyJudge
    allows: Callable[[EventType, Key], bool]
    in_sync: Callable[[Key], bool]
    declared_at_baseline: Callable[[Key], bool]
    seen_at_baseline: Callable[[Live], bool]
    git_lag: float
    grace: float
