"""The built-in merge functions, and the library's errors. None of the functions changes its arguments."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

Json = dict[str, Any]
MergeFunction = Callable[[Json, Json], Mapping[str, Any]]
"""Given copies of the current entry and the new one, it returns the entry to keep."""


class VolumeError(Exception):
    """A volume or mount cannot be added. The template is unchanged."""

    container: str | None = None
    """For a mount that could not be merged, its container."""

    def __str__(self) -> str:
        return f"container {self.container}: {super().__str__()}" if self.container else super().__str__()


class VolumeConflict(VolumeError):
    """`error_on_conflict` met an entry that is already there."""


class ContainerNotFound(VolumeError):
    """A mount names a container that the template does not have."""


def describe(entry: Mapping[str, Any]) -> str:
    if "mountPath" in entry:
        return f"the mount of volume {entry.get('name')} at {entry['mountPath']}"
    return f"volume {entry.get('name')}"


def override(current: Json, new: Json) -> Json:
    """The new entry, whole."""
    return new


def ignore_new(current: Json, new: Json) -> Json:
    """The current entry."""
    return current


def error_on_conflict(current: Json, new: Json) -> Json:
    """Raises VolumeConflict, even if the two are equal."""
    raise VolumeConflict(f"{describe(new)} conflicts with an existing one: remove either, or use another strategy")


def merge_config_map_items(current: Json, new: Json) -> Json:
    """The current volume with the new one's items added; or the new one, if it is of another ConfigMap.

    A volume without items projects every key, so merging items into it narrows it to those.
    """
    for which, volume in (("existing", current), ("new", new)):
        if not isinstance(volume.get("configMap"), Mapping):
            raise VolumeError(f"{describe(new)}: the {which} one has no configMap to merge: use another strategy")
    if (current["configMap"].get("name") or "") != (new["configMap"].get("name") or ""):
        return new
    merged = copy.deepcopy(current)
    items = merged["configMap"].get("items") or []
    by_path = {item.get("path"): item for item in reversed(items)}
    for item in copy.deepcopy(new["configMap"].get("items") or []):
        existing = by_path.get(path := item.get("path"))
        if existing is None:
            items.append(by_path.setdefault(path, item))
        elif existing.get("key") != item.get("key"):
            raise VolumeError(
                f"{describe(new)}: the path {path} already has the key {existing.get('key')}: "
                f"give the key {item.get('key')} another path"
            )
        elif modes := [mode for mode in (existing.get("mode"), item.get("mode")) if mode is not None]:
            existing["mode"] = max(modes)
    if items:
        merged["configMap"]["items"] = items
    return merged
