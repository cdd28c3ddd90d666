"""Inputs that are not fleets."""

import io
import subprocess
import time

from ruamel.yaml import YAML

from tests.benchmarks.daemon import resident, until
from tests.benchmarks.fleet import fleet_files, load, objects_in
from tests.benchmarks.timing import auditor, command, row
from tests.support import engine
from tests.support.api import Api
from tests.support.objects import crd
from tests.support.product import Daemon
from tests.support.repo import GIT_ENVIRONMENT, Repo


def _huge_definition(number):
    """As YAML in block style, since that is how operators ship them."""
    definition, text = crd("example.com", f"Huge{number}"), io.StringIO()
    fields = {f"field{n}": {"description": "Words about the field. " * 8, "type": "string"} for n in range(5000)}
    definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"] = fields
    YAML().dump(definition, text)
    return text.getvalue()


def measure(plane, home):
    kubectl = [plane.programs / "kubectl", "--kubeconfig", plane.kubeconfig, "--cache-dir", plane.home / "cache"]

    def audited(name, files):
        repo = Repo(home / name)
        repo.commit(files)
        diff = command(*kubectl, "diff", "--server-side", "--concurrency=8", "-R", "-f", repo.path / "apps", runs=3)
        return repo, ["--kubeconfig", plane.reader(), "--repo", repo.path], ("`kubectl diff`", diff)

    files = {f"apps/huge{n}.yaml": _huge_definition(n) for n in range(5)}
    load(plane, objects_in(files.values()))
    plane.wait_for_definitions()
    _, flags, diff = audited("huge", files)
    row("Five CRDs of 1.3 MB", auditor("verify", *flags), diff)

    groups = [f"g{n}.example.com" for n in range(50)]
    load(plane, [crd(group, "Widget") for group in groups])
    plane.wait_for_definitions()
    widgets = [
        {
            "apiVersion": f"{group}/v1",
            "kind": "Widget",
            "metadata": {"name": f"w{n}", "namespace": "default"},
            "spec": {"size": n},
        }
        for group in groups
        for n in range(20)
    ]
    load(plane, widgets)
    _, flags, diff = audited("kinds", {"apps/widgets.yaml": widgets})
    row("50 custom kinds, 1,000 objects", auditor("verify", *flags), diff)

    files = fleet_files(1000)
    deployments = [it for it in load(plane, objects_in(files.values())) if it["kind"] == "Deployment"]
    repo, flags, diff = audited("fleet", files)
    auditor("snapshot", *flags, "--out", home / "long-ago", runs=1)
    _add_commits(repo, 20_000)
    row(
        "`verify --baseline`, 3,000 objects, 20,000 commits later",
        auditor("verify", *flags, "--baseline", home / "long-ago"),
        diff,
    )

    engine.install(plane)
    load(plane, [engine.policy("no-privileged")])
    pods = load(plane, [_pod_of(it, n) for it in deployments for n in range(4)])
    reports = load(plane, [engine.report(it, "no-privileged") for it in (*deployments, *pods)])
    listing = (
        "`kubectl get -o json` of them",
        command(*kubectl, "get", "deploy,svc,cm,pods,policyreports", "-A", "-o", "json", runs=3),
    )
    row(
        "3,000 objects, 4,000 Pods, 5,000 reports: `snapshot`",
        auditor("snapshot", *flags, "--out", home / "before"),
        listing,
    )
    row("The same: `verify --baseline`", auditor("verify", *flags, "--baseline", home / "before"), listing)
    started = time.perf_counter()
    with Daemon(*flags, "--state", home / "state") as daemon:
        row("The same: the daemon's start", time.perf_counter() - started, listing)
        Api(plane).delete(reports[0]["metadata"]["ownerReferences"][0] | {"metadata": deployments[0]["metadata"]})
        lag = until(daemon, 'auditor_shortcuts_total{severity="catastrophic",type="workload_deleted"} 1.0')
        row("The same: a deletion to `/metrics`", lag, ("one `kubectl get`", command(*kubectl, "get", "ns", "default")))
        row("The same: resident memory", f"{resident(daemon):.0f} MiB")


def _pod_of(deployment, number):
    metadata = deployment["metadata"]
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": metadata["name"], "uid": metadata["uid"]}
    place = {"name": f"{metadata['name']}-{number}", "namespace": metadata["namespace"], "ownerReferences": [owner]}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": place, "spec": deployment["spec"]["template"]["spec"]}


def _add_commits(repo, count):
    commit = "commit refs/heads/main\ncommitter test <test@example.com> 1800000000 +0000\ndata 0\n"
    stream = f"{commit}from refs/heads/main^0\n{commit * (count - 1)}"
    subprocess.run(
        ["git", "-C", repo.path, "fast-import", "--quiet"], input=stream.encode(), env=GIT_ENVIRONMENT, check=True
    )
