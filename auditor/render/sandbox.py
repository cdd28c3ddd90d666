"""A scratch copy of a render's inputs, and the limits under which a program works on it."""

import contextlib
import gzip
import os
import re
import resource
import select
import shutil
import signal
import subprocess
import tarfile
import tempfile
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from auditor.parsing.documents import MAX_FILE_BYTES
from auditor.sources.tree import Unreadable

MAX_INPUT_BYTES = 256 * 2**20
MAX_MEMORY_BYTES = 2 * 2**30
# Each takes 50 MiB or more, and a container sees all of its node's cores, whatever its own limits are.
PROGRAMS_AT_ONCE = min((os.cpu_count() or 1) + 2, 6)
_TURNS = threading.Semaphore(PROGRAMS_AT_ONCE)
_MAX_MESSAGE = 600
# Inputs that may give a Secret: by name, encrypted, or out of sight in an archive or in UTF-16.
_SENSITIVE = re.compile(rb"secret|stringData|ENC\[|\A\x1f\x8b|\A\xff\xfe|\A\xfe\xff", re.IGNORECASE)
# The programs quote their input in errors. These phrases are theirs alone, and so are safe to pass on.
_CAUSES = re.compile(
    r"no matches for Id|failed to find unique target for patch|no resource matches strategic merge patch"
    r"|already registered id|cycle detected|unknown field|missing metadata\.name|missing Resource metadata"
    r"|invalid literal source|does not exist; cannot merge or replace|(add|remove|replace) operation does not apply"
    r"|unable to parse SM or JSON patch|MalformedYAMLError|kustomization\.yaml is empty|nothing selected by"
    r"|nil pointer evaluating|can't evaluate field|wrong type for value|no template|YAML parse error|parse error"
    r"|execution error|missing in charts/ directory|chart requires kubeVersion|library charts are not installable"
    r"|invalid release name|unknown flag: --[a-z-]+|cannot unmarshal|did not find expected|out of memory"
)


class Program(NamedTuple):
    path: str
    verb: str

    def __str__(self) -> str:
        return f"{os.path.basename(self.path)} {self.verb}"

    @property
    def identity(self) -> tuple[str, int, int, str]:
        """What changes with its version. Asking would take as long as a render, so only a launcher is asked."""
        real = os.path.realpath(self.path)
        try:
            status, version = os.stat(real), ""
            if status.st_size < 2**20 or not os.path.basename(real).startswith(os.path.basename(self.path)):
                with sandbox(10, "") as box, contextlib.suppress(RenderFailed):
                    version = box.run(self._replace(verb="version"), ["--client"] * (self.verb == "kustomize")).hex()
        except OSError as error:
            raise Unreadable(f"cannot run {self.path}: {error.strerror}", lasting=False) from None
        return real, status.st_size, status.st_ctime_ns, version


def find_program(subject: str, complaint: str, *choices: tuple[str, str]) -> Program:
    """The first that is on PATH. Each is a name and a verb."""
    for name, verb in choices:
        if path := shutil.which(name):
            return Program(os.path.abspath(path), verb)
    raise Unreadable(complaint, subject, lasting=False)


class RenderFailed(Unreadable):
    """The program ran, and refused its input."""

    said = ""  # in its own words, which may quote a Secret


