"""Pods whose status is written as a kubelet would."""

import time
from datetime import UTC, datetime

import pytest

from tests.support.api import Api
from tests.support.audits import audit, objective
from tests.support.objects import config_map, deployment, secret
from tests.support.product import auditor, eventually, verdicts

FRESH = [objective("fresh", type="config_fresh")]
MAP, SECRET = {"name": "settings"}, {"name": "login"}


def mounted(volume, **mount):
    return {"volumeMounts": [{"name": "v", "mountPath": "/etc/v", **mount}]}, [{"name": "v", **volume}]


# How each Pod takes its configuration, and the keys that it is stale on once `used` has changed.
WAYS = {
    "env": ({"env": [{"name": "A", "valueFrom": {"configMapKeyRef": MAP | {"key": "used"}}}]}, [], ["used"]),
    "env-secret": ({"env": [{"name": "A", "valueFrom": {"secretKeyRef": SECRET | {"key": "used"}}}]}, [], ["used"]),
    "env-other-key": ({"env": [{"name": "A", "valueFrom": {"configMapKeyRef": MAP | {"key": "kept"}}}]}, [], None),
    "env-from": ({"envFrom": [{"configMapRef": MAP}]}, [], ["added", "used"]),
    "env-from-secret": ({"envFrom": [{"secretRef": SECRET}]}, [], ["added", "used"]),
    "env-from-overridden": ({"envFrom": [{"configMapRef": MAP}], "env": [{"name": "used"}]}, [], ["added"]),
    "sub-path": (*mounted({"configMap": MAP}, subPath="used"), ["used"]),
    "sub-path-item": (
        *mounted({"secret": {"secretName": "login", "items": [{"key": "used", "path": "f"}]}}, subPath="f"),
        ["used"],
    ),
    "sub-path-projected": (*mounted({"projected": {"sources": [{"configMap": MAP}]}}, subPath="used"), ["used"]),
    "sub-path-other-key": (*mounted({"configMap": MAP}, subPath="kept"), None),
    "whole-volume": (*mounted({"configMap": MAP}), None),
}
STALE = {name: keys for name, (_, _, keys) in WAYS.items() if keys}


def start(api, name, container, volumes=(), **metadata):
    spec = {"containers": [{"name": "main", "image": "example/web:1", **container}], "volumes": list(volumes)}
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, **metadata}, "spec": spec}
    api.apply(pod)
    running = {"running": {"startedAt": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"}}
    container = {"name": "main", "image": "example/web:1", "imageID": "", "ready": True, "restartCount": 0}
    api.patch(pod, {"status": {"phase": "Running", "containerStatuses": [container | {"state": running}]}}, "/status")


def next_second():
    """A container's start is known to the second."""
    time.sleep(1.05 - time.time() % 1)


@pytest.fixture
def api(site):
    api = Api(site.plane, site.namespace)
    site.deploy({"anchor.yaml": config_map("anchor")})
    site.apply([config_map(used="1", kept="1"), secret(used="1", kept="1")])
    for name, (container, volumes, _) in WAYS.items():
        start(api, name, container, volumes)
    next_second()
    return api


def edit(api, value="2"):
    api.patch(config_map(), {"data": {"used": value, "added": "1"}})
    api.patch(secret(), {"stringData": {"used": value, "added": "1"}})


def found(report, *, probable):
    return {it["name"]: it["keys"] for it in report["stale"] if it["probable"] == probable}


def test_without_memory_a_finding_is_probable_and_fails_nothing(site, api):
    site.kubectl("label", "configmap/settings", "tier=gold")
    assert audit(site)["stale"] == []
    edit(api)
    report = audit(site, FRESH)
    assert (found(report, probable=True), found(report, probable=False), report["status"]) == (STALE, {}, "pass")


def test_a_baseline_knows_of_config_maps(site, api):
    auditor("snapshot", *site.flags, "--out", site.home / "before")
    edit(api)
    report = audit(site, FRESH, baseline=site.home / "before")
    secrets = {"env-secret", "env-from-secret", "sub-path-item"}
    assert found(report, probable=False) == {name: keys for name, keys in STALE.items() if name not in secrets}
    assert (set(found(report, probable=True)), verdicts(report)["fresh"]) == (secrets, "fail")


def test_the_daemon_knows_also_after_a_restart_and_sees_the_cure(site, api):
    spec = ["--spec", site.write("fresh.json", FRESH)]
    with site.daemon(*spec) as daemon:
        site.apply(config_map(used="1", kept="1") | {"metadata": {"name": "settings", "labels": {"tier": "gold"}}})
        edit(api)
        daemon.wait_for(len(STALE), "auditor_stale_objects", namespace=site.namespace)
    with site.daemon(*spec):
        report = site.verify(*spec, "--state", site.state, "--timeout", "0")
        assert (found(report, probable=False), found(report, probable=True)) == (STALE, {})
        assert verdicts(report)["fresh"] == "fail"

        next_second()
        start(api, "env-secret", *WAYS["env-secret"][:2])
        api.patch(config_map(), {"data": {"used": "1", "added": None}})
        eventually(lambda: {it["name"] for it in site.status()["stale"]} == {"env-from-secret", "sub-path-item"})


def test_a_write_that_leaves_the_data_alone_neither_raises_nor_clears_a_doubt(site, api):
    api.patch(config_map(), {"data": {"used": "2"}})
    auditor("snapshot", *site.flags, "--out", site.home / "before")
    doubted = found(audit(site, baseline=site.home / "before"), probable=True)
    next_second()
    api.patch(config_map(), {"metadata": {"labels": {"tier": "gold"}}})
    assert found(audit(site, baseline=site.home / "before"), probable=True) == doubted
    assert doubted == {name: ["used"] for name in ("env", "env-from", "sub-path", "sub-path-projected")}


def test_the_owning_workload_is_reported(site, api):
    uid = api.apply(deployment())["metadata"]["uid"]
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": uid}
    for name in ("web-a", "web-b"):
        start(api, name, *WAYS["env"][:2], ownerReferences=[owner])
    next_second()
    edit(api)
    assert [(it["kind"], it["source"]) for it in audit(site)["stale"] if it["name"].startswith("web")] == [
        ("Deployment", f"ConfigMap {site.namespace}/settings")
    ]
