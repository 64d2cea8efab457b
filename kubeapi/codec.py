"""Between JSON and models, losing nothing.

Decoding ties every nested model to its place in the stored document. Encoding starts from that place and lays the
declared fields over it, so undeclared fields survive, also in list items that were moved or copied.
"""

import functools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TypeVar, cast

import msgspec
from msgspec import inspect

from trimtab.kubeapi.errors import DecodeError
from trimtab.kubeapi.model import ASSIGNED, ORIGIN, Model, set_quietly
from trimtab.kubeapi.quantity import Quantity
from trimtab.kubeapi.resources import Kind, Object, Resource, Unstructured, key_of

T = TypeVar("T", bound=Model | Unstructured)
Json = dict[str, Any]
_Path = tuple[str | int, ...]
_Record = inspect.StructType | inspect.DataclassType | inspect.TypedDictType


class Document:
    """An object as the server stored it, parsed only when someone writes. It is never changed."""

    def __init__(self, raw: bytes) -> None:
        self.raw = raw

    @functools.cached_property
    def content(self) -> Json:
        return cast(Json, msgspec.json.decode(self.raw))

    def at(self, path: _Path) -> Any:
        value: Any = self.content
        try:
            for step in path:
                value = value[step]
        except (LookupError, TypeError):
            return None  # the model filled this place in with a default
        return value

    def __deepcopy__(self, memo: object) -> "Document":
        return self


def document_of(obj: object) -> Document | None:
    """The document that an object was read from, or None if it was newly built."""
    origin = getattr(obj, "__dict__", {}).get(ORIGIN)
    return cast(Document, origin[0]) if origin else None


class _Layout(NamedTuple):
    decoder: msgspec.json.Decoder[Any]
    info: inspect.Type
    fields: tuple[tuple[str, str, Any], ...]  # attribute, wire name, default
    nested: tuple[tuple[str, str], ...]  # the fields that can hold models
    null_hides_default: bool


@functools.cache
def _layout(cls: type[Model]) -> _Layout:
    info = cast(inspect.StructType, inspect.type_info(cls))
    for struct in _structs_in(info, set()):
        if not issubclass(struct.cls, Model):
            raise TypeError(
                f"{cls.__name__} holds a {struct.cls.__name__}, which would lose the fields that it does not declare: "
                "derive it from Model"
            )
    return _Layout(
        msgspec.json.Decoder(cls, dec_hook=decode_custom),
        info,
        tuple((field.name, field.encode_name, _default(field)) for field in info.fields),
        tuple((field.name, field.encode_name) for field in info.fields if any(_structs_in(field.type, set()))),
        any(
            not field.required and _default(field) is not None and _accepts_null(field.type)
            for struct in _structs_in(info, set())
            for field in struct.fields
        ),
    )


def _default(field: inspect.Field) -> Any:
    return field.default if field.default_factory is msgspec.NODEFAULT else field.default_factory()


def _alternatives(info: inspect.Type) -> Iterator[inspect.Type]:
    if isinstance(info, inspect.Metadata):
        yield from _alternatives(info.type)
    elif isinstance(info, inspect.UnionType):
        for member in info.types:
            yield from _alternatives(member)
    else:
        yield info


def _accepts_null(info: inspect.Type) -> bool:
    return any(isinstance(option, inspect.NoneType | inspect.AnyType) for option in _alternatives(info))


def _structs_in(info: inspect.Type, seen: set[type]) -> Iterator[_Record]:
    for option in _alternatives(info):
        if isinstance(option, _Record) and option.cls not in seen:
            seen.add(option.cls)
            yield option
            for field in option.fields:
                yield from _structs_in(field.type, seen)
        elif isinstance(option, inspect.CollectionType):
            yield from _structs_in(option.item_type, seen)
        elif isinstance(option, inspect.DictType):
            yield from _structs_in(option.value_type, seen)
        elif isinstance(option, inspect.TupleType):
            for item_type in option.item_types:
                yield from _structs_in(item_type, seen)


def _without_nulls(value: Any, info: inspect.Type) -> Any:
    """Drop null fields and map values. Inside `Any`, a null may mean something, and stays."""
    for option in _alternatives(info):
        if isinstance(value, dict) and isinstance(option, inspect.StructType):
            present = (field for field in option.fields if value.get(field.encode_name) is not None)
            return {field.encode_name: _without_nulls(value[field.encode_name], field.type) for field in present}
        if isinstance(value, dict) and isinstance(option, inspect.DictType):
            keep = _accepts_null(option.value_type)
            return {k: _without_nulls(v, option.value_type) for k, v in value.items() if keep or v is not None}
        if isinstance(value, list) and isinstance(option, inspect.CollectionType):
            return [_without_nulls(item, option.item_type) for item in value]
    return value


