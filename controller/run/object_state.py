"""All that a controller knows of one object. It belongs to the uid, so a namesake inherits nothing."""

from collections.abc import Callable
from typing import Any

from trimtab.controller.run.sightings import Place
from trimtab.controller.scheduling.limiters import TokenBucket
from trimtab.controller.scheduling.retries import RetryState
from trimtab.informers.tracking import Cause, Reader
from trimtab.kubeapi.creating import Attempt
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
        "has_just_left",
        "has_reconciled",
        "is_collected",
        "is_orphaning",
        "is_running",
        "key",
        "links",
        "loops",
        "memo",
        "not_before",
        "reason",
        "retry",
        "tracked",
        "uid",
        "unanswered",
        "uncached",
        "waiting_since",
        "warned",
    )

    def __init__(self, key: Key, uid: str, enqueue: Callable[["ObjectState", Cause], None]) -> None:
        super().__init__()
        self.key, self.uid = key, uid
        self._enqueue = enqueue
        self.causes: tuple[Cause, ...] = ()  # of the next run
        self.is_running = self.has_reconciled = False
        self.retry = _NEVER_RUN
        self.reason = ""  # of the last run
        self.generation = 0
        self.memo: dict[str, Any] | None = None
        self.applied: dict[Any, Any] | None = None
        self.loops: dict[tuple[str, Key], TokenBucket] | None = None
        self.not_before = 0.0
        self.tracked: tuple[Place, ...] = ()  # where it has applied tracked children
        self.unanswered: dict[tuple[Place, str, str], list[Attempt]] | None = None  # by namespace and generateName
        self.is_collected = self.is_orphaning = False  # its deletion has the garbage collector delete or free children
        self.has_just_left = False  # the selector, under this process's eyes
        self.waiting_since = 0.0  # for another instance to finalize it
        self.links: tuple[Any, ...] = ()  # the spans of our own writes that have woken it
        self.uncached: dict[str, None] | None = None  # what the last run asked the server for, as request targets
        self.warned: tuple[int, float] | None = None  # the hash of the last Warning about a failure, and its time

    def note(self, cause: Cause) -> None:
        if len(self.causes) < MAX_CAUSES and cause not in self.causes:
            self.causes += (cause,)

    def wake(self, cause: Cause) -> None:
        self.note(cause)
        self._enqueue(self, cause)

    def release(self) -> None:
        super().release()
        self.memo = self.applied = self.loops = self.unanswered = self.uncached = None
