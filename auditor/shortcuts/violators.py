"""The tracked workloads that have or had a violation, indexed so that no change has to go through them all."""

from collections import Counter
from collections.abc import Iterator

from auditor.model.ledger import Breach, Table, Tracked
from auditor.model.objects import Key
from auditor.shortcuts import breaches
from auditor.shortcuts.attribution import tally


class Violators:
    def __init__(self, workloads: Table[Key, Tracked]) -> None:
        self.breaches: dict[Key, tuple[Breach, ...]] = {}
        self.open: Counter[str] = Counter()  # by policy
        self.hidden: dict[Key, str] = {}  # those with a violation that a policy's shortcut hides, and its type
        self._workloads = workloads
        self._by_policy: dict[str, set[Key]] = {}
        for key, tracked in workloads.rows.items():
            self._index(key, tracked.breaches)

    def put(self, key: Key, tracked: Tracked | None) -> None:
        """Every write to the table of workloads goes through here."""
        self._workloads.put(key, tracked)
        self._index(key, tracked.breaches if tracked else ())

    def has_open(self, key: Key) -> bool:
        return any(map(breaches.is_open, self.breaches.get(key, ())))

    def of_policy(self, policy: str) -> Iterator[Key]:
        return iter(self._by_policy.get(policy, ()))

    def _index(self, key: Key, now: tuple[Breach, ...]) -> None:
        before = self.breaches.pop(key, ())
        self.hidden.pop(key, None)
        for side, step in ((before, -1), (now, 1)):
            tally(self.open, (it.policy for it in side if breaches.is_open(it)), step)
        for it in before:
            self._by_policy[it.policy].discard(key)
        for it in now:
            self.breaches[key] = now
            self._by_policy.setdefault(it.policy, set()).add(key)
            if it.state == "hidden" and it.outcome in breaches.BY_POLICY:
                self.hidden.setdefault(key, it.outcome)
