"""One run, from the cached bytes to a result: finalizers, the author's code, the status save and the Warning."""

from collections.abc import Callable, Coroutine
from typing import Any, cast

from trimtab.controller.access.reconciler_access import ReconcilerAccess, has_status
from trimtab.controller.children.deleting import delete_tracked
from trimtab.controller.cluster import Surroundings, connection_of, family_of
from trimtab.controller.context import Context
from trimtab.controller.outcomes import Blocked, Ignored, Requeue, Result, Waiting, is_deliberate, seconds, told_of
from trimtab.controller.reconciler import Reconciler
from trimtab.controller.run.finalizers import Finalizers
from trimtab.controller.run.guard import guarded
from trimtab.controller.run.ready import Readiness, Standing, standing_after
from trimtab.controller.run.run import Run
from trimtab.controller.run.status_saving import StatusSaver
from trimtab.controller.scheduling.retries import QUIET_CONFLICTS
from trimtab.kubeapi.codec import EncodeError, decode
from trimtab.kubeapi.errors import ApiError, Conflict, DecodeError, NotFound
from trimtab.kubeapi.log import Log, describe
from trimtab.kubeapi.refusals import Meaning, meaning_of
from trimtab.kubeapi.resources import Object, Unstructured

_WARN_AGAIN = 1800.0  # Events expire after an hour
_NAMESPACE_RETRY = 30.0
_UNCLAIMED_PATIENCE = 60.0


