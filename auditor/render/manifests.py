"""One file's bytes to the Kubernetes objects in it."""

import re
from collections.abc import Iterator
from sys import intern
from typing import Any, NamedTuple

import msgspec

from auditor.model.manifests import Manifest
from auditor.model.objects import SECRET, Key, dig
from auditor.model.report import Problem
from auditor.model.secrets import KEY_NAME, encrypted_places, may_hold_secret, secret_places
from auditor.model.secrets import SOPS_VALUE as SOPS_VALUE
from auditor.parsing.documents import LimitError, Lines, MalformedError, ParseError, read_documents
from auditor.render.hooks import is_passing_hook

SUFFIXES = (".yaml", ".yml", ".json")
MAX_FILE_OBJECTS = 100_000

# These tools' own files look like manifests, and no server serves them.
_TOOL_GROUPS = re.compile(
    r"skaffold|kind\.(x-k8s|sigs\.k8s)\.io|(.+\.)?backstage\.io|(.+\.)?config\.k8s\.io|builtin|kpt\.dev|k3d\.io"
    r"|(kubeadm|audit|apiserver|kops)\.k8s\.io|eksctl\.io|(ctlptl|tilt|tanka|score|kuttl)\.dev|viaduct\.ai|garden\.io"
    r"|(cli|chainsaw)\.kyverno\.io|(kapp|kbld|vendir)\.k14s\.io|imgpkg\.carvel\.dev|meta\.pkg\.crossplane\.io"
    r"|k0sctl\.k0sproject\.io|test\.gatekeeper\.sh|config\.kubernetes\.io"
)
_TOOL_KINDS = {("v1", "Config")}
_BUILT_IN = re.compile(r"v1|([a-z]+|.+\.k8s\.io)/v\d\w*")
_LOCAL_ONLY = "config.kubernetes.io/local-config"
_LIST = re.compile(rb"List\b")
_MANIFEST_KEY = re.compile(rb"""apiVersion["']?\s*:\s*["']?[\w{$<]|kind["']?\s*:\s*["']?[A-Z]""")
# Templates, and JSON with comments or trailing commas, which other tools take.
_OTHER_SYNTAX = re.compile(rb"\{\{[^{\n]{1,500}\}\}|\{%|<%|%\{|\$\{")
_LOOSE_JSON = re.compile(rb"(^|\s)/[/*]|,\s*[]}]")


class Parsed(NamedTuple):
    manifests: list[Manifest]
    problems: list[Problem]


class _ItemLines(Lines):
    def note(self, container: Any, step: str | int, line: int) -> None:
        if type(step) is int:
            super().note(container, step, line)


def parse_manifests(data: bytes, file: str, namespace: str = "", *, expected: bool = False) -> Parsed:
    """`namespace` is for the objects that name none. A file that cannot be parsed yields no object.

    It is a problem too, unless it is plainly some other tool's and no manifest is `expected` in it.
    """
    parsed = Parsed([], [])
    if len(data) > MAX_FILE_OBJECTS and data.count(b"apiVersion") > MAX_FILE_OBJECTS:
        return _too_many(file)
    # Only the items of a List need more than their document's line.
    listed = b"items" in data and _LIST.search(data) and b"CustomResourceDefinition" not in data
    lines = _ItemLines() if listed else None
    try:
        documents = read_documents(data, file, lines)
    except ParseError as error:
        if expected or not _is_foreign(data, file, error):
            parsed.problems.append(Problem("git", error.message, file, error.line))
        return parsed
    for document in documents:
        encrypted = dig(document.value, "sops", "mac") is not None
        for body, line in _objects(document.value, document.line, lines):
            try:
                if manifest := _manifest(body, file, line, namespace, encrypted):
                    parsed.manifests.append(manifest)
            except ValueError as error:
                parsed.problems.append(Problem("git", str(error), file, line))
            if len(parsed.manifests) + len(parsed.problems) > MAX_FILE_OBJECTS:
                return _too_many(file)
    return parsed


def parse_rendered(output: bytes, file: str, namespace: str) -> Parsed:
    """The manifests' lines are those of the output. A problem has none, since nobody can look at the output."""
    manifests, problems = parse_manifests(output, file, namespace, expected=True)
    return Parsed(manifests, [Problem("git", f"in what it renders, {it.message}", file) for it in problems])


def _too_many(file: str) -> Parsed:
    return Parsed([], [Problem("git", f"the file has more than the limit of {MAX_FILE_OBJECTS:,} objects", file)])


def _is_foreign(data: bytes, file: str, error: ParseError) -> bool:
    if isinstance(error, LimitError) or _MANIFEST_KEY.search(data.replace(b"\0", b"")):  # UTF-16 too
        return False
    if file.lower().endswith(".json"):
        return bool(_LOOSE_JSON.search(data) or _OTHER_SYNTAX.search(data))
    return not isinstance(error, MalformedError) or bool(_OTHER_SYNTAX.search(data))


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


def _manifest(body: dict[str, Any], file: str, line: int, default_namespace: str, encrypted: bool) -> Manifest | None:
    """None for what is not meant for a cluster. Raises ValueError for what is, but could never be applied."""
    api_version, kind, metadata = body.get("apiVersion"), body.get("kind"), body.get("metadata")
    identity = (api_version, kind, dig(metadata, "name"), dig(metadata, "namespace")) if encrypted else ()
    if kind and metadata and any(str(part).startswith(SOPS_VALUE) for part in identity):
        raise ValueError(
            "SOPS has encrypted an object's kind or name, so no live object can be matched with it; "
            "encrypt it with --encrypted-regex '^(data|stringData)$'"
        )
    if not (api_version and kind and isinstance(api_version, str) and isinstance(kind, str)):
        capitalised = isinstance(kind, str) and kind[:1].isupper()
        if (api_version or capitalised) and dig(metadata, "name"):
            raise ValueError(f"an object has no {'kind' if api_version else 'apiVersion'}")
        return None
    group, _, version = map(intern, api_version.rpartition("/"))
    if _TOOL_GROUPS.fullmatch(group or version) or (api_version, kind) in _TOOL_KINDS:
        return None
    if metadata is None and not _BUILT_IN.fullmatch(api_version) and "spec" not in body:
        return None  # many programs' configuration files borrow `apiVersion` and `kind`
    annotations = dig(metadata, "annotations")
    if dig(annotations, _LOCAL_ONLY) in ("true", True):
        return None
    hook = is_passing_hook(body)
    name = dig(metadata, "name") or (hook and dig(metadata, "generateName"))
    namespace = dig(metadata, "namespace") or default_namespace
    if not name:
        raise ValueError(f"a {kind} has no metadata.name, so no live object can be matched with it")
    if not isinstance(name, str) or not isinstance(namespace, str):
        raise ValueError(f"the name or namespace of a {kind} is not text; quote it")
    if encrypted:
        body.pop("sops", None)
    if (group, kind) == SECRET and not _has_valid_keys(body):
        raise ValueError("a key of a Secret has more than letters, digits, `-`, `_` and `.`, so it may be a value")
    json = msgspec.json.encode(body)
    hidden = (*(secret_places(body) if may_hold_secret(json) else ()), *(encrypted_places(body) if encrypted else ()))
    return Manifest(Key(group, kind, namespace, name), version, file, line, msgspec.Raw(json), hook, encrypted, hidden)


def _has_valid_keys(secret: dict[str, Any]) -> bool:
    parts = (secret.get("data"), secret.get("stringData"))
    return all(KEY_NAME.fullmatch(key) for part in parts if isinstance(part, dict) for key in part)
