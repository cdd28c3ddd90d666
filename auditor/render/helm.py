"""Renders a chart with the real `helm template`, and traces each object back to its template."""

import re
from collections import Counter
from collections.abc import Container
from functools import cache, partial
from typing import Any, NamedTuple

import msgspec

from auditor.model.manifests import Manifest
from auditor.model.objects import CRD, Key
from auditor.parsing.documents import MAX_DOCUMENT_BYTES, read_documents
from auditor.render.charts import Chart, describe, read_values
from auditor.render.hooks import is_test
from auditor.render.layout import CHART_FILE
from auditor.render.live import Capabilities
from auditor.render.manifests import MAX_FILE_OBJECTS, Parsed, parse_rendered
from auditor.render.marks import leaves, map_leaves
from auditor.render.parameters import arguments_for
from auditor.render.sandbox import Program, find_program, sandbox
from auditor.render.variation import SETUP_FILE, Variation
from auditor.sources.memo import Memo
from auditor.sources.tree import Unreadable

__all__ = ["HelmRender", "Release", "describe", "read_values"]

# Looking back for the start of the line is many times as fast as `^`, which is tried at every byte.
_SOURCE = re.compile(rb"# Source: (?<![^\n]# Source: )[^/\n]+/(.+)\n")
_TEMPLATE = re.compile(r"(charts/[^/]+/)*templates/")
_HIDDEN = "templates/."  # Helm leaves these out of a folder, but not out of an archive
_CRDS = re.compile(r"(charts/[^/]+/)*crds/")


class Release(NamedTuple):
    """How a chart is installed. Any value in it may be marked as secret or unknown."""

    name: str
    namespace: str = ""  # the context's, if empty
    values: tuple[dict[str, Any], ...] = ()  # later ones win
    parameters: tuple[tuple[str, str, Any], ...] = ()  # `set`, `set-string` or `set-literal`; a name; a value
    default_values: dict[str, Any] | None = None  # in place of the chart's values.yaml
    version: str = ""  # in place of the chart's
    crds: bool = True  # whether those in crds/ are installed
    update_crds: bool = True  # otherwise they need only exist
    hooks: bool = True
    tests: bool = True
    post_render: tuple[dict[str, Any], ...] = ()  # kustomizations, without their resources


def helm(subject: str) -> Program:
    return find_program(subject, "cannot be rendered: helm is not on PATH", ("helm", "template"))


