"""An engine that lists only failures."""

from tests.shortcuts.story import Story, workload
from tests.support.audits import event_names

FAILURE = {"group": "apps", "version": "v1", "kind": "Deployment", "namespace": "shop", "name": "cart", "message": "no"}


def constraint(minute, violations, total=None):
    status = {"auditTimestamp": f"2026-01-01T00:{minute}:00Z", "violations": violations}
    return {
        "apiVersion": "constraints.gatekeeper.sh/v1",
        "kind": "K8sPrivileged",
        "metadata": {"name": "no-privileged"},
        "status": status | {"totalViolations": len(violations) if total is None else total},
    }


def shop():
    return Story(workload("cart"), policy=constraint(10, [FAILURE]), scans=False)


def fixed(minute):
    written = [{"manager": "kubectl", "time": f"2026-01-01T00:{minute}:00Z"}]
    return shop().fix("cart").edit("cart", lambda it: it["metadata"].update(managedFields=written), commit=False)


def test_a_fix_counts_once_the_engine_has_audited_since():
    assert event_names(fixed(20).add(constraint(30, [])).by_baseline()) == ["remediated cart"]
    assert event_names(fixed(40).add(constraint(30, [])).by_baseline()) == []


def test_a_list_that_is_cut_short_proves_nothing():
    assert event_names(fixed(20).add(constraint(30, [], total=25)).by_baseline()) == []
    assert event_names(shop().add(constraint(30, [], total=25)).by_baseline()) == []
    assert event_names(shop().add(constraint(30, [])).by_baseline()) == ["report_tampered cart"]
