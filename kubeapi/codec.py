"""Between JSON and models, losing nothing.

Decoding ties every nested model to its place in the stored document. Encoding starts from that place and lays the
declared fields over it, so undeclared fields survive, also in list items that were moved or copied.
"""

import math
from collections.abc import Iterable, Mapping
from datetime import timedelta
from decimal import Decimal
from typing import Any, Self, TypeVar, cast

import msgspec

from trimtab.kubeapi.errors import DecodeError
from trimtab.kubeapi.layout import layout_of
from trimtab.kubeapi.model import ASSIGNED, ORIGIN, Model
from trimtab.kubeapi.quantity import Quantity
from trimtab.kubeapi.redaction import secret_misfit
from trimtab.kubeapi.resources import Kind, Resource, Unstructured, key_of
from trimtab.kubeapi.spellings import LONGEST_DURATION, duration_text, is_spelling_of, readable, with_stored_numbers

T = TypeVar("T", bound=Model | Unstructured)
Json = dict[str, Any]
_Path = tuple[str | int, ...]

_SHOWN_STEPS = 12
_SEQUENCES = (list, tuple)


class EncodeError(TypeError, ValueError):
    """A value cannot be stored as it is. The message names the object and the field, and quotes no text."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self._problem, self._subject = problem, ""
        self._path: _Path = ()

    def within(self, step: str | int) -> Self:
        self._path = (step, *self._path[:_SHOWN_STEPS])
        return self

    def of(self, obj: Model | Mapping[str, Any]) -> Self:
        if isinstance(obj, Resource | Mapping):
            kind: Kind | None = getattr(obj, "__kind__", None)
            name = kind.name if kind else obj.get("kind") if isinstance(obj, Mapping) else None
            self._subject = f"{name} {key_of(obj)}: " if name else ""
        return self

    def __str__(self) -> str:
        steps = (f".{step}" if isinstance(step, str) and step.isprintable() else f"[{step!a}]" for step in self._path)
        return f"{self._subject}{''.join(steps).removeprefix('.') or 'the value'} {self._problem}"


class _StatusOnly(msgspec.Struct, gc=False):
    status: Any = None


_STATUS_ONLY = msgspec.json.Decoder(_StatusOnly)


class Document:
    """An object as the server stored it, parsed only when someone writes. It is never changed."""

    __slots__ = ("_content", "_status", "raw")

    def __init__(self, raw: bytes) -> None:
        self.raw = raw
        self._content: Json | None = None
        self._status: _StatusOnly | None = None

    @property
    def content(self) -> Json:
        if self._content is None:
            self._content = cast(Json, msgspec.json.decode(self.raw))
        return self._content

    @property
    def status(self) -> Any:
        """Every run asks whether its status was edited, and most need nothing else of the document."""
        if self._status is None:
            self._status = _STATUS_ONLY.decode(self.raw)
        return self._status.status

    def at(self, path: _Path) -> Any:
        value: Any
        value, steps = (self.status, path[1:]) if path and path[0] == "status" else (self.content, path)
        try:
            for step in steps:
                value = value[step]
        except (LookupError, TypeError):
            return None  # the model filled this place in with a default
        return value

    def __deepcopy__(self, memo: object) -> "Document":
        return self


def document_of(obj: object) -> Document | None:
    """The document that an object was read from, or None if it was newly built."""
    origin: tuple[Document, _Path] | None = getattr(obj, ORIGIN, None)
    return origin[0] if origin else None


def has_more_values(value: object, limit: int) -> bool:
    """Whether JSON-like data has more than `limit` mappings, lists and scalars. It stops counting at the limit."""
    pending, count = [value], 1
    while pending and count <= limit:
        if isinstance(item := pending.pop(), dict | list):
            count += len(item)
            pending += item.values() if isinstance(item, dict) else item
    return count > limit


def parse(raw: bytes, cls: type[T]) -> T:
    """Decode for looking only: the result cannot be written back."""
    try:
        if issubclass(cls, Unstructured):
            return cast(T, cls(msgspec.json.decode(raw)))
        layout = layout_of(cls)
        decoder: msgspec.json.Decoder[T] = layout.decoder
        limit = layout.max_values
        if limit and len(raw) > 2 * limit and has_more_values(content := msgspec.json.decode(raw), limit):
            raise DecodeError(
                f"{_subject(cls, content)} has more than {limit:,} values (mappings, lists and scalars): split it"
            )
        try:
            if not (layout.null_hides_default and b"null" in raw):
                return decoder.decode(raw)
        except msgspec.ValidationError:
            pass  # perhaps only a null, or another of the server's spellings
        content = msgspec.json.decode(raw)
        try:
            return decoder.decode(msgspec.json.encode(readable(content, layout.info)))
        except msgspec.ValidationError as error:
            problem = str(error)
    except RecursionError:
        raise DecodeError(f"an object is nested too deeply to read as {cls.__name__}. Flatten it") from None
    raise DecodeError(_describe_misfit(cls, content, problem))


def _describe_misfit(cls: type, content: Any, problem: str) -> str:
    kind: Kind | None = getattr(cls, "__kind__", None)
    fault, found, place = problem.rpartition(" - at `$")
    fault = fault if found else problem
    if "ISO8601 duration" in fault:
        fault = "Expected a duration such as 1h30m"
    if kind and kind.is_secret:
        fault = secret_misfit(fault)
    problem = f"{place.strip('.`')}: {fault}" if found else fault
    return f"{_subject(cls, content)} does not fit the model {cls.__name__}: {problem}. Correct the object or the model"


def _subject(cls: type, content: Any) -> str:
    kind: Kind | None = getattr(cls, "__kind__", None)
    return f"{kind.name} {key_of(content)}" if kind and isinstance(content, dict) else "the value"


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


def _bind(model: Model, document: Document, path: _Path) -> None:
    state = model.__dict__
    if state:  # what its `__post_init__` has assigned
        state.clear()
    state[ORIGIN] = (document, path)
    for name, wire_name in layout_of(type(model)).nested:
        if isinstance(child := getattr(model, name), Model):
            _bind(child, document, (*path, wire_name))
        elif child:
            _bind_items(child, document, (*path, wire_name))


def _bind_items(items: Any, document: Document, path: _Path) -> None:
    steps: Iterable[tuple[str | int, Any]] = ()
    if isinstance(items, _SEQUENCES):
        steps = enumerate(items)
    elif isinstance(items, dict):
        steps = zip(map(_wire_key, items), items.values(), strict=True)
    for step, item in steps:
        (_bind if isinstance(item, Model) else _bind_items)(item, document, (*path, step))


def to_dict(obj: Model | Mapping[str, Any]) -> Json:
    """A model as a new JSON-like dict, as it would be sent, with the undeclared fields that it was read with."""
    return cast(Json, msgspec.json.decode(msgspec.json.encode(to_manifest(obj))))


def to_manifest(obj: Model | Mapping[str, Any]) -> Json:
    """Like `to_dict`, but below its top level the result shares parts with the stored document."""
    try:
        content: Json = to_wire(obj)
    except EncodeError as error:
        raise error.of(obj) from None
    kind: Kind | None = getattr(obj, "__kind__", None)
    return {"apiVersion": kind.api_version, "kind": kind.name, **content} if kind else content


def to_wire(value: Any, stored: Any = None) -> Any:
    """The JSON form of `value`, laid over `stored`, which is what the document has in its place.

    It raises `EncodeError` for what the server would not store as it is.
    """
    cls = type(value)
    if cls is str:
        return value if value.isascii() else _checked_text(value)
    if value is None or cls is bool or (cls is int and -(2**63) <= value < 2**63):
        return value
    try:
        if isinstance(value, Model):
            return _model_to_wire(value, stored)
        if isinstance(value, _SEQUENCES):
            return _list_to_wire(value, stored)
        if cls is dict or isinstance(value, Mapping):
            return _mapping_to_wire(value, stored)
    except RecursionError:
        raise EncodeError("contains itself, or is nested too deeply. Flatten it") from None
    if cls is int or cls is float:
        return _checked_number(value)
    if stored is not None and is_spelling_of(stored, value):
        return stored
    return _other_to_wire(value)


def _checked_text(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise EncodeError("holds a lone surrogate, which is no character. Store such data as bytes") from None
    return text


def _checked_number(number: float) -> float:
    if isinstance(number, int):
        # Past 64 bits the server keeps a float, and prints that.
        if number.bit_length() > 1023 or Decimal(repr(float(number))) != number:
            raise EncodeError("is an integer of more than 64 bits, which the server would round. Store it as a string")
    elif not math.isfinite(number):
        raise EncodeError(f"is {number}, which JSON cannot hold. Use None or a string")
    return number


def is_official(value: object) -> bool:
    """Whether it is one of kubernetes-asyncio's generated models."""
    return hasattr(type(value), "attribute_map") and hasattr(type(value), "openapi_types")


