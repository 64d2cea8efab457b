"""Joins two writers' edits to one status."""

from typing import Any

from trimtab.kubeapi.patches import same_json

ABSENT: Any = object()

_ITEM_KEYS = ("type", "name", "id", "uid", "key")


def merged(base: Any, ours: Any, theirs: Any, clashes: list[str], path: str = "status") -> Any:
    """Both sets of edits to `base`. Where both changed the same part, theirs stays and its path goes into `clashes`.

    A part is a field, a condition, or a field of a list's named item. Any other list is one part.
    """
    if same_json(base, ours) or same_json(ours, theirs):
        return theirs
    if same_json(base, theirs):
        return ours
    sides = [side for side in (base, ours, theirs) if side is not ABSENT and side is not None]
    if all(isinstance(side, dict) for side in sides):
        base_parts, our_parts, their_parts = (side if isinstance(side, dict) else {} for side in (base, ours, theirs))
        joined = _merged_parts(base_parts, our_parts, their_parts, clashes, path)
        return joined or (ABSENT if ABSENT in (ours, theirs) else joined)
    if all(isinstance(side, list) for side in sides) and (key := _item_key(sides)):
        named = (
            {item[key]: _Whole(item) if key == "type" else item for item in _items(side)}
            for side in (base, ours, theirs)
        )
        base, ours, theirs = named
        return [
            item.value if isinstance(item, _Whole) else item
            for item in _merged_parts(base, ours, theirs, clashes, path).values()
        ]
    clashes.append(path)
    return theirs


class _Whole:
    """One writer's status with another's reason would be a condition that neither meant."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Whole) and same_json(self.value, other.value)


def _merged_parts(base: Any, ours: Any, theirs: Any, clashes: list[str], path: str) -> dict[Any, Any]:
    parts = {
        key: merged(base.get(key, ABSENT), ours.get(key, ABSENT), theirs.get(key, ABSENT), clashes, f"{path}.{key}")
        for key in theirs | ours
    }
    return {key: part for key, part in parts.items() if part is not ABSENT}


def _items(side: Any) -> list[Any]:
    return side if isinstance(side, list) else []


def _item_key(lists: list[list[Any]]) -> str | None:
    def tells_apart(key: str, items: list[Any]) -> bool:
        names = [item.get(key) if isinstance(item, dict) else None for item in items]
        return all(isinstance(name, str | int) for name in names) and len(set(names)) == len(names)

    return next((key for key in _ITEM_KEYS if all(tells_apart(key, items) for items in lists)), None)
