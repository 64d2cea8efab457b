"""One run for one object: what the `Context` of that run reports to, until it ends."""

import functools
import random
import time
from asyncio import Future
from contextvars import ContextVar
from typing import Any

from structlog.typing import FilteringBoundLogger

from trimtab.controller.access.bound_watches import BoundWatches
from trimtab.controller.observe.history import MAX_ENTRIES, MAX_MESSAGE, Read, RunRecord, Wrote
from trimtab.controller.outcomes import RunEnded
from trimtab.controller.run.object_state import ObjectState
from trimtab.controller.run.sightings import Sightings, Target
from trimtab.controller.scheduling.workers import Job
from trimtab.kubeapi.chain import Request
from trimtab.kubeapi.errors import ApiError
from trimtab.kubeapi.log import redacting_logger
from trimtab.kubeapi.redaction import redact_text
from trimtab.kubeapi.resources import Key
from trimtab.kubeapi.stored import Stored
from trimtab.kubeapi.writes import Write, WriteResult

_MAX_UNCACHED = 1000

current_run: ContextVar["Run | None"] = ContextVar("current_run", default=None)


class Run:
    def __init__(self, controller: str, kind: str, state: ObjectState, stored: Stored, job: Job) -> None:
        self.stored = stored
        self.job = job
        self.record = RunRecord(
            f"{random.getrandbits(48):012x}", controller, kind, state.key, state.causes, time.time(), uid=state.uid
        )
        self.failures = state.retry.failures
        self.applied: dict[Any, Any] = {}
        self.rewrites: list[WriteResult] = []  # writes to an object whose change caused this run
        self.generation = state.generation
        self.sightings = Sightings()
        self.unfinished_applies: dict[object, str] = {}  # in flight or failed, each with the child's name
        self.is_finalizing = False
        self.is_deleting = self.collector_is_at_work = False
        self.has_left = False  # it is outside the reconciler's selector
        self.clusters: list[BoundWatches] = []  # the other clusters that it has used
        self.again_within: float | None = None  # for an obstacle whose end nothing would report
        self._state: ObjectState | None = state
        state.causes = ()

    @property
    def has_ended(self) -> bool:
        return self._state is None

    @property
    def state(self) -> ObjectState:
        """Raises RunEnded, which is how a task that the run left behind is kept from having any effect."""
        if self._state is None:
            record = self.record
            raise RunEnded(
                f"this ctx belongs to a run of {record.controller} for {record.kind} {record.key} that has ended: "
                "await every task before reconcile returns, as asyncio.TaskGroup does"
            )
        return self._state

    def require_live(self) -> None:
        _ = self.state

    def end(self) -> None:
        self._state = None

    def look_again_within(self, seconds: float) -> None:
        self.again_within = min(seconds, self.again_within or seconds)

    def forget_applied(self, target: Target) -> None:
        self.applied.pop(target, None)
        if earlier := self.state.applied:
            earlier.pop(target, None)

    def hold_key_until(self, future: Future[Any]) -> None:
        self.job.hold_key_until(future)

    @property
    def log_fields(self) -> dict[str, str]:
        return self.record.log_fields

    @functools.cached_property
    def log(self) -> FilteringBoundLogger:
        """The author's. The runtime writes through `Log`, which cannot raise."""
        return redacting_logger(**self.log_fields)

    def note_read(self, read: Read) -> None:
        self.require_live()
        if len(self.record.reads) < MAX_ENTRIES:
            self.record.reads.append(read)
        else:
            self.record.omitted += 1

    def note_write(self, result: WriteResult) -> None:
        write, kind = result.write, result.write.resource.kind
        self._note(Wrote(write.verb, kind, result.key, write.subresource, write.dry_run))
        if not write.dry_run and any(cause[1:] == (kind, *result.key) for cause in self.record.causes):
            self.rewrites.append(result)

    def note_refusal(self, write: Write, error: ApiError) -> None:
        refusal = redact_text(error.message)[:MAX_MESSAGE]
        self._note(Wrote(write.verb, write.resource.kind, write.key, write.subresource, write.dry_run, refusal))

    def note_action(self, verb: str, kind: str, key: Key, error: ApiError | None = None) -> None:
        self._note(Wrote(verb, kind, key, "", False, redact_text(error.message)[:MAX_MESSAGE] if error else ""))

    def note_uncached(self, request: Request) -> None:
        """For `trimtab capture`, which finds all else in the subscriptions."""
        write = request.write
        if request.method == "GET" or (write and write.verb == "apply" and not write.subresource):
            uncached = self.state.uncached = self.state.uncached or {}
            if len(uncached) < _MAX_UNCACHED and "continue=" not in request.target:
                uncached[request.target] = None

    def _note(self, wrote: Wrote) -> None:
        if len(self.record.writes) < MAX_ENTRIES:
            self.record.writes.append(wrote)
            return
        self.record.omitted += 1
        if wrote.refusal:  # it is likely to be what ends the run
            self.record.writes[-1] = wrote
