"""Drives the product as users do: through its command line and its HTTP port."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from auditor.report import render
from auditor.sandbox.control_plane import free_port
from auditor.store.control import Request, ask
from tests.support.repo import as_yaml

AUDITOR = [str(Path(sys.executable).with_name("auditor"))]


def _crashed(stderr):
    return "Traceback" in stderr or "internal error" in stderr


def auditor(*arguments, env=None):
    done = subprocess.run(
        [*AUDITOR, *map(str, arguments)], env=os.environ | (env or {}), capture_output=True, text=True, timeout=300
    )
    assert not _crashed(done.stderr), done.stderr
    return done


def verify(*flags, env=None):
    """The JSON report, whose status has been checked against the exit status."""
    done = auditor("verify", "-o", "json", *flags, env=env)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    assert done.returncode == {"pass": 0, "fail": 1, "error": 2}[report["status"]]
    return report


def statuses(report):
    return {f"{it['kind']}/{it['name']}": it["status"] for it in report["objects"]}


def verdicts(report):
    return {it["name"]: it["status"] for it in report["checks"]}


def eventually(probe, seconds=60):
    """Waits for a true value, and returns it. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, f"still {value!r} after {seconds} s"
        time.sleep(0.05)
    return value


def http_get(url):
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, timeout=30) as response:
        return response.read().decode()


class Daemon:
    """`auditor run`, ready on entering the block and killed on leaving it."""

    def __init__(self, *flags, env=None, wait=True):
        self.url = f"http://127.0.0.1:{free_port()}"
        self._wait = wait
        self._log = tempfile.NamedTemporaryFile("a")  # noqa: SIM115
        command = [*AUDITOR, "run", "--listen", self.url.removeprefix("http://"), *map(str, flags)]
        self.process = subprocess.Popen(command, env=os.environ | (env or {}), stdout=self._log, stderr=self._log)

    def __enter__(self):
        try:
            eventually(lambda: not self._wait or self.ready(), 120)
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        assert not _crashed(self.log()), self.log()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def ready(self):
        assert self.process.poll() is None, self.log()
        with contextlib.suppress(OSError):
            return bool(http_get(f"{self.url}/readyz"))

    def log(self):
        return Path(self._log.name).read_text()

    def log_size(self):
        return os.stat(self._log.name).st_size

    def metric(self, metric, /, **labels):
        """The sum of the samples that have these labels, or None if there are none."""
        values = [
            sample.value
            for family in text_string_to_metric_families(http_get(f"{self.url}/metrics"))
            for sample in family.samples
            if sample.name == metric and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None

    def wait_for(self, value, metric, /, **labels):
        eventually(lambda: self.metric(metric, **labels) == value)


class Site:
    """A repository and a namespace, audited with read-only credentials."""

    def __init__(self, plane, repo, namespace):
        self.plane, self.repo, self.namespace = plane, repo, namespace
        self.home = repo.path.parent
        self.state = self.home / "state"
        self.cluster_flags = ["--kubeconfig", plane.reader(), "--namespace", namespace]
        self.flags = [*self.cluster_flags, "--repo", repo.path]
        plane.kubectl("create", "namespace", namespace)

    def kubectl(self, *arguments, stdin=None):
        return self.plane.kubectl("--namespace", self.namespace, *arguments, stdin=stdin)

    def apply(self, content):
        self.kubectl("apply", "-f", "-", stdin=as_yaml(content))

    def deploy(self, files):
        self.repo.commit(files)
        self.apply("\n---\n".join(map(as_yaml, files.values())))

    def write(self, name, value):
        """A spec or configuration file, outside the repository."""
        (self.home / name).write_text(value if isinstance(value, str) else json.dumps(value, indent=1))
        return self.home / name

    def verify(self, *flags, env=None):
        return verify(*self.flags, *flags, env=env)

    def daemon(self, *flags, **options):
        return Daemon(*self.flags, "--state", self.state, *flags, **options)

    def status(self):
        """The running daemon's own report."""
        return json.loads(render(ask(self.state, Request("report"), 60).report, "json"))

    def events(self):
        return json.loads(auditor("events", "--state", self.state, "-o", "json").stdout)