class Dispatch:
    def __init__(
        self,
        reconciler: Reconciler[Any],
        declared: ReconcilerAccess,
        readiness: Readiness | None,
        run: Run,
        surroundings: Surroundings,
    ) -> None:
        self._reconciler, self._run, self._declared = reconciler, run, declared
        self._clock = surroundings.shared.clock
        self._misfit: DecodeError | None = None
        try:
            self._obj: Object = run.stored.decode(self._declared.model)
        except Exception as error:
            self._misfit, self._obj = _as_misfit(error, run), decode(run.stored.raw, Unstructured)
        self._ctx = ctx = Context(run, surroundings, self._obj)
        self._status = StatusSaver(self._obj, readiness, lambda: connection_of(ctx), ctx.now)
        self._finalizers = finalizers = Finalizers(self._declared, self._obj)
        run.generation, run.is_deleting = finalizers.generation, finalizers.is_deleting
        run.collector_is_at_work = finalizers.collector_is_at_work

    async def __call__(self) -> Result:
        result = await self._guarded(self._call)
        if isinstance(result, ApiError) and meaning_of(result) is Meaning.NAMESPACE_TERMINATING:
            result = self._in_terminating_namespace(result)
        if result is not Ignored.IGNORED:
            result = await (self._release() if self._run.is_finalizing and result is None else self._save(result))
        if isinstance(result, Exception):
            self._warn_of(result)
        elif self._run.is_finalizing and result is None:
            return await self._guarded(self._finalized)
        elif result is not Ignored.IGNORED:
            self._run.state.warned = None
        return result

    def _guarded(self, call: Callable[[], Coroutine[Any, Any, Result]]) -> Coroutine[Any, Any, Result]:
        return guarded(self._run.job, seconds(self._reconciler.timeout), call)

    async def _call(self) -> Result:
        reconciler, obj, finalizers = self._reconciler, self._obj, self._finalizers
        waits_for_us = finalizers.is_deleting and bool(finalizers.ours)
        if self._run.has_left and not await self._is_ours_to_finalize():
            return Ignored.IGNORED
        if self._misfit:
            if waits_for_us:
                self._say_deletion_waits(
                    "it does not fit the model. Correct the field that is named, so that the clean-up can run"
                )
            return _checked(await reconciler.invalid(cast(Unstructured, obj), self._misfit, self._ctx))
        if reconciler.ignores(obj):
            if waits_for_us:
                self._say_deletion_waits(
                    f"{reconciler.name} ignores the object. End that, so that the clean-up can run"
                )
            return Ignored.IGNORED
        if waits_for_us:
            return await self._finalize()
        if finalizers.is_deleting and reconciler.finalizer:
            return Ignored.IGNORED
        if (wanted := finalizers.wanted()) is not None:
            try:
                await finalizers.claim(connection_of(self._ctx), wanted)
            except NotFound:
                return Ignored.IGNORED
        self._run.state.has_reconciled = True
        return _checked(await reconciler.reconcile(obj, self._ctx))

    async def _finalize(self) -> Result:
        if self._ctx.dry_run:  # what it does outside the cluster could not be held back
            Log(**self._run.log_fields).info("Dry run: would finalize")
            return Ignored.IGNORED
        self._run.is_finalizing = self._run.record.is_finalizing = True
        if self._finalizers.is_claimed_by_another:  # so that its last instance does not finalize it as well
            await self._finalizers.claim(connection_of(self._ctx))
        if requeue := _checked(await self._reconciler.finalize(self._obj, self._ctx)):
            return requeue
        await delete_tracked(family_of(self._ctx))
        return None

    async def _is_ours_to_finalize(self) -> bool:
        """For an object that has our finalizer and is outside the selector."""
        finalizers, state = self._finalizers, self._run.state
        is_ours = finalizers.claimant == self._declared.claim
        if finalizers.claimant is None and state.has_just_left:  # its finalizer is older than the annotation
            await finalizers.claim(connection_of(self._ctx))
            is_ours = True
        if finalizers.is_deleting and not is_ours:
            state.waiting_since = state.waiting_since or self._clock.time()
            if (left := state.waiting_since + _UNCLAIMED_PATIENCE - self._clock.time()) > 0:
                self._run.look_again_within(left)
            else:
                whose = (
                    f"the instance with the selector {finalizers.claimant}" if finalizers.claimant else "no instance"
                )
                self._say_deletion_waits(
                    f"it is outside the selector {self._declared.claim}, and {whose} answers for it. "
                    "Give it the labels that a running instance selects"
                )
        return finalizers.is_deleting and is_ours

    async def _finalized(self) -> None:
        await self._reconciler.finalized(self._obj, self._ctx)

    def _in_terminating_namespace(self, error: ApiError) -> Exception:
        if self._run.is_finalizing:  # a clean-up that needs a new object there holds up the namespace for good
            return error
        return Waiting("NamespaceTerminating", error.message, retry_after=_NAMESPACE_RETRY)

    def _standing(self, result: Result) -> Standing | None:
        if self._run.job.interruption and isinstance(result, Exception):
            return None  # the next leader will say
        is_routine = self._run.state.retry.conflicts < QUIET_CONFLICTS
        return standing_after(result, finalizing=self._run.is_finalizing, conflict_is_routine=is_routine)

    async def _save(self, result: Result) -> Result:
        if not has_status(type(self._obj)):
            return result
        try:
            await self._status.save(self._standing(result), self._run.generation)
        except NotFound:
            pass  # the object has gone, and its watch will say so
        except Exception as error:
            if isinstance(result, Exception) and not is_deliberate(result):
                Log(**self._run.log_fields).warning("The status was not saved", error=describe(error))
            else:
                result = error
            if isinstance(error, EncodeError) or meaning_of(error) is Meaning.THIS_OBJECT:
                await self._status.save_only(self._standing(result), self._run.generation)
        return result

    async def _release(self) -> Result:
        """After a `finalize` that is done. A status that cannot be saved does not keep the finalizer."""
        try:
            try:
                if has_status(type(self._obj)):
                    await self._status.save(None, self._run.generation, is_needed_again=True)
            except (ApiError, EncodeError) as error:
                if not isinstance(error, NotFound | Conflict):
                    Log(**self._run.log_fields).warning("The status was not saved", error=describe(error))
            await self._finalizers.release(connection_of(self._ctx))
        except NotFound:
            return Ignored.IGNORED
        except Exception as error:
            if has_status(type(self._obj)):
                await self._status.save_only(self._standing(error), self._run.generation)
            return error
        return None

    def _warn_of(self, error: Exception) -> None:
        if isinstance(error, Waiting) or (isinstance(error, Blocked) and not error.emit_event):
            return
        if self._standing(error) is None:
            return
        reason, message = told_of(error, finalizing=self._run.is_finalizing)
        if (isinstance(error, Blocked | NotFound) and is_deliberate(error)) or self._is_news(reason, message):
            self._ctx.event(reason, message, type="Warning")

    def _say_deletion_waits(self, because: str) -> None:
        message = (
            f"The deletion waits for the finalizer {self._finalizers.ours[0]}, since {because}; "
            "or take the finalizer off by hand, which skips it"
        )
        if self._is_news("DeletionWaits", message):
            Log(**self._run.log_fields).warning(message)  # a namespace that is being deleted takes no Events
            self._ctx.event("DeletionWaits", message, type="Warning")

    def _is_news(self, reason: str, message: str) -> bool:
        state, now = self._run.state, self._clock.time()
        said = hash((reason, message))
        if state.warned and state.warned[0] == said and now < state.warned[1] + _WARN_AGAIN:
            return False
        state.warned = (said, now)
        return True


def _as_misfit(error: Exception, run: Run) -> DecodeError:
    if isinstance(error, DecodeError):
        return error
    Log(**run.log_fields).error("The model's own check failed", error)
    subject = f"{run.record.kind} {run.record.key}"
    return DecodeError(f"{subject} does not fit the model, whose own check raised {type(error).__name__}: see the log")


def _checked(returned: object) -> Requeue | None:
    if returned is not None and not isinstance(returned, Requeue):
        raise TypeError(f"a reconciler returns None or Requeue, not a {type(returned).__name__}")
    return returned
