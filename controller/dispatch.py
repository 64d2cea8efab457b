"""One run, from the cached bytes to an outcome: finalizers, the author's code, its timeout, and the status save."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, cast

import anyio

from trimtab.controller.access import has_status
from trimtab.controller.context import Context
from trimtab.controller.outcomes import Blocked, CacheMiss, CacheUnavailable, Requeue, seconds
from trimtab.controller.reconciler import Reconciler
from trimtab.controller.run import Run
from trimtab.controller.run_client import RunClient, origin_metadata
from trimtab.kubeapi.codec import decode, refresh
from trimtab.kubeapi.errors import DecodeError, NotFound
from trimtab.kubeapi.resources import Object, Resource, Unstructured

Result = Requeue | Exception | None


class ReconcileTimeout(Exception):
    pass


class Dispatch:
    def __init__(
        self, reconciler: Reconciler[Any], run: Run, model: type[Object], context_for: Callable[[Object], Context]
    ) -> None:
        self.finalizing = False
        self.ignored = False
        self._reconciler = reconciler
        self._misfit: DecodeError | None = None
        try:
            self._obj: Object = run.stored.decode(model)
        except DecodeError as error:
            self._misfit, self._obj = error, decode(run.stored.raw, Unstructured)
        self.ctx = context_for(self._obj)
        self._client = cast(RunClient, self.ctx.api)
        self._finalizers, self._deleting, run.generation = _lifecycle(self._obj)

    async def __call__(self) -> Result:
        """Never raises, unless it is cancelled."""
        result = await self._guarded()
        releasing = self.finalizing and result is None
        try:
            if not self.ignored and has_status(type(self._obj)):
                await self._client.save_status(self._obj, last=not releasing)
            if releasing:
                stored = origin_metadata(self._obj).get("finalizers") or ()  # finalize may have updated the object
                await self._set_finalizers([name for name in stored if not self._is_ours(name)])
        except NotFound:
            return result  # the object has gone, and its watch will say so
        except Exception as error:
            if isinstance(result, Exception) and not is_deliberate(result):
                self.ctx.log.warning("The status was not saved", error=str(error))
                return result
            return error
        return await self._guarded(self._reconciler.finalized) if releasing else result

    async def _guarded(self, hook: Callable[[Any, Context], Awaitable[None]] | None = None) -> Result:
        timeout = seconds(self._reconciler.timeout)
        try:
            with anyio.CancelScope(deadline=asyncio.get_running_loop().time() + timeout):
                try:
                    result = await (hook(self._obj, self.ctx) if hook else self._call())
                except (asyncio.CancelledError, BaseExceptionGroup) as error:
                    interruption = error  # its traceback shows where the reconcile hung
                    raise
                if result is not None and not isinstance(result, Requeue):
                    raise TypeError(f"a reconciler returns None or Requeue, not a {type(result).__name__}")
                return result
        except asyncio.CancelledError as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            return _caused_by(RuntimeError("the reconcile awaited something that was cancelled"), error)
        except ExceptionGroup as group:
            leaves = list(_leaves(group))
            return leaves[0] if len(leaves) == 1 or all(map(is_deliberate, leaves)) else group
        except Exception as error:
            return error
        return _caused_by(ReconcileTimeout(f"the reconcile did not end within {timeout:g} s"), interruption)

    async def _call(self) -> Requeue | None:
        reconciler, obj = self._reconciler, self._obj
        if self._misfit:
            return await reconciler.invalid(cast(Unstructured, obj), self._misfit, self.ctx)
        has_ours = any(map(self._is_ours, self._finalizers))
        if reconciler.ignores(obj) or (self._deleting and reconciler.finalizer and not has_ours):
            self.ignored = True
            return None
        if self._deleting and has_ours:
            self.finalizing = True
            return await reconciler.finalize(obj, self.ctx)
        wanted = [name for name in self._finalizers if name not in reconciler.obsolete_finalizers]
        if reconciler.finalizer and reconciler.finalizer not in wanted:
            wanted.append(reconciler.finalizer)
        if wanted != self._finalizers:
            try:
                await self._set_finalizers(wanted)
            except NotFound:
                self.ignored = True
                return None
        return await reconciler.reconcile(obj, self.ctx)

    def _is_ours(self, finalizer: str) -> bool:
        return finalizer == self._reconciler.finalizer or finalizer in self._reconciler.obsolete_finalizers

    async def _set_finalizers(self, finalizers: list[str]) -> None:
        refresh(self._obj, await self._client.set_finalizers(self._obj, finalizers), status=True, rest=True)


def is_deliberate(error: Exception) -> bool:
    return isinstance(error, Blocked | CacheMiss | CacheUnavailable)


def _lifecycle(obj: Object) -> tuple[list[str], bool, int]:
    if isinstance(obj, Resource):
        return list(obj.metadata.finalizers), obj.metadata.deletion_timestamp is not None, obj.metadata.generation
    metadata = obj["metadata"]
    return list(metadata.get("finalizers") or ()), "deletionTimestamp" in metadata, metadata.get("generation", 0)


def _leaves(error: Exception) -> Iterator[Exception]:
    if isinstance(error, ExceptionGroup):
        for inner in error.exceptions:
            yield from _leaves(inner)
    else:
        yield error


def _caused_by(error: Exception, cause: BaseException) -> Exception:
    error.__cause__ = cause
    return error
