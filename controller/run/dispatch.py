"""One run, from the cached bytes to a result: finalizers, the author's code, and the status save."""

from collections.abc import Callable, Coroutine
from typing import Any, cast

from trimtab.controller.access.reconciler_access import has_status
from trimtab.controller.cluster import Surroundings, connection_of
from trimtab.controller.context import Context
from trimtab.controller.outcomes import Blocked, CacheMiss, Ignored, Requeue, Result, is_deliberate, reason_of, seconds
from trimtab.controller.reconciler import Reconciler
from trimtab.controller.run.guard import guarded
from trimtab.controller.run.run import Run
from trimtab.kubeapi.chain import PATCH_TYPES
from trimtab.kubeapi.codec import decode, refresh
from trimtab.kubeapi.errors import DecodeError, NotFound
from trimtab.kubeapi.log import Log, describe
from trimtab.kubeapi.resources import Object, Resource, Unstructured
from trimtab.kubeapi.status import save_status
from trimtab.kubeapi.writes import conditional, origin_of, stored_like


class Dispatch:
    def __init__(self, reconciler: Reconciler[Any], model: type[Object], run: Run, surroundings: Surroundings) -> None:
        self._reconciler, self._run = reconciler, run
        self._misfit: DecodeError | None = None
        try:
            self._obj: Object = run.stored.decode(model)
        except DecodeError as error:
            self._misfit, self._obj = error, decode(run.stored.raw, Unstructured)
        self._ctx = Context(run, surroundings, self._obj)
        self._finalizers, self._deleting, run.generation = _lifecycle(self._obj)

    async def __call__(self) -> Result:
        result = await self._save(await self._guarded(self._call))
        if self._run.is_finalizing:
            return await self._guarded(self._finalized) if result is None else result
        if isinstance(result, CacheMiss) or (isinstance(result, Blocked) and result.emit_event):
            self._ctx.event(*reason_of(result), type="Warning")
        return result

    def _guarded(self, call: Callable[[], Coroutine[Any, Any, Result]]) -> Coroutine[Any, Any, Result]:
        return guarded(self._run.job, seconds(self._reconciler.timeout), call)

    async def _call(self) -> Result:
        reconciler, obj = self._reconciler, self._obj
        if self._misfit:
            return _checked(await reconciler.invalid(cast(Unstructured, obj), self._misfit, self._ctx))
        has_ours = any(map(self._is_ours, self._finalizers))
        if reconciler.ignores(obj) or (self._deleting and reconciler.finalizer and not has_ours):
            return Ignored.IGNORED
        if self._deleting and has_ours:
            if self._ctx.dry_run:  # what it does outside the cluster could not be held back
                Log(**self._run.log_fields).info("Dry run: would finalize")
                return Ignored.IGNORED
            self._run.is_finalizing = True
            return _checked(await reconciler.finalize(obj, self._ctx))
        wanted = [name for name in self._finalizers if name not in reconciler.obsolete_finalizers]
        if reconciler.finalizer and reconciler.finalizer not in wanted:
            wanted.append(reconciler.finalizer)
        if wanted != self._finalizers:
            try:
                await self._set_finalizers(wanted)
            except NotFound:
                return Ignored.IGNORED
        return _checked(await reconciler.reconcile(obj, self._ctx))

    async def _finalized(self) -> None:
        await self._reconciler.finalized(self._obj, self._ctx)

    async def _save(self, result: Result) -> Result:
        """Save the status and, after a `finalize` that is done, remove the finalizer."""
        obj, releasing = self._obj, self._run.is_finalizing and result is None
        try:
            if result is not Ignored.IGNORED and has_status(type(obj)):
                saved = await save_status(connection_of(self._ctx), obj)
                if saved and releasing:
                    refresh(obj, saved, status=True, rest=False)
            if releasing:
                stored = origin_of(obj).content["metadata"].get("finalizers") or ()  # finalize may have updated it
                await self._set_finalizers([name for name in stored if not self._is_ours(name)])
        except NotFound:
            return Ignored.IGNORED if releasing else result  # the object has gone, and its watch will say so
        except Exception as error:
            if isinstance(result, Exception) and not is_deliberate(result):
                Log(**self._run.log_fields).warning("The status was not saved", error=describe(error))
                return result
            return error
        return result

    def _is_ours(self, finalizer: str) -> bool:
        return finalizer == self._reconciler.finalizer or finalizer in self._reconciler.obsolete_finalizers

    async def _set_finalizers(self, finalizers: list[str]) -> None:
        """Conditional on the version, since the list is replaced whole. It sends none of the author's edits."""
        connection, origin = connection_of(self._ctx), origin_of(self._obj)
        write = await connection.prepare("patch", self._obj)
        write.echo_of = origin.content["metadata"]["resourceVersion"]
        patch = conditional({"metadata": {"finalizers": finalizers or None}}, origin)
        result = await connection.send(write, "PATCH", patch, PATCH_TYPES["merge"])
        refresh(self._obj, stored_like(origin, result), status=True, rest=True)


def _checked(returned: object) -> Requeue | None:
    if returned is not None and not isinstance(returned, Requeue):
        raise TypeError(f"a reconciler returns None or Requeue, not a {type(returned).__name__}")
    return returned


def _lifecycle(obj: Object) -> tuple[list[str], bool, int]:
    if isinstance(obj, Resource):
        return list(obj.metadata.finalizers), obj.metadata.deletion_timestamp is not None, obj.metadata.generation
    metadata = obj["metadata"]
    return list(metadata.get("finalizers") or ()), "deletionTimestamp" in metadata, metadata.get("generation", 0)
