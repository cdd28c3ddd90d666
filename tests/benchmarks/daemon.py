"""The daemon, on a fleet. Memory and processor time are read from /proc."""

import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from auditor import verify, watch
from tests.benchmarks.fleet import fleet_files, objects_in
from tests.benchmarks.timing import auditor, holds, row, seconds
from tests.support.api import Api
from tests.support.product import Daemon, http_get


def _process_seconds(daemon):
    fields = Path(f"/proc/{daemon.process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def resident(daemon):
    return int(Path(f"/proc/{daemon.process.pid}/status").read_text().split("VmRSS:")[1].split()[0]) / 1024


def until(daemon, line):
    """Seconds until /metrics has the line. Scraping without a pause would take a core from the daemon, so each scrape
    waits for a new line in its log, or for 50 ms.
    """
    started = time.perf_counter()
    while True:
        logged, scraped = daemon.log_size(), time.perf_counter()
        if f"{line}\n" in http_get(f"{daemon.url}/metrics"):
            return time.perf_counter() - started
        assert time.perf_counter() - started < 120, line
        while daemon.log_size() == logged and time.perf_counter() < scraped + 0.05:
            time.sleep(0.001)


def _drifted(count):
    return f'auditor_objects{{status="drifted"}} {count}.0'


def measure(plane, repo, applications, get_all, one_get):
    flags = ["--kubeconfig", plane.reader(), "--repo", repo.path, "--state", repo.path.with_name("state")]
    files = {name: text for name, text in fleet_files(min(applications, 100)).items() if "/app-" in name}
    api, deployments = Api(plane), [it for it in objects_in(files.values()) if it["kind"] == "Deployment"]

    def scale(deployment, more):
        api.patch(deployment, {"spec": {"replicas": deployment["spec"]["replicas"] + more}})

    started = time.perf_counter()
    with Daemon(*flags) as daemon:
        row("Daemon: start to ready", time.perf_counter() - started, get_all)
        edits, commits = [], []
        for deployment, (name, text) in list(zip(deployments, files.items(), strict=True))[:9]:
            scale(deployment, 1)
            edits.append(until(daemon, _drifted(1)))
            scale(deployment, 0)
            until(daemon, _drifted(0))
            for content, drifted in ((text.replace("=info", "=debug"), 1), (text, 0)):
                (repo.path / name).write_text(content)
                repo.git("commit", "-qm", "Change", name)
                commits.append(until(daemon, _drifted(drifted)))
        row("Daemon: edit to `/metrics`", statistics.median(edits), one_get)
        row("Daemon: commit to `/metrics`", statistics.median(commits), one_get)
        row("Daemon: a scrape", seconds(lambda: http_get(f"{daemon.url}/metrics"), 21), one_get)
        with_state, without = (auditor("verify", *it, runs=3) for it in (flags, flags[:-2]))
        row("`verify --state`", with_state, ("`verify`", without))
        if applications <= 1000:
            holds("`verify --state` beyond `verify`", with_state - without, "s", at_most=1.1)

        def churn(deployment):
            for more in (1, 2) * (1000 // len(deployments)) + (1,):
                scale(deployment, more)

        started = time.perf_counter()
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(churn, deployments))
        rate = (2000 + len(deployments)) / (time.perf_counter() - started)
        for deployment in deployments:
            scale(deployment, 0)
        lag = until(daemon, _drifted(0))
        row(
            "Daemon: writes as fast as the server takes them",
            f"{rate:.0f} a second, {lag * 1000:.0f} ms behind at the end",
        )

        time.sleep(3)
        used = _process_seconds(daemon)
        time.sleep(30)
        row("Daemon: idle", f"{(_process_seconds(daemon) - used) / 30:.2%} of a core")
        row("Daemon: resident memory", f"{resident(daemon):.0f} MiB")

    settings = {"kubeconfig": plane.reader(), "repo": repo.path}
    row("Python: `auditor.verify`", seconds(lambda: _passes(verify(**settings)), 3), get_all)
    with watch(**settings) as audit:
        row("Python: `verify` in a `watch`", seconds(lambda: _passes(audit.verify()), 3), get_all)


def _passes(report):
    assert report.status == "pass", report.errors
