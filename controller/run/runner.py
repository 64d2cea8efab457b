"""Carries out one run, and sees to what follows it: the next run, the metrics, the log and the history."""

import contextlib
import time
from typing import Any

from trimtab.controller.access.reconciler_access import ReconcilerAccess
from trimtab.controller.children.repeats import still_cached
from trimtab.controller.cluster import Surroundings
from trimtab.controller.manifests.readiness import status_fields
from trimtab.controller.observe.authors_code import authors_line
from trimtab.controller.observe.history import MAX_MESSAGE
from trimtab.controller.observe.reporting import count_run, log_run, set_standing
from trimtab.controller.outcomes import Result, reason_of
from trimtab.controller.reconciler import Reconciler
from trimtab.controller.run.dispatch import Dispatch
from trimtab.controller.run.object_state import ObjectState
from trimtab.controller.run.ready import Readiness
from trimtab.controller.run.run import Run, current_run
from trimtab.controller.run.write_loops import slow_write_loops
from trimtab.controller.scheduling.outages import Outages
from trimtab.controller.scheduling.retries import QUIET_CONFLICTS, RetryState, next_retry
from trimtab.controller.scheduling.workers import Job
from trimtab.controller.scheduling.workqueue import Priority, WorkQueue
from trimtab.controller.shared import Shared
from trimtab.informers.tracking import Cause
from trimtab.kubeapi.log import Log
from trimtab.kubeapi.redaction import redact_text
from trimtab.kubeapi.stored import Stored
from trimtab.metrics.collectors import ControllerMetrics

_RETRY, _REQUEUE = Cause("retry"), Cause("requeue")


class Runner:
    def __init__(
        self,
        reconciler: Reconciler[Any],
        declared: ReconcilerAccess,
        surroundings: Surroundings,
        queue: WorkQueue,
        shared: Shared,
    ) -> None:
        self.outages = Outages(queue, shared.clock)
        self.metrics = ControllerMetrics(shared.metrics, declared.name)
        self._reconciler, self._declared, self._surroundings = reconciler, declared, surroundings
        self._queue, self._shared = queue, shared
        module = type(reconciler).__module__
        self._package = module.rpartition(".")[0] or module
        self._readiness = _readiness_of(declared)
        self._log = Log(controller=declared.name)

    async def run(self, state: ObjectState, stored: Stored, job: Job, *, has_left: bool = False) -> None:
        if not state.causes:
            state.note(_RETRY if state.retry.failures or state.retry.conflicts else _REQUEUE)
        run = Run(self._declared.name, self._declared.kind.name, state, stored, job)
        job.record, run.has_left = run.record, has_left
        running = current_run.set(run)
        try:
            if tracer := self._shared.tracer:
                links, state.links = state.links, ()
                with tracer.reconcile(run.record, self._queue.wait_of(state.key), links):
                    await self._carry_out(state, run)
            else:
                await self._carry_out(state, run)
        finally:
            with contextlib.suppress(ValueError):  # from another context, when a stuck run is collected
                current_run.reset(running)  # or the run, its job and its task would keep each other alive

    async def _carry_out(self, state: ObjectState, run: Run) -> None:
        began = time.perf_counter()
        state.begin_run()
        state.uncached = None
        result: Result
        try:
            result = await Dispatch(self._reconciler, self._declared, self._readiness, run, self._surroundings)()
        except Exception as error:
            result = error
        finally:
            run.end()
            state.end_run()
        run.record.duration = time.perf_counter() - began
        delay = self._plan_next(state, run, result)
        try:
            self._remember(state, run, result)
            self._report(run, result, delay)
        except Exception as error:
            Log(**run.log_fields).error("The book-keeping after a run failed", error)

    def _plan_next(self, state: ObjectState, run: Run, result: Result) -> float | None:
        key, before = state.key, state.retry
        if result is None and before.outcome in (None, "success") and run.again_within is None:
            state.retry = next_retry(before, None)[0]  # nearly every run, and there is nothing to plan or to count
            return None
        retry, delay = next_retry(before, result, self._reconciler.failure_backoff, finalizing=run.is_finalizing)
        priority = Priority.FRESH if self._is_still_fresh(state, retry) else Priority.TIMED
        if retry.in_outage and delay is not None:
            delay = self.outages.delay_for(key, delay, priority)
        elif before.in_outage and retry.outcome in ("success", "requeue"):
            self.outages.recovered(key)
        else:
            self.outages.forget(key)
        if run.again_within is not None:
            delay = run.again_within if delay is None else min(delay, run.again_within)
        if delay is not None:
            self._queue.add_after(key, delay, priority)
        reason, message = map(redact_text, reason_of(result))
        set_standing(self.metrics, state, retry, reason)
        run.record.outcome, run.record.reason = retry.outcome or "success", reason
        run.record.message = message[:MAX_MESSAGE]
        if retry.outcome == "error" and isinstance(result, Exception):
            run.record.line = authors_line(result, self._package)
        return delay

    def _is_still_fresh(self, state: ObjectState, retry: RetryState) -> bool:
        """A change keeps its place while it fails through no fault of its own, for about 20 s."""
        is_unanswered = retry.outcome == "conflict" or (retry.in_outage and retry.outages <= QUIET_CONFLICTS)
        return is_unanswered and self._queue.priority_of(state.key) is Priority.FRESH

    def _remember(self, state: ObjectState, run: Run, result: Result) -> None:
        # A run that ended early has not said which children it no longer wants.
        earlier = still_cached(state.applied) if state.applied and isinstance(result, Exception) else {}
        state.applied = earlier | run.applied or None
        if not isinstance(result, Exception):
            state.unanswered = None
        answered_generation, state.generation = state.generation, run.generation
        if run.rewrites or state.loops:
            slow_write_loops(state, run, answered_generation, self._shared.clock.time(), self.metrics)

    def _report(self, run: Run, result: Result, delay: float | None) -> None:
        self._shared.history.add(run.record)
        count_run(self.metrics, run, result)
        log_run(self._log, run, result, delay)
        for observer in self._shared.observers:
            observer(run.record, result if isinstance(result, Exception) else None)


def _readiness_of(declared: ReconcilerAccess) -> Readiness | None:
    if declared.ready_condition is None:
        return None
    fields = status_fields(declared.model)
    required = frozenset(name for name, is_required in fields.items() if is_required) - {
        "conditions",
        "observedGeneration",
    }
    return Readiness(str(declared.ready_condition), declared.field_managers, "observedGeneration" in fields, required)
