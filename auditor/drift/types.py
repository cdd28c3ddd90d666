"""A schema and the tables of defaults, compiled into what the diff asks of each field."""

import re
from functools import cached_property
from typing import Any

from msgspec import UNSET

from auditor.drift import defaults as tables
from auditor.model.discovery import Schema, Shape

_BUILT_IN = re.compile(r"io\.k8s\.(?:api|[\w-]+\.pkg\.apis?)\.(\w+(?:\.v\d+)?)(?:(?:alpha|beta)\d+)?\.(\w+)")
_SCHEMA_PROPS = "io.k8s.apiextensions-apiserver.pkg.apis.apiextensions.v1.JSONSchemaProps"


class Type:
    """Compiled as it is reached, since schemas are large and may be recursive."""

    def __init__(self, schema: Schema, shape: Shape, parent: "Type | None" = None, field: str = "") -> None:
        # A CRD's `items` and `additionalProperties` are published as untyped unions, and hold schemas all the same.
        target = _SCHEMA_PROPS if shape.target.startswith(f"{_SCHEMA_PROPS}Or") else shape.target
        self._schema, self._shape = schema, schema.types.get(target, shape)
        self._children: dict[str, Type] = {}
        named = _BUILT_IN.fullmatch(target)
        self.name = ".".join(named.groups()) if named else ""
        self.built_in: bool = bool(named) or (parent is not None and parent.built_in and not target)
        self.known = self._shape is not _FREE_FORM
        self.format = "quantity" if self._is_quantity() else self._shape.format
        self.is_map = isinstance(self._shape.values, Shape) and not self._shape.properties
        self.keys = tuple(shape.list_keys)
        self.is_set = shape.list_type == "set"
        keyed = bool(self.keys) or self.is_set
        self.atomic = (shape.map_type or self._shape.map_type) == "atomic" or (shape.type == "array" and not keyed)
        exceptions = (tables.ORDERED if keyed else tables.UNORDERED).get(parent.name if parent else "", "")
        self.ordered = keyed == (field in exceptions.split())

    def _is_quantity(self) -> bool:
        return self.name == "resource.Quantity" or (self._shape.int_or_string and "KMGTPE" in self._shape.pattern)

    def child(self, field: str) -> "Type":
        if field not in self._shape.properties:
            return self._values
        if field not in self._children:
            self._children[field] = Type(self._schema, self._shape.properties[field], self, field)
        return self._children[field]

    @cached_property
    def _values(self) -> "Type":
        values = self._shape.values
        return Type(self._schema, values, self) if isinstance(values, Shape) else FREE_FORM

    @cached_property
    def item(self) -> "Type":
        return Type(self._schema, self._shape.items, self) if self._shape.items else FREE_FORM

    @cached_property
    def defaults(self) -> dict[str, Any]:
        published = {name: it.default for name, it in self._shape.properties.items() if it.default is not UNSET}
        return published | tables.DEFAULTS.get(self.name, {})

    def drops(self, field: str, zero: Any) -> bool:
        """Whether declaring this empty value is the same as leaving the field out."""
        if not self.name:
            return False
        if field not in self._shape.properties:
            return True
        if zero == "":
            return field not in tables.KEPT_EMPTY.get(self.name, "").split()
        if isinstance(zero, dict | list):
            return zero == []
        return field in tables.DROPPED_EVERYWHERE or field in tables.DROPPED.get(self.name, "").split()

    @property
    def empty_matters(self) -> bool:
        """Whether `{}` differs from nothing. The server keeps it in custom objects, and controllers drop empty maps."""
        return self.name in tables.MEANINGFUL_WHEN_EMPTY if self.built_in else not self.is_map


_FREE_FORM = Shape()
FREE_FORM = Type(Schema("", {}), _FREE_FORM)


def root_type(schema: Schema) -> Type:
    return Type(schema, Shape(ref=schema.root))
