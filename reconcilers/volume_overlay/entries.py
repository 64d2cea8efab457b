"""A pod template's volumes and mounts as one flat, ordered mapping.

It relies on what the API server ensures: volume names, container names and a container's mount paths are unique.
"""

from collections import defaultdict
from typing import NamedTuple

from trimtab.reconcilers.volume_overlay.manager import containers_of
from trimtab.reconcilers.volume_overlay.merging import Json


class Slot(NamedTuple):
    """Where an entry is: a volume's name, or a mount's path and container."""

    key: str
    container: str | None = None

    def __str__(self) -> str:
        return f"the mount at {self.key} in container {self.container}" if self.container else f"volume {self.key}"


Entries = dict[Slot, Json]


def entries_of(template: Json) -> Entries:
    entries = {Slot(volume["name"]): volume for volume in template["spec"].get("volumes") or ()}
    for container in containers_of(template):
        entries |= {Slot(mount["mountPath"], container["name"]): mount for mount in container.get("volumeMounts") or ()}
    return entries


def with_entries(template: Json, entries: Entries) -> Json:
    """A template with just these entries, in their order. Its containers and lists are new; the rest is shared."""
    lists: defaultdict[str | None, list[Json]] = defaultdict(list)
    for slot, entry in entries.items():
        lists[slot.container].append(entry)
    spec = _with_list(template["spec"], "volumes", lists[None])
    for group in ("containers", "initContainers"):
        if spec.get(group):
            spec[group] = [_with_list(container, "volumeMounts", lists[container["name"]]) for container in spec[group]]
    return {**template, "spec": spec}


def _with_list(parent: Json, name: str, items: list[Json]) -> Json:
    return {**parent, name: items} if items else {key: value for key, value in parent.items() if key != name}
