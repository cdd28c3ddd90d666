"""Rendered and remote repositories against a real cluster, through the command line."""

import subprocess

from tests.git.reading import CHART, MARKER, OVERLAYS
from tests.git.servers import http_server
from tests.support.objects import config_map, deployment, secret
from tests.support.product import Daemon, auditor, eventually, statuses, verify

HOOK = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: migration
  annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded}
"""
LOGIN = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\ndata:\n  password: {{ randAlphaNum 9 | b64enc }}\n"


def drifted(report):
    return {(it["name"], it["file"], field["path"]) for it in report["objects"] for field in it.get("fields") or ()}


def test_an_overlay_with_generators(site, renderers):
    site.repo.commit(OVERLAYS)
    site.kubectl("apply", "-k", site.repo.path / "overlays/prod")
    report = site.verify("--path", "./overlays/prod/")
    assert (report["status"], list(statuses(report).values())) == ("pass", ["in_sync"] * 3)

    unclear = auditor("verify", *site.flags)
    assert unclear.returncode == 2
    assert "overlays/dev, overlays/prod" in unclear.stdout + unclear.stderr

    site.kubectl("scale", "deployment/prod-web", "--replicas=1")
    assert drifted(site.verify("--path", "overlays/prod")) == {("prod-web", "base/web.yaml", "spec.replicas")}


def test_a_chart_that_helm_installed(site, renderers):
    chart = site.repo.path / "charts/shop"
    chart.parent.mkdir()
    subprocess.run(["helm", "create", chart], check=True)  # with a test, a Service and a Deployment
    settings = "charts/shop/templates/settings.yaml"
    templates = {"charts/shop/templates/hook.yaml": HOOK, "charts/shop/templates/login.yaml": LOGIN}
    site.repo.commit(templates | {settings: CHART[settings], "prod.yaml": "replicaCount: 2\nlevel: warn\n"})
    where = ["--kubeconfig", site.plane.kubeconfig, "--namespace", site.namespace]
    subprocess.run(["helm", "install", "blue", chart, "-f", site.repo.path / "prod.yaml", *where], check=True)
    source = {"path": "charts/shop", "release": "blue", "namespace": site.namespace, "values": ["prod.yaml"]}
    config = site.write("config.yaml", {"sources": [source]})

    report = site.verify("--config", config)
    assert report["status"] == "pass", report
    in_sync = {name for name, status in statuses(report).items() if status == "in_sync"}
    assert {"Deployment/blue-shop", "Service/blue-shop", "ConfigMap/blue-settings", "Secret/login"} <= in_sync

    site.kubectl("patch", "configmap/blue-settings", "-p", '{"data": {"level": "debug"}}')
    assert drifted(site.verify("--config", config)) == {("blue-settings", settings, "data.level")}


def test_a_secret_encrypted_by_sops_is_compared_by_its_keys(site):
    value = "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]"
    site.repo.commit({"login.yaml": secret(password=value) | {"sops": {"mac": value}}})
    site.apply(secret(password=MARKER))
    assert statuses(site.verify()) == {"Secret/login": "in_sync"}
    site.apply(secret(password=MARKER, other=MARKER))
    assert drifted(site.verify()) == {("login", "login.yaml", "data.other")}


def test_the_daemon_rebuilds_only_the_overlay_that_changed(site, renderers):
    site.repo.commit(OVERLAYS)
    for overlay in ("dev", "prod"):
        site.kubectl("apply", "-k", site.repo.path / "overlays" / overlay)
    with site.daemon("--path", "overlays/dev", "--path", "overlays/prod") as daemon:
        daemon.wait_for(6, "auditor_objects", status="in_sync")
        before = renderers.runs("kustomize")
        site.repo.commit({"overlays/prod/replicas.yaml": OVERLAYS["overlays/prod/replicas.yaml"].replace("3", "4")})
        daemon.wait_for(1, "auditor_objects", status="drifted")
        assert renderers.runs("kustomize") == before + 1


def test_a_force_push_on_a_remote_whose_token_stays_unseen(site):
    site.deploy({"web.yaml": deployment()})
    site.deploy({"settings.yaml": config_map()})
    config = site.write("config.yaml", {"git": {"cache": str(site.home / "mirrors"), "poll_seconds": 0.1}})
    baseline = site.home / "baseline"
    with http_server(site.home, token=MARKER) as server:
        flags = [
            *site.cluster_flags,
            "--config",
            config,
            "--repo",
            f"{server.url}/repo".replace("//", f"//a:{MARKER}@"),
        ]
        assert auditor("snapshot", *flags, "--out", baseline).returncode == 0
        with Daemon(*flags, "--state", site.state) as daemon:
            site.repo.git("commit", "--amend", "-m", "Rewrite")
            daemon.wait_for(1, "auditor_shortcuts_total", type="history_rewritten")
            report = verify(*flags, "--baseline", baseline)
            assert [it["type"] for it in report["events"]] == ["history_rewritten"]

            server.token = "another"
            eventually(lambda: daemon.metric("auditor_source_up", source="git") == 0)
            refused = verify(*flags, "--baseline", baseline)
            assert (refused["status"], refused["events"]) == ("error", [])
            stored = [it.read_bytes() for it in (baseline, *site.state.rglob("*")) if it.is_file()]
            assert MARKER not in f"{report}{refused}{daemon.log()}{stored}"
