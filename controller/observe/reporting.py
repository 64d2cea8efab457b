"""A finished run, in the log and in the metrics."""

import logging
from typing import Any

from trimtab.controller.outcomes import Outcome, ReconcileTimeout, Result
from trimtab.controller.run.object_state import ObjectState
from trimtab.controller.run.run import Run
from trimtab.controller.scheduling.retries import RetryState
from trimtab.kubeapi.errors import Unreachable
from trimtab.kubeapi.log import Log
from trimtab.kubeapi.refusals import meaning_of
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
        metrics.panics.inc(meaning_of(result) is None and not isinstance(result, ReconcileTimeout))


def set_standing(metrics: ControllerMetrics, state: ObjectState, retry: RetryState, reason: str = "") -> None:
    """Keeps the gauges of blocked and failing objects in step."""
    if (retry.outcome, reason) != (state.retry.outcome, state.reason):
        for step, outcome, because in ((-1, state.retry.outcome, state.reason), (1, retry.outcome, reason)):
            if outcome in ("blocked", "waiting"):
                metrics.count_blocked(because, step)
            elif outcome == "error":
                metrics.failing.inc(step)
    state.retry, state.reason = retry, reason


def log_run(log: Log, run: Run, result: Result, delay: float | None) -> None:
    record = run.record
    level = _LEVELS.get(record.outcome, logging.DEBUG)
    if record.outcome in ("success", "requeue") and record.has_written:
        level = logging.INFO
    if level < logging.ERROR and not log.is_enabled_for(level):
        return
    fields: dict[str, Any] = {**run.log_fields, "outcome": record.outcome, "seconds": round(record.duration, 4)}
    fields["cause"] = ", ".join(map(str, record.causes))
    if record.writes:
        fields["wrote"] = [str(write) for write in record.writes]
    if delay is not None:
        fields["next_in"] = round(delay, 3)
    if record.outcome == "error" and isinstance(result, Exception):
        # An outage would print one traceback for each object, and none of them says anything.
        log.error("Reconcile failed", result, with_traceback=not isinstance(result, Unreachable), **fields)
    elif record.outcome in ("blocked", "waiting"):
        log.log(level, f"Reconcile {record.outcome}", reason=record.reason, message=record.message, **fields)
    else:
        log.log(level, "Reconciled", **fields)