def _other_to_wire(value: Any) -> Any:
    if is_official(value):
        fields = ((wire_name, getattr(value, name)) for name, wire_name in value.attribute_map.items())
        return to_wire({wire_name: item for wire_name, item in fields if item is not None})
    if isinstance(value, timedelta):
        if abs(value) > LONGEST_DURATION:
            raise EncodeError("is longer than the 292 years that a duration can be. Use None for no limit")
        return duration_text(value)
    try:
        plain = msgspec.to_builtins(value, builtin_types=(timedelta,), enc_hook=_encode_custom, order="deterministic")
    except EncodeError:
        raise
    except (TypeError, ValueError):
        raise _unsendable(value) from None
    return to_wire(plain)


def _encode_custom(value: object) -> str:
    if isinstance(value, Quantity):
        return str(value)
    raise _unsendable(value)


def _unsendable(value: object) -> EncodeError:
    return EncodeError(f"holds a {type(value).__name__}, which cannot be sent to the API server. Convert it")


def _wire_key(key: object) -> str:
    if type(key) is str:
        return key
    if isinstance(plain := to_wire(key), bool) or not isinstance(plain, str | int | float):
        raise EncodeError(f"has a key of type {type(key).__name__}, but the keys in JSON are strings. Convert it")
    return str(plain)


