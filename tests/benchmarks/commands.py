"""The commands that run once, on a fleet."""

import json
import os
import shutil
import statistics

from auditor.report import FORMATS
from tests.benchmarks.fleet import fleet_files, place_of
from tests.benchmarks.timing import auditor, command, holds, row, seconds
from tests.support.audits import objective
from tests.support.repo import Repo

MEMORY = {"path": "spec.template.spec.containers[*].resources.limits.memory", "op": "lte", "value": "2Gi"}
_TIMES_FASTER = {30: 0.37, 3000: 13}  # by the number of objects


def measure(plane, repo, applications, kustomize):
    """Returns the peers' times that the daemon's figures stand beside."""
    home, files = repo.path.parent, fleet_files(applications)
    cluster = ["--kubeconfig", plane.reader()]
    flags = [*cluster, "--repo", repo.path]
    kubectl = [plane.programs / "kubectl", "--kubeconfig", plane.kubeconfig, "--cache-dir", plane.home / "cache"]
    get_all = (
        "`kubectl get -o json`",
        command(*kubectl, "get", "deploy,svc,cm", "-A", "-o", "json", "--show-managed-fields", runs=3),
    )
    one_get = "one `kubectl get`", command(*kubectl, "get", "deployment", "app-0", "-n", "team-0", runs=9)
    diff = command(*kubectl, "diff", "--server-side", "--concurrency=8", "-R", "-f", repo.path / "apps", runs=3)

    ours = auditor("verify", *flags, "-o", "json")
    plain = "`verify --repo`", ours
    row("`verify --repo`", ours, ("`kubectl diff`", diff))
    row("`verify --repo`", ours, get_all)
    row("The same with an empty cache", statistics.median(_cold(flags) for _ in range(3)), ("`kubectl diff`", diff))
    if least := _TIMES_FASTER.get(applications * 3):
        holds("`verify --repo` beside `kubectl diff`", diff / ours, "times as fast", at_least=least)

    places = [place_of(index) for index in range(0, applications, max(1, applications // 200))]
    checks = [objective(name, kind="deploy", namespace=at, resource_name=name, **MEMORY) for at, name in places]
    (home / "spec.json").write_text(json.dumps(checks, indent=1))
    each = seconds(lambda: [plane.kubectl("get", "deploy", name, "-n", at, "-o", "json") for at, name in places], 1)
    row(
        f"`verify --spec`, {len(checks)} checks",
        auditor("verify", *cluster, "--spec", home / "spec.json"),
        ("a `kubectl get` each", each),
    )
    row(f"`lint`, {len(checks)} checks", auditor("lint", home / "spec.json"), one_get)
    row("`--help`", auditor("--help"), ("`kubectl --help`", command(kubectl[0], "--help")))

    before = home / "before"
    row("`snapshot`", auditor("snapshot", *flags, "--out", before), get_all)
    row("`verify --baseline`", auditor("verify", *flags, "--baseline", before), get_all)
    row("`verify --baseline --snapshot`", auditor("verify", "--baseline", before, "--snapshot", before), get_all)

    def variant(name, contents):
        other = Repo(home / name)
        other.commit(contents)
        return [*cluster, "--repo", other.path]

    row("One giant file", auditor("verify", *variant("giant", {"all.yaml": "---\n".join(files.values())})), plain)
    row(
        "30 of the objects in git",
        auditor("verify", *variant("small", {k: v for k, v in fleet_files(10).items() if "/app-" in k})),
        plain,
    )
    drifted = variant(
        "drifted", {name: text.replace("edition: first", "edition: next") for name, text in files.items()}
    )
    for format in FORMATS:
        row(f"All drifted, `-o {format}`", auditor("verify", *drifted, "-o", format, status=1, runs=3), plain)
    if applications <= 1000:  # kustomize itself takes quadratic time
        built = variant("kustomized", files | {"kustomization.yaml": {"resources": list(files)}})
        peer = "`kustomize build`", command(kustomize, "build", built[-1], runs=3)
        row("A Kustomize source", auditor("verify", *built, runs=1), peer)
        row("The same commit again", auditor("verify", *built), peer)
    return get_all, one_get


def _cold(flags):
    shutil.rmtree(os.environ["AUDITOR_CACHE_HOME"], ignore_errors=True)
    return auditor("verify", *flags, "-o", "json", runs=1)