class HelmRender:
    """One chart and release, ready to be rendered in several variations."""

    def __init__(self, chart: Chart, release: Release, cluster: Capabilities, secret: Container[int] = ()) -> None:
        """`secret` has the numbers of the parameters that are a Secret's."""
        self._secret = secret
        self._subject, self._release, self._cluster = chart.subject, release, cluster
        self._namespace = release.namespace or cluster.namespace
        contents = chart.read()
        self._origins = {path: origin for path, (_, origin) in contents.items()}
        self._files = {path: data for path, (data, _) in contents.items() if not path.startswith(_HIDDEN)}
        if release.default_values is not None:
            self._files["values.yaml"] = msgspec.json.encode(release.default_values)
        if release.version:
            self._files[CHART_FILE] = _with_version(self._files[CHART_FILE], release.version)
        self._parsed = Memo()  # most of the output is the same in each variation
        self.templates = [data for path, data in self._files.items() if _TEMPLATE.match(path)]
        self.others = [data for path, data in self._files.items() if not _TEMPLATE.match(path)]
        self.others += [it.encode() for it in leaves((release.values, release.parameters)) if isinstance(it, str)]

    def run(self, variation: Variation, seconds: float) -> Parsed:
        """Raises Unreadable."""
        # A schema's `$ref` would be fetched from the network or the disk, and validation changes no manifest.
        arguments = ["--skip-schema-validation", f"--namespace={self._namespace}"]
        arguments += [f"--api-versions={api}" for api in self._cluster.apis]
        arguments += [f"--kube-version={self._cluster.version}"] if self._cluster.version else []
        arguments += ["--include-crds"] if self._release.crds else []
        arguments += [] if self._release.hooks else ["--no-hooks"]
        with sandbox(seconds, self._subject) as box:
            for index, values in enumerate(self._release.values):
                box.place(f"values-{index}.yaml", msgspec.json.encode(_varied(values, variation)))
                arguments.append(f"--values=tree/values-{index}.yaml")
            for index, (flag, name, given) in enumerate(self._release.parameters):
                value = str(_varied(given, variation))
                arguments += arguments_for(box, f"value-{index}", flag, name, value, is_secret=index in self._secret)
            files = {at: variation.rewrite(it, is_template=bool(_TEMPLATE.match(at))) for at, it in self._files.items()}
            box.pack("chart", files | {SETUP_FILE: variation.setup()}, self._origins)
            arguments += ["--", self._release.name, "./tree/chart.tgz"]
            output = box.run(helm(self._subject), arguments, {"TZ": variation.time_zone})
        return self._parse(variation.restore(output))

    def _parse(self, output: bytes) -> Parsed:
        start, *rest = _SOURCE.split(output)
        manifests: list[Manifest] = []
        problems, size, declaring = [], 0, cache(_lines_declaring)
        seen: Counter[tuple[str, str]] = Counter()
        for source, text in [(CHART_FILE.encode(), start), *zip(rest[::2], rest[1::2], strict=True)]:
            named = source.decode(errors="replace").strip()
            template = named if named in self._origins else CHART_FILE
            parsed = self._parsed.get(text, partial(parse_rendered, text, "", self._namespace))
            problems += [msgspec.structs.replace(it, file=self._origins[template]) for it in parsed.problems]
            for manifest in parsed.manifests:
                if (size := size + len(manifest.raw)) > MAX_DOCUMENT_BYTES or len(manifests) > MAX_FILE_OBJECTS:
                    raise Unreadable("what the chart renders is past the limits of a file", self._subject)
                if manifest.hook and not self._release.tests and is_test(manifest.body()):
                    continue
                kind = manifest.key.kind
                lines = declaring(self._files[template], kind)
                line = lines[min(seen[template, kind], len(lines) - 1)]
                seen[template, kind] += 1
                kept = not self._release.update_crds and manifest.key.type == CRD and bool(_CRDS.match(named))
                located = msgspec.structs.replace(manifest, file=self._origins[template], line=line, create_only=kept)
                manifests.append(located)
        return Parsed(_without_copies(manifests), problems)


def _without_copies(manifests: list[Manifest]) -> list[Manifest]:
    """Two subcharts may ship the very same CRD."""
    counts, distinct = Counter(it.key for it in manifests), dict[tuple[Key, bytes], Manifest]()
    for it in manifests:
        content = msgspec.json.encode(it.body(), order="sorted") if counts[it.key] > 1 else b""
        distinct.setdefault((it.key, content), it)
    return list(distinct.values())


def _with_version(description: bytes, version: str) -> bytes:
    """The line is replaced, since parsing would turn an `appVersion: 1.10` into 1.1."""
    line = b"version: " + msgspec.json.encode(version)
    changed, count = re.subn(rb"(?m)^version:.*", lambda _: line, description)
    return changed if count else msgspec.json.encode(read_documents(description)[0].value | {"version": version})


def _varied(value: Any, variation: Variation) -> Any:
    if not variation.in_values:
        return value
    return map_leaves(
        value, lambda it: variation.rewrite(it.encode(), is_template=False).decode() if isinstance(it, str) else it
    )


def _lines_declaring(template: bytes, kind: str) -> list[int]:
    """Where each object of the kind begins: at its `kind`, or at an `apiVersion` just before that."""
    lines = []
    for found in re.finditer(rb"kind:(?<![^\n]kind:) *[\"']?%s\b" % re.escape(kind.encode()), template):
        above = template.rfind(b"\n", 0, max(found.start() - 1, 0)) + 1
        lines.append(template.count(b"\n", 0, found.start()) + 1 - template.startswith(b"apiVersion:", above))
    return lines or [1]