def decode_custom(cls: type, value: Any) -> Any:
    if cls is Quantity:
        return Quantity(value)
    raise TypeError(f"{cls.__name__} cannot be the type of a model's field")


def _encode_custom(value: object) -> str:
    if isinstance(value, Quantity):
        return str(value)
    raise TypeError(f"a {type(value).__name__} cannot be sent to the API server")


def parse(raw: bytes, cls: type[T]) -> T:
    """Decode for looking only: the result cannot be written back."""
    try:
        return _parse(raw, cls)
    except RecursionError:
        raise DecodeError(f"an object is nested too deeply to read as {cls.__name__}. Flatten it") from None


def _parse(raw: bytes, cls: type[T]) -> T:
    if issubclass(cls, Unstructured):
        return cast(T, cls(msgspec.json.decode(raw)))
    layout = _layout(cls)
    try:
        if not (layout.null_hides_default and b"null" in raw):
            return cast(T, layout.decoder.decode(raw))
    except msgspec.ValidationError:
        pass  # perhaps only a null
    content = msgspec.json.decode(raw)
    try:
        return cast(T, layout.decoder.decode(msgspec.json.encode(_without_nulls(content, layout.info))))
    except msgspec.ValidationError as error:
        problem = str(error)
    raise DecodeError(_describe_misfit(cls, content, problem))


def _describe_misfit(cls: type, content: Any, problem: str) -> str:
    kind: Kind | None = getattr(cls, "__kind__", None)
    fault, found, place = problem.rpartition(" - at `$")
    fault = fault if found else problem
    if kind and kind.is_secret and not fault.startswith("Object missing required field"):
        fault = "wrong value"
    problem = f"{place.strip('.`')}: {fault}" if found else fault
    subject = f"{kind.name} {key_of(content)}" if kind and isinstance(content, dict) else "the value"
    return f"{subject} does not fit the model {cls.__name__}: {problem}. Correct the object or the model"


def decode(raw: bytes, cls: type[T]) -> T:
    """A private copy of a stored object, which remembers what it was read from."""
    obj = parse(raw, cls)
    if isinstance(obj, Model):
        _bind(obj, Document(raw), ())
    else:
        obj.__dict__[ORIGIN] = (Document(raw), ())
    return obj


def from_dict(content: Mapping[str, Any], cls: type[T]) -> T:
    """Read a JSON-like mapping into a model. `to_dict` gives it back whole, undeclared fields included."""
    return decode(msgspec.json.encode(to_wire(content)), cls)


def _bind(value: Any, document: Document, path: _Path) -> None:
    if isinstance(value, Model):
        state = value.__dict__
        state.clear()
        state[ORIGIN] = (document, path)
        for name, wire_name in _layout(type(value)).nested:
            if child := getattr(value, name):
                _bind(child, document, (*path, wire_name))
    elif isinstance(value, list | tuple):
        for position, item in enumerate(value):
            _bind(item, document, (*path, position))
    elif isinstance(value, dict):
        for key, item in value.items():
            _bind(item, document, (*path, _wire_key(key)))


def to_dict(obj: Model | Mapping[str, Any]) -> Json:
    """A model as a new JSON-like dict, as it would be sent, with the undeclared fields that it was read with."""
    return cast(Json, msgspec.json.decode(msgspec.json.encode(to_manifest(obj))))


def to_manifest(obj: Model | Mapping[str, Any]) -> Json:
    """Like `to_dict`, but below its top level the result shares parts with the stored document."""
    content: Json = to_wire(obj)
    kind: Kind | None = getattr(obj, "__kind__", None)
    return {"apiVersion": kind.api_version, "kind": kind.name, **content} if kind else content


_PLAIN = frozenset({str, int, float, bool, type(None)})


