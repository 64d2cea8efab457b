"""Saving the edits to an object's status."""

import msgspec

from trimtab.kubeapi.chain import PATCH_TYPES
from trimtab.kubeapi.codec import to_wire
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import Conflict, Invalid
from trimtab.kubeapi.patches import merge_patch
from trimtab.kubeapi.resources import Object
from trimtab.kubeapi.writes import Write, conditional, origin_of, stored_like


async def aim_at_status(connection: Connection, write: Write) -> None:
    """At the subresource if the kind has one, and otherwise at the object."""
    write.resource = await connection.discovery.for_status(write.resource)
    write.subresource = "status" if write.resource.has_status else ""


async def save_status(connection: Connection, obj: Object) -> bytes | None:
    """The document to refresh the object from, or None if its status was not edited."""
    origin = origin_of(obj)
    stored = origin.content.get("status")
    status = to_wire(obj.get("status") if isinstance(obj, dict) else getattr(obj, "status", stored), stored)
    patch = merge_patch({"status": stored}, {"status": status})
    if not patch or not (stored or status):
        return None
    write = await connection.prepare("update", obj)
    await aim_at_status(connection, write)
    write.echo_of = origin.content["metadata"]["resourceVersion"]
    try:
        return stored_like(
            origin, await connection.send(write, "PATCH", conditional(patch, origin), PATCH_TYPES["merge"])
        )
    except Conflict as error:
        conflict = error
    write.echo_of = ""  # this one carries someone else's change
    steps = [
        {"op": "test", "path": "/metadata/uid", "value": write.uid},
        {"op": "test", "path": "/status", "value": stored},
        {"op": "add", "path": "/status", "value": status or {}},
    ]
    try:
        result = await connection.send(write, "PATCH", steps, PATCH_TYPES["json"])
    except Invalid as error:
        if error.causes:
            raise
        raise conflict from None  # a failed test is a 422 with no cause
    # The object keeps its old version, since it has not seen the change that conflicted.
    return msgspec.json.encode({**origin.content, "status": result.answer.get("status")})
