"""A source's `helm` options, as the release that Argo CD asks `helm template` for."""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from auditor.model.objects import Object, Unread
from auditor.parsing.documents import ParseError
from auditor.render.argo.globs import is_glob, matches_path
from auditor.render.argo.source import Source, derived
from auditor.render.charts import read_values
from auditor.render.helm import Release
from auditor.render.manifests import Parsed
from auditor.render.marks import has_marks, plain
from auditor.render.values import parse_marked
from auditor.sources.tree import FOLDER, Tree, Unreadable, join


def render(source: Source) -> Parsed:
    options = source.options.get("helm") or {}
    cluster = source.capabilities(options)
    if isinstance(cluster, Unread):
        raise source.recipe.fault(f"its chart needs the cluster's version: {cluster.reason}", lasting=False)
    release = Release(
        name=plain(options.get("releaseName")) or source.recipe.key.name,
        namespace=plain(options.get("namespace")) or source.namespace or cluster.namespace,
        values=(*_value_files(source, options), _inline_values(source, options)),
        parameters=tuple(_parameters(source, options)),
        crds=not options.get("skipCrds"),
        tests=False,  # Argo CD never runs them
    )
    return source.context.renderer.chart(source.tree, source.folder, release, cluster)


def _value_files(source: Source, options: Object) -> Iterator[Object]:
    """A file counts once, and where it is named rather than where a pattern finds it."""
    places = [(written, *_place(source, written)) for written in options.get("valueFiles") or ()]
    taken = {(holder.revision, path) for _, holder, path in places}
    read = set()
    for written, holder, path in places:
        found = _files(holder.tree, path)
        if not found and not options.get("ignoreMissingValueFiles"):
            named = "that a Secret's value names" if has_marks(written) else written
            raise source.recipe.fault(f"the values file {named} does not exist")
        for file in found:
            if (holder.revision, file) not in read and (file == path or (holder.revision, file) not in taken):
                read.add((holder.revision, file))
                yield read_values(holder.tree, file)


def _files(tree: Tree, path: str) -> list[str]:
    if is_glob(path):
        return sorted((it.path for it in tree.walk() if matches_path(path, it.path)), key=lambda it: it.split("/"))
    return [path] if tree.find(path) else []


def _place(source: Source, written: Any) -> tuple[Source, str]:
    """A path starts at the chart, or with `/` at its repository's root, or with `$NAME/` at another source's."""
    text = plain(written)
    if "://" in text:
        raise source.recipe.fault("a values file at a URL is not fetched; commit it, or name its repository by `ref`")
    head, _, rest = text.partition("/")
    if head in source.references:
        holder, path = source.references[head], plain(source.expand(rest))
    elif head.startswith("$") and rest and not plain(source.expand(head)):
        raise source.recipe.fault("a values file starts with a `$` name that no source has as its `ref`")
    else:
        holder, path = source, plain(source.expand(text))
        path = path if path.startswith("/") else join(source.folder, path)
    return holder, posixpath.normpath(path.lstrip("/"))


def _inline_values(source: Source, options: Object) -> Any:
    if options.get("valuesObject") is not None:
        return options["valuesObject"]
    text = options.get("values") or ""
    try:
        values = parse_marked(text) or {}
    except ParseError as error:
        cause = "" if has_marks(text) else f", at their line {error.line}: {error.message}"
        raise source.recipe.fault(f"its inline values cannot be read{cause}") from None
    if not isinstance(values, dict):
        raise source.recipe.fault("its inline values are not a mapping")
    return values


def _parameters(source: Source, options: Object) -> Iterator[tuple[str, str, Any]]:
    for parameter in options.get("parameters") or ():
        value = source.expand(parameter.get("value"))
        text = plain(value)
        if isinstance(text, str) and "," in text and text[0] + text[-1] != "{}":  # which would be a list
            value = derived(re.sub(r"(?<!\\),", r"\\,", text), value)
        yield "set-string" if parameter.get("forceString") else "set", plain(parameter["name"]), value
    for parameter in options.get("fileParameters") or ():
        holder, path = _place(source, parameter["path"])
        entry = holder.tree.find(path)
        if entry is None or entry.mode == FOLDER:
            raise Unreadable("the file of a Helm parameter does not exist", path)
        yield "set-literal", plain(parameter["name"]), holder.tree.read(entry).decode()
