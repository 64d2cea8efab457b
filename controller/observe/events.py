"""Kubernetes Events, sent in the background: repeats are counted, variations combined, and floods dropped.

The figures are client-go's. Unlike there, repeats have a limit of their own, so that they cannot crowd out news.
"""

import asyncio
import contextlib
import math
import time
from collections import OrderedDict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

import anyio
from prometheus_client import Counter

from trimtab.controller.parts import Part
from trimtab.controller.scheduling.limiters import TokenBucket
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import AlreadyExists, NotFound, Unreachable
from trimtab.kubeapi.log import Log
from trimtab.kubeapi.redaction import redact_text
from trimtab.kubeapi.refusals import Meaning, meaning_of

MAX_QUEUED = 10_000
MAX_MESSAGE = 4096
COMBINE_FROM = 10
QUIET_PERIOD = 600
_ATTEMPTS = 12
_BURST, _REFILL_PERIOD = 25, 300
_FLUSH_TIME = 1.0


class Subject(NamedTuple):
    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str


@dataclass(slots=True)
class Series:
    """One stored Event."""

    controller: str
    subject: Subject
    type: str
    reason: str
    message: str
    name: str
    first: float
    last: float
    count: int = 0
    is_stored: bool = False


@dataclass(slots=True)
class _Source:
    """All that one controller says of one object, with one type."""

    news: TokenBucket = field(default_factory=lambda: TokenBucket(rate=1 / _REFILL_PERIOD, burst=_BURST))
    repeats: TokenBucket = field(default_factory=lambda: TokenBucket(rate=1 / _REFILL_PERIOD, burst=_BURST))
    series: dict[tuple[str, str | None], Series] = field(default_factory=dict)


class Correlator:
    def __init__(self) -> None:
        # By uid, and the least recently used first.
        self._subjects: OrderedDict[str, tuple[float, dict[tuple[str, str], _Source]]] = OrderedDict()
        self._last_stamp = 0

    def forget(self, uid: str) -> None:
        self._subjects.pop(uid, None)

    def admit(
        self, controller: str, subject: Subject, type: str, reason: str, message: str, now: float
    ) -> Series | None:
        """The series that must be sent for this occurrence, or None if that would be spam."""
        source = self._source(subject.uid, (controller, type), now)
        source.series = {key: series for key, series in source.series.items() if now - series.last < QUIET_PERIOD}
        key: tuple[str, str | None] = (reason, message)
        is_repeat = key in source.series
        similar = sum(known == reason for known, _ in source.series)
        if not is_repeat and (similar >= COMBINE_FROM - 1 or (reason, None) in source.series):
            key, message = (reason, None), f"(combined from similar events): {message}"
        allowed = (source.repeats if is_repeat else source.news).allow(now)
        if key not in source.series:
            if not allowed:
                return None
            self._last_stamp = max(self._last_stamp + 1, int(now * 1e9))
            name = f"{subject.name[:200]}.{self._last_stamp:x}"
            source.series[key] = Series(controller, subject, type, reason, message, name, now, now)
        series = source.series[key]
        series.message, series.last, series.count = message, now, series.count + 1
        return series if allowed else None

    def _source(self, uid: str, speaker: tuple[str, str], now: float) -> _Source:
        _, sources = self._subjects.pop(uid, (now, {}))
        self._subjects[uid] = (now, sources)
        while now - next(iter(self._subjects.values()))[0] > _BURST * _REFILL_PERIOD:  # all its limits are reset
            self._subjects.popitem(last=False)
        return sources.get(speaker) or sources.setdefault(speaker, _Source())


class EventRecorder(Part):
    name = "events"

    def __init__(self, connection: Connection, dropped: Counter) -> None:
        self._connection = connection
        self._dropped = dropped
        self._correlator = Correlator()
        self._queued: OrderedDict[str, Series] = OrderedDict()
        self._has_work = asyncio.Event()
        self._idle = asyncio.Event()
        self._idle.set()
        self._warned_at = -math.inf
        self._flush_time = 0.0

    def record(self, controller: str, subject: Subject, type: str, reason: str, message: str) -> None:
        # A lone surrogate cannot be encoded.
        reason, message = (redact_text(str(text)).encode(errors="replace").decode() for text in (reason, message))
        series = self._correlator.admit(controller, subject, type, reason[:128], message[:MAX_MESSAGE], time.time())
        if series is None or len(self._queued) >= MAX_QUEUED:
            self._dropped.inc()
            return
        self._queued[series.name] = series
        self._idle.clear()
        self._has_work.set()

    def forget(self, uid: str) -> None:
        self._correlator.forget(uid)

    async def flush(self) -> None:
        await self._idle.wait()

    async def run(self) -> None:
        while True:
            await self._has_work.wait()
            await self._send_all()

    def interrupt(self, *, graceful: bool) -> None:
        self._flush_time = _FLUSH_TIME if graceful else 0

    async def close(self) -> None:
        with anyio.move_on_after(self._flush_time):
            await self._send_all()

    async def _send_all(self) -> None:
        while self._queued:
            name, series = self._queued.popitem(last=False)
            try:
                await self._deliver(series)
            except asyncio.CancelledError:
                self._queued[name] = series  # for `close`
                raise
        self._has_work.clear()
        self._idle.set()

    async def _deliver(self, series: Series) -> None:
        for attempt in range(_ATTEMPTS):
            try:
                await self._send(series)
                return
            except Unreachable:
                await anyio.sleep(min(10, 0.2 * 2**attempt))
            except Exception as error:
                ending = isinstance(error, NotFound) or meaning_of(error) is Meaning.NAMESPACE_TERMINATING
                if not ending and time.monotonic() - self._warned_at > 60:
                    self._warned_at = time.monotonic()
                    Log().warning("An Event was refused", controller=series.controller, error=str(error))
                break
        self._dropped.inc()

    async def _send(self, series: Series) -> None:
        event, client = _manifest(series), Client(self._connection.branch(lane=self.name))
        if series.is_stored:
            try:
                await client.patch(event, {key: event[key] for key in ("count", "message", "lastTimestamp")})
                return
            except NotFound:  # it has expired
                pass
        with contextlib.suppress(AlreadyExists):  # an earlier attempt lost only its response
            await client.create(event)
        series.is_stored = True


def _manifest(series: Series) -> dict[str, Any]:
    subject = series.subject
    first, last = (datetime.fromtimestamp(int(moment), UTC) for moment in (series.first, series.last))
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": series.name, "namespace": subject.namespace or "default"},
        "involvedObject": dict(zip(("apiVersion", "kind", "namespace", "name", "uid"), subject, strict=True)),
        "type": series.type,
        "reason": series.reason,
        "message": series.message,
        "count": series.count,
        "firstTimestamp": first,
        "lastTimestamp": last,
        "source": {"component": series.controller},
        "reportingComponent": series.controller,
    }
