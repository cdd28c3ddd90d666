"""Reads the configured sources of one commit: the whole tree, if there are none."""

from collections.abc import Callable, Collection, Hashable
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec.structs import replace

from auditor.apps.flux import release_mark
from auditor.model.apps import App
from auditor.model.manifests import Manifest
from auditor.model.objects import Key, Unread
from auditor.model.report import Problem
from auditor.model.settings import Settings, any_glob
from auditor.render.layout import CHART_FILE, Selection, kustomization_in
from auditor.render.live import Capabilities
from auditor.render.manifests import Parsed
from auditor.render.parts import Part, find_parts, unnamed_chart
from auditor.render.plain import PlainFiles
from auditor.sources.tree import FOLDER, Entry, Tree, Unreadable, join, within
from auditor.sources.urls import split_url

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

    from auditor.render.kustomization import Inputs, Tracer
    from auditor.render.renderer import Renderer
    from auditor.sources.fetched import Fetched

T = TypeVar("T")
MAX_OBJECTS = 250_000

_SAMPLED_FILES = 24
_PREVIEWED_AT_ONCE = 200

# Takes manifests that will probably be in the checkout, and how many each stands for. Any thread may call it.
Previewer = Callable[[list[Manifest], int], None]
Files = dict[tuple[str, bool], dict[Entry, Parsed]]  # by the source's id, and whether it names the file


@dataclass
class Desired:
    """A checkout in the making."""

    manifests: list[Manifest] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    apps: list[App] = field(default_factory=list)
    faults: list[Problem] = field(default_factory=list)
    lasting: bool = True


@dataclass
class SourceReader:
    commit: str
    tree: Tree
    settings: Settings
    selection: Selection
    renderer: "Callable[[], Renderer]"  # most repositories need none
    capabilities: Callable[[], Capabilities | Unread]
    files: Files  # those parsed last time; then this time's
    preview: Previewer | None = None
    stores_files: bool = False

    def read(self, claimed: Collection[str] = ()) -> Desired:
        """Without the `claimed` folders, which apps render."""
        one_pass = _Pass(self, claimed)
        with one_pass.resources:
            desired = one_pass.read()
        self.files = self.files | one_pass.files if claimed else one_pass.files
        self.preview = None
        return desired

    @cached_property
    def tracer(self) -> "Tracer":
        return self.renderer().tracer(self.tree)


