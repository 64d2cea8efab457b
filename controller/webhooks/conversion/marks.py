"""Lets server-side apply remove a field that travels in the annotation.

To learn what an apply has stopped sending, the server converts the object with and without those fields, and compares
which fields the two results have. It never compares values, so a change inside one annotation would go unseen. In those
conversions each kept field therefore also has an empty annotation of its own, and is restored only while that is there.
"""

from collections.abc import Collection, Iterator
from typing import Any

from trimtab.controller.webhooks.conversion.losses import digest, keys_of
from trimtab.controller.webhooks.shapes import ABSENT, Shape
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.patches import same_json


def marks_for(original: Any, returned: Any, shape: Shape, above: str = "") -> Iterator[str]:
    """One for each field or keyed item of the original that the round trip does not give back."""
    counterparts = {mark: value for mark, _, value in _parts(returned, shape, above)}
    for mark, step, value in _parts(original, shape, above):
        counterpart = counterparts.get(mark, ABSENT)
        if not same_json(value, counterpart):
            inner = list(marks_for(value, counterpart, shape.child(step), mark))
            yield from inner
            if counterpart is ABSENT or not (isinstance(value, dict) or _parts(value, shape.child(step), mark)):
                yield mark


def without_marked(value: Any, shape: Shape, marks: Collection[str], above: str = "") -> Any:
    if not marks or not (parts := _parts(value, shape, above)):
        return value
    kept = {
        step: without_marked(item, shape.child(step), marks, mark) for mark, step, item in parts if mark not in marks
    }
    return kept if isinstance(value, dict) else list(kept.values())


def is_for_apply(metadata: Json) -> bool:
    """The field manager converts stored objects without their `managedFields`, and hardly anyone else does."""
    return "uid" in metadata and "resourceVersion" in metadata and "managedFields" not in metadata


def _parts(value: Any, shape: Shape, above: str) -> list[tuple[str, str | int, Any]]:
    if isinstance(value, dict):
        return [(digest([above, name]), name, item) for name, item in value.items()]
    is_keyed = shape.list_keys and isinstance(value, list) and all(isinstance(item, dict) for item in value)
    keys = keys_of(shape, value) if is_keyed else []
    return [(digest([above, *map(item.get, keys)]), n, item) for n, item in enumerate(value)] if keys else []
