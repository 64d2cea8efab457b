"""`metadata.managedFields`: which field manager holds which fields of an object."""

import functools
from collections.abc import Collection
from typing import Any, NamedTuple

import msgspec
from msgspec import Raw

Json = dict[str, Any]

# How a child names the object that it was applied for, where no owner reference does.
OWNER_LABEL = "trimtab.dev/owner-uid"
OWNER_ANNOTATION = "trimtab.dev/owner"
SHARED_ANNOTATION = "trimtab.dev/first-applied-for"

_HOLDS_MARK = f'"f:{OWNER_LABEL}"'.encode()


class Applier(NamedTuple):
    """A manager that has applied an object, and whether it is the one that named the object's owner."""

    manager: str
    holds_reference: bool
    holds_mark: bool


class _Entry(msgspec.Struct, gc=False):
    manager: str = ""
    operation: str = ""
    subresource: str = ""
    fields: Raw = msgspec.field(name="fieldsV1", default=Raw(b"{}"))


_ENTRIES = msgspec.json.Decoder(list[_Entry] | None)
_PARTS = msgspec.json.Decoder(dict[str, Raw])


def appliers_in(managed_fields: Raw) -> tuple[Applier, ...]:
    """All that the cache keeps of them. Objects with the same appliers share the result."""
    found = []
    for entry in _applies(managed_fields):
        metadata = bytes(_PARTS.decode(entry.fields).get("f:metadata", b""))
        found.append((entry.manager, b'"f:ownerReferences":' in metadata, _HOLDS_MARK in metadata))
    return _shared_appliers(tuple(found)) if found else ()


def applied_fields(managed_fields: Raw, manager: str) -> bytes | None:
    """The fields outside `metadata` that a manager holds by its apply, as shared JSON. None if it has no entry."""
    for entry in _applies(managed_fields):
        if entry.manager == manager:
            parts = _PARTS.decode(entry.fields)
            parts.pop("f:metadata", None)
            return _shared_bytes(msgspec.json.encode(parts))
    return None


def _applies(managed_fields: Raw) -> list[_Entry]:
    if b'"Apply"' not in bytes(managed_fields):
        return []
    entries = _ENTRIES.decode(managed_fields) or ()
    return [entry for entry in entries if entry.operation == "Apply" and not entry.subresource]


@functools.lru_cache(maxsize=256)
def _shared_appliers(found: tuple[tuple[str, bool, bool], ...]) -> tuple[Applier, ...]:
    return tuple(Applier(*entry) for entry in found)


@functools.lru_cache(maxsize=64)
def _shared_bytes(content: bytes) -> bytes:
    return bytes(memoryview(content))  # the encoder leaves slack in what it returns


def extract(value: Any, fields: Json) -> Any:
    """The part of a value that a `fieldsV1` tree names. A leaf stands for all that is below it."""
    if not fields:
        return value
    if isinstance(value, dict):
        named = ((key[2:], inner) for key, inner in fields.items() if key.startswith("f:"))
        return {name: extract(value[name], inner) for name, inner in named if name in value}
    return _extract_items(value, fields) if isinstance(value, list) else value


def _extract_items(items: list[Any], fields: Json) -> list[Any]:
    """In the list's own order, which an apply would restore too."""
    wanted: dict[bytes, Json] = {}
    names: list[str] = []
    for key, inner in fields.items():
        if key.startswith(("k:", "v:")):
            identity = msgspec.json.decode(key[2:])
            wanted[msgspec.json.encode(identity, order="sorted")] = inner
            names = list(identity) if key[0] == "k" else names
    found = []
    for item in items:
        identity = {name: item[name] for name in names if name in item} if names and isinstance(item, dict) else item
        if (inner := wanted.get(msgspec.json.encode(identity, order="sorted"))) is not None:
            found.append(identity | extract(item, inner) if names and isinstance(item, dict) else item)
    return found


def inherited(entries: list[Json], heir: str, predecessors: Collection[str]) -> list[Json] | None:
    """The entries with the predecessors' fields as the heir's applied ones, or None if they hold none.

    Fields in different API versions cannot be joined. So this takes one version, and the heir must apply in between.
    """
    whole = [entry for entry in entries if not entry.get("subresource")]
    theirs = [entry for entry in whole if entry.get("manager") in predecessors and entry.get("manager") != heir]
    if not theirs:
        return None
    version = theirs[0].get("apiVersion")
    ours = [entry for entry in whole if (entry.get("manager"), entry.get("operation")) == (heir, "Apply")]
    joined = [entry for entry in (*ours, *theirs) if entry.get("apiVersion") == version]
    fields = functools.reduce(union, (entry.get("fieldsV1") or {} for entry in joined))
    kept = [entry for entry in entries if entry not in ours and entry not in joined]
    return [{**theirs[0], "manager": heir, "operation": "Apply", "fieldsV1": fields}, *kept]


def union(left: Json, right: Json) -> Json:
    if bool(left) != bool(right):  # a leaf that gains children needs "." to stay in the set
        return {".": {}, **left, **right}
    return {
        key: union(left[key], right[key]) if key in left and key in right else inner
        for key, inner in (left | right).items()
    }
