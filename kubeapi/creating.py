"""A create with `generateName` that makes one object, also when its response is lost.

The name is chosen here, as the server would choose it, so that a second attempt meets the first one's object.
"""

import random
from dataclasses import dataclass

import msgspec

from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import AlreadyExists, ApiError, Forbidden, Unreachable
from trimtab.kubeapi.stored import Projection, Stored, split, to_stored
from trimtab.kubeapi.writes import Write

_LETTERS = "bcdfghjklmnpqrstvwxz2456789"
_MAX_PREFIX = 58
_ATTEMPTS = 8


@dataclass(slots=True)
class Attempt:
    """While it has a name, an object of that name may have been made that its maker has not heard of."""

    name: str = ""


async def create(connection: Connection, write: Write, body: Json, attempt: Attempt) -> Stored:
    """To pass the same `attempt` again, after this has raised, is to ask for the same object."""
    metadata = body.get("metadata") or {}
    if metadata.get("name") or not (prefix := metadata.get("generateName")):
        return (await connection.send(write, "POST", body)).stored()
    may_retry = True
    for _ in range(_ATTEMPTS):
        was_unanswered, write.attempts = bool(attempt.name), 0
        attempt.name = attempt.name or prefix[:_MAX_PREFIX] + "".join(random.choices(_LETTERS, k=5))
        write.key = write.key._replace(name=attempt.name)
        named = {**body, "metadata": {**metadata, "name": attempt.name}}
        try:
            made: Stored | None = (await connection.send(write, "POST", named)).stored()
        except AlreadyExists:
            made = await _made_earlier(connection, write, named) if was_unanswered or write.attempts > 1 else None
        except (Unreachable, ApiError) as error:
            if isinstance(error, ApiError) and error.code < 500:
                # A name that differs at each retry would make each a new status and a new Event.
                error.message, error.refused = (
                    text.replace(attempt.name, f"{prefix}*") for text in (error.message, error.refused)
                )
                attempt.name = attempt.name if was_unanswered else ""
                raise
            if not may_retry:
                raise
            may_retry = False
            continue
        attempt.name = ""
        if made:
            return made
    raise AlreadyExists(f"no free name was found for {write.resource.kind} {prefix}")


async def _made_earlier(connection: Connection, write: Write, sent: Json) -> Stored:
    try:
        return await connection.get(write.resource, write.key, Projection())
    except Forbidden:  # one who may only create gets its name, and what was sent
        return to_stored(
            split(msgspec.json.encode(sent)), write.resource.api_version, write.resource.kind, Projection()
        )
