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
    if not is_same_config_map(current, new):
        return new
    merger = ItemMerger(copy.deepcopy(current))
    merger.add(copy.deepcopy(new))
    return merger.volume


def is_same_config_map(current: Json, new: Json) -> bool:
    """Raises VolumeError unless both have a `configMap`."""
    for which, volume in (("existing", current), ("new", new)):
        if not isinstance(volume.get("configMap"), Mapping):
            raise VolumeError(f"{describe(new)}: the {which} one has no configMap to merge: use another strategy")
    return bool((current["configMap"].get("name") or "") == (new["configMap"].get("name") or ""))


class ItemMerger:
    """Gathers items into `volume`, each time at the cost of the new ones alone. It shares parts, and changes none."""

    def __init__(self, current: Json) -> None:
        self.volume: Json = {**current, "configMap": dict(current["configMap"])}
        self._items: list[Json] = list(current["configMap"].get("items") or ())
        # Of a repeated path the last counts, as it does for the kubelet.
        self._positions = {item.get("path"): position for position, item in enumerate(self._items)}

    def add(self, new: Json) -> None:
        for item in new["configMap"].get("items") or ():
            position = self._positions.setdefault(path := item.get("path"), len(self._items))
            if position == len(self._items):
                self._items.append(item)
            elif (existing := self._items[position]).get("key") != item.get("key"):
                raise VolumeError(
                    f"{describe(new)}: the path {path} already has the key {existing.get('key')}: "
                    f"give the key {item.get('key')} another path"
                )
            elif modes := [mode for mode in (existing.get("mode"), item.get("mode")) if mode is not None]:
                self._items[position] = existing | {"mode": max(modes)}
        if self._items:
            self.volume["configMap"]["items"] = self._items
