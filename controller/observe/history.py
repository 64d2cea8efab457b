"""The last runs of recently reconciled objects, for `trimtab why`. It holds names and never contents."""

from collections import OrderedDict

import msgspec

from trimtab.controller.outcomes import Outcome
from trimtab.informers.tracking import Cause, Topic
from trimtab.kubeapi.resources import Key
from trimtab.kubeapi.selectors import Selector

MAX_OBJECTS = 1000
RUNS_PER_OBJECT = 5
MAX_ENTRIES = 30  # reads, and writes, of one run
MAX_MESSAGE = 500


class Read(msgspec.Struct, frozen=True):
    kind: str
    topic: Topic
    selector: Selector
    found: int


class Wrote(msgspec.Struct, frozen=True):
    verb: str
    kind: str
    key: Key
    subresource: str
    dry_run: bool
    refusal: str = ""  # the server's message

    def __str__(self) -> str:
        target = f"{self.kind} {self.key}" + (f" {self.subresource}" if self.subresource else "")
        return f"{self.verb} {target}" + " (dry run)" * self.dry_run + " (refused)" * bool(self.refusal)


class RunRecord(msgspec.Struct):
    id: str
    controller: str
    kind: str
    key: Key
    causes: tuple[Cause, ...]
    started: float  # by time.time
    duration: float = 0
    reads: list[Read] = []
    writes: list[Wrote] = []
    omitted: int = 0  # reads and writes past the limit
    outcome: Outcome = "success"
    reason: str = ""  # a Blocked reason, or an exception's type
    message: str = ""  # only what an Event says too: an exception's text may quote an object
    uid: str = ""
    is_finalizing: bool = False
    trace_id: str = ""
    line: str = ""  # the author's, where the run failed

    @property
    def has_written(self) -> bool:
        return any(not (write.dry_run or write.refusal) for write in self.writes)

    @property
    def log_fields(self) -> dict[str, str]:
        fields = {"controller": self.controller, "object": f"{self.kind} {self.key}", "run": self.id}
        return fields | {"trace_id": self.trace_id} if self.trace_id else fields


class History:
    def __init__(self) -> None:
        self._runs: OrderedDict[tuple[str, Key], tuple[RunRecord, ...]] = OrderedDict()

    def add(self, record: RunRecord) -> None:
        subject = (record.controller, record.key)
        earlier = self._runs.pop(subject, ())
        kept = earlier[1 - RUNS_PER_OBJECT :] if earlier and earlier[-1].uid == record.uid else ()
        self._runs[subject] = (*kept, record)
        if len(self._runs) > MAX_OBJECTS:
            self._runs.popitem(last=False)

    def of(self, controller: str, key: Key) -> tuple[RunRecord, ...]:
        return self._runs.get((controller, key), ())
