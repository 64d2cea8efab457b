"""All that a controller knows of one object. It belongs to the uid, so a namesake inherits nothing."""

from collections.abc import Callable
from typing import Any

from trimtab.controller.scheduling.limiters import TokenBucket
from trimtab.controller.scheduling.retries import RetryState
from trimtab.informers.tracking import Cause, Reader
from trimtab.kubeapi.resources import Key

MAX_CAUSES = 8

_NEVER_RUN = RetryState()


class ObjectState(Reader):
    """As a `Reader`, it holds the subscriptions too."""

    __slots__ = (
        "_enqueue",
        "applied",
        "causes",
        "generation",
        "is_running",
        "key",
        "loops",
        "memo",
        "not_before",
        "reason",
        "retry",
        "uid",
    )

    def __init__(self, key: Key, uid: str, enqueue: Callable[["ObjectState"], None]) -> None:
        super().__init__()
        self.key, self.uid = key, uid
        self._enqueue = enqueue
        self.causes: tuple[Cause, ...] = ()  # of the next run
        self.is_running = False
        self.retry = _NEVER_RUN
        self.reason = ""  # of the last run
        self.generation = 0
        self.memo: dict[str, Any] | None = None
        self.applied: dict[Any, Any] | None = None
        self.loops: dict[tuple[str, Key], TokenBucket] | None = None
        self.not_before = 0.0

    def note(self, cause: Cause) -> None:
        if len(self.causes) < MAX_CAUSES and cause not in self.causes:
            self.causes += (cause,)

    def wake(self, cause: Cause) -> None:
        self.note(cause)
        self._enqueue(self)

    def release(self) -> None:
        super().release()
        self.memo = self.applied = self.loops = None
