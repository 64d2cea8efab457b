"""What a new CRD would drop or refuse, of all that an old one may have stored.

Only the schemas are compared. Whether one pattern or CEL rule takes all that another does cannot be known, so a new or
changed one counts as stricter.
"""

import math
from collections.abc import Iterator

from trimtab.controller.manifests.differences import child_path
from trimtab.controller.manifests.schema import (
    INT_OR_STRING,
    LIST_MAP_KEYS,
    LIST_TYPE,
    PRESERVE_UNKNOWN,
    VALIDATIONS,
)
from trimtab.kubeapi.codec import Json

_ANYTHING: Json = {PRESERVE_UNKNOWN: True, "nullable": True}
_EMBEDDED = "x-kubernetes-embedded-resource"
_HEADER = ("apiVersion", "kind", "metadata")
_ALL_TYPES = frozenset({"array", "boolean", "integer", "number", "object", "string"})
_SIZES = {"string": "Length", "array": "Items", "object": "Properties"}
_FORMATS_OF_ANY_VALUE = (None, "int64", "double", "password")
_INT_OR_STRING_CHOICE = [{"type": "integer"}, {"type": "string"}]


def incompatibilities(old: Json, new: Json) -> Iterator[str]:
    """One line for each field or setting, from two CRDs of one kind."""
    before, after = old["spec"], new["spec"]
    for what, was, now in (
        ("the plural", before["names"]["plural"], after["names"]["plural"]),
        ("the kind", before["names"]["kind"], after["names"]["kind"]),
        ("the scope", before["scope"], after["scope"]),
    ):
        if was != now:
            yield f"{what} was {was} and is now {now}, so the stored objects would be out of reach"
    versions = {version["name"]: version for version in after["versions"]}
    stored = (old.get("status") or {}).get("storedVersions") or ()
    for version in before["versions"]:
        name = version["name"]
        if name in versions:
            for path, problem in _narrowings(_root(version), _root(versions[name]), ""):
                yield f"{name}: {path or 'the object'} {problem}"
        elif version.get("storage") or name in stored:
            yield f"{name} is gone, but objects are stored in it: keep its model until `trimtab migrate` has run"


def _root(version: Json) -> Json:
    schema: Json = (version.get("schema") or {}).get("openAPIV3Schema") or {"type": "object", PRESERVE_UNKNOWN: True}
    header = {"apiVersion": {"type": "string"}, "kind": {"type": "string"}, "metadata": {"type": "object"}}
    properties = header | schema.get("properties", {})
    # The server keeps all of `metadata`, whatever the schema declares of it.
    properties["metadata"] = properties["metadata"] | {PRESERVE_UNKNOWN: True}
    required = [name for name in schema.get("required", ()) if name not in _HEADER]
    return schema | {"properties": properties, "required": required}


def _narrowings(old: Json, new: Json, path: str) -> Iterator[tuple[str, str]]:
    if new == _ANYTHING or old == new:
        return
    types = _types(old)
    if not types <= _types(new):
        yield path, f"was {_type_name(old)} and is now {_type_name(new)}"
        return
    for problem in (*_stricter_values(old, new), *_stricter_limits(old, new), *_stricter_rules(old, new)):
        yield path, problem
    if "array" in types and "items" in new:
        yield from _narrowings(old.get("items", _ANYTHING), new["items"], f"{path}[*]")
    if "object" in types:
        yield from _narrowed_fields(old, new, path)


def _types(schema: Json) -> frozenset[str]:
    if schema.get(INT_OR_STRING):
        return frozenset({"integer", "string"})
    if schema.get("type") == "number":
        return frozenset({"integer", "number"})
    return frozenset({schema["type"]}) if schema.get("type") else _ALL_TYPES


def _type_name(schema: Json) -> str:
    return "integer or string" if schema.get(INT_OR_STRING) else schema.get("type") or "anything"


def _other_fields(schema: Json) -> Json | None:
    """The schema of the fields that an object does not name, or None if they are dropped."""
    if isinstance(additional := schema.get("additionalProperties"), dict):
        return additional
    return _ANYTHING if additional or schema.get(PRESERVE_UNKNOWN) else None


