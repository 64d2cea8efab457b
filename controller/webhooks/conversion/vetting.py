"""Checks what is restored from the annotation. The server checks a write only against the version that it is in."""

from collections.abc import Iterator
from typing import Any

import msgspec

from trimtab.controller.webhooks.conversion.losses import digest
from trimtab.controller.webhooks.shapes import ABSENT, Shape, child_of, children
from trimtab.kubeapi.codec import Json, parse
from trimtab.kubeapi.errors import DecodeError
from trimtab.kubeapi.patches import same_json

_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
}
_SIZES: dict[type, str] = {str: "Length", list: "Items", dict: "Properties"}


def new_fault(plain: Json, restored: Json, model: type[Any], shape: Shape) -> str:
    """What is wrong with `restored` and is not already wrong with `plain`. It names a field, and quotes no value."""
    if fault := next(_faults(plain, restored, shape.schema, ""), ""):
        return fault
    fault = _misfit(restored, model)
    return "" if fault and _misfit(plain, model) else fault


def _misfit(body: Json, model: type[Any]) -> str:
    try:
        parse(msgspec.json.encode(body), model)
    except DecodeError as error:
        return str(error).partition(f"{model.__name__}: ")[2].partition(". Correct")[0] or "it does not fit the model"
    return ""


def _faults(plain: Any, value: Any, schema: Json, path: str) -> Iterator[str]:
    if value is None or same_json(plain, value):
        return
    known = set(_breaches(plain, schema))
    yield from (f"{path.lstrip('.')} {breach}" for breach in _breaches(value, schema) if breach not in known)
    for step, item in children(value):
        if isinstance(step, int):
            inner, place = schema.get("items"), f"{path}[{step}]"
        else:
            inner, place = schema.get("properties", {}).get(step, schema.get("additionalProperties")), f"{path}.{step}"
        if isinstance(inner, dict):
            yield from _faults(child_of(plain, step), item, inner, place)


def _breaches(value: Any, schema: Json) -> Iterator[str]:
    if value is ABSENT:
        return
    if "type" in schema and type(value) not in _TYPES[schema["type"]]:
        yield f"must be of type {schema['type']}"
        return
    if value not in schema.get("enum", [value]):
        yield "is none of its choices"
    if size := _SIZES.get(type(value)):
        if not schema.get(f"min{size}", 0) <= len(value) <= schema.get(f"max{size}", len(value)):
            yield "is too short or too long"
            return
    elif type(value) in (int, float) and not schema.get("minimum", value) <= value <= schema.get("maximum", value):
        yield "is out of bounds"
    if isinstance(value, dict):
        yield from (f"lacks {name}" for name in schema.get("required", ()) if name not in value)
    if isinstance(value, list) and schema.get("x-kubernetes-list-type") in ("set", "map"):
        keys = schema.get("x-kubernetes-list-map-keys")
        identities = {
            digest([child_of(item, key) is ABSENT or item[key] for key in keys] if keys else item) for item in value
        }
        if len(identities) < len(value):
            yield "has duplicates"
