"""Six charts, beside `helm template | kubectl diff`. BENCH_CHARTS may name a folder of unpacked ones instead."""

import itertools
import json
import os
import shutil
import statistics
import subprocess
from pathlib import Path

from tests.benchmarks.chart_files import CHARTS, chart_files
from tests.benchmarks.fleet import objects_in
from tests.benchmarks.timing import holds, row, seconds
from tests.support.product import verify
from tests.support.repo import Repo

RUNS = 7


def measure(plane, home):
    repo, flags, count = deploy(plane, home)
    charts, cache = sorted((repo.path / "charts").iterdir()), Path(os.environ["AUDITOR_CACHE_HOME"])
    kubectl = [plane.programs / "kubectl", "--kubeconfig", plane.kubeconfig, "--cache-dir", plane.home / "cache"]

    def template_and_diff():
        for chart in charts:
            with subprocess.Popen(_template(chart), stdout=subprocess.PIPE) as helm:
                words = [*kubectl, "diff", "--server-side", "--concurrency=8", "-n", chart.name, "-f", "-"]
                done = subprocess.run(words, stdin=helm.stdout, capture_output=True)
            # It takes a password that is made anew for a difference.
            assert (helm.returncode, done.returncode) in ((0, 0), (0, 1)), done.stderr

    def audit():
        report = verify(*flags)
        assert (report["status"], len(report["objects"])) == ("pass", count), report["errors"]

    def change(chart):
        values = chart / "values.yaml"
        repo.commit({values: f"{values.read_text()}\n# {repo.git('rev-parse', 'HEAD')}\n"})

    def after(prepare, runs):
        times = []
        for _ in range(runs):
            prepare()
            times.append(seconds(audit, 1))
        return times

    peer = "`helm template` into `kubectl diff`", seconds(template_and_diff, RUNS)
    in_turn = itertools.cycle(charts)
    cold = sorted(after(lambda: shutil.rmtree(cache, ignore_errors=True), RUNS))[RUNS // 2]
    rounds = [after(lambda: change(next(in_turn)), len(charts)) for _ in range(3)]
    changed = [statistics.median(of_chart) for of_chart in zip(*rounds, strict=True)]
    for what, ours, least in (
        (f"{len(charts)} charts of {count} objects, with an empty cache", cold, 2.5),
        ("The same commit again", seconds(audit, RUNS), 5),
        ("A commit that changes one chart, the mean of all", sum(changed) / len(changed), 5),
    ):
        row(what, ours, peer)
        holds(what, peer[1] / ours, "times faster", at_least=least)

    workload = next(it for it in verify(*flags)["objects"] if it["kind"] == "Deployment")
    image = json.dumps([{"op": "replace", "path": "/spec/template/spec/containers/0/image", "value": "other"}])
    plane.kubectl("patch", "deployment", workload["name"], "-n", workload["namespace"], "--type=json", "-p", image)
    assert [it["name"] for it in verify(*flags)["objects"] if it["status"] != "in_sync"] == [workload["name"]]


def deploy(plane, home):
    """The repository, the flags that audit it, and how many objects it has."""
    repo, count = Repo(home / "repo"), 0
    if folder := os.environ.get("BENCH_CHARTS"):
        shutil.copytree(folder, repo.path / "charts")
    else:
        repo.commit({f"charts/{it}/{path}": text for it in CHARTS for path, text in chart_files(it).items()})
    repo.commit()
    charts = sorted((repo.path / "charts").iterdir())
    for chart in charts:
        manifests = subprocess.check_output(_template(chart), text=True)
        plane.kubectl("create", "namespace", chart.name)
        plane.kubectl("apply", "--server-side", "-n", chart.name, "-f", "-", stdin=manifests)
        count += sum(map(bool, objects_in([manifests])))
    sources = [{"path": f"charts/{it.name}", "release": it.name, "namespace": it.name} for it in charts]
    (config := home / "auditor.yaml").write_text(json.dumps({"sources": sources}))
    return repo, ["--kubeconfig", plane.reader(), "--repo", repo.path, "--config", config], count


def _template(chart):
    return ["helm", "template", chart.name, chart, "--namespace", chart.name, "--include-crds", "--skip-tests"]