def _mapping_to_wire(mapping: Mapping[Any, Any], stored: Any) -> Json:
    known, result = stored if type(stored) is dict else {}, {}
    for key, item in mapping.items():
        name = key if type(key) is str and key.isascii() else _checked_text(_wire_key(key))
        try:
            # An item's place says nothing of its identity: a model brings its own origin, or is new.
            result[name] = to_wire(item, None if isinstance(item, Model) else known.get(name))
        except EncodeError as error:
            error.within(name)
            raise
    if len(result) != len(mapping):
        raise EncodeError("has two keys that are the same as strings, such as 1 and '1'. Keep one")
    return result


def _list_to_wire(items: list[Any] | tuple[Any, ...], stored: Any) -> list[Any]:
    known = stored if type(stored) is list and len(stored) == len(items) else None
    result: list[Any] = []
    try:
        for position, item in enumerate(items):
            result.append(to_wire(item, None if known is None or isinstance(item, Model) else known[position]))
    except EncodeError as error:
        error.within(len(result))
        raise
    return result


def _model_to_wire(model: Model, stored: Any) -> Json:
    state, layout = model.__dict__, layout_of(type(model))
    origin, assigned = state.get(ORIGIN), state.get(ASSIGNED, ())
    if origin:
        stored = origin[0].at(origin[1])
    result = dict(stored) if isinstance(stored, dict) else {}
    for (name, wire_name, default), value in zip(layout.fields, msgspec.structs.astuple(model), strict=True):
        if wire_name not in result and (value is None or (not value and value == default and name not in assigned)):
            continue  # most fields
        old = result.get(wire_name)
        try:
            if value is None:
                if old is not None:
                    del result[wire_name]
            elif old is not None or name in assigned:
                if type(value) is not str or value != old:
                    result[wire_name] = to_wire(value, old)
            elif isinstance(value, Model):
                if content := _model_to_wire(value, None):
                    result[wire_name] = content
            elif value != default or (value and not origin):
                # Nobody set it. A default is sent only in a new model and, as with Go's omitempty, if it is not zero.
                result[wire_name] = to_wire(value)
        except EncodeError as error:
            error.within(wire_name)
            raise
    for name, wire_name in layout.always_sent:
        if result and wire_name not in result and (value := getattr(model, name)) is not None:
            result[wire_name] = to_wire(value)
    if layout.quantities and isinstance(stored, dict):
        for wire_name in result.keys() & layout.quantities:
            result[wire_name] = with_stored_numbers(result[wire_name], stored.get(wire_name))
    return result
