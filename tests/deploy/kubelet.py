"""Runs a manifest's container as a local process, since the control plane has no kubelet.

Arguments, variables, files and the account's token are the manifest's own. Only the mount paths and the address move.
"""

import contextlib
import json
import os
import re
import subprocess
from pathlib import Path

from auditor.sandbox.control_plane import free_port
from tests.support.product import AUDITOR, eventually, http_get

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def apply(plane, folder, *flags):
    """Applies a kustomization, and returns its objects as the server holds them."""
    output = plane.kubectl("apply", "-k", DEPLOY / folder, "--warnings-as-errors", "-o", "json", *flags)
    return json.loads(output)["items"]


def named(objects, kind, name):
    """A generated ConfigMap's name goes on with a hash."""
    return next(it for it in objects if it["kind"] == kind and it["metadata"]["name"].startswith(name))


class Pod:
    def __init__(self, plane, workload, home, *, name="auditor-0", claims=None):
        self.spec, self.name, self.home = workload["spec"]["template"]["spec"], name, home
        self.address = f"127.0.0.1:{free_port()}"
        self._containers = {it["name"]: it for it in self.spec.get("initContainers", []) + self.spec["containers"]}
        namespace = ("--namespace", workload["metadata"]["namespace"])
        volumes = {it["name"]: it for it in self.spec["volumes"]}
        self._paths = {"/dev/termination-log": home / "termination-log"}
        for container in self._containers.values():
            for mount in container["volumeMounts"]:
                claim = volumes.get(mount["name"], {}).get("persistentVolumeClaim")
                path = claims[claim["claimName"]] if claim else home / mount["name"]
                path.mkdir(parents=True, exist_ok=True)
                self._paths[mount["mountPath"]] = path
        for volume in volumes.values():
            if "configMap" in volume:
                found = plane.kubectl("get", "configmap", volume["configMap"]["name"], *namespace, "-o", "json")
                for file, text in json.loads(found)["data"].items():
                    (home / volume["name"] / file).write_text(self.local(text))
        token = plane.kubectl("create", "token", self.spec["serviceAccountName"], *namespace)
        self._kubeconfig = plane.write_kubeconfig(home / "kubeconfig", token.strip())

    def local(self, text):
        """The text, with the Pod's paths and address replaced by their places here."""
        text = re.sub(r"[\d.]+:9797", self.address, text).replace("$(POD_NAME)", self.name)
        return re.sub(f"(?<![\\w.])({'|'.join(self._paths)})\\b", lambda found: str(self._paths[found[0]]), text)

    def environment(self, container):
        own = {it["name"]: self.local(it["value"]) for it in self._containers[container]["env"] if "value" in it}
        path = f"{Path(AUDITOR[0]).parent}{os.pathsep}{os.environ['PATH']}"
        return os.environ | own | {"KUBECONFIG": str(self._kubeconfig), "PATH": path}

    def exec(self, container, *command, **env):
        command = [self.local(part) for part in command]
        environment = self.environment(container) | env
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)

    def log(self, container):
        return (self.home / f"{container}.log").read_text()

    @contextlib.contextmanager
    def running(self, container, **env):
        """Starts the container, and waits for its probes."""
        spec = self._containers[container]
        command = [self.local(part) for part in spec.get("command", ["auditor"]) + spec.get("args", [])]
        with (self.home / f"{container}.log").open("w") as log:
            process = subprocess.Popen(command, env=self.environment(container) | env, stdout=log, stderr=log)
        try:
            for probe in filter(None, map(spec.get, ("startupProbe", "readinessProbe", "livenessProbe"))):
                eventually(lambda probe=probe: process.poll() is not None or self._passes(container, probe))
                assert process.poll() is None, self.log(container)
            yield process
        finally:
            process.kill()
            process.wait()
        assert "Traceback" not in self.log(container), self.log(container)

    def _passes(self, container, probe):
        if "exec" in probe:
            return self.exec(container, *probe["exec"]["command"]).returncode == 0
        with contextlib.suppress(OSError):
            return bool(http_get(f"http://{self.address}{probe['httpGet']['path']}"))
