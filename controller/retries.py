"""What a run's result means: its outcome, and when the key runs next."""

from typing import NamedTuple

from trimtab.controller.dispatch import ReconcileTimeout, Result
from trimtab.controller.history import Outcome
from trimtab.controller.limiters import exponential
from trimtab.controller.outcomes import Blocked, CacheMiss, CacheUnavailable, Requeue, seconds
from trimtab.kubeapi.errors import AlreadyExists, ApiError, Conflict, KindNotServed, Unreachable

MAX_TROUBLE_RETRY = 30.0
MAX_EAGER_REQUEUE = 1.0  # "at once", again and again, is often a deadline that has passed, and must not spin
QUIET_CONFLICTS = 12  # about 20 s of them; beyond that, the cache is not merely behind


class Verdict(NamedTuple):
    outcome: Outcome
    reason: str = ""
    message: str = ""
    delay: float | None = None
    counts_as_failure: bool = False
    is_api_trouble: bool = False  # not this object's fault, and over for all keys at once


def judge(result: Result, failures: int, finalizing: bool) -> Verdict:
    """`failures` is the number in a row before this run."""
    backoff = exponential(failures + 1)
    if result is None:
        return Verdict("success")
    if isinstance(result, Requeue):
        if delay := seconds(result.after):
            return Verdict("requeue", delay=delay)
        return Verdict("requeue", delay=exponential(failures + 1, MAX_EAGER_REQUEUE), counts_as_failure=True)
    if isinstance(result, CacheUnavailable):
        return Verdict("waiting", "CacheUnavailable", str(result))
    if isinstance(result, CacheMiss):
        result = Blocked("NotFound", result.message)
    if isinstance(result, Blocked):
        if result.retry_after is not None:
            return Verdict("blocked", result.reason, result.message, seconds(result.retry_after))
        return Verdict("blocked", result.reason, result.message, backoff if finalizing else None, finalizing)
    reason = type(result).__name__
    if isinstance(result, Conflict | AlreadyExists) and failures < QUIET_CONFLICTS:
        return Verdict("conflict", reason, delay=backoff, counts_as_failure=True)
    if _is_api_trouble(result):
        return Verdict("error", reason, "", exponential(failures + 1, MAX_TROUBLE_RETRY), True, is_api_trouble=True)
    return Verdict("error", reason, delay=backoff, counts_as_failure=True)


def _is_api_trouble(error: Exception) -> bool:
    if isinstance(error, ApiError):
        return error.code in (401, 403, 429) or error.code >= 500
    return isinstance(error, Unreachable | KindNotServed)


def is_panic(error: Exception) -> bool:
    return not isinstance(error, ApiError | Unreachable | KindNotServed | ReconcileTimeout)
