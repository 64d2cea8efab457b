"""Reads an object that need not fit its model: a partial one, or one that was stored before a rule.

Bounds are not enforced. A field that is missing, or of the wrong type, reads as its default or else its zero value.
"""

import contextlib
import functools
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, TypeVar, cast
from uuid import UUID

import msgspec
from msgspec import inspect

from trimtab.controller.webhooks.shapes import ABSENT, Path, Shape, shape_of
from trimtab.kubeapi.codec import Document, decode, parse
from trimtab.kubeapi.errors import DecodeError
from trimtab.kubeapi.model import ORIGIN, Model
from trimtab.kubeapi.resources import Object

T = TypeVar("T", bound=Object)

_ZEROS: dict[type, Any] = {
    inspect.StrType: "",
    inspect.IntType: 0,
    inspect.FloatType: 0.0,
    inspect.BoolType: False,
    inspect.BytesType: b"",
    inspect.DateTimeType: datetime(1, 1, 1, tzinfo=UTC),
    inspect.DateType: date(1, 1, 1),
    inspect.TimeType: time(),
    inspect.TimeDeltaType: timedelta(),
    inspect.UUIDType: UUID(int=0),
    inspect.DecimalType: Decimal(),
}
_CONTAINERS: dict[type, type] = {inspect.SetType: set, inspect.FrozenSetType: frozenset, inspect.VarTupleType: tuple}


def read_leniently(raw: bytes, model: type[T]) -> tuple[T, list[Path]]:
    """The object, and the required fields that it lacks."""
    try:
        return decode(raw, model), []
    except DecodeError:
        if not issubclass(model, Model):
            raise
    reader = _Reader(Document(raw))
    return cast(T, reader.read(reader.document.content, shape_of(model), ())), reader.missing


class _Reader:
    def __init__(self, document: Document) -> None:
        self.document = document
        self.missing: list[Path] = []

    def read(self, value: Any, shape: Shape, path: Path) -> Any:
        """ABSENT if it cannot be read as that type."""
        if shape.option(inspect.AnyType):
            return msgspec.json.decode(msgspec.json.encode(value))
        if isinstance(value, dict) and shape.option(inspect.StructType):
            return self._model(value, shape, path)
        if isinstance(value, dict) and shape.option(inspect.DictType):
            entries = ((key, self.read(item, shape.item, (*path, key))) for key, item in value.items())
            return {key: item for key, item in entries if item is not ABSENT}
        if isinstance(value, list) and (sequence := shape.option(inspect.CollectionType)):
            items = (self.read(item, shape.item, (*path, position)) for position, item in enumerate(value))
            return _CONTAINERS.get(type(sequence), list)(item for item in items if item is not ABSENT)
        found = (_scalar(value, option) for option in shape.options)
        return next((scalar for scalar in found if scalar is not ABSENT), ABSENT)

    def _model(self, content: dict[str, Any], shape: Shape, path: Path) -> Any:
        values = {}
        for name, inner in shape.fields.items():
            value = ABSENT if content.get(name) is None else self.read(content[name], inner, (*path, name))
            if value is ABSENT and inner.is_required:
                self.missing.append((*path, name))
                value = self._zero(inner, (*path, name))
            if value is not ABSENT and inner.field:
                values[inner.field.name] = value
        model = shape.option(inspect.StructType).cls(**values)
        model.__dict__.clear()
        model.__dict__[ORIGIN] = (self.document, path)
        return model

    def _zero(self, shape: Shape, path: Path) -> Any:
        match option := shape.options[0]:
            case inspect.StructType() | inspect.DictType():
                return self.read({}, shape, path)
            case inspect.CollectionType():
                return self.read([], shape, path)
            case inspect.LiteralType():
                return option.values[0]
            case inspect.EnumType():
                return next(iter(option.cls))
            case inspect.CustomType():
                return _scalar("0", option)
        return _ZEROS.get(type(option))


def _scalar(value: Any, option: inspect.Type) -> Any:
    if isinstance(option, inspect.LiteralType):
        return value if type(value) is type(option.values[0]) else ABSENT
    cls: Any = type(_ZEROS[type(option)]) if type(option) in _ZEROS else getattr(option, "cls", None)
    if type(value) is cls:
        return value
    if cls and value is not None and not isinstance(value, dict | list):
        with contextlib.suppress(DecodeError):
            return parse(msgspec.json.encode({"value": value}), _holder(cls)).value
    return ABSENT


@functools.cache
def _holder(cls: type) -> type[Any]:
    """Through a model, a time, quantity or duration is read in every spelling that the codec knows."""
    return type(Model)("Holder", (Model,), {"__annotations__": {"value": cls}})  # type: ignore[no-any-return,misc]
