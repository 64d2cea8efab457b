"""The retry policy: from an object's retry state and a run's result, to its next state and when it runs again."""

from typing import NamedTuple

from trimtab.controller.outcomes import (
    Blocked,
    CacheMiss,
    CacheUnavailable,
    Ignored,
    Outcome,
    Requeue,
    Result,
    Waiting,
    seconds,
)
from trimtab.controller.scheduling.limiters import Backoff
from trimtab.kubeapi.errors import AlreadyExists, Conflict
from trimtab.kubeapi.refusals import Meaning, meaning_of

MAX_OUTAGE_RETRY = 30.0
QUIET_CONFLICTS = 12  # about 20 s of them; beyond that, the cache is not merely behind

_PROMPT = Backoff()
_EAGER = Backoff(limit=1)  # "at once", again and again, is often a deadline that has passed, and must not spin


class RetryState(NamedTuple):
    """Each kind of trouble has its own count, so that a spell of one does not slow the first retry after another."""

    outcome: Outcome | None = None  # of the last run
    errors: int = 0
    outages: int = 0
    conflicts: int = 0
    requeues: int = 0  # those with no time
    in_outage: bool = False  # the last run failed for a cause that ends for all objects at once

    @property
    def failures(self) -> int:
        return self.errors + self.outages


_SUCCEEDED = RetryState("success")  # one for all the objects at rest


def next_retry(
    state: RetryState, result: Result, backoff: Backoff = _PROMPT, *, finalizing: bool = False
) -> tuple[RetryState, float | None]:
    """With no delay, the object rests until something that it read changes."""
    match result:
        case None:
            return _SUCCEEDED, None
        case Ignored():
            return RetryState("ignored"), None
        case Requeue() if seconds(result.after):
            return RetryState("requeue"), seconds(result.after)
        case Requeue():
            return RetryState("requeue", requeues=state.requeues + 1), _EAGER.delay(state.requeues + 1)
        case Waiting():
            return RetryState("waiting"), result.retry_after
        case CacheUnavailable():
            return state._replace(outcome="waiting", in_outage=False), None
        case Blocked() if result.retry_after is not None and seconds(result.retry_after):
            return RetryState("blocked"), seconds(result.retry_after)
        case Blocked() if result.retry_after is not None:
            return RetryState("blocked", requeues=state.requeues + 1), _EAGER.delay(state.requeues + 1)
        case Blocked() | CacheMiss() if finalizing:  # a deletion must not wait for a change that may never come
            return RetryState("blocked", errors=state.errors + 1), backoff.delay(state.errors + 1)
        case Blocked() | CacheMiss():
            return RetryState("blocked"), None
        case Conflict() | AlreadyExists():
            conflicts = state.conflicts + 1
            outcome: Outcome = "conflict" if conflicts <= QUIET_CONFLICTS else "error"
            errors = state.errors + (outcome == "error")
            return RetryState(outcome, errors, state.outages, conflicts, state.requeues), _PROMPT.delay(conflicts)
        case _ if meaning_of(result) is Meaning.OUTAGE:
            state = state._replace(outcome="error", outages=state.outages + 1, conflicts=0, in_outage=True)
            return state, min(backoff.delay(state.outages), MAX_OUTAGE_RETRY)
        case _:
            state = state._replace(outcome="error", errors=state.errors + 1, conflicts=0, in_outage=False)
            return state, backoff.delay(state.errors)
