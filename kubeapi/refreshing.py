"""Brings an object that its author still holds up to what a write returned."""

from typing import Any

from trimtab.kubeapi.codec import decode
from trimtab.kubeapi.model import ASSIGNED, ORIGIN, Model, set_quietly
from trimtab.kubeapi.resources import Object, Resource, Unstructured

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
