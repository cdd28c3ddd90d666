"""A Flux repository of 80 apps, beside `flux-local build all`, which only renders it; and the daemon on it."""

import os
import shutil
import statistics
import subprocess
import tempfile
import time

import pygit2

from auditor.render.helm import Release
from auditor.sandbox.programs import install
from auditor.sources.tree import Tree
from tests.apps.fleet import NAMESPACE, ORIGIN, applied_by, kustomization, release, source
from tests.benchmarks.chart_files import chart_files
from tests.benchmarks.daemon import until
from tests.benchmarks.fleet import fleet_files, load, objects_in, place_of
from tests.benchmarks.timing import holds, row, seconds
from tests.git.rendering import CLUSTER, renderer
from tests.support.objects import crd, namespace
from tests.support.product import Daemon, verify
from tests.support.repo import Repo

APPS = 80
# It needs a newer Python than auditor does, and its later GitPython a newer git than most systems have.
PEER = "flux-local==8.4.0", "GitPython<3.2"
CHART = "database"  # every fourth app is a release of it; the others are overlays


def measure(plane, home):
    repo, flags, count = deploy(plane, home)
    os.environ["PATH"] += f"{os.pathsep}{install('flux=2.8')}"
    subprocess.run([install("python=3.13") / "python", "-m", "venv", home / "peer"], check=True)
    subprocess.run([home / "peer/bin/pip", "install", "-q", *PEER], check=True, capture_output=True)

    def build():
        words = [home / "peer/bin/flux-local", "build", "all", "cluster", "--enable-helm"]
        built = subprocess.check_output(words, cwd=repo.path, text=True, stderr=subprocess.DEVNULL)
        assert built.count("\nkind: Deployment\n") == APPS

    def audit():
        report = verify(*flags)
        assert (report["status"], len(report["objects"])) == ("pass", count), report["errors"]

    def cold_audit():
        shutil.rmtree(os.environ["AUDITOR_CACHE_HOME"], ignore_errors=True)
        return seconds(audit, 1)

    peer = "`flux-local build all --enable-helm`", seconds(build, 3)
    cold = statistics.median(cold_audit() for _ in range(3))
    row(f"{APPS} apps of {count} objects, with an empty cache", cold, peer)
    holds(f"{APPS} apps with an empty cache", peer[1] / cold, "times faster", at_least=2)
    row("The same commit again", seconds(audit), peer)
    _commits(repo, flags)


def _commits(repo, flags):
    """Each commit is a new one, so that no render is found in the cache."""
    # A release drifts together with its Deployment.
    cases = (("an overlay", "app-1", "kustomization.yaml", 1), ("a release", "app-0", "release.yaml", 2))
    with Daemon(*flags) as daemon:
        for what, app, name, objects in cases:
            file = repo.path / f"apps/{app}/live/{name}"
            text, times, renders = file.read_text(), [], []
            for number in range(15):
                renders.append(_render(repo, app))
                for drifted, replicas in ((objects, 10 + number), (0, 9)):
                    file.write_text(text.replace(": 9\n", f": {replicas}\n"))
                    repo.git("commit", "-qm", "Scale", file)
                    times.append(until(daemon, f'auditor_objects{{status="drifted"}} {drifted}.0'))
                    time.sleep(0.2)
            peer = "auditor's render of that app alone", statistics.median(renders)
            ours = statistics.median(times[::2])  # the way back is cached
            row(f"Daemon: commit to `/metrics`, with {what} changed", ours, peer)
            holds(f"A commit that changes {what}", ours / peer[1], "times its render", at_most=1.5)


def _render(repo, app):
    """Its seconds, with nothing cached."""
    tree, folder = Tree(pygit2.Repository(repo.path), repo.git("rev-parse", "HEAD")), f"apps/{app}/live"
    with tempfile.TemporaryDirectory() as cache:
        fresh, started = renderer(cache=cache), time.perf_counter()
        if fresh.kustomization(tree, folder).manifests[0].key.kind == "HelmRelease":
            assert fresh.chart(tree, f"charts/{CHART}", Release(app), CLUSTER).manifests
        return time.perf_counter() - started


def deploy(plane, home):
    """The repository, the flags that audit it, and how many objects it has."""
    repo = Repo(home / "repo")
    repo.git("remote", "add", "origin", ORIGIN)
    repo.commit(_files())
    load(plane, [crd("source.toolkit.fluxcd.io", "GitRepository", plural="gitrepositorys")])
    load(plane, [crd("kustomize.toolkit.fluxcd.io", "Kustomization")])
    load(plane, [crd("helm.toolkit.fluxcd.io", "HelmRelease", version="v2")])
    plane.wait_for_definitions()
    count = 0
    for app, folder in [(NAMESPACE, "cluster"), *((f"app-{it}", f"apps/app-{it}/live") for it in range(APPS))]:
        built = objects_in([subprocess.check_output(["kustomize", "build", repo.path / folder], text=True)])
        count += len(load(plane, [applied_by(app, it) for it in built]))
        for body in (it for it in built if it["kind"] == "HelmRelease"):
            words = ["helm", "template", app, repo.path / "charts" / CHART, "--set=parts.part0.replicas=9"]
            rendered = subprocess.check_output(words, text=True)
            plane.kubectl("apply", "--server-side", "-n", body["spec"]["targetNamespace"], "-f", "-", stdin=rendered)
            count += len(objects_in([rendered]))
    return repo, ["--kubeconfig", plane.reader(), "--repo", repo.path], count


def _files():
    places, plain = [place_of(index) for index in range(APPS)], fleet_files(APPS)
    files = {f"charts/{CHART}/{path}": text for path, text in chart_files(CHART).items()}
    cluster = {
        "namespaces.yaml": [namespace(it) for it in sorted({NAMESPACE, *(at for at, _ in places)})],
        "sync.yaml": [source(), kustomization(NAMESPACE, "cluster")],
    }
    for index, (at, name) in enumerate(places):
        cluster[f"{name}.yaml"] = kustomization(name, f"apps/{name}/live")
        if index % 4:
            files[f"apps/{name}/base/app.yaml"] = plain[f"apps/{at}/{name}.yaml"]
            files[f"apps/{name}/base/kustomization.yaml"] = {"resources": ["app.yaml"]}
            overlay = {"resources": ["../base"], "replicas": [{"name": name, "count": 9}]}
        else:
            values = {"parts": {"part0": {"replicas": 9}}}
            body = release(name, f"charts/{CHART}", releaseName=name, targetNamespace=at, values=values)
            files[f"apps/{name}/live/release.yaml"], overlay = body, {"resources": ["release.yaml"]}
        files[f"apps/{name}/live/kustomization.yaml"] = overlay
    cluster["kustomization.yaml"] = {"resources": list(cluster)}
    return files | {f"cluster/{name}": content for name, content in cluster.items()}
