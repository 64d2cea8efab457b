"""How a run can end. Its `Result` is what the author's code gave, and its `Outcome` is the name for that."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from enum import Enum
from typing import Literal, TypeVar, cast

from trimtab.kubeapi.errors import ApiError, NotFound
from trimtab.kubeapi.redaction import redact_text
from trimtab.kubeapi.refusals import is_from_server

ErrorT = TypeVar("ErrorT", bound=BaseException)

_CENTURY = 100 * 365 * 86400
_MAX_MESSAGE = 4096


@dataclass(frozen=True, kw_only=True)
class Requeue:
    """Run again after this long, in seconds if it is a number, or sooner if something that was read changes.

    With no time it runs again after 5 ms, doubling to 1 s while that repeats.
    """

    after: float | timedelta = 0

    def __post_init__(self) -> None:
        seconds(self.after)


class Blocked(Exception):
    """Emit a Warning Event, and do not run again until something that was read changes or `retry_after` passes.

    `emit_event=False` is for a reconciler that can tell from its status that it has said so already.
    """

    def __init__(
        self, reason: str, message: str, *, retry_after: float | timedelta | None = None, emit_event: bool = True
    ) -> None:
        super().__init__(f"{reason}: {message}")
        self.reason = str(reason)  # untyped callers pass exceptions and None
        self.message = str(message)
        self.retry_after = retry_after
        if retry_after is not None:
            seconds(retry_after)
        self.emit_event = emit_event


class Waiting(Exception):
    """The run can go no further for now, and nothing is wrong. What it waits for has been subscribed to."""

    def __init__(self, reason: str, message: str, *, retry_after: float | None = None) -> None:
        super().__init__(f"{reason}: {message}")
        self.reason, self.message, self.retry_after = reason, message, retry_after


class CacheUnavailable(Exception):
    """A cache cannot be read: it is still `syncing`, or is failing. The object runs again once that changes."""

    def __init__(self, message: str, *, syncing: bool = False) -> None:
        super().__init__(message)
        self.syncing = syncing


class CacheMiss(NotFound):
    """Unlike the server's NotFound, this one has subscribed the key, so there is no need to retry."""


class ReconcileTimeout(Exception):
    """The author's code passed the reconciler's `timeout`."""


class RunEnded(RuntimeError):
    """A `ctx` was used after its run, by a task that the run left behind."""


class Ignored(Enum):
    """The result of a run in which the author's code was not called."""

    IGNORED = "ignored"


Result = Requeue | Exception | Ignored | None
Outcome = Literal["success", "requeue", "ignored", "blocked", "waiting", "conflict", "error"]


def leaves_of(error: ErrorT) -> Iterator[ErrorT]:
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            yield from leaves_of(cast(ErrorT, inner))
    else:
        yield error


def is_deliberate(error: BaseException) -> bool:
    return isinstance(error, Blocked | Waiting | CacheMiss | CacheUnavailable)


def reason_of(result: Result) -> tuple[str, str]:
    """A reason and a message that anyone may see. An exception's own text may hold a secret, so it gives its type."""
    if isinstance(result, Blocked | Waiting):
        return result.reason, result.message
    if isinstance(result, CacheMiss):
        return "NotFound", result.message
    if isinstance(result, CacheUnavailable):
        return "CacheUnavailable", str(result)
    if isinstance(result, ApiError) and is_from_server(result):
        return type(result).__name__, f"{result.refused}: {result.message}" if result.refused else result.message
    return (type(result).__name__ if isinstance(result, Exception) else ""), ""


def told_of(error: Exception, *, finalizing: bool) -> tuple[str, str]:
    """The reason and the message of a condition or an Event."""
    reason, message = reason_of(error)
    if isinstance(error, ApiError) and is_from_server(error):
        reason = error.reason if error.reason.isalpha() else reason
    elif not is_deliberate(error):
        reason, message = "FinalizeFailed" if finalizing else "ReconcileFailed", reason
    # A lone surrogate cannot be encoded.
    reason, message = (redact_text(text).encode(errors="replace").decode() for text in (reason, message))
    return reason[:128] or "Blocked", message[:_MAX_MESSAGE]


def seconds(duration: float | timedelta) -> float:
    """Between none and a century, which every timer can hold."""
    number = duration.total_seconds() if isinstance(duration, timedelta) else float(duration)
    if math.isnan(number):
        raise ValueError("a time is a number of seconds or a timedelta, not NaN")
    return min(max(number, 0), _CENTURY)
