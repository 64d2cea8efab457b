"""Sending the edits to an object that was read."""

import copy
from typing import TypeVar, cast

from trimtab.kubeapi.api_resource import ApiResource
from trimtab.kubeapi.chain import PATCH_TYPES
from trimtab.kubeapi.codec import Json, decode
from trimtab.kubeapi.connection import Connection, model_of
from trimtab.kubeapi.patches import same_json
from trimtab.kubeapi.refreshing import refresh
from trimtab.kubeapi.resources import Object
from trimtab.kubeapi.updates import desired_content, exact_patch
from trimtab.kubeapi.writes import Manifest, origin_of, stored_like

ManifestT = TypeVar("ManifestT", bound=Manifest)


async def update(connection: Connection, obj: ManifestT, *, dry_run: bool, hold_status: bool = False) -> ManifestT:
    """A kind with no status subresource gets the edits to its status too, unless `hold_status` is set."""
    document = origin_of(obj)
    write = await connection.prepare("update", obj, dry_run=dry_run)
    stored, desired = dict(document.content), desired_content(obj, document.content)
    if not hold_status and not same_json(stored.get("status"), desired.get("status")):
        write.resource = await connection.discovery.for_status(write.resource)
    hold_status = hold_status or write.resource.has_status
    for side in (stored, desired):
        side.pop("apiVersion", None)  # a model may stand for several versions
        if hold_status:
            side.pop("status", None)
    _drop_unstorable(desired, stored, write.resource)
    patch = exact_patch(stored, desired, resource_version=stored["metadata"]["resourceVersion"])
    if patch is None:
        return copy.deepcopy(obj) if dry_run else obj
    result = await connection.send(write, "PATCH", patch.body, PATCH_TYPES[patch.type])
    if dry_run:
        return cast(ManifestT, decode(result.stored().raw, model_of(obj)))
    refresh(cast(Object, obj), stored_like(document, result), status=not hold_status, rest=True)
    return obj


def _drop_unstorable(desired: Json, stored: Json, resource: ApiResource) -> None:
    """The server stores no empty `labels`, `finalizers` or built-in `data`, so sending one is a write for ever."""
    desired["metadata"] = metadata = dict(desired.get("metadata") or {})
    is_built_in = "." not in resource.group_kind[0]
    for part, old in [(metadata, stored["metadata"]), *[(desired, stored)] * is_built_in]:
        for name in [name for name, value in part.items() if value in ({}, []) and name not in old]:
            del part[name]
