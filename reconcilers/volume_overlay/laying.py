"""Lays one overlay over a workload's entries, with the library's merge functions.

`VolumeManager` scans a list and copies an entry on every call, which for a whole overlay would be quadratic. Here the
entries are a mapping, and are shared and never changed.
"""

from typing import Any

import msgspec

from trimtab.kubeapi import Model, to_dict
from trimtab.reconcilers.volume_overlay import merging
from trimtab.reconcilers.volume_overlay.entries import Entries, Slot
from trimtab.reconcilers.volume_overlay.kinds import OverlayMount, OverlayVolume, VolumeOverlaySpec
from trimtab.reconcilers.volume_overlay.manager import Containers
from trimtab.reconcilers.volume_overlay.merging import ItemMerger, Json, VolumeError, is_same_config_map

MAX_ENTRIES = 5000  # about as many as the 256 KiB of a workload's annotations could record
MAX_DEPTH = 32  # the deepest real volume has about 10 levels
MAX_MOUNT_BYTES = 2**20  # in all; about as much as a workload can hold

_STRATEGIES = {
    "Override": merging.override,
    "IgnoreNew": merging.ignore_new,
    "ErrorOnConflict": merging.error_on_conflict,
    "MergeConfigMapItems": merging.merge_config_map_items,
}


class Rejected(Exception):
    """An overlay is past a limit, or the server would not store it."""


def laid_over(entries: Entries, overlay: VolumeOverlaySpec, containers: Containers) -> Entries:
    """Raises VolumeError or Rejected."""
    layer = _Layer(entries)
    for volume in overlay.volumes:
        layer.add_volume(volume)
    for mount in overlay.volume_mounts:
        layer.add_mount(mount, containers)
    return layer.entries


def _as_json(entry: Model) -> Json:
    content = to_dict(entry)
    level: list[Any] = [content]
    for _ in range(MAX_DEPTH):
        inner = (item for parent in level for item in (parent.values() if isinstance(parent, dict) else parent))
        if not (level := [item for item in inner if isinstance(item, dict | list)]):
            return content
    raise Rejected(f"{merging.describe(content)} is nested more than {MAX_DEPTH} levels deep: flatten it")


class _Layer:
    def __init__(self, entries: Entries) -> None:
        self.entries = dict(entries)
        self._mergers: dict[Slot, ItemMerger] = {}
        self._count = 0
        self._mount_bytes = 0

    def add_volume(self, volume: OverlayVolume) -> None:
        self._spend(1, 0)
        new, slot = _as_json(volume.volume), Slot(volume.volume.name)
        current = self.entries.get(slot)
        if current is None or volume.strategy != "MergeConfigMapItems" or not is_same_config_map(current, new):
            self._put(slot, new, volume.strategy)
            return
        if slot not in self._mergers or self._mergers[slot].volume is not current:
            self._mergers[slot] = ItemMerger(current)
        self._mergers[slot].add(new)
        self.entries[slot] = self._mergers[slot].volume

    def add_mount(self, mount: OverlayMount, containers: Containers) -> None:
        new = _as_json(mount.volume_mount)
        chosen = containers.chosen(mount.containers, new)
        self._spend(len(chosen), len(chosen) * len(msgspec.json.encode(new)))
        for container in chosen:
            try:
                self._put(Slot(mount.volume_mount.mount_path, container["name"]), new, mount.strategy)
            except VolumeError as error:
                error.container = container["name"]
                raise

    def _put(self, slot: Slot, new: Json, strategy: str) -> None:
        self.entries[slot] = _STRATEGIES[strategy](self.entries[slot], new) if slot in self.entries else new

    def _spend(self, count: int, mount_bytes: int) -> None:
        self._count += count
        self._mount_bytes += mount_bytes
        cure = "counting a mount once for each of its containers: remove some, or name fewer containers"
        if self._count > MAX_ENTRIES:
            raise Rejected(f"spec.volumes and spec.volumeMounts have more than {MAX_ENTRIES} entries, {cure}")
        if self._mount_bytes > MAX_MOUNT_BYTES:
            raise Rejected(f"spec.volumeMounts have more than {MAX_MOUNT_BYTES >> 20} MiB, {cure}")
