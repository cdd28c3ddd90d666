"""Accepts a standing shortcut: the present state of its subject becomes the one to compare with."""

from msgspec.structs import replace

from auditor.model.ledger import Ledger
from auditor.model.report import Event
from auditor.model.world import World
from auditor.shortcuts import anchors, breaches, policies
from auditor.shortcuts.timeline import Timeline
from auditor.shortcuts.violators import Violators


class Acknowledger:
    def __init__(self, ledger: Ledger, timeline: Timeline, policy_judge: policies.PolicyJudge, violators: Violators):
        self._ledger, self._timeline, self._policies, self._violators = ledger, timeline, policy_judge, violators

    def accept(self, id: int, world: World) -> None:
        """With it go the events that have the same cause."""
        occurrence = self._ledger.events.rows[id]
        origin, event, marks = occurrence.origin, occurrence.event, self._ledger.marks
        together = [id]
        if event.ended is not None:
            pass
        elif origin == anchors.CLUSTER:
            self._ledger.marks = replace(marks, cluster_uid="")
        elif origin == anchors.HISTORY:
            self._ledger.marks = replace(marks, commits=())
        elif origin == policies.ORIGIN:
            together += self._accept_policies(event, world)
        else:
            together += [it.id for key, it in self._timeline.standing() if key == origin]
            self._violators.put(origin, None)
        for each in dict.fromkeys(together):
            self._timeline.acknowledge(each, world.time)

    def _accept_policies(self, event: Event, world: World) -> list[int]:
        loosenings = self._policies.loosenings
        causes = {it.cause for it in loosenings if (it.type, it.subject) == (event.type, event.key)}
        accepted = [it for it in loosenings if it.cause in causes]
        remaining = {(it.type, it.subject) for it in loosenings if it.cause not in causes}
        for cause in causes:
            self._policies.move_reference(cause, world)
        names = {it.policy for it in accepted}
        for key in list(self._violators.hidden):
            tracked = self._ledger.workloads.rows[key]
            kept = (
                it for it in tracked.breaches if it.outcome not in breaches.BY_POLICY or not {None, it.policy} & names
            )
            self._violators.put(key, replace(tracked, breaches=tuple(kept)))
        ended = {(it.type, it.subject) for it in accepted} - remaining
        return [it.id for key, it in self._timeline.standing() if key == policies.ORIGIN and (it.type, it.key) in ended]
