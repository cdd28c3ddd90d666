"""Reads kinds' schemas from the server's OpenAPI v3 documents."""

import time
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor

import msgspec
from msgspec import Raw, Struct, field

from auditor.cluster.connection import ApiError, Connection
from auditor.model.discovery import Schema, Shape
from auditor.model.listings import Versioned
from auditor.model.objects import Kind, Unread, api_version

_DOCUMENTS_AT_ONCE = 4
_PAUSES = (0.2, 0.8, 2.0)  # a new CRD's schema is published a moment after its kind is served


class _Link(Struct):
    url: str = field(name="serverRelativeURL")


class _Index(Struct):
    paths: dict[str, _Link]


class _Components(Struct):
    schemas: dict[str, Raw] = {}


class _Document(Struct):
    components: _Components = field(default_factory=_Components)


class _Tagged(Struct):
    kinds: list[dict[str, str]] = field(default_factory=list, name="x-kubernetes-group-version-kind")


class SchemaReader:
    """For any number of threads."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._urls: dict[Versioned, str] = {}  # of what was read; they hold a hash of the content
        self._documents: dict[str, Future[_Definitions]] = {}

    def forget_documents(self) -> None:
        """They are megabytes each, and are kept only while more of their kinds may be asked for."""
        self._documents = {}

    def read(self, wanted: Iterable[Versioned], *, patient: bool = True) -> dict[Versioned, Schema | Unread]:
        """The schemas that are new, or have changed since they were last read."""
        schemas = self._read_once(set(wanted))
        for pause in _PAUSES if patient else ():
            if late := {it for it, found in schemas.items() if isinstance(found, ApiError) and found.status == 404}:
                time.sleep(pause)
                schemas |= self._read_once(late)
        return {
            key: it if isinstance(it, Schema) else Unread(f"cannot read the schema of {Kind(*key[:2])}: {it}")
            for key, it in schemas.items()
        }

    def _read_once(self, wanted: set[Versioned]) -> dict[Versioned, Schema | Exception]:
        try:
            index = msgspec.json.decode(self._connection.get("/openapi/v3"), type=_Index).paths if wanted else {}
        except (ApiError, msgspec.DecodeError) as error:
            return {versioned: error for versioned in wanted if versioned not in self._urls}
        links = {it: index.get(f"{'apis' if it[0] else 'api'}/{api_version(it[0], it[2])}") for it in wanted}
        changed = {it: link.url for it, link in links.items() if link and link.url != self._urls.get(it)}
        schemas: dict[Versioned, Schema | Exception] = {
            it: ApiError(404, "the server publishes none") for it in wanted if not links[it] and it not in self._urls
        }
        with ThreadPoolExecutor(_DOCUMENTS_AT_ONCE) as pool:
            documents = {url: self._document(url, pool) for url in changed.values()}
        for versioned, url in changed.items():
            try:
                schemas[versioned] = documents[url].result().schema(versioned)
                self._urls[versioned] = url
            except (ApiError, msgspec.DecodeError) as error:
                self._documents.pop(url, None)
                if versioned not in self._urls:
                    schemas[versioned] = error
        return schemas

    def _document(self, url: str, pool: ThreadPoolExecutor) -> "Future[_Definitions]":
        if (document := self._documents.get(url)) is None:
            path = url.partition("?")[0]  # without the hash, since an outdated one is redirected
            document = self._documents[url] = pool.submit(lambda: _Definitions(self._connection.get(path)))
        return document


class _Definitions:
    """Of one document. Each is decoded when a kind first needs it, and most are needed by several."""

    def __init__(self, document: bytes) -> None:
        self._texts = msgspec.json.decode(document, type=_Document).components.schemas
        self._decoded: dict[str, tuple[Shape, list[str]]] = {}

    def schema(self, versioned: Versioned) -> Schema:
        tag = dict(zip(("group", "kind", "version"), versioned, strict=True))
        named = (it for it in self._texts.items() if it[0].endswith(f".{tag['kind']}"))
        root = next((name for name, text in named if tag in msgspec.json.decode(text, type=_Tagged).kinds), "")
        if not root:
            raise ApiError(404, "the server publishes none")
        schema, names = Schema(root, {}), [root]
        for name in names:  # grows
            if name in self._texts and name not in schema.types:
                schema.types[name], targets = self._decode(name)
                names += targets
        return schema

    def _decode(self, name: str) -> tuple[Shape, list[str]]:
        """With the names that it refers to."""
        if name not in self._decoded:
            shapes = [msgspec.json.decode(self._texts[name], type=Shape)]
            for shape in shapes:  # grows
                shapes += shape.properties.values()
                shapes += [it for it in (shape.items, shape.values) if isinstance(it, Shape)]
            self._decoded[name] = shapes[0], [it.target for it in shapes if it.ref or it.all_of]
        return self._decoded[name]
