"""One run for one key: what the `Context` of that run reports to, and what outlasts it."""

import functools
import random
import time
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import structlog
from structlog.typing import FilteringBoundLogger

from trimtab.controller.history import MAX_ENTRIES, Outcome, Read, RunRecord, Wrote
from trimtab.controller.limiters import TokenBucket
from trimtab.informers.tracking import Cause, Reader
from trimtab.kubeapi.connection import Write
from trimtab.kubeapi.resources import Key
from trimtab.kubeapi.stored import Stored

MAX_CAUSES = 8

current_run: ContextVar["Run | None"] = ContextVar("current_run", default=None)


class ObjectState(Reader):
    """What a controller remembers of one key between runs."""

    __slots__ = (
        "_enqueue",
        "applied",
        "causes",
        "failures",
        "generation",
        "key",
        "loops",
        "memo",
        "not_before",
        "outcome",
        "reason",
    )

    def __init__(self, key: Key, enqueue: Callable[["ObjectState"], None]) -> None:
        super().__init__()
        self.key = key
        self._enqueue = enqueue
        self.causes: tuple[Cause, ...] = ()
        self.outcome: Outcome | None = None
        self.reason = ""
        self.failures = 0
        self.generation = 0
        self.applied: dict[Any, Any] | None = None
        self.loops: dict[tuple[str, Key], TokenBucket] | None = None
        self.not_before = 0.0
        self.memo: tuple[str, dict[str, Any]] | None = None  # with the uid that it belongs to

    def note(self, cause: Cause) -> None:
        if len(self.causes) < MAX_CAUSES and cause not in self.causes:
            self.causes += (cause,)

    def wake(self, cause: Cause) -> None:
        self.note(cause)
        self._enqueue(self)

    def release(self) -> None:
        super().release()
        self.memo = self.applied = None  # a context that was copied during the last run may hold this state for long


class Run:
    def __init__(self, controller: str, kind: str, state: ObjectState, stored: Stored) -> None:
        self.state = state
        self.stored = stored
        self.record = RunRecord(
            f"{random.getrandbits(48):012x}", controller, kind, state.key, state.causes, time.time()
        )
        self.applied: dict[Any, Any] = {}
        self.rewrites: list[Write] = []  # writes to an object whose change caused this run
        self.generation = state.generation
        state.causes = ()

    @property
    def log_fields(self) -> dict[str, str]:
        record = self.record
        return {"controller": record.controller, "object": f"{record.kind} {record.key}", "run": record.id}

    @functools.cached_property
    def log(self) -> FilteringBoundLogger:
        log: FilteringBoundLogger = structlog.get_logger().bind(**self.log_fields)
        return log

    def note_read(self, read: Read) -> None:
        if len(self.record.reads) < MAX_ENTRIES:
            self.record.reads.append(read)
        else:
            self.record.omitted += 1

    def note_write(self, write: Write) -> None:
        kind = write.resource.kind
        if len(self.record.writes) < MAX_ENTRIES:
            self.record.writes.append(Wrote(write.verb, kind, write.key, write.subresource, write.dry_run))
        else:
            self.record.omitted += 1
        if not write.dry_run and any(cause[1:] == (kind, *write.key) for cause in self.record.causes):
            self.rewrites.append(write)