class RenderSandbox:
    def __init__(self, home: Path, seconds: float, subject: str) -> None:
        self.home = home
        self.copy = home / "tree"
        self._seconds, self._subject = seconds, subject
        self._origins: dict[str, str] = {}  # each copy's path in the repository
        self._placed: dict[str, bytes] = {}
        self._folders: set[str] = set()
        self._bytes = 0

    def place(self, path: str, data: bytes, origin: str | None = None) -> None:
        self._note(path, data, origin)
        target = f"{self.copy}/{path}"
        if (folder := os.path.dirname(target)) not in self._folders:
            os.makedirs(folder, exist_ok=True)
            self._folders.add(folder)
        with open(target, "wb") as file:
            file.write(data)

    def pack(self, folder: str, files: Mapping[str, bytes], origins: Mapping[str, str]) -> None:
        """As FOLDER.tgz, with what was placed in the folder. So many files would take as long to make as a render."""
        for path, data in files.items():
            self._note(f"{folder}/{path}", data, origins.get(path))
        blocks: list[bytes] = []
        for path in sorted(it for it in self._placed if it.startswith(f"{folder}/")):
            member, data = tarfile.TarInfo(path), self._placed[path]
            member.size = len(data)
            blocks += member.tobuf(tarfile.GNU_FORMAT), data, bytes(-len(data) % tarfile.BLOCKSIZE)
        self.copy.mkdir(exist_ok=True)
        (self.copy / f"{folder}.tgz").write_bytes(gzip.compress(b"".join(blocks), compresslevel=0))

    def link(self, path: str, target: str) -> None:
        (self.copy / path).parent.mkdir(parents=True, exist_ok=True)
        (self.copy / path).symlink_to(self.copy / target)

    def run(self, program: Program, arguments: list[str], variables: Mapping[str, str] = {}) -> bytes:
        """The program's output. Raises Unreadable."""
        title, nowhere = str(program), str(self.home / "home")
        environment = {"HOME": nowhere, "PATH": nowhere, "TMPDIR": str(self.home), "KUBECONFIG": os.devnull}
        environment |= {"GOGC": "400", "GOMEMLIMIT": str(MAX_MEMORY_BYTES // 2)}  # a fifth of a short run is collecting
        environment |= {"GOMAXPROCS": "1"}  # they work on one thread, and Go's idle ones would take cores from others
        with _TURNS, tempfile.TemporaryFile(dir=self.home) as output, tempfile.TemporaryFile(dir=self.home) as errors:
            process = subprocess.Popen(
                [*program, *arguments],
                cwd=self.home,
                env={**environment, **variables},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=errors,
                start_new_session=True,  # so that its children can be ended with it
            )
            try:
                _limit(process.pid, self._seconds)
                _wait(process, self._seconds)
            except subprocess.TimeoutExpired:
                message = f"{title} took longer than the limit of {self._seconds:g} s (git.render_seconds)"
                raise Unreadable(message, self._subject, lasting=False) from None
            finally:
                if process.poll() is None:
                    os.killpg(process.pid, signal.SIGKILL)
                    process.wait()
            if os.fstat(output.fileno()).st_size > MAX_FILE_BYTES:
                raise Unreadable(f"{title} wrote more than the limit of {MAX_FILE_BYTES >> 20} MiB", self._subject)
            if process.returncode:
                errors.seek(0)
                said = errors.read(2**16).decode(errors="replace")
                failure = self._failure(title, process.returncode, said)
                failure.said = said
                raise failure
            output.seek(0)
            return output.read()

    def _note(self, path: str, data: bytes, origin: str | None) -> None:
        self._bytes += len(data)
        if self._bytes > MAX_INPUT_BYTES:
            raise Unreadable(f"its files are larger than the limit of {MAX_INPUT_BYTES >> 20} MiB", self._subject)
        self._placed[path] = data
        if origin:
            self._origins[path] = origin

    def _failure(self, title: str, status: int, errors: str) -> RenderFailed:
        said = " ".join(line for line in errors.splitlines() if not line.startswith(("# Warning", "Use --debug")))
        said = said.replace(f"{self.copy}/", "").replace("../tree/", "").replace(str(self.home), "")
        if status < 0 or not said.strip():
            return RenderFailed(f"{title} ended with status {status}", self._subject, lasting=False)
        if any(map(_SENSITIVE.search, self._placed.values())):
            causes = ", ".join(dict.fromkeys(match[0] for match in _CAUSES.finditer(said)))
            causes = ": ".join(filter(None, [causes, self._quoted_template(errors)]))
            text = f"{causes or 'for a cause of its own'} (run it yourself for the message, which may quote a Secret)"
        else:
            text = " ".join(said.removeprefix("Error: ").split())
            text = text if len(text) <= _MAX_MESSAGE else f"…{text[-_MAX_MESSAGE:]}"
        return RenderFailed(f"{title} failed: {text}", *self._place_in(said))

    def _quoted_template(self, said: str) -> str:
        """What a chart says of missing values, if that is in a template word for word; or the field that it lacks."""
        told = re.search(r"execution error at \([^)]*\): (.{8,300})", said)
        templates = (data for path, data in self._placed.items() if "/templates/" in path)
        if told and any(re.search(rb'(fail|required)\s+["`]' + re.escape(told[1].encode()), it) for it in templates):
            return told[1]
        return next(reversed(re.findall(r" at <(\$?\.Values[.\w]{1,200})>:", said)), "")

    def _place_in(self, said: str) -> tuple[str, int | None]:
        """The last template that a message names, and its line."""
        for name, line in reversed(re.findall(r"/(templates/[^\s:]+)(?::(\d{1,6})\b)?", said)):
            copies = sorted((path for path in self._origins if path.endswith(f"/{name}")), key=len)
            if copies:
                return self._origins[copies[0]], int(line) if line else None
        return self._subject, None


@contextlib.contextmanager
def sandbox(seconds: float, subject: str) -> Iterator[RenderSandbox]:
    """`subject` is the file that failures are reported at."""
    try:
        with tempfile.TemporaryDirectory(prefix="auditor-render-") as home:
            yield RenderSandbox(Path(home).resolve(), seconds, subject)
    except OSError as error:
        raise Unreadable(f"cannot be rendered: {error.strerror}", subject, lasting=False) from None
    except ValueError:
        raise Unreadable("cannot be rendered: a name holds a character that no program can be given", subject) from None


def _wait(process: subprocess.Popen[bytes], seconds: float) -> None:
    """With a time-out, `wait` polls, and is up to 50 ms late. On Linux the end of a process can be waited for."""
    with contextlib.suppress(AttributeError, OSError), open(os.pidfd_open(process.pid), "rb") as end:
        waiting = select.poll()
        waiting.register(end)
        seconds = seconds if waiting.poll(min(seconds, 86400) * 1000) else 0
    process.wait(seconds)


def _limit(pid: int, seconds: float) -> None:
    """Set from outside, since running code between fork and exec is not safe beside threads. Linux only."""
    limits = {
        resource.RLIMIT_DATA: MAX_MEMORY_BYTES,
        resource.RLIMIT_FSIZE: 4 * MAX_FILE_BYTES,
        resource.RLIMIT_CPU: int(seconds + 1) * 2,  # ends it even if auditor is killed first
        resource.RLIMIT_CORE: 0,
    }
    for name, most in limits.items():
        with contextlib.suppress(AttributeError, OSError, ValueError):
            resource.prlimit(pid, name, (most, most))
