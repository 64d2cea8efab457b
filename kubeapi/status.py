"""Saving the edits to an object's status."""

from typing import Any

import msgspec

from trimtab.kubeapi.chain import PATCH_TYPES
from trimtab.kubeapi.codec import Json, document_of
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import Conflict, Forbidden
from trimtab.kubeapi.patches import same_json
from trimtab.kubeapi.resources import Object
from trimtab.kubeapi.status_merge import ABSENT, merged
from trimtab.kubeapi.stored import Projection
from trimtab.kubeapi.updates import exact_patch
from trimtab.kubeapi.writes import Write, WriteResult, origin_of, stored_like

_MERGE_ATTEMPTS = 20


async def aim_at_status(connection: Connection, write: Write) -> None:
    """At the subresource if the kind has one, and otherwise at the object."""
    write.resource = await connection.discovery.for_status(write.resource)
    write.subresource = "status" if write.resource.has_status else ""


def stored_status(obj: Object) -> Any:
    return (document_of(obj) or origin_of(obj)).status


def differs(stored: Any, status: Any) -> bool:
    return status is not stored and bool(stored or status) and not same_json(stored, status)


async def save_status(connection: Connection, obj: Object, status: Any) -> bytes | None:
    """The document to refresh the object from, or None if `status` is what it was read with.

    If someone else has changed the status since, the edits to other parts are saved. For those to the same part it
    then raises Conflict.
    """
    if not differs(stored_status(obj), status):
        return None
    origin = origin_of(obj)
    write = await connection.prepare("update", obj)
    await aim_at_status(connection, write)
    try:
        return stored_like(origin, await _send(connection, write, origin.content, status))
    except Conflict:
        saved = await _merge(connection, write, origin.status, status)
    # The object keeps its old version, since it has not seen the change that conflicted.
    return msgspec.json.encode({**origin.content, "status": saved})


async def _merge(connection: Connection, write: Write, base: Any, status: Any) -> Any:
    for _ in range(_MERGE_ATTEMPTS):
        live = await _live(connection, write)
        if live["metadata"].get("uid") != write.uid:
            raise Conflict(f"{write.resource.kind} {write.key} has been replaced since it was read")
        clashes: list[str] = []
        joined = merged(base or ABSENT, status or ABSENT, live.get("status") or ABSENT, clashes)
        joined = None if joined is ABSENT else joined
        try:
            if differs(live.get("status"), joined):
                joined = (await _send(connection, write, live, joined)).content().get("status")
        except Conflict:
            continue
        if clashes:
            raise Conflict(f"someone else has changed {', '.join(clashes[:5])} of {write.resource.kind} {write.key}")
        return joined
    raise Conflict(f"{write.resource.kind} {write.key} changes too often for its status to be saved")


async def _live(connection: Connection, write: Write) -> Json:
    try:
        return msgspec.json.decode((await connection.get(write.resource, write.key, Projection())).raw, type=Json)
    except Forbidden:  # a patch that changes nothing shows the object too
        write.echo_of = ""
        return (await connection.send(write, "PATCH", {}, PATCH_TYPES["merge"])).content()


async def _send(connection: Connection, write: Write, stored: Json, status: Any) -> WriteResult:
    metadata = stored["metadata"]
    if not write.resource.has_status and "generation" in metadata:
        status = _at_next_generation(status, metadata["generation"])
    write.echo_of = version = metadata["resourceVersion"]
    before, after = ({} if side is None else {"status": side} for side in (stored.get("status"), status))
    patch_type, body = exact_patch(before, after, resource_version=version) or ("merge", {})
    return await connection.send(write, "PATCH", body, PATCH_TYPES[patch_type])


def _at_next_generation(status: Any, generation: int) -> Any:
    """With no subresource the save itself raises the generation, and `observedGeneration` would never catch up."""

    def moved(part: Any) -> Any:
        is_current = isinstance(part, dict) and part.get("observedGeneration") == generation
        return {**part, "observedGeneration": generation + 1} if is_current else part

    if isinstance(status, dict) and isinstance(conditions := status.get("conditions"), list):
        status = {**status, "conditions": list(map(moved, conditions))}
    return moved(status)
