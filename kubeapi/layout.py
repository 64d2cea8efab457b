"""What a model's class declares, worked out once for the codec, and whether a model can hold it at all."""

import functools
import types
import typing
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import msgspec
from msgspec import inspect

from trimtab.kubeapi.markers import AlwaysSent
from trimtab.kubeapi.model import Model
from trimtab.kubeapi.quantity import QUANTITY_TEXT, Quantity

FIELD_TYPES = (
    "str, int, float, bool, bytes, datetime, timedelta, Quantity, Literal, Enum, a Model, list, dict[str, ...] or Any"
)

_Record = inspect.StructType | inspect.DataclassType | inspect.TypedDictType | inspect.NamedTupleType


class Layout(NamedTuple):
    decoder: msgspec.json.Decoder[Any]
    info: inspect.StructType
    fields: tuple[tuple[str, str, Any], ...]  # attribute, wire name, default
    nested: tuple[tuple[str, str], ...]  # the fields that can hold models
    quantities: tuple[str, ...]  # on the wire, the fields that read a number as text
    always_sent: tuple[tuple[str, str], ...]
    null_hides_default: bool
    max_values: int | None


@functools.cache
def layout_of(cls: type[Model]) -> Layout:
    info = cast(inspect.StructType, inspect.type_info(cls))
    records = list(_records_in(info, set()))
    for record in records:
        if not _is_model(record.cls):
            raise TypeError(f"{cls.__name__} holds {_lossy(record.cls)}")
    return Layout(
        msgspec.json.Decoder(cls, dec_hook=decode_custom),
        info,
        tuple((field.name, field.encode_name, _default(field)) for field in info.fields),
        tuple((field.name, field.encode_name) for field in info.fields if any(_records_in(field.type, set()))),
        tuple(field.encode_name for field in info.fields if any(map(is_quantity_text, _parts(field.type)))),
        tuple(
            (field.name, field.encode_name)
            for field in msgspec.structs.fields(cls)
            if any(isinstance(extra, AlwaysSent) for extra in getattr(field.type, "__metadata__", ()))
        ),
        any(
            not field.required and _default(field) is not None and accepts_null(field.type)
            for record in records
            for field in record.fields
        ),
        getattr(getattr(cls, "__kind__", None), "max_values", None),
    )


def decode_custom(cls: type, value: Any) -> Any:
    if cls is Quantity:
        return Quantity(value)
    raise TypeError(f"{cls.__name__} cannot be the type of a model's field")


@functools.cache
def unreadable_field(model: type[Model]) -> str | None:
    """The first field, at any depth, whose type no model can hold: `Class.field: what to do about it`."""
    try:
        info = inspect.type_info(model)
    except (NameError, TypeError) as error:
        return _refused_field(model, set()) or f"{model.__name__}: {error}"
    for record in _records_in(info, set()):
        for field in record.fields:
            for part in _parts(field.type):
                if isinstance(part, _Record) and not _is_model(part.cls):
                    return f"{record.cls.__name__}.{field.name}: it holds {_lossy(part.cls)}"
                if isinstance(part, inspect.CustomType) and part.cls is not Quantity:
                    name = getattr(part.cls, "__name__", part.cls)
                    return f"{record.cls.__name__}.{field.name}: a model cannot hold a {name}. Use {FIELD_TYPES}"
    return None


def _refused_field(model: type[Model], seen: set[type]) -> str | None:
    """msgspec refuses a class as a whole, without saying which field it means."""
    seen.add(model)
    try:
        fields = msgspec.structs.fields(model)
    except NameError as error:
        return f"{model.__name__}: {error}. Define it at the top of its module"
    for field in fields:
        for inner in _models_in(field.type):
            if inner not in seen and (problem := _refused_field(inner, seen)):
                return problem
    for field in fields:
        try:
            inspect.type_info(_with_bare_models(field.type))
        except TypeError as error:
            on_optional = "Can only set" in str(error) and "None" in str(error)
            cure = "Write Annotated[T, Meta(...)] | None" if on_optional else f"Use {FIELD_TYPES}"
            return f"{model.__name__}.{field.name}: {error}. {cure}"
    return None


def _with_bare_models(annotation: Any) -> Any:
    """With no fields in its models, so that it does not fail for the sake of one of those."""
    if isinstance(annotation, type) and issubclass(annotation, Model):
        return msgspec.defstruct(annotation.__name__, [])
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if not any(_models_in(annotation)):
        return annotation
    return (typing.Union if origin is types.UnionType else origin)[tuple(map(_with_bare_models, arguments))]


def _models_in(annotation: Any) -> Iterator[type[Model]]:
    if isinstance(annotation, type) and issubclass(annotation, Model):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models_in(argument)


def _is_model(cls: type) -> bool:
    return issubclass(typing.get_origin(cls) or cls, Model)


def _lossy(cls: type) -> str:
    return f"a {cls.__name__}, which would lose the fields that it does not declare: derive it from Model"


def _default(field: inspect.Field) -> Any:
    return field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()


def is_quantity_text(info: inspect.Type) -> bool:
    return isinstance(info, inspect.Metadata) and QUANTITY_TEXT in (info.extra or ())


def alternatives(info: inspect.Type) -> Iterator[inspect.Type]:
    """The members of a union, or else the type itself. One that has a `Meta` comes both with and without it."""
    if isinstance(info, inspect.UnionType):
        for member in info.types:
            yield from alternatives(member)
    else:
        yield info
        if isinstance(info, inspect.Metadata):
            yield from alternatives(info.type)


def accepts_null(info: inspect.Type) -> bool:
    return any(isinstance(option, inspect.NoneType | inspect.AnyType) for option in alternatives(info))


def _parts(info: inspect.Type) -> Iterator[inspect.Type]:
    """The type's alternatives and those of its items, without going into records."""
    for option in alternatives(info):
        yield option
        if isinstance(option, inspect.CollectionType):
            yield from _parts(option.item_type)
        elif isinstance(option, inspect.DictType):
            yield from _parts(option.value_type)
        elif isinstance(option, inspect.TupleType):
            for item_type in option.item_types:
                yield from _parts(item_type)


def _records_in(info: inspect.Type, seen: set[type]) -> Iterator[_Record]:
    for part in _parts(info):
        if isinstance(part, _Record) and part.cls not in seen:
            seen.add(part.cls)
            yield part
            for field in part.fields:
                yield from _records_in(field.type, seen)
