"""One file's bytes to the Kubernetes objects in it."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from auditor.model.objects import Key, Manifest, dig
from auditor.model.report import Problem
from auditor.parsing.documents import Lines, ParseError, read_documents

SUFFIXES = (".yaml", ".yml", ".json")

# These tools' own files look like manifests, and no server serves them.
_TOOL_GROUPS = re.compile(
    r"skaffold|kind\.(x-k8s|sigs\.k8s)\.io|(.+\.)?backstage\.io|(.+\.)?config\.k8s\.io|builtin|kpt\.dev|k3d\.io"
    r"|kubeadm\.k8s\.io|audit\.k8s\.io|eksctl\.io|ctlptl\.dev|(cli|chainsaw)\.kyverno\.io|kuttl\.dev|viaduct\.ai"
)
_TOOL_KINDS = {("v1", "Config"), ("apiserver.k8s.io/v1alpha1", "AdmissionConfiguration")}
_HOOKS = ("helm.sh/hook", "argocd.argoproj.io/hook")
_LIST = re.compile(rb"List\b")


class Parsed(NamedTuple):
    manifests: list[Manifest]
    problems: list[Problem]


def parse_manifests(data: bytes, file: str, namespace: str = "") -> Parsed:
    """`namespace` is for the objects that name none. A file that cannot be parsed yields no object."""
    parsed = Parsed([], [])
    # Only the items of a List need more than their document's line.
    lines = Lines() if b"items" in data and _LIST.search(data) and b"CustomResourceDefinition" not in data else None
    try:
        documents = read_documents(data, file, lines)
    except ParseError as error:
        return Parsed([], [Problem("git", error.message, file, error.line)])
    for document in documents:
        for body, line in _objects(document.value, document.line, lines):
            try:
                if manifest := _manifest(body, file, line, namespace):
                    parsed.manifests.append(manifest)
            except ValueError as error:
                parsed.problems.append(Problem("git", str(error), file, line))
    return parsed


def _objects(value: Any, line: int, lines: Lines | None) -> Iterator[tuple[dict[str, Any], int]]:
    if not isinstance(value, dict):
        return
    kind, items = value.get("kind"), value.get("items", False)
    if not (isinstance(kind, str) and kind.endswith("List") and (items is None or isinstance(items, list))):
        yield value, line
        return
    for index, item in enumerate(items or ()):
        if isinstance(item, dict) and kind != "List":
            item = {"apiVersion": value.get("apiVersion"), "kind": kind.removesuffix("List")} | item
        yield from _objects(item, lines.of(items, index, line) if lines else line, lines)


def _manifest(body: dict[str, Any], file: str, line: int, default_namespace: str) -> Manifest | None:
    """None for what is not meant for a cluster. Raises ValueError for what is, but could never be applied."""
    api_version, kind, metadata = body.get("apiVersion"), body.get("kind"), body.get("metadata")
    if not (api_version and kind and isinstance(api_version, str) and isinstance(kind, str)):
        capitalised = isinstance(kind, str) and kind[:1].isupper()
        if (api_version or capitalised) and dig(metadata, "name"):
            raise ValueError(f"an object has no {'kind' if api_version else 'apiVersion'}")
        return None
    group, _, version = api_version.rpartition("/")
    if _TOOL_GROUPS.fullmatch(group or version) or (api_version, kind) in _TOOL_KINDS:
        return None
    annotations = dig(metadata, "annotations")
    hook = isinstance(annotations, dict) and any(map(annotations.get, _HOOKS))
    name = dig(metadata, "name") or (hook and dig(metadata, "generateName"))
    namespace = dig(metadata, "namespace") or default_namespace
    if not name:
        raise ValueError(f"a {kind} has no metadata.name, so no live object can be matched with it")
    if not isinstance(name, str) or not isinstance(namespace, str):
        raise ValueError(f"the name or namespace of a {kind} is not text; quote it")
    encrypted = dig(body, "sops", "mac") is not None
    if encrypted:
        del body["sops"]
    try:
        raw = msgspec.Raw(msgspec.json.encode(body))
    except UnicodeError:
        raise ValueError(f"a {kind} holds half of a surrogate pair") from None
    return Manifest(Key(group, kind, namespace, name), version, file, line, raw, hook, encrypted)
