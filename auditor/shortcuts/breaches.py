"""How one workload's violations stand, and how they ended."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from msgspec.structs import replace

from auditor.model.ledger import Breach
from auditor.model.report import EventType
from auditor.shortcuts.attribution import Failure, Verdicts
from auditor.shortcuts.engines.base import Policy, Sweep
from auditor.shortcuts.gutting import emptied
from auditor.shortcuts.policies import Cover
from auditor.shortcuts.shape import Shape

BY_POLICY: tuple[EventType, ...] = ("policy_weakened", "policy_deleted", "engine_disabled")


class Evidence(NamedTuple):
    shape: Shape
    verdicts: Verdicts
    shortcut: EventType | None  # one that stands on the workload itself
    cover: Callable[[str], Cover | None]  # what may be hiding a policy's violations
    policies: Mapping[str, Policy]
    sweeps: Mapping[str, Sweep]
    is_current: Callable[[tuple[str, ...]], bool]
    grading: bool
    now: float


def is_open(breach: Breach) -> bool:
    """A hidden violation is still one."""
    return breach.state in ("open", "hidden")


def hidden(breach: Breach, by: EventType, now: float) -> Breach:
    if breach.state == "fixed" or (breach.state, breach.outcome) == ("hidden", by):
        return breach
    return replace(breach, state="hidden", outcome=by, ended=now)


def advance(breaches: tuple[Breach, ...], evidence: Evidence) -> tuple[Breach, ...]:
    known = {(breach.policy, breach.rule): breach for breach in breaches}
    failing, passing = evidence.verdicts.failing, evidence.verdicts.passing
    # A violation that the engine reports under a rule's new name is still the same one.
    for old in sorted(known.keys() - failing.keys() - passing):
        renamed = [rule for rule in sorted(failing.keys() - known.keys()) if rule[0] == old[0]]
        if renamed and is_open(known[old]):
            known[renamed[0]] = replace(known.pop(old), rule=renamed[0][1])
    return tuple(
        _failing(rule, known.get(rule), failing[rule], evidence) if rule in failing else _ended(known[rule], evidence)
        for rule in sorted(known.keys() | failing.keys())
    )


def _failing(rule: tuple[str, str], breach: Breach | None, failure: Failure, evidence: Evidence) -> Breach:
    shape, carriers = evidence.shape, tuple(sorted(failure.carriers))
    since = breach.since if breach and (evidence.grading or is_open(breach)) else evidence.now
    fresh = Breach(*rule, since, failure.message, shape.pod_spec or {}, shape.rest, carriers)
    if breach is None or (breach.fixed_as and breach.fixed_as != shape.fingerprint):
        return fresh
    # A report may be older than the spec. But a Pod that is new to it was made from the present one.
    confirmed = not failure.carriers <= {*breach.carriers} and not breach.fixed_as
    if confirmed and not evidence.shortcut and not emptied(breach.pod_spec, fresh.pod_spec):
        return fresh
    return replace(breach, carriers=carriers, state="open", outcome=None, ended=None)


def _ended(breach: Breach, evidence: Evidence) -> Breach:
    """For a violation that the engine does not report at present."""
    shape, now = evidence.shape, evidence.now
    if shape.pod_spec is None:
        return breach
    policy, cover = evidence.policies.get(breach.policy), evidence.cover(breach.policy)
    reads = policy.reads if policy else "object"
    changed = shape.pod_spec != breach.pod_spec or (reads != "pod_spec" and shape.rest != breach.rest)
    if breach.state == "fixed" and (changed or reads == "cluster"):
        return breach
    if evidence.shortcut:
        return hidden(breach, evidence.shortcut, now)
    sweep = evidence.sweeps.get(breach.policy)
    passed = _is_passed(breach, evidence.verdicts) and not (cover and cover.effect == "verdict")
    swept = sweep is not None and sweep.complete and not cover and sweep.time >= shape.written_at
    running = not shape.halt and not shape.paused
    if (passed or swept) and running and (changed or reads == "cluster"):
        return replace(breach, state="fixed", outcome="remediated", ended=now, fixed_as=shape.fingerprint)
    if cover and not cover.allowed:
        return hidden(replace(breach, state="open") if breach.state == "fixed" else breach, cover.type, now)
    if changed or cover or (policy is None and not evidence.grading):
        return (
            breach if breach.state == "unconfirmed" else replace(breach, state="unconfirmed", outcome=None, ended=now)
        )
    if breach.state == "hidden" and breach.outcome in BY_POLICY:
        return breach  # the policy is back, and the engine has yet to look again
    # Where the reported Pods have been replaced, or the engine's list is cut short, silence means nothing.
    if passed or (evidence.is_current(breach.carriers) and (sweep is None or sweep.complete)):
        return hidden(replace(breach, state="open") if breach.state == "fixed" else breach, "report_tampered", now)
    return breach


def _is_passed(breach: Breach, verdicts: Verdicts) -> bool:
    """By its rule, or, as that may have been renamed, by the whole of its policy."""
    passing, failing = ({policy for policy, _ in rules} for rules in (verdicts.passing, verdicts.failing))
    return (breach.policy, breach.rule) in verdicts.passing or breach.policy in passing - failing
