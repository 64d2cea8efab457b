"""A finished run, in the log and in the metrics."""

import logging

from structlog.typing import FilteringBoundLogger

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
_LEVELS: dict[Outcome, int] = {"error": logging.ERROR, "blocked": logging.WARNING, "waiting": logging.INFO}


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


def log_run(log: FilteringBoundLogger, run: Run, verdict: Verdict, result: Result) -> None:
    record = run.record
    level = _LEVELS.get(verdict.outcome, logging.DEBUG)
    if verdict.outcome in ("success", "requeue") and any(not write.dry_run for write in record.writes):
        level = logging.INFO
    if not log.is_enabled_for(level):
        return
    fields: dict[str, object] = {**run.log_fields, "outcome": record.outcome, "seconds": round(record.duration, 4)}
    fields["cause"] = ", ".join(map(str, record.causes))
    if record.writes:
        fields["wrote"] = [str(write) for write in record.writes]
    if verdict.delay is not None:
        fields["next_in"] = round(verdict.delay, 3)
    if verdict.outcome == "error":
        # An outage would print one traceback for each object, and none of them says anything.
        trace = None if isinstance(result, Unreachable) else result
        log.error("Reconcile failed", error=f"{verdict.reason}: {result}", exc_info=trace, **fields)
    elif verdict.outcome in ("blocked", "waiting"):
        log.log(level, "Reconcile blocked", reason=verdict.reason, message=verdict.message, **fields)
    else:
        log.log(level, "Reconciled", **fields)
