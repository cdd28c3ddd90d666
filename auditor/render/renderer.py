"""Turns charts and kustomizations into manifests, and does no work twice."""

import copy
import hashlib
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import msgspec

from auditor.model.manifests import Manifest
from auditor.model.objects import Unread
from auditor.model.settings import Settings
from auditor.model.sources import Source
from auditor.render import references
from auditor.render.charts import describe, gather, read_values
from auditor.render.helm import HelmRender, Release, helm
from auditor.render.kustomization import Inputs, Tracer
from auditor.render.kustomize import KustomizeBuild, kustomize, overlay
from auditor.render.layout import KUSTOMIZATION_FILES, kustomization_in
from auditor.render.live import Capabilities
from auditor.render.manifests import Parsed
from auditor.render.marks import has_marks, plain, render_marked
from auditor.render.variation import Variation, render_steadily
from auditor.sources.fetched import Fetched
from auditor.sources.memo import Memo
from auditor.sources.remotes import Remotes
from auditor.sources.tree import FOLDER, Tree, Unreadable, join, name_of

if TYPE_CHECKING:
    from auditor.render.stored import StoredRenders

Kustomization = dict[str, Any]
AskCluster = Callable[[], Capabilities | Unread]

_LOCATIONS = ("resources", "bases", "components", "helmCharts")


