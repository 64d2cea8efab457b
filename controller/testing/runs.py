"""What a test's reconcilers have done, so that no exception passes unseen."""

import warnings
from collections import OrderedDict, deque
from typing import NamedTuple

from trimtab.controller.observe.authors_code import origin_of, traceback_of
from trimtab.controller.observe.history import RunRecord
from trimtab.controller.outcomes import Outcome
from trimtab.kubeapi.redaction import redact_text
from trimtab.kubeapi.resources import Key

_MAX_OBJECTS = 1000
_MAX_EXCEPTIONS = 20


class LastRun(NamedTuple):
    """How a run ended."""

    outcome: Outcome
    """`success`, `requeue`, `waiting`, `blocked`, `conflict`, `ignored` or `error`."""
    exception: Exception | None
    """What it raised, a `Blocked` too."""


class UnseenException(UserWarning):
    """A reconcile raised during a test that never asked for that object's `outcome`."""


class Runs:
    def __init__(self) -> None:
        self.count = 0
        self.is_quiet = False
        self._recent: deque[str] = deque(maxlen=5)
        self._last: OrderedDict[tuple[str, Key], dict[str, LastRun]] = OrderedDict()  # and by reconciler
        self._unseen: dict[tuple[object, ...], tuple[set[tuple[str, Key]], str]] = {}  # by where it was raised
        self._asked: set[tuple[str, Key]] = set()

    def note(self, record: RunRecord, error: Exception | None) -> None:
        self.count += 1
        subject, named = (record.kind, record.key), f"{record.controller} on {record.kind} {record.key}"
        self._recent.append(f"Recent run: {named}: {record.outcome}" + (f" ({error!r})" if error else ""))
        by_reconciler = self._last[subject] = self._last.pop(subject, {})
        by_reconciler.pop(record.controller, None)
        by_reconciler[record.controller] = LastRun(record.outcome, error)
        if len(self._last) > _MAX_OBJECTS:
            self._last.popitem(last=False)
        if error and record.outcome == "error":
            if (origin := origin_of(error)) not in self._unseen and len(self._unseen) < _MAX_EXCEPTIONS:
                self._unseen[origin] = (set(), f"{named} raised:\n{redact_text(traceback_of(error))}")
            if origin in self._unseen and len(self._unseen[origin][0]) < _MAX_OBJECTS:
                self._unseen[origin][0].add(subject)

    def last(self, kind: str, key: Key, reconciler: str | None) -> LastRun | None:
        by_reconciler = self._last.get((kind, key), {})
        return by_reconciler.get(reconciler) if reconciler else next(reversed(by_reconciler.values()), None)

    def ask(self, kind: str, key: Key, reconciler: str | None) -> LastRun:
        self._asked.add((kind, key))
        found = self.last(kind, key, reconciler)
        assert found
        return found

    def described(self) -> list[str]:
        return [*self._recent, *(text for _, text in self._unseen.values())]

    def warn_of_unseen(self) -> None:
        for subjects, text in () if self.is_quiet else self._unseen.values():
            if not subjects <= self._asked:
                message = f"{text}\nIf the test means it to, check that with `await kube.outcome(Kind, name)`."
                warnings.warn(message, UnseenException, stacklevel=1)
