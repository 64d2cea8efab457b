"""How a reconcile can end, other than by returning None."""

from dataclasses import dataclass
from datetime import timedelta

from trimtab.kubeapi.errors import NotFound


@dataclass(frozen=True, kw_only=True)
class Requeue:
    """Run again after this long, in seconds if it is a number, or sooner if something that was read changes."""

    after: float | timedelta = 0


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
        self.emit_event = emit_event


class CacheUnavailable(Exception):
    """A cache cannot be read: it is still `syncing`, or is failing. The key runs again once that changes."""

    def __init__(self, message: str, *, syncing: bool = False) -> None:
        super().__init__(message)
        self.syncing = syncing


class CacheMiss(NotFound):
    """Unlike the server's NotFound, this one has subscribed the key, so there is no need to retry."""


def seconds(duration: float | timedelta) -> float:
    return max(0.0, duration.total_seconds() if isinstance(duration, timedelta) else float(duration))
