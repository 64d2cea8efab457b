"""`fieldsV1`, the form in which `managedFields` says what a manager owns."""

import json
from typing import Any

from trimtab.controller.webhooks.shapes import ABSENT
from trimtab.kubeapi.codec import Json

_SELF = "."


def field_set(part: Any, whole: Any, schema: Json) -> Json | None:
    """The set that covers `part`, as far as `whole` has those fields. None if it has none."""
    if whole is ABSENT or part is None:
        return None
    if isinstance(part, dict) and isinstance(whole, dict) and part and schema.get("x-kubernetes-map-type") != "atomic":
        other = schema.get("additionalProperties")
        schemas, other = schema.get("properties", {}), other if isinstance(other, dict) else {}
        return _present({f"f:{n}": field_set(v, whole.get(n, ABSENT), schemas.get(n, other)) for n, v in part.items()})
    list_type = schema.get("x-kubernetes-list-type") if isinstance(part, list) and isinstance(whole, list) else None
    if part and list_type == "set":
        present = set(map(_text, whole))
        return _present({f"v:{text}": {} for text in map(_text, part) if text in present})
    if part and list_type == "map":
        keys = schema["x-kubernetes-list-map-keys"]
        stored = {_text(_key(item, keys)): item for item in whole}
        items = ((_text(_key(item, keys, schema["items"])), item) for item in part)
        sets = {f"k:{key}": field_set(item, stored.get(key, ABSENT), schema["items"]) for key, item in items}
        return _present({name: inner and {_SELF: {}, **inner} for name, inner in sets.items()})
    return {}


def pruned(fields: Json, value: Any) -> Json:
    """The set, less the top-level and nested fields that a value does not have."""
    if not isinstance(value, dict):
        return fields
    named = ((name, inner) for name, inner in fields.items() if name == _SELF or name[2:] in value)
    return {name: pruned(inner, value.get(name[2:])) for name, inner in named}


def _present(sets: dict[str, Json | None]) -> Json | None:
    return {name: inner for name, inner in sets.items() if inner is not None} or None


def _key(item: Json, keys: list[str], schema: Json | None = None) -> Json:
    defaults = {name: inner.get("default") for name, inner in (schema or {}).get("properties", {}).items()}
    return {key: value for key in keys if (value := item.get(key, defaults.get(key))) is not None}


def _text(value: Any) -> str:
    """As Go writes it into a field set."""
    text = json.dumps(value, separators=(",", ":"), sort_keys=True, ensure_ascii=False)
    return text.translate({ord(char): f"\\u{ord(char):04x}" for char in "<>&\u2028\u2029"})
