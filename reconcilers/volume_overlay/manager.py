"""`VolumeManager`: adds volumes and mounts to a pod template. It does no I/O, and leaves validation to the server."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any

from trimtab.reconcilers.volume_overlay.merging import (
    ContainerNotFound,
    Json,
    MergeFunction,
    VolumeError,
    describe,
    override,
)


class VolumeManager:
    """Edits one pod template, given as JSON, in place. A call that raises leaves it unchanged."""

    def __init__(self, template: dict[str, Any]) -> None:
        if not isinstance(template, dict):
            raise TypeError(f"a pod template is a dict, not a {type(template).__name__}: convert a model with to_dict")
        self._template = template

    def add_volume(self, volume: Mapping[str, Any], merge: MergeFunction = override) -> None:
        """Append a copy of the volume, or merge it with the one of the same name."""
        _require(volume, "name")
        spec = self._template.get("spec") or {}
        spec["volumes"] = _added(spec.get("volumes"), volume, "name", merge)
        self._template["spec"] = spec

    def add_mount(
        self, mount: Mapping[str, Any], merge: MergeFunction = override, *, containers: Iterable[str] | None = None
    ) -> None:
        """In each container, append a copy of the mount, or merge it with the one at the same path.

        `containers` names containers or init containers. No names means every regular container.
        """
        _require(mount, "mountPath")
        names, edits = [containers] if isinstance(containers, str) else containers, []
        for container in Containers(self._template).chosen(names, mount):
            try:
                edits.append((container, _added(container.get("volumeMounts"), mount, "mountPath", merge)))
            except VolumeError as error:
                error.container = container.get("name")  # a merge function is not told where it works
                raise
        for container, mounts in edits:
            container["volumeMounts"] = mounts


class Containers:
    """A pod template's containers, to choose from for any number of mounts."""

    def __init__(self, template: Json) -> None:
        self._regular: list[Json] = (template.get("spec") or {}).get("containers") or []
        self._by_name = {container.get("name"): container for container in containers_of(template)}

    def chosen(self, names: Iterable[str] | None, mount: Mapping[str, Any]) -> list[Json]:
        if not (wanted := dict.fromkeys(names or ())):
            return self._regular
        if unknown := [name for name in wanted if name not in self._by_name]:
            raise ContainerNotFound(
                f"{describe(mount)}: there is no container {', '.join(unknown)}: "
                f"choose from {', '.join(map(str, self._by_name)) or 'none'}"
            )
        return [self._by_name[name] for name in wanted]


def containers_of(template: Json) -> list[Json]:
    spec = template.get("spec") or {}
    return [*(spec.get("containers") or ()), *(spec.get("initContainers") or ())]


def _require(entry: Mapping[str, Any], identity: str) -> None:
    if not isinstance(entry, Mapping):
        raise TypeError(f"a volume or mount is a dict, not a {type(entry).__name__}: convert a model with to_dict")
    if not (isinstance(entry.get(identity), str) and entry[identity]):
        subject = "a volume" if identity == "name" else f"a mount of volume {entry.get('name')}"
        raise VolumeError(f"{subject} has no {identity}: set one")


def _added(entries: list[Json] | None, new: Mapping[str, Any], identity: str, merge: MergeFunction) -> list[Json]:
    result, wanted = list(entries or ()), new[identity]
    positions = [position for position, entry in enumerate(result) if entry.get(identity) == wanted]
    for position in positions:
        merged = merge(_copy(result[position]), _copy(new))
        if not isinstance(merged, Mapping) or merged.get(identity) != wanted:
            raise VolumeError(f"{describe(new)}: the merge function must return a dict with the same {identity}")
        result[position] = _copy(merged)
    return result if positions else [*result, _copy(new)]


def _copy(entry: Mapping[str, Any]) -> Json:
    return copy.deepcopy(dict(entry))
