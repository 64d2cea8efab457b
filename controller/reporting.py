"""A finished run, in the log and in the metrics."""

from trimtab.controller.dispatch import ReconcileTimeout, Result
from trimtab.controller.history import Outcome
from trimtab.controller.retries import Verdict, is_panic
from trimtab.controller.run import ObjectState, Run
from trimtab.kubeapi.errors import Unreachable
from trimtab.metrics.collectors import ControllerMetrics

# controller-runtime's `result` label. Blocked is what it calls a terminal error.
_RESULTS: dict[Outcome, str] = {
    "success": "success",
    "ignored": "success",
    "requeue": "requeue_after",
    "conflict": "requeue",
    "waiting": "requeue",
    "blocked": "error",
    "error": "error",
}


def count_run(metrics: ControllerMetrics, run: Run, result: Result) -> None:
    outcome = run.record.outcome
    metrics.reconciles[_RESULTS[outcome]].inc()
    metrics.reconcile_time.observe(run.record.duration)
    if outcome == "blocked":
        metrics.errors.inc()
        metrics.terminal_errors.inc()
    elif outcome == "error" and isinstance(result, Exception):
        metrics.errors.inc()
        metrics.timeouts.inc(isinstance(result, ReconcileTimeout))
        metrics.panics.inc(is_panic(result))


def set_outcome(metrics: ControllerMetrics, state: ObjectState, outcome: Outcome | None, reason: str = "") -> None:
    """Keeps the gauges of blocked and failing objects in step."""
    for step, (counted, because) in ((-1, (state.outcome, state.reason)), (1, (outcome, reason))):
        if counted in ("blocked", "waiting"):
            metrics.blocked(because).inc(step)
        elif counted == "error":
            metrics.failing.inc(step)
    state.outcome, state.reason = outcome, reason


def log_run(run: Run, verdict: Verdict, result: Result) -> None:
    record = run.record
    fields: dict[str, object] = {"cause": ", ".join(map(str, record.causes)), "seconds": round(record.duration, 4)}
    if record.writes:
        fields["wrote"] = [str(write) for write in record.writes]
    if verdict.delay is not None:
        fields["next_in"] = round(verdict.delay, 3)
    if verdict.outcome == "error" and isinstance(result, Exception):
        # An outage would print one traceback for each object, and none of them says anything.
        trace = None if isinstance(result, Unreachable) else result
        run.log.error("Reconcile failed", error=f"{verdict.reason}: {result}", exc_info=trace, **fields)
    elif verdict.outcome == "blocked":
        run.log.warning("Reconcile blocked", reason=verdict.reason, message=verdict.message, **fields)
    elif verdict.outcome == "waiting":
        run.log.info("Reconcile waits for a cache", message=verdict.message, **fields)
    elif any(not write.dry_run for write in record.writes) and verdict.outcome != "conflict":
        run.log.info("Reconciled", **fields)
    else:
        run.log.debug("Reconciled", outcome=record.outcome, **fields)
