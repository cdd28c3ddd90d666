"""A large commit is compared while it is still being read, and its parsed files are kept on disk."""

import pytest

from tests.benchmarks.fleet import load
from tests.support.objects import config_map
from tests.support.proxy import Proxy

COUNT = 300
ALL = {f"settings-{number:03}": str(number) for number in range(COUNT)}


def _files(site, numbers):
    """In two namespaces, so that the kind is listed whole."""
    bodies = {name: config_map(name, number=number) for name, number in numbers.items()}
    for name, body in bodies.items():
        body["metadata"]["namespace"] = site.namespace + "-b" * (int(name[-1]) % 2)
    return {f"{name}.yaml": body for name, body in bodies.items()}


def _out_of_sync(report):
    return {it["name"]: it["status"] for it in report["objects"] if it["status"] != "in_sync"}


@pytest.fixture
def large(site):
    site.plane.kubectl("create", "namespace", f"{site.namespace}-b")
    site.repo.commit(files := _files(site, ALL))
    load(site.plane, files.values())
    return site


def test_the_whole_commit_has_the_last_word(large, tmp_path, monkeypatch):
    monkeypatch.setenv("AUDITOR_CACHE_HOME", str(cache_home := tmp_path / "cache"))
    assert _out_of_sync(large.verify()) == {}
    assert list(cache_home.glob("renders/*"))
    again = {"z.yaml": _files(large, ALL)["settings-002.yaml"]}
    large.repo.commit(_files(large, {"settings-001": "one", "settings-500": "new"}) | again)
    expected = {"settings-001": "drifted", "settings-002": "unknown", "settings-500": "missing"}
    assert _out_of_sync(large.verify()) == expected
    large.repo.commit({"z.yaml": None, "settings-100.yaml": "version https://git-lfs.github.com/spec/v1\n"})
    report = large.verify()
    assert ([it["file"] for it in report["errors"]], len(report["objects"])) == (["settings-100.yaml"], COUNT)


def test_a_kind_that_is_left_out_is_not_read_ahead_however_it_is_spelled(large):
    config = large.write("auditor.yaml", {"leave_out": {"kinds": ["cm"]}})
    with Proxy(large.plane) as proxy:
        via = proxy.kubeconfig(large.home / "via", large.plane.reader())
        assert large.verify("--config", config, "--kubeconfig", via)["summary"]["ignored"] == COUNT
    assert [route for _, route, _ in proxy.seen if "configmaps" in route] == []