def _narrowed_fields(old: Json, new: Json, path: str) -> Iterator[tuple[str, str]]:
    before, after = old.get("properties", {}), new.get("properties", {})
    for name in dict.fromkeys((*before, *after)):
        was, now = before.get(name, _other_fields(old)), after.get(name, _other_fields(new))
        if was is not None and now is not None:
            yield from _narrowings(was, now, child_path(path, name))
        elif was is not None and not (new.get(_EMBEDDED) and name in _HEADER):
            yield child_path(path, name), "would be dropped"
    for name in new.get("required", ()):
        if name not in old.get("required", ()) and "default" not in after.get(name, {}):
            yield child_path(path, name), "is now required, and has no default"
    if (was := _other_fields(old)) is not None:
        if (now := _other_fields(new)) is None:
            yield path, "would lose the fields that it does not declare"
        else:
            yield from _narrowings(was, now, f"{path}[*]")
    elif old.get(_EMBEDDED) and not new.get(_EMBEDDED) and _other_fields(new) is None:
        yield from ((child_path(path, name), "would be dropped") for name in _HEADER if name not in before | after)


def _stricter_values(old: Json, new: Json) -> Iterator[str]:
    if old.get("nullable") and not new.get("nullable"):
        yield "can no longer be null"
    if "enum" in new:
        if "enum" not in old:
            yield f"now takes only {new['enum']}"
        elif gone := [value for value in old["enum"] if value not in new["enum"] and value is not None]:
            yield f"no longer takes {gone}"
    if new.get("pattern") not in (None, old.get("pattern")):
        yield f"must now match {new['pattern']}"
    if new.get("format") not in (*_FORMATS_OF_ANY_VALUE, old.get("format")):
        yield f"must now have the format {new['format']}"
    if (step := new.get("multipleOf")) and not (old.get("multipleOf") and old["multipleOf"] % step == 0):
        yield f"must now be a multiple of {step}"
    if new.get(_EMBEDDED) and not old.get(_EMBEDDED):
        yield "must now be a Kubernetes object"


def _stricter_limits(old: Json, new: Json) -> Iterator[str]:
    for keyword, sign in (("minimum", -1), ("maximum", 1)):
        if keyword in new and _reach(new, keyword, sign, old) < _reach(old, keyword, sign, old):
            yield f"has a stricter {keyword}: {new[keyword]}"
    lengths = [len(value) for value in old.get("enum", ()) if isinstance(value, str)]
    for size in (_SIZES[name] for name in sorted(_types(old) & _SIZES.keys())):
        if new.get(f"min{size}", 0) > old.get(f"min{size}", min(lengths, default=0)):
            yield f"has a stricter min{size}: {new[f'min{size}']}"
        if new.get(f"max{size}", math.inf) < old.get(f"max{size}", max(lengths, default=math.inf)):
            yield f"has a stricter max{size}: {new[f'max{size}']}"


def _reach(schema: Json, keyword: str, sign: int, old: Json) -> tuple[float, bool]:
    """How far a bound lets values go, and whether it includes its end: the greater, the more it takes."""
    if keyword not in schema:
        numbers = [sign * value for value in schema.get("enum", ()) if isinstance(value, int | float)]
        return max(numbers, default=math.inf), True
    end, included = sign * schema[keyword], not schema.get(f"exclusive{keyword.title()}")
    if old.get("type") == "integer":
        return math.floor(end) if included else math.ceil(end) - 1, True
    return end, included


def _stricter_rules(old: Json, new: Json) -> Iterator[str]:
    known = {entry["rule"] for entry in old.get(VALIDATIONS, ())}
    for entry in new.get(VALIDATIONS, ()):
        # A rule about a change says nothing against an object as it is stored.
        if entry["rule"] not in known and ("oldSelf" not in entry["rule"] or entry.get("optionalOldSelf")):
            yield f"has a new rule: {entry['rule']}"
    keys = set(new.get(LIST_MAP_KEYS, ()))
    if new.get(LIST_TYPE) == "map" and not (old.get(LIST_TYPE) == "map" and keys >= set(old[LIST_MAP_KEYS])):
        yield f"must now have no two items with the same {' and '.join(sorted(keys))}"
    if new.get(LIST_TYPE) == "set" and old.get(LIST_TYPE) not in ("set", "map"):
        yield "must now have no duplicates"
    for keyword in ("allOf", "anyOf", "oneOf", "not"):
        if new.get(keyword) not in (None, old.get(keyword), _INT_OR_STRING_CHOICE):
            yield f"has a new or changed {keyword}"
