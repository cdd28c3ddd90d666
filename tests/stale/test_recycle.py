import hashlib
import subprocess

import pytest

from auditor.stale.pools import hash_of
from tests.support.objects import config_map, crd
from tests.support.product import AUDITOR, auditor, eventually
from tests.support.proxy import Proxy

CURRENT = hashlib.sha256('[["a","é"],["b","2"]]'.encode()).hexdigest()[:16]
POOL = [
    "--kind",
    "sandbox",
    "--selector",
    "pool=warm",
    "--hash-label",
    "hash",
    "--claimed-label",
    "claim",
    "--with",
    "svc",
]
FROM_GIT = ["--hash-file", "values.yaml", "--hash-path", "sandbox.env"]
MEMBERS = {
    "old-1": {"hash": "old"},
    "old-2": {"hash": "old"},
    "unstamped": {},
    "current": {"hash": CURRENT},
    "claimed": {"hash": "old", "claim": "someone"},
    "other-pool": {"hash": "old", "pool": "cold"},
}
SPARED = {"current", "claimed", "other-pool"}


def sandbox(name, **labels):
    return {
        "apiVersion": "example.com/v1",
        "kind": "Sandbox",
        "metadata": {"name": name, "labels": {"pool": "warm"} | labels},
    }


@pytest.fixture
def pool(site):
    site.apply(crd("example.com", "Sandbox", plural="sandboxes"))
    site.plane.wait_for_definitions()
    service = {"apiVersion": "v1", "kind": "Service", "spec": {"clusterIP": "None"}}
    site.apply(
        [
            it
            for name, labels in MEMBERS.items()
            for it in (sandbox(name, **labels), service | {"metadata": {"name": name}})
        ]
    )
    site.deploy({"app.yaml": config_map(b="2", a="é")})
    site.repo.commit({"values.yaml": 'sandbox:\n  image: one\n  env: {b: "2", a: é}\n'})
    return site


def recycle(site, *flags, kubeconfig=None):
    return auditor("recycle", *site.flags, "--kubeconfig", kubeconfig or site.plane.kubeconfig, *POOL, *flags)


def left(site, kind="sandboxes"):
    return set(site.kubectl("get", kind, "-o", "jsonpath={.items[*].metadata.name}").split())


def test_the_hash():
    assert hash_of({"b": "2", "a": "é"}) == CURRENT
    assert {hash_of(it) for it in ({}, None, "text", [1])} == {"empty"}


def test_verify_lists_the_stale_members_and_still_passes(pool):
    report = pool.verify(*POOL, "--hash-configmap", "settings")
    assert ({it["name"] for it in report["stale"]}, report["status"]) == (MEMBERS.keys() - SPARED, "pass")


def test_without_yes_it_prints_the_plan_and_with_it_deletes(pool):
    plan = recycle(pool, *FROM_GIT)
    assert (plan.returncode, plan.stdout.count("would delete"), left(pool)) == (0, 6, set(MEMBERS))
    assert recycle(pool, *FROM_GIT, "--yes").returncode == 0
    assert left(pool) == left(pool, "services") == SPARED


def test_a_typo_or_no_cluster_is_an_error_and_deletes_nothing(pool):
    for flags in (
        ["--hash-file", "typo.yaml", "--hash-path", "sandbox.env"],
        ["--hash-file", "values.yaml", "--hash-path", "sandbox.typo"],
        ["--hash-configmap", "typo"],
        ["--hash", ""],
        ["--hash", CURRENT, "--with", "typo"],
        ["--hash", CURRENT, "--kubeconfig", pool.plane.write_kubeconfig(pool.home / "nobody", "wrong")],
    ):
        done = recycle(pool, *flags, "--yes")
        assert (done.returncode, done.stderr.startswith("error: ")) == (2, True), flags
    assert left(pool) == set(MEMBERS)


def test_a_member_claimed_between_list_and_delete_survives_with_its_companions(pool):
    def meddle(request):
        name = request.route.rpartition("/")[2]
        if request.command == "DELETE" and "/sandboxes/" in request.route and name not in touched:
            touched.add(name)
            pool.kubectl("label", "sandbox", name, "claim=quick" if name == "old-1" else "touched=yes")

    touched = set()
    with Proxy(pool.plane) as proxy:
        proxy.fault = meddle
        done = recycle(
            pool, "--hash", CURRENT, "--yes", kubeconfig=proxy.kubeconfig(pool.home / "via", pool.plane.kubeconfig)
        )
    assert (done.returncode, "kept Sandbox" in done.stdout) == (0, True)
    assert left(pool) == left(pool, "services") == SPARED | {"old-1"}


def test_a_403_in_the_middle_stops_nothing_and_a_404_counts_as_done(pool):
    def meddle(request):
        if request.command == "DELETE" and request.route.endswith("/sandboxes/old-1"):
            pool.kubectl("delete", "sandbox", "old-1")
        return request.command == "DELETE" and request.route.endswith("/sandboxes/old-2") and request.answer(403)

    with Proxy(pool.plane) as proxy:
        proxy.fault = meddle
        done = recycle(
            pool, "--hash", CURRENT, "--yes", kubeconfig=proxy.kubeconfig(pool.home / "via", pool.plane.kubeconfig)
        )
    assert (done.returncode, done.stderr.count("could not delete"), "old-2" in done.stderr) == (1, 1, True)
    assert left(pool) == left(pool, "services") == SPARED | {"old-2"}


def test_watch_recycles_when_the_map_changes_and_only_then(pool):
    flags = [*pool.flags, "--kubeconfig", pool.plane.kubeconfig, *POOL, *FROM_GIT, "--yes", "--watch"]
    with subprocess.Popen([*AUDITOR, "recycle", *flags]) as process:
        try:
            eventually(lambda: left(pool) == SPARED)
            pool.repo.commit({"values.yaml": 'sandbox:\n  image: two\n  env: {a: é, b: "2"} # reordered\n'})
            for late in ("late-1", "late-2"):
                pool.apply(sandbox(late, hash="old"))
                eventually(lambda: left(pool) == SPARED)
            pool.repo.commit({"values.yaml": 'sandbox:\n  env: {a: é, b: "3"}\n'})
            eventually(lambda: left(pool) == SPARED - {"current"})
        finally:
            process.terminate()
    assert process.returncode == 0