class _Pass:
    def __init__(self, reader: SourceReader, claimed: Collection[str]) -> None:
        self._reader, self._tree, self._preview, self._claimed = reader, reader.tree, reader.preview, claimed
        self._desired = Desired()
        self._unread: list[Unreadable] = []
        self._taken: dict[str, set[Entry | str]] = {}  # files and kustomizations, by default namespace
        self._repeats = 0
        self._app = App(id="")  # the source at hand
        self._renders: dict[Hashable, Future[Any]] = {}
        self.files: Files = {}
        self.resources = ExitStack()

    def read(self) -> Desired:
        reader, desired = self._reader, self._desired
        parts = find_parts(self._tree, reader.settings, reader.selection, self._claimed)
        named = {name: self._trace(part.kustomization) for name, part in parts.items() if part.kustomization}
        repo = split_url(reader.settings.repo or "").url
        left_out = any_glob(reader.settings.leave_out.apps).match
        for name, part in parts.items():
            if part.chart and not left_out(name):
                self._start_chart(name, part)
            elif part.kustomization and not (left_out(name) or named[name].faults):
                self._start_build(name, named[name], part)
        for name, part in parts.items():
            self._app = App(id=name, source=repo, revisions=(reader.commit,))
            if left_out(name):
                self._app = replace(self._app, status="ignored", reason="left out by the configuration")
            elif problems := self._source(part, named):
                self._app = replace(self._app, status="not_audited", reason=str(problems[0]))
            desired.apps.append(self._app)
        return desired

    def _source(self, part: Part, named: "dict[str, Inputs]") -> list[Problem]:
        desired = self._desired
        found_before, problems_before = len(desired.manifests) + self._repeats, len(desired.problems)
        self._unread = []
        try:
            if part.fault:
                raise part.fault
            if part.chart:
                self._chart(part)
            elif part.kustomization:
                self._add(self._build(named[self._app.id], part))
            elif part.file:
                self._parse([part.file], part, expected=True)
            else:
                self._folder(part, list(named.values()))
        except Unreadable as error:
            self._unread.append(error)
        desired.lasting &= all(it.lasting for it in self._unread)
        problems = [*(it.problem for it in self._unread), *desired.problems[problems_before:]]
        empty = len(desired.manifests) + self._repeats == found_before
        if empty and self._reader.settings.sources and not problems and not part.yields:
            problems = [Problem("git", "the source gives no manifest", part.path or self._app.id)]
        desired.problems[problems_before:] = problems
        passing = [it.problem for it in self._unread if not it.lasting]  # such as a remote base whose server is down
        desired.faults += [it for it in problems if it.line and it not in passing]
        return problems

    def _chart(self, part: Part) -> None:
        from auditor.render.charts import describe

        source = part.source
        if source.chart:
            self._app = replace(self._app, source=split_url(source.repository or "").url, revisions=())
        parsed, fetched, cluster = self._start_chart(self._app.id, part).result()
        release = source.release or describe(*((fetched.tree, "") if fetched else (self._tree, part.path))).get("name")
        marks = (release_mark(source.namespace or cluster.namespace, str(release)),)
        self._app = replace(self._app, marks=marks, revisions=(fetched.revision,) if fetched else self._app.revisions)
        self._add(parsed)

    def _folder(self, part: Part, named: "list[Inputs]") -> None:
        layout, files = part.layout, part.layout.files
        self._unread += [*layout.unread, *map(unnamed_chart, layout.charts)]
        found = [self._trace(entry) for entry in layout.kustomizations]
        named = [*named, *(self._trace(entry) for entry in self._claimed_kustomizations(part))]
        if found:
            self._build_deployed(found, named, part)
        if found or named:
            taken = {path for inputs in (*found, *named) for path in inputs.files}
            self._repeats += sum(entry.path in taken for entry in files)
            files = [entry for entry in files if entry.path not in taken]
        if self._preview and (stride := len(files) // _SAMPLED_FILES) > 4:
            sample = self._plain_files(part, expected=False).parse(files[::stride])
            self._preview([it for parsed in sample if isinstance(parsed, Parsed) for it in parsed.manifests], stride)
        self._parse(files, part, expected=False)

    def _claimed_kustomizations(self, part: Part) -> list[Entry]:
        """They tell which of the others are their bases, or their alternatives."""
        folders = (self._tree.find(it) for it in sorted(self._claimed) if within(it, part.path))
        found = (kustomization_in(self._tree.folder(it.path)) for it in folders if it and it.mode == FOLDER)
        return list(filter(None, found))

    def _build_deployed(self, found: "list[Inputs]", named: "list[Inputs]", part: Part) -> None:
        from auditor.render.overlays import deployed, unclear

        eligible = {it.folder for it in found if self._reader.selection.takes(it.kustomization.path)}
        unknown = [it.faults[0] for it in found if it.folder in eligible and not it.is_understood]
        if unknown or not all(it.lasting for it in part.layout.unread):
            self._unread += unknown
            return
        roots = deployed(found, eligible, named, part.path)
        for inputs in (it for it in roots if not it.faults):
            self._start_build(self._app.id, inputs, part)
        builds = [self._build(inputs, part) for inputs in roots]
        builders: dict[Key, Parsed] = {}
        if any(builders.setdefault(it.key, built) is not built for built in builds for it in built.manifests):
            raise unclear(roots, part.path)
        for built in builds:
            self._add(built)

    def _trace(self, kustomization: Entry) -> "Inputs":
        return self._reader.tracer.trace(kustomization)

    def _build(self, inputs: "Inputs", part: Part) -> Parsed:
        namespace = part.source.namespace or ""
        taken = self._taken.setdefault(namespace, set())
        if inputs.faults or inputs.folder in taken:
            self._unread += inputs.faults
            self._repeats += 1
            return Parsed([], [])
        taken.add(inputs.folder)
        try:
            return self._start_build(self._app.id, inputs, part).result()
        except Unreadable as error:
            self._unread.append(error)
            return Parsed([], [])

    def _start_chart(self, name: str, part: Part) -> "Future[tuple[Parsed, Fetched | None, Capabilities]]":
        renderer, cluster = self._reader.renderer(), self._reader.capabilities()

        def render() -> "tuple[Parsed, Fetched | None, Capabilities]":
            if isinstance(cluster, Unread):
                message = f"cannot be rendered without the cluster's version and APIs: {cluster.reason}"
                raise Unreadable(message, join(part.path, CHART_FILE), lasting=False)
            parsed, fetched = renderer.source_chart(self._tree, part.source, cluster, part.path)
            return self._previewed(parsed, name), fetched, cluster

        return self._start(name, render)

    def _start_build(self, app: str, inputs: "Inputs", part: Part) -> "Future[Parsed]":
        reader, namespace, trusted = self._reader, part.source.namespace or "", part.source.remote_bases
        build = partial(reader.renderer().kustomization, self._tree, inputs.folder, cluster=reader.capabilities)
        return self._start(
            (inputs.folder, namespace), lambda: self._previewed(build(namespace=namespace, remote_bases=trusted), app)
        )

    def _previewed(self, parsed: Parsed, app: str) -> Parsed:
        manifests = [replace(it, app=app) for it in parsed.manifests]
        if self._preview:
            self._preview(manifests, 1)
        return Parsed(manifests, parsed.problems)

    def _start(self, key: Hashable, render: Callable[[], T]) -> "Future[T]":
        """Renders run side by side, each from the first time that it is asked for."""
        if key not in self._renders:
            self._renders[key] = self._pool.submit(render)
        return self._renders[key]

    @cached_property
    def _pool(self) -> "ThreadPoolExecutor":
        from concurrent.futures import ThreadPoolExecutor

        from auditor.render.sandbox import PROGRAMS_AT_ONCE

        pool = ThreadPoolExecutor(PROGRAMS_AT_ONCE, "auditor-render")
        self.resources.callback(pool.shutdown, cancel_futures=True)
        return pool

    def _parse(self, entries: list[Entry], part: Part, *, expected: bool) -> None:
        """The loop that a re-read spends its time in."""
        namespace, app = part.source.namespace or "", self._app.id
        before, now = self._reader.files.get((app, expected), {}), self.files.setdefault((app, expected), {})
        taken, manifests, problems = (
            self._taken.setdefault(namespace, set()),
            self._desired.manifests,
            self._desired.problems,
        )
        store = self._reader.settings.git if self._reader.stores_files else None
        unparsed = list(dict.fromkeys(it for it in entries if it not in before and it not in taken))
        coming = zip(unparsed, self._plain_files(part, expected=expected).parse(unparsed, store), strict=True)
        new, previewed = dict[Entry, Parsed | Unreadable](), len(manifests)
        for entry in entries:
            if entry in taken:
                self._repeats += 1
                continue
            if self._preview and len(manifests) >= previewed + _PREVIEWED_AT_ONCE:
                self._preview(manifests[previewed:], 1)
                previewed = len(manifests)
            while (parsed := before.get(entry) or new.get(entry)) is None:
                new.update([next(coming)])
            if isinstance(parsed, Unreadable):
                self._unread.append(parsed)
                continue
            taken.add(entry)
            now[entry] = parsed
            manifests += parsed.manifests
            problems += parsed.problems
            if len(manifests) + len(problems) > MAX_OBJECTS:
                message = f"the files after this one are not read: the limit is {MAX_OBJECTS:,} objects"
                raise Unreadable(message, entry.path)

    def _plain_files(self, part: Part, *, expected: bool) -> PlainFiles:
        return PlainFiles(self._tree, self._app.id, part.source.namespace or "", expected=expected)

    def _add(self, parsed: Parsed) -> None:
        self._desired.manifests += [
            it if it.app == self._app.id else replace(it, app=self._app.id) for it in parsed.manifests
        ]
        self._desired.problems += parsed.problems