def to_wire(value: Any, stored: Any = None) -> Any:
    """The JSON form of `value`, laid over `stored`, which is what the document has in its place."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, Model):
        return _model_to_wire(value, stored)
    if isinstance(value, Mapping):
        known = stored if isinstance(stored, dict) else {}
        entries = zip(map(_wire_key, value), value.values(), strict=True)
        return {key: _item_to_wire(item, known.get(key)) for key, item in entries}
    if isinstance(value, list | tuple):
        items = stored if isinstance(stored, list) and len(stored) == len(value) else [None] * len(value)
        return [_item_to_wire(item, old) for item, old in zip(value, items, strict=True)]
    if stored is not None and _is_spelling_of(stored, value):
        return stored
    return msgspec.to_builtins(value, enc_hook=_encode_custom, order="deterministic")


def _wire_key(key: object) -> str:
    return key if type(key) is str else str(msgspec.to_builtins(key))


def _item_to_wire(item: Any, stored: Any) -> Any:
    # An item's position says nothing of its identity: a model brings its own origin, or is new.
    return to_wire(item, None if isinstance(item, Model) else stored)


def _is_spelling_of(stored: Any, value: object) -> bool:
    try:
        return bool(msgspec.convert(stored, type(value), dec_hook=decode_custom) == value)
    except msgspec.ValidationError:
        return False


def _model_to_wire(model: Model, stored: Any) -> Json:
    state = model.__dict__
    origin, assigned = state.get(ORIGIN), state.get(ASSIGNED, ())
    if origin:
        stored = origin[0].at(origin[1])
    result = dict(stored) if isinstance(stored, dict) else {}
    for name, wire_name, default in _layout(type(model)).fields:
        value, old = getattr(model, name), result.get(wire_name)
        if value is None:
            if old is not None:
                del result[wire_name]
        elif old is not None or name in assigned:
            result[wire_name] = to_wire(value, old)
        elif isinstance(value, Model):
            if content := _model_to_wire(value, None):
                result[wire_name] = content
        elif value != default or (value and not origin):
            # Nobody set it. A default is sent only in a new model and, as with Go's omitempty, if it is not zero.
            result[wire_name] = to_wire(value)
    return result


# Any write moves these, a status save too.
_MOVED_BY_WRITES = {
    "resource_version": "resourceVersion",
    "generation": "generation",
    "managed_fields": "managedFields",
}


def refresh(obj: Object, raw: bytes, *, status: bool, rest: bool) -> None:
    """Bring the status, or the rest, of an object up to what a write returned. Edits to the other part stay pending.

    It works in place, so that references which the author holds into the object stay attached to it.
    """
    fresh, seen = decode(raw, type(obj)), set[int]()
    if isinstance(obj, Resource) and isinstance(fresh, Resource):
        names = {name for name in obj.__struct_fields__ if (status if name == "status" else rest)}
        for name in sorted(names):
            set_quietly(obj, name, _refreshed(getattr(obj, name), getattr(fresh, name), seen))
        for name in _MOVED_BY_WRITES:
            set_quietly(obj.metadata, name, getattr(fresh.metadata, name))
        obj.metadata.__dict__[ORIGIN] = fresh.metadata.__dict__[ORIGIN]
        obj.__dict__[ASSIGNED] = obj.__dict__.get(ASSIGNED, frozenset()) - names
    elif isinstance(obj, Unstructured) and isinstance(fresh, Unstructured):
        pending = {key: value for key, value in obj.items() if not (status if key == "status" else rest)}
        wanted = {key: value for key, value in fresh.items() if (status if key == "status" else rest)}
        _refreshed(obj, wanted | pending, seen)
        for key in _MOVED_BY_WRITES.values():
            obj["metadata"].pop(key, None)
            if key in fresh["metadata"]:
                obj["metadata"][key] = fresh["metadata"][key]
    obj.__dict__[ORIGIN] = fresh.__dict__[ORIGIN]


def _refreshed(held: Any, fresh: Any, seen: set[int]) -> Any:
    if held is fresh or id(held) in seen:
        return fresh  # the author may have put one thing in two places, which now differ
    seen.add(id(held))
    if isinstance(held, Model) and type(held) is type(fresh):
        for name in held.__struct_fields__:
            set_quietly(held, name, _refreshed(getattr(held, name), getattr(fresh, name), seen))
        held.__dict__.clear()
        held.__dict__.update(fresh.__dict__)
    elif isinstance(held, list) and isinstance(fresh, list):
        if len(held) == len(fresh):
            fresh = [_refreshed(old, new, seen) for old, new in zip(held, fresh, strict=True)]
        held[:] = fresh
    elif isinstance(held, dict) and isinstance(fresh, dict):
        items = {key: _refreshed(held.get(key), item, seen) for key, item in fresh.items()}
        held.clear()
        held.update(items)
    else:
        return fresh
    return held
