"""What a model says about each place in its JSON: the type, the default, and how a list's items are told apart."""

import enum
import functools
from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import inspect

from trimtab.kubeapi.codec import Json, to_wire
from trimtab.kubeapi.model import Model

Path = tuple[str | int, ...]


class _Absent(enum.Enum):
    ABSENT = "absent"


ABSENT: Any = _Absent.ABSENT

_ANY = inspect.AnyType()


class Shape:
    def __init__(self, info: inspect.Type, schema: Json | None = None, field: inspect.Field | None = None) -> None:
        self.options = list(_alternatives(info))
        self.schema = schema or {}
        self.field = field

    def option(self, *types: type[Any]) -> Any:
        return next((option for option in self.options if isinstance(option, types)), None)

    @property
    def is_required(self) -> bool:
        return bool(self.field and self.field.required)

    @functools.cached_property
    def default(self) -> Any:
        """What the model reads where the field is absent, as JSON. ABSENT if there is no such value."""
        field = self.field
        if field is None or field.required:
            return ABSENT
        value = field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()
        return ABSENT if value is None else to_wire(value)

    @functools.cached_property
    def fields(self) -> dict[str, "Shape"]:
        """By their names on the wire. It is empty unless this is a model."""
        struct, schemas = self.option(inspect.StructType), self.schema.get("properties", {})
        fields = struct.fields if struct else ()
        return {field.encode_name: Shape(field.type, schemas.get(field.encode_name), field) for field in fields}

    @functools.cached_property
    def item(self) -> "Shape":
        """Of a list's items, or a map's values."""
        if sequence := self.option(inspect.CollectionType):
            return Shape(sequence.item_type, self.schema.get("items"))
        mapping, schema = self.option(inspect.DictType), self.schema.get("additionalProperties")
        return Shape(mapping.value_type, schema if isinstance(schema, dict) else None) if mapping else _UNKNOWN

    def child(self, step: str | int) -> "Shape":
        return self.fields.get(step, self.item) if isinstance(step, str) else self.item

    @property
    def list_keys(self) -> list[str]:
        return list(self.schema.get("x-kubernetes-list-map-keys", ()))


def _alternatives(info: inspect.Type) -> Iterator[inspect.Type]:
    if isinstance(info, inspect.Metadata):
        yield from _alternatives(info.type)
    elif isinstance(info, inspect.UnionType):
        for member in info.types:
            yield from _alternatives(member)
    elif not isinstance(info, inspect.NoneType):
        yield info


_UNKNOWN = Shape(_ANY)


@functools.cache
def shape_of(model: type[Model]) -> Shape:
    return Shape(inspect.type_info(model))


def child_of(value: Any, step: str | int) -> Any:
    if isinstance(value, dict):
        return value.get(step, ABSENT)
    return value[step] if isinstance(value, list) and isinstance(step, int) and step < len(value) else ABSENT


def value_at(value: Any, path: Path) -> Any:
    return functools.reduce(child_of, path, value)


def children(value: Any) -> Iterator[tuple[str | int, Any]]:
    if isinstance(value, dict):
        yield from value.items()
    elif isinstance(value, list):
        yield from enumerate(value)


def copied(value: Any) -> Any:
    return msgspec.json.decode(msgspec.json.encode(value))
