"""Deleting one very object."""

from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import Conflict, NotFound
from trimtab.kubeapi.refusals import Meaning, meaning_of
from trimtab.kubeapi.writes import Write


async def delete(connection: Connection, write: Write, propagation: str, version: str = "") -> bool:
    """False if it is gone already. With a `version`, it raises Conflict if the object has changed since."""
    conditions = {name: value for name, value in (("uid", write.uid), ("resourceVersion", version)) if value}
    try:
        await connection.send(write, "DELETE", {"propagationPolicy": propagation, "preconditions": conditions})
    except NotFound:
        return False
    except Conflict as error:
        if meaning_of(error) is not Meaning.OTHER_UID:
            raise
        return False
    return True
