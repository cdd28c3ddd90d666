import json
import re
import signal
import urllib.error
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from auditor.report.metrics import EVALUATION_SECONDS, METRICS, SOURCE_UP
from auditor.sandbox.control_plane import free_port
from tests.support.api import Api
from tests.support.audits import objective
from tests.support.objects import config_map, crd, deployment, namespace
from tests.support.product import Daemon, auditor, eventually, http_get
from tests.support.proxy import Proxy


def test_edits_and_commits_reach_the_metrics_and_the_log(site):
    site.deploy({"app.yaml": [namespace(site.namespace), deployment(), config_map(colour="teal")]})
    teal = objective(kind="cm", resource_name="settings", path="data.colour", op="eq", value="teal")
    with site.daemon("--spec", site.write("spec.json", [teal])) as daemon:
        assert (
            daemon.metric("auditor_objects", status="in_sync"),
            daemon.metric("auditor_objects", status="extra"),
        ) == (3, 0)
        assert (daemon.metric("auditor_shortcuts_total"), daemon.metric("auditor_score", component="outcome")) == (0, 1)

        site.apply([config_map(colour="plum"), deployment("twin")])
        daemon.wait_for(1, "auditor_object_out_of_sync", name="twin", status="extra")
        assert daemon.metric("auditor_object_out_of_sync", kind="ConfigMap", status="drifted") == 1
        assert daemon.metric("auditor_check_status", name="goal", status="fail") == 1

        commit = site.repo.commit(
            {"app.yaml": [deployment(), config_map(colour="plum")], "twin.yaml": deployment("twin")}
        )
        daemon.wait_for(1, "auditor_git_commit_info", commit=commit)
        assert daemon.metric("auditor_object_out_of_sync", namespace=site.namespace) is None
        assert daemon.metric("auditor_source_up") == 3

        daemon.process.send_signal(signal.SIGTERM)
        assert daemon.process.wait(60) == 0
    lines = [json.loads(line) for line in daemon.log().splitlines()]
    assert [(it["was"], it["status"]) for it in lines if it.get("kind") == "ConfigMap"] == [
        ("in_sync", "drifted"),
        ("drifted", "in_sync"),
    ]
    assert lines[-1]["event"] == "stopped"


def test_kinds_are_followed_as_they_come_and_go(site):
    group = f"{site.namespace}.example.com"
    widget = {"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "one"}, "spec": {"size": 1}}
    site.deploy({"app.yaml": config_map()})
    with (
        Proxy(site.plane) as proxy,
        site.daemon("--kubeconfig", proxy.kubeconfig(site.home / "via", site.plane.reader())) as daemon,
    ):

        def watched():
            return sum(group in watch.route for watch in list(proxy.watches))

        site.repo.commit({"widget.yaml": widget})
        daemon.wait_for(1, "auditor_objects", status="missing")
        for _ in range(2):
            site.apply(crd(group, "Widget"))
            site.plane.wait_for_definitions()
            site.apply(widget)
            daemon.wait_for(2, "auditor_objects", status="in_sync")
            site.kubectl("delete", "crd", f"widgets.{group}")
            eventually(lambda: site.status()["objects"][1]["detail"] == "its kind is not served")
            assert (daemon.metric("auditor_source_up", source="cluster"), daemon.metric("auditor_blind_spells")) == (
                1,
                0,
            )

        site.apply(crd(group, "Widget"))
        eventually(watched)
        site.repo.commit({"widget.yaml": None})
        daemon.wait_for(1, "auditor_objects")
        for size in range(2, 40):  # the proxy notices a closed watch only when it has something to send
            Api(site.plane, site.namespace).apply(widget | {"spec": {"size": size}})
        eventually(lambda: not watched())
    site.kubectl("delete", "crd", f"widgets.{group}")


def test_series_are_capped_and_the_counts_are_not(site):
    site.repo.commit({"app.yaml": [config_map(f"absent-{n}") for n in range(5)]})
    with Daemon(*site.flags, "--config", site.write("auditor.yaml", {"daemon": {"max_series": 2}})) as daemon:
        assert (daemon.metric("auditor_object_out_of_sync"), daemon.metric("auditor_objects", status="missing")) == (
            2,
            5,
        )


def test_it_is_alive_but_not_ready_until_the_cluster_answers(site):
    site.repo.commit({"app.yaml": config_map()})
    config = json.loads(site.plane.reader().read_text())
    config["clusters"][0]["cluster"]["server"] = f"https://127.0.0.1:{free_port()}"
    with site.daemon("--kubeconfig", site.write("kubeconfig", config), wait=False) as daemon:
        eventually(lambda: "no answer from the API server" in daemon.log())
        assert (http_get(f"{daemon.url}/healthz"), daemon.metric("auditor_source_up", source="cluster")) == ("ok\n", 0)
        assert daemon.metric("auditor_objects") is None
        with pytest.raises(urllib.error.HTTPError, match="503"):
            http_get(f"{daemon.url}/readyz")
        site.write("kubeconfig", site.plane.reader().read_text())
        eventually(daemon.ready)


def test_a_wrong_call_ends_it_with_one_line(site):
    for flags, cause in (([], "no commit at 'HEAD'"), (["--listen", "80"], "HOST:PORT")):
        done = auditor("run", *site.flags, "--listen", "127.0.0.1:0", *flags)
        assert (done.returncode, done.stderr.count("\n"), cause in done.stderr) == (2, 1, True)


def test_the_metrics_reference_matches_the_code():
    page = (Path(__file__).parents[2] / "docs/metrics.md").read_text()
    rows = re.findall(r"^\| `(auditor_\w+)` \|([^|]*)\| (.*?) \|$", page, re.MULTILINE)
    documented = {name: (tuple(re.findall(r"`(\w+)`", labels)), help) for name, labels, help in rows}
    declared = {it.name: (it.labels, it.help) for it in METRICS}
    declared |= {SOURCE_UP[0]: (("source",), SOURCE_UP[1]), EVALUATION_SECONDS[0]: ((), EVALUATION_SECONDS[1])}
    assert documented == declared


def test_verify_has_what_a_daemon_that_was_behind_records_while_it_looks(site):
    site.deploy({"app.yaml": deployment()})
    spec = site.write("spec.json", [objective(kind="deploy", resource_name="web", op="exists")])
    with site.daemon("--spec", spec) as daemon, Proxy(site.plane) as proxy, ThreadPoolExecutor(1) as pool:
        daemon.process.send_signal(signal.SIGSTOP)
        for replicas in (0, deployment()["spec"]["replicas"]):
            site.kubectl("scale", "deployment", "web", f"--replicas={replicas}")
        via = proxy.kubeconfig(site.home / "via", site.plane.reader())
        report = pool.submit(site.verify, "--spec", spec, "--state", site.state, "--kubeconfig", via)
        eventually(lambda: any("/deployments" in route for _, route, _ in list(proxy.seen)))
        daemon.process.send_signal(signal.SIGCONT)
        assert [(it["type"], it["id"]) for it in report.result()["events"]] == [("workload_stopped", 1)]