class Renderer:
    """For one audit, and any number of threads. Each method raises Unreadable.

    While its inputs stay the same, a render gives the very same Manifest objects. One that has a marked input is
    never kept on disk.
    """

    def __init__(self, settings: Settings, remotes: Remotes) -> None:
        self._settings, self._remotes = settings.git, remotes
        self._seconds = settings.git.render_seconds
        self._results, self._documents = Memo(), Memo()

    def chart(self, tree: Tree, folder: str, release: Release, cluster: Capabilities) -> Parsed:
        chart = gather(tree, folder, self._remotes)

        secret = [index for index, it in enumerate(release.parameters) if has_marks(it)]

        def steady(unwrapped: Release) -> Parsed:
            job = HelmRender(chart, unwrapped, cluster, secret)

            def run(variation: Variation) -> Parsed:
                parsed = job.run(variation, self._seconds)
                for kustomization in unwrapped.post_render:
                    parsed = overlay(
                        parsed, kustomization, chart.subject, unwrapped.namespace or cluster.namespace, self._seconds
                    )
                return parsed

            return render_steadily(job.templates, job.others, run)

        def render() -> Parsed:
            if has_marks(release):
                return render_marked(release, steady)
            programs = [helm(chart.subject), *([kustomize(chart.subject)] if release.post_render else [])]
            inputs = [chart.subject, chart.identity, release, cluster, [it.identity for it in programs]]
            return self._stored.get(inputs, lambda: steady(release), Parsed)

        return self._results.get((chart.identity, _digest(release), cluster), render)

    def source_chart(
        self, tree: Tree, source: Source, cluster: Capabilities, folder: str = ""
    ) -> tuple[Parsed, Fetched | None]:
        """A configured source's chart: the one that it names, or else the one in `folder`."""
        values = (*(read_values(tree, path) for path in source.values), source.inline_values or {})
        fetched = None
        if source.chart:
            repository, _, name = (
                (source.repository, "", source.chart) if source.repository else source.chart.rpartition("/")
            )
            fetched = self._remotes.chart(repository, name, source.version or "*")
            folder = f"{name_of(name)}-{fetched.revision}".replace("/", "-")  # as reports will name its files
            tree = Tree.of({folder: (fetched.tree, fetched.tree.top)})
        name = source.release or str(describe(tree, folder).get("name") or name_of(folder))
        return self.chart(tree, folder, Release(name, source.namespace or "", values), cluster), fetched

    def kustomization(
        self,
        tree: Tree,
        folder: str,
        *,
        edit: Callable[[Kustomization | None], Kustomization] | None = None,
        namespace: str = "",
        cluster: AskCluster | None = None,
        remote_bases: bool = False,
    ) -> Parsed:
        """`edit` is given the folder's own kustomization, or None, and gives the one to build."""
        found = tree.find(folder)
        if found is None or found.mode != FOLDER:
            raise Unreadable("no such folder in the commit", folder)
        own, tracer = kustomization_in(tree.folder(found.path)), self.tracer(tree)
        if edit is None:
            if own is None:
                raise Unreadable("the folder has no kustomization file", folder or ".")
            return self._build(tree, tracer, tracer.trace(own), namespace, cluster, remote_bases, private=False)
        body = edit(copy.deepcopy(tracer.settings(own)) if own else None)
        if any(has_marks(body.get(key)) for key in _LOCATIONS):
            raise Unreadable("a base or component is named by a Secret's value, or one that cannot be had", folder)
        path, private = own.path if own else join(found.path, KUSTOMIZATION_FILES[0]), has_marks(body)

        def build(unwrapped: Kustomization) -> Parsed:
            edited = tree.edited({path: msgspec.json.encode(unwrapped)})
            other = Tracer(edited, Memo()) if private else self.tracer(edited)
            inputs = other.trace(edited.folder(found.path).entries[name_of(path)])
            if inputs.faults and own:  # the file as it is written has the right line
                message = inputs.faults[0].args
                raise next((it for it in tracer.trace(own).faults if it.args == message), inputs.faults[0])
            return self._build(tree, other, inputs, namespace, cluster, remote_bases, private=private)

        return render_marked(body, build) if private else build(body)

    def overlay(self, manifests: Iterable[Manifest], kustomization: Kustomization) -> Parsed:
        """Builds a kustomization whose resources are these."""
        given = Parsed(list(manifests), [])
        return render_marked(kustomization, lambda it: overlay(given, it, "", "", self._seconds))

    def tracer(self, tree: Tree) -> Tracer:
        return Tracer(tree, self._documents)

    def sweep(self) -> None:
        """Forgets what has not been asked for since the last sweep."""
        self._results.sweep()
        self._documents.sweep()

    def _build(
        self,
        original: Tree,
        tracer: Tracer,
        inputs: Inputs,
        namespace: str,
        ask: AskCluster | None,
        trusted: bool,
        *,
        private: bool,
    ) -> Parsed:
        subject = inputs.kustomization.path
        tracer, inputs = references.with_remote_bases(tracer, inputs, self._remotes, trusted=trusted)
        charts = references.inflations(tracer.tree, inputs, self._remotes)
        cluster = ask() if ask and charts else Capabilities("", (), "default")
        if isinstance(cluster, Unread):
            message = f"cannot be rendered without the cluster's version and APIs: {cluster.reason}"
            raise Unreadable(message, subject, lasting=False)

        def build() -> Parsed:
            job = KustomizeBuild(tracer.tree, original, inputs, namespace)

            def steady() -> Parsed:
                jobs = {it: HelmRender(it.chart, it.release, it.capabilities(cluster)) for it in charts}

                def run(variation: Variation) -> Parsed:
                    rendered = {it.path: (it.use, each.run(variation, self._seconds)) for it, each in jobs.items()}
                    return job.run(rendered, self._seconds)

                templates = [text for it in jobs.values() for text in it.templates]
                return render_steadily(templates, [text for it in jobs.values() for text in it.others], run)

            if private:
                return steady()
            programs = [it.identity for it in (kustomize(subject), *([helm(subject)] if charts else []))]
            releases = [(it.chart.identity, it.release, it.capabilities(cluster)) for it in charts]
            return self._stored.get([job.inputs(), releases, programs], steady, Parsed)

        files = tuple(inputs.files.values()), tuple(inputs.links.items()), original.find(subject)
        inflated = tuple((it.chart.identity, _digest(it.release)) for it in charts)
        return self._results.get((subject, namespace, files, inflated, cluster), build)

    @cached_property
    def _stored(self) -> "StoredRenders":
        from auditor.render.stored import StoredRenders

        return StoredRenders(self._settings)


def _digest(release: Release) -> bytes:
    """Of its values, and of which of them are marked."""
    return hashlib.sha256(repr((release, plain(release))).encode()).digest()
