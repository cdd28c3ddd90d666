"""A judge that follows changes one by one must agree with one that looks afresh."""

import random
from itertools import product

import msgspec

from auditor.audit import Audit
from auditor.model.settings import Settings
from auditor.model.spec import Entry, Spec
from auditor.model.world import Change
from tests.support.objects import as_live, config_map
from tests.support.worlds import key_of, world_of

SELECTIONS = [{"namespace": "*"}, {"namespace": "a", "selector": "on=1"}, {"namespace": "b", "resource_name": "x"}]
PREDICATES = [
    {"op": "absent"},
    {"op": "absent", "path": "data.size"},
    *({"op": "eq", "path": "data.size", "value": 1, "across_matches": it} for it in (None, "every", "none", "any")),
]
CHECKS = [{"type": "resource_property", "kind": "configmap", **a, **b} for a, b in product(SELECTIONS, PREDICATES)]
CHECKS += [{"type": "any", "checks": CHECKS[8::7]}, {"type": "repo_in_sync", "selector": "on=1"}]
ENTRIES = ({"name": str(at), "role": "objective", "mode": "assert", "check": it} for at, it in enumerate(CHECKS))
SPEC = Spec("task.yaml", tuple(msgspec.convert(it, Entry) for it in ENTRIES))


def judged(audit, world, change):
    audit.update(world, change)
    audit.settle(world)
    audit.drift.moved.clear()
    return audit.report(world).checks


def test_following_changes_gives_the_verdicts_of_a_fresh_look():
    def some_config_map():
        body = config_map(rng.choice("xy"), rng.choice("ab"), **{rng.choice(["size", "other"]): rng.choice("12")})
        body["metadata"]["labels"] = {"on": rng.choice("01")}
        return body

    rng, follower = random.Random(0), Audit(Settings(), SPEC)
    world = world_of([], [some_config_map()])
    listing = next(it for scope, it in world.cluster.listings.items() if scope.kind == "ConfigMap")
    judged(follower, world, Change(0, everything=True))
    for version in range(200):
        body = some_config_map()
        body["metadata"]["resourceVersion"] = str(version)
        change = Change(0, {key_of(body): listing.get(key_of(body))})
        listing.put(as_live(body)) if rng.random() < 0.7 else listing.remove(key_of(body))
        assert judged(follower, world, change) == judged(Audit(Settings(), SPEC), world, Change(0, everything=True))
