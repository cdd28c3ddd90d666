"""What an entry's checks last saw, so that a change to one object does not have them read all the others."""

from collections.abc import Callable, Iterable

from auditor.checks import predicate
from auditor.checks.selection import Selection, query_of
from auditor.model.objects import Key, Live
from auditor.model.selectors import parse_selector, selects
from auditor.model.spec import Leaf, LiveCheck, ResourceProperty
from auditor.model.world import World


class Sight:
    """One check's view of the live objects that it selects."""

    def __init__(self, check: LiveCheck, selection: Selection, earlier: "Sight | None") -> None:
        self.check, self.selection = check, selection
        self._selected = {live.key for live in selection.objects}
        kept = earlier._readings.items() if earlier else ()
        self._readings: dict[Key, tuple[Live, predicate.Reading]] = {
            key: it for key, it in kept if key in self._selected
        }

    def reading(self, live: Live) -> predicate.Reading:
        assert isinstance(self.check, ResourceProperty)
        known = self._readings.get(live.key)
        if known is None or known[0] is not live:
            subject = predicate.Subject(str(live.key), live.body(), live.withheld)
            known = self._readings[live.key] = live, predicate.read(self.check, subject)
        return known[1]

    def is_moved_by(self, key: Key, world: World) -> bool:
        """Whether the change to this object can change the verdict."""
        if self.selection.pattern not in patterns_of(key):
            return False
        query = query_of(self.check)
        live = world.cluster_at(query.kubeconfig).get(key, self.selection.resource.version)
        if not isinstance(live, Live):
            return live is not None or key in self._selected
        if not selects(parse_selector(query.selector or ""), live.labels):
            return key in self._selected
        known = self._readings.get(key)
        return known is None or known[1] != self.reading(live)


class Memory:
    def __init__(self) -> None:
        # By the check's id: a check that has a list for a value cannot be hashed.
        self.sights: dict[int, Sight] = {}
        self._witnesses: dict[int, Key] = {}

    def see(self, check: LiveCheck, selection: Selection) -> Sight:
        sight = self.sights[id(check)] = Sight(check, selection, self.sights.get(id(check)))
        return sight

    def finds(self, check: Leaf, keys: Iterable[Key], test: Callable[[Key], bool]) -> bool:
        """Whether any key passes the test. The one that did last time is tried first."""
        last = self._witnesses.get(id(check))
        witness = last if last and test(last) else next(filter(test, keys), None)
        if witness:
            self._witnesses[id(check)] = witness
        return witness is not None


def patterns_of(key: Key) -> set[Key]:
    """Those of the selections that may hold the object."""
    return {Key(key.group, key.kind, namespace, name) for namespace in ("", key.namespace) for name in ("", key.name)}
