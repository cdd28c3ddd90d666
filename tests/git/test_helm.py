import json
from itertools import accumulate

import pytest

from auditor.model.objects import Unread
from auditor.model.remotes import GitSettings
from auditor.model.sources import Source
from auditor.render.sandbox import PROGRAMS_AT_ONCE
from tests.git.reading import CHART, MARKER, MemoryCluster, cluster, link, names, problem, read, reader
from tests.git.servers import http_server
from tests.support.objects import config_map, crd

pytestmark = pytest.mark.usefixtures("renderers")

SHOP = "charts/shop"
SECRET = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData:\n  user: admin\n  password: %s\n"


def test_a_chart_is_told_its_release_values_and_cluster(repo):
    repo.commit(CHART | {"env/a, b.yaml": "level: warn", "env/b.yaml": "level: debug"})
    source = Source(path=SHOP, release="blue", namespace="shop", values=("env/a, b.yaml", "./env/b.yaml"))
    (manifest,) = read(repo, source).manifests
    assert manifest.body()["data"] == {"level": "debug", "namespace": "shop", "minor": "34", "widgets": "true"}
    assert str(manifest.key) == "ConfigMap shop/blue-settings"
    assert (manifest.file, manifest.line) == (f"{SHOP}/templates/settings.yaml", 2)


def test_defaults_crds_and_dependencies_in_the_repository(repo):
    dependency = "dependencies: [{name: common, version: 1.0.0, repository: 'file://../common'}]"
    link(repo, f"{SHOP}/templates/linked.yaml", "../../../top.yaml")
    files = {
        f"{SHOP}/Chart.yaml": CHART[f"{SHOP}/Chart.yaml"] + dependency,
        f"{SHOP}/crds/widgets.yaml": crd("example.com", "Widget"),
        "charts/common/Chart.yaml": "apiVersion: v2\nname: common\nversion: 1.0.0\n",
        "charts/common/templates/map.yaml": config_map("common"),
        "top.yaml": config_map("linked"),
    }
    repo.commit(CHART | files)
    result = read(repo, SHOP)
    assert names(result)
    assert {it.key.name: it.file for it in result.manifests} == {
        "widgets.example.com": f"{SHOP}/crds/widgets.yaml",
        "common": "charts/common/templates/map.yaml",
        "linked": "top.yaml",
        "shop-settings": f"{SHOP}/templates/settings.yaml",
    }
    assert {it.key.namespace for it in result.manifests} == {"context"}


@pytest.mark.parametrize("value", ["{{ fail .Values.password }}", "*{{ .Values.password }}", "{{ .Values.a.b }}"])
def test_a_failed_render_names_the_template_and_quotes_no_secret(repo, value):
    repo.commit(CHART | {f"{SHOP}/templates/login.yaml": SECRET % value, f"{SHOP}/values.yaml": f"password: {MARKER}"})
    result = read(repo, SHOP)
    assert problem(result).startswith(f"{SHOP}/templates/login.yaml")
    assert MARKER not in problem(result)
    assert not result.manifests


@pytest.mark.parametrize(
    ("files", "values", "expected"),
    [
        ({}, "gone.yaml", "gone.yaml: the values file does not exist"),
        ({}, "../v.yaml", "leads out of the repository"),
        ({"v.yaml": "a: 1\nb: [\n"}, "v.yaml", "v.yaml:3: not valid YAML"),
        ({"v.yaml": "a: ENC[AES256_GCM,data:AAAA]"}, "v.yaml", "v.yaml: encrypted by SOPS"),
        ({"dependency": "http://127.0.0.1:1/db"}, None, "cannot fetch the chart db from http://127.0.0.1:1/db"),
        ({"dependency": "file://../../../db"}, None, "leads out of the repository"),
    ],
)
def test_what_a_chart_lacks_is_named(repo, files, values, expected):
    if location := files.get("dependency"):
        dependency = f"dependencies: [{{name: db, version: 1.0.0, repository: '{location}'}}]"
        files = {f"{SHOP}/Chart.yaml": CHART[f"{SHOP}/Chart.yaml"] + dependency}
    repo.commit(CHART | files)
    assert expected in problem(read(repo, Source(path=SHOP, values=(values,) if values else ())))


@pytest.mark.parametrize("name", ['"a\\0b"', "--help", "[]", "a/../b"])
def test_an_odd_name_is_a_problem(repo, name):
    repo.commit(CHART | {f"{SHOP}/Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n"})
    assert problem(read(repo, SHOP)).startswith(f"{SHOP}/Chart.yaml: ")


def test_a_chart_reads_neither_disk_nor_network(repo, tmp_path):
    with http_server(tmp_path) as server:
        repo.commit(CHART | {f"{SHOP}/values.schema.json": json.dumps({"$ref": f"{server.url}/schema.json"})})
        assert names(read(repo, SHOP)) == ["shop-settings"]
        assert not server.requests
    link(repo, f"{SHOP}/outside", tmp_path / "runs")
    repo.commit()
    assert "leads out of the repository" in problem(read(repo, SHOP))


def test_the_users_environment_does_not_reach_helm(repo, monkeypatch, tmp_path):
    monkeypatch.setenv("AUDITOR_GIT_TOKEN", MARKER)
    script = tmp_path / "bin/helm"
    script.write_text(script.read_text().replace("exec", f"export -p > {tmp_path}/environment\nexec"))
    repo.commit(CHART)
    assert names(read(repo, SHOP))
    assert MARKER not in (tmp_path / "environment").read_text()


def test_an_endless_template_is_ended(repo):
    loop = "{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}"
    repo.commit(CHART | {f"{SHOP}/templates/loop.yaml": loop})
    assert "longer than the limit of 0.3 s" in problem(read(repo, SHOP, git=GitSettings(render_seconds=0.3)))


def test_a_chart_is_rendered_again_only_when_it_changes(repo):
    repo.commit(CHART)
    again = reader(repo, SHOP)
    assert "no connection" in problem(again.read(MemoryCluster(version=Unread("no connection"))))
    (before,) = again.read(cluster).manifests
    repo.commit({"README.md": "Hello"})
    assert again.read(cluster).manifests[0] is before
    repo.commit({f"{SHOP}/values.yaml": "level: debug"})
    assert again.read(cluster).manifests[0].body()["data"]["level"] == "debug"


def test_only_a_few_programs_run_at_once(repo, renderers, tmp_path):
    log = tmp_path / "turns"
    script = (
        f'#!/bin/sh\necho 1 >> {log}\nsleep 0.2\n{renderers.real / "helm"} "$@"\nend=$?\necho -1 >> {log}\nexit $end\n'
    )
    (renderers.folder / "helm").write_text(script)
    dated = "{apiVersion: v1, kind: ConfigMap, metadata: {name: dated}, data: {at: '{{ now }}'}}"  # varied
    repo.commit(CHART | {f"{SHOP}/templates/dated.yaml": dated})
    result = read(repo, *(Source(path=SHOP, release=f"shop-{n}", namespace=f"team-{n}") for n in range(8)))
    assert len(names(result)) == 16
    assert 1 < max(accumulate(map(int, log.read_text().split()))) <= PROGRAMS_AT_ONCE <= 6
