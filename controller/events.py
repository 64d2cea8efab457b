"""Kubernetes Events, sent in the background: repeats are counted, variations combined, and floods dropped.

The figures are client-go's. Unlike there, repeats have a limit of their own, so that they cannot crowd out news.
"""

import contextlib
import time
from collections import OrderedDict
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple

import anyio
import structlog
from prometheus_client import Counter

from trimtab.controller.limiters import TokenBucket
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.errors import AlreadyExists, ApiError, NotFound, Unreachable

MAX_QUEUED = 10_000
MAX_MESSAGE = 4096
MAX_SUBJECTS = 4096
COMBINE_FROM = 10
QUIET_PERIOD = 600
_ATTEMPTS = 12


class Subject(NamedTuple):
    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str


@dataclass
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


@dataclass
class _Source:
    """All that one controller says of one object, with one type."""

    news: TokenBucket = field(default_factory=lambda: TokenBucket(rate=1 / 300, burst=25))
    repeats: TokenBucket = field(default_factory=lambda: TokenBucket(rate=1 / 300, burst=25))
    series: dict[tuple[str, str | None], Series] = field(default_factory=dict)


class Correlator:
    def __init__(self) -> None:
        self._sources: OrderedDict[tuple[str, Subject, str], _Source] = OrderedDict()
        self._last_stamp = 0

    def admit(
        self, controller: str, subject: Subject, type: str, reason: str, message: str, now: float
    ) -> Series | None:
        """The series that must be sent for this occurrence, or None if that would be spam."""
        source = self._source((controller, subject, type))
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

    def _source(self, key: tuple[str, Subject, str]) -> _Source:
        source = self._sources[key] = self._sources.pop(key) if key in self._sources else _Source()
        if len(self._sources) > MAX_SUBJECTS:
            self._sources.popitem(last=False)
        return source


class EventRecorder:
    def __init__(self, client: Client, dropped: Counter) -> None:
        self._client = client
        self._dropped = dropped
        self._correlator = Correlator()
        self._queued: OrderedDict[str, Series] = OrderedDict()
        self._has_work = anyio.Event()
        self._idle = anyio.Event()
        self._idle.set()
        self._warned_at = 0.0

    def record(self, controller: str, subject: Subject, type: str, reason: str, message: str) -> None:
        # A lone surrogate cannot be encoded, and would stop the sender.
        reason, message = (text.encode(errors="replace").decode() for text in (reason[:128], message[:MAX_MESSAGE]))
        series = self._correlator.admit(controller, subject, type, reason, message, time.time())
        if series is None or len(self._queued) >= MAX_QUEUED:
            self._dropped.inc()
            return
        self._queued[series.name] = series
        if self._idle.is_set():
            self._idle = anyio.Event()
        self._has_work.set()

    async def flush(self) -> None:
        await self._idle.wait()

    async def run(self) -> None:
        while True:
            await self._has_work.wait()
            while self._queued:
                await self._deliver(self._queued.popitem(last=False)[1])
            self._has_work = anyio.Event()
            self._idle.set()

    async def _deliver(self, series: Series) -> None:
        for attempt in range(_ATTEMPTS):
            try:
                await self._send(series)
                return
            except Unreachable:
                await anyio.sleep(min(10, 0.2 * 2**attempt))
            except Exception as error:
                ending = isinstance(error, ApiError) and (error.code == 404 or "NamespaceTerminating" in error.causes)
                if not ending and time.monotonic() - self._warned_at > 60:
                    self._warned_at = time.monotonic()
                    structlog.get_logger().warning(
                        "An Event was refused", controller=series.controller, error=str(error)
                    )
                break
        self._dropped.inc()

    async def _send(self, series: Series) -> None:
        event = _manifest(series)
        if series.is_stored:
            try:
                await self._client.patch(event, {key: event[key] for key in ("count", "message", "lastTimestamp")})
                return
            except NotFound:  # it has expired
                pass
        with contextlib.suppress(AlreadyExists):  # an earlier attempt lost only its response
            await self._client.create(event)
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
