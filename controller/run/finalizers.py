"""Keeps a reconciler's finalizer on an object, and records which instance answers for it."""

from typing import Any

from trimtab.controller.access.reconciler_access import ReconcilerAccess
from trimtab.kubeapi.chain import PATCH_TYPES
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.refreshing import refresh
from trimtab.kubeapi.resources import Object, Resource
from trimtab.kubeapi.writes import conditional, origin_of, stored_like


class Finalizers:
    """Instances of one reconciler can part a kind by their selectors, under one finalizer. So where there is a
    selector, an annotation says whose the object last was: that one finalizes it if it has left them all.
    """

    def __init__(self, declared: ReconcilerAccess, obj: Object) -> None:
        self._declared, self._obj = declared, obj
        if isinstance(obj, Resource):
            metadata = obj.metadata
            self._names, annotations = list(metadata.finalizers), metadata.annotations
            self.is_deleting, self.generation = metadata.deletion_timestamp is not None, metadata.generation
        else:
            fields = obj["metadata"]
            self._names, annotations = list(fields.get("finalizers") or ()), fields.get("annotations") or {}
            self.is_deleting, self.generation = "deletionTimestamp" in fields, fields.get("generation", 0)
        self.claimant: str | None = annotations.get(declared.claim_annotation)

    @property
    def ours(self) -> list[str]:
        return [name for name in self._names if name in self._declared.finalizers]

    @property
    def collector_is_at_work(self) -> bool:
        return self.is_deleting and ("orphan" in self._names or "foregroundDeletion" in self._names)

    @property
    def is_claimed_by_another(self) -> bool:
        return self.claimant not in (None, self._declared.claim) and self._declared.leavers is not None

    def wanted(self) -> list[str] | None:
        """The list that a live object should have, or None if nothing needs writing."""
        current = self._declared.finalizer
        wanted = [name for name in self._names if name == current or name not in self._declared.finalizers]
        if current and current not in wanted:
            wanted.append(current)
        return wanted if wanted != self._names or self.is_claimed_by_another else None

    async def claim(self, connection: Connection, names: list[str] | None = None) -> None:
        claim = (
            {"annotations": {self._declared.claim_annotation: self._declared.claim}} if self._declared.leavers else {}
        )
        await self._patch(connection, {"finalizers": (self._names if names is None else names) or None, **claim})

    async def release(self, connection: Connection) -> None:
        stored = origin_of(self._obj).content["metadata"].get("finalizers") or ()  # finalize may have updated it
        await self._patch(connection, {"finalizers": [n for n in stored if n not in self._declared.finalizers] or None})

    async def _patch(self, connection: Connection, metadata: dict[str, Any]) -> None:
        """Conditional on the version, since the list is replaced whole. It sends none of the author's edits."""
        origin = origin_of(self._obj)
        write = await connection.prepare("patch", self._obj)
        write.echo_of = origin.content["metadata"]["resourceVersion"]
        result = await connection.send(
            write, "PATCH", conditional({"metadata": metadata}, origin), PATCH_TYPES["merge"]
        )
        refresh(self._obj, stored_like(origin, result), status=True, rest=True)
