"""What an author has edited in an object that was read, and the patch that stores exactly that.

A merge patch is the smaller, but it cannot carry a null: in a mapping that means "remove", and the server also drops
those inside the items of a list. So a change that holds a null goes as a JSON patch.
"""

import base64
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from trimtab.kubeapi.codec import EncodeError, Json, document_of, to_manifest, to_wire
from trimtab.kubeapi.model import Model
from trimtab.kubeapi.patches import same_json
from trimtab.kubeapi.resources import Object, kind_of


class Patch(NamedTuple):
    type: Literal["merge", "json"]
    body: Json | list[Json]


def desired_content(obj: Object | Json, stored: Json) -> Json:
    """The object as it is to be stored, given what it was read from. Every null in the result is meant as one.

    `None` stands for "remove" in `metadata`, in a built-in kind, and for a mapping's own fields and those directly in
    its `spec` or `status`, as it does for a model's.
    """
    content = _without_new_nulls(to_manifest(obj), stored, depth=1)
    return {name: _desired_part(obj, part, stored.get(name), name) for name, part in content.items()}


def desired_status(obj: Object) -> Any:
    """`desired_content(…).get("status")`, at the cost of the status alone. The object must have been read."""
    stored = _stored_status(obj)
    try:
        status = to_wire(obj.get("status") if isinstance(obj, dict) else getattr(obj, "status", stored), stored)
    except EncodeError as error:
        raise error.within("status").of(obj) from None
    if stored is None and not status:
        return None
    return stored if same_json(stored, status) else _desired_part(obj, status, stored, "status")


def _stored_status(obj: Object) -> Any:
    document = document_of(obj)
    return document.status if document else None


def _desired_part(obj: Object | Json, part: Any, stored: Any, name: str) -> Any:
    if name == "metadata" or "." not in kind_of(obj).group:
        return _without_new_nulls(part, stored, depth=-1)
    return part if isinstance(obj, Model) else _without_new_nulls(part, stored, depth=1)


def _without_new_nulls(value: Any, stored: Any, *, depth: int) -> Any:
    """To so many levels of mappings, or to all if `depth` is negative."""
    if not isinstance(value, dict) or value is stored or depth == 0:
        return value
    known = stored if isinstance(stored, dict) else {}
    return {
        key: _without_new_nulls(item, known.get(key), depth=depth - 1)
        for key, item in value.items()
        if item is not None or known.get(key, ...) is None
    }


def exact_patch(stored: Mapping[str, Any], desired: Mapping[str, Any], *, resource_version: str) -> Patch | None:
    """The patch from one state of an object to another, or None if they are the same.

    Both may leave out the same top-level fields, as in `{"status": …}`. The server answers the patch with a Conflict
    unless the object is still at `resource_version`.
    """
    changes = _merge_patch(stored, desired)
    if not changes:
        return None
    metadata = changes.pop("metadata", {})
    if not _carries_null(changes, desired):
        return Patch("merge", {**changes, "metadata": {**metadata, "resourceVersion": resource_version}})
    # A cached object lacks parts of its metadata, so that is not replaced whole.
    steps = [*_steps(changes, desired, ""), *_steps(metadata, desired.get("metadata", {}), "/metadata")]
    return Patch("json", [*steps, {"op": "add", "path": "/metadata/resourceVersion", "value": resource_version}])


def _merge_patch(stored: Mapping[str, Any], desired: Mapping[str, Any]) -> Json:
    """Here a null is a value like any other, so the result is right only if `_carries_null` finds none."""
    patch: Json = {key: None for key in stored if key not in desired}
    for key, new in desired.items():
        old = stored.get(key, ...)
        if new is old:
            continue
        if isinstance(new, dict) and isinstance(old, dict):
            if inner := _merge_patch(old, new):
                patch[key] = inner
        elif not same_json(old, new):
            patch[key] = new
    return patch


def _carries_null(change: Any, desired: Any) -> bool:
    if isinstance(change, dict):
        return any(_carries_null(inner, desired.get(key, ...)) for key, inner in change.items())
    if isinstance(change, list):
        return any(_carries_null(item, item) for item in change)
    return desired is None


def _steps(changed: Iterable[str], desired: Mapping[str, Any], parent: str) -> Iterator[Json]:
    """They replace whole fields and so also fit a newer object: being stale is then a Conflict, not a failed step."""
    for name in changed:
        path = f"{parent}/{name.replace('~', '~0').replace('/', '~1')}"
        yield {"op": "add", "path": path, "value": desired.get(name, "")}
        if name not in desired:
            yield {"op": "remove", "path": path}


def applied_content(obj: Object | Json) -> Json:
    """What an apply sends. The server stores no `stringData`, so it could not drop its keys or show their drift."""
    content = to_manifest(obj)
    if not kind_of(obj).is_secret or not isinstance(texts := content.get("stringData"), dict):
        return content
    if wrong := [key for key, text in texts.items() if not isinstance(text, str)]:
        raise EncodeError("is not a string. Convert it").within(wrong[0]).within("stringData").of(obj)
    del content["stringData"]
    encoded = {key: base64.b64encode(text.encode()).decode() for key, text in texts.items()}
    return {**content, "data": {**(content.get("data") or {}), **encoded}} if encoded else content
