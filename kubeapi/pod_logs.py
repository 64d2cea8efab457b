"""A container's log, as lines.

A followed stream can end early, and a silent one cannot be told from a dead one. So it is opened again after either,
from the last line's time, and what has been seen already is skipped.
"""

import asyncio
import contextlib
import math
import re
import time
from collections import Counter
from collections.abc import AsyncGenerator
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlencode

import msgspec

from trimtab.kubeapi.api_resource import PODS
from trimtab.kubeapi.chain import Request
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import Forbidden, NotFound, Unreachable
from trimtab.kubeapi.resources import Key
from trimtab.kubeapi.stored import Projection

MAX_LINE = 16 * 2**20
QUIET = 30.0  # after which a followed stream is opened again

_FRUITLESS_ATTEMPTS = 5
_STAMP = re.compile(rb"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(\.\d+)?(Z|[-+]\d\d:\d\d) ")

Since = datetime | timedelta | float


class _Seen:
    """The lines of the latest second, since the server takes only whole ones as a place to go on from."""

    def __init__(self) -> None:
        self.second: datetime | None = None
        self.count = 0
        self.can_resume = True
        self._first: tuple[datetime, float] | None = None
        self._lines: Counter[int] = Counter()
        self._to_skip: Counter[int] = Counter()
        self._is_replaying = False

    def rewind(self) -> None:
        self._to_skip, self._is_replaying = self._lines.copy(), self.count > 0

    def text_of(self, line: bytes) -> bytes | None:
        """Without its timestamp, or None if it has been seen."""
        if stamp := _STAMP.match(line):
            second, mark = datetime.fromisoformat((stamp[1] + stamp[3]).decode()), hash(line)
            moment = (second, float(stamp[2] or 0))
            self._first = self._first or moment
            if self._is_replaying and moment < self._first and not self._to_skip[mark]:
                return None  # `tail` had left it out
            if self._is_replaying and self.second and (second < self.second or self._to_skip[mark]):
                self._to_skip[mark] -= second >= self.second
                return None
            if self.second is None or second > self.second:
                self.second, self._lines = second, Counter()
            self._lines[mark] += 1
        self.count, self.can_resume, self._is_replaying = self.count + 1, self.can_resume and bool(stamp), False
        return line[stamp.end() :] if stamp else line


class PodLog:
    def __init__(self, connection: Connection, pod: Key, container: str | None, since: Since | None, tail: int | None):
        self._connection, self._pod, self._container = connection, pod, container
        self._start: dict[str, object] = _since(since) | ({} if tail is None else {"tailLines": tail})
        self._opened_at: datetime | None = None

    async def lines(self) -> AsyncGenerator[str, None]:
        async with contextlib.aclosing(self._read(self._start)) as lines:
            async for line in lines:
                yield _text(line)

    async def followed(self) -> AsyncGenerator[str, None]:
        seen, start, fruitless = _Seen(), self._start, 0
        instance = await self._running_instance()
        while True:
            count, began, cut = seen.count, time.monotonic(), None
            unfinished = b""
            try:
                reading = self._read({**start, "follow": "true", "timestamps": "true"}, seen)
                async with contextlib.aclosing(reading) as lines:
                    async for line in lines:
                        if not line.endswith(b"\n"):
                            unfinished = line
                        elif (text := seen.text_of(line)) is not None:
                            yield _text(text)
            except Unreachable as error:
                cut = error
            except _Quiet:
                cut = Unreachable("it is silent")
            was_fruitless = seen.count == count and time.monotonic() - began < QUIET / 2
            now = await self._running_instance()
            instance = instance or now
            # Without the right to read the Pod, a stream that ends with nothing new is the only sign of the end.
            if not cut and (was_fruitless or not seen.can_resume if now is None else not now or now != instance):
                if unfinished and (text := seen.text_of(unfinished)) is not None:
                    yield _text(text)
                return
            fruitless = fruitless + 1 if was_fruitless else 0
            if fruitless > _FRUITLESS_ATTEMPTS or not seen.can_resume or (now and now != instance):
                raise Unreachable(f"the log of Pod {self._pod} was cut: {cut or 'it ends while the container runs'}")
            if seen.second or "tailLines" in start or "sinceSeconds" in start:
                start = _since(seen.second or self._opened_at)
            seen.rewind()
            await asyncio.sleep(0.1 * (2**fruitless - 1))

    async def _read(self, query: dict[str, object], seen: _Seen | None = None) -> AsyncGenerator[bytes, None]:
        """Each line with its end, and then what is left."""
        query = {**query, "container": self._container} if self._container else query
        request = Request("GET", f"{PODS.path(*self._pod, 'log')}?{urlencode(query)}", accept="*/*")
        request.may_be_quiet, buffer = seen is not None, bytearray()
        async with contextlib.AsyncExitStack() as request.keep_open:
            response = await self._connection.transport.send(request)
            assert response.stream is not None
            if date := response.headers.get("Date"):
                self._opened_at = self._opened_at or parsedate_to_datetime(date)
            chunks = aiter(response.stream.iter_any())
            while chunk := await _next(chunks, QUIET if seen and seen.can_resume else None):
                *lines, rest = chunk.split(b"\n")
                for line in lines:
                    yield bytes(buffer) + line + b"\n"
                    buffer.clear()
                buffer += rest
                if len(buffer) > MAX_LINE:
                    raise ValueError(
                        f"the log of Pod {self._pod} has a line of over {MAX_LINE // 2**20} MiB, which is the limit"
                    )
        if buffer:
            yield bytes(buffer)

    async def _running_instance(self) -> str | None:
        """Empty if the container does not run, and None if we may not know."""
        try:
            pod = msgspec.json.decode((await self._connection.get(PODS, self._pod, Projection())).raw)
        except NotFound:
            return ""
        except (Forbidden, Unreachable):
            return None
        name = self._container or pod["spec"]["containers"][0]["name"]
        kinds = ("containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses")
        statuses: list[Any] = [each for kind in kinds for each in pod.get("status", {}).get(kind, ())]
        status: Any = next((each for each in statuses if each["name"] == name), {})
        return f"{pod['metadata']['uid']} {status.get('restartCount')}" if "running" in status.get("state", {}) else ""


class _Quiet(Exception):
    pass


async def _next(chunks: Any, timeout: float | None) -> bytes:
    try:
        async with asyncio.timeout(timeout) as limit:
            return bytes(await anext(chunks, b""))
    except TimeoutError:
        if limit.expired():
            raise _Quiet from None
        raise


def _since(since: Since | None) -> dict[str, object]:
    if since is None:
        return {}
    if isinstance(since, datetime):
        return {"sinceTime": since.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")}
    return {"sinceSeconds": max(1, math.ceil(since.total_seconds() if isinstance(since, timedelta) else since))}


def _text(line: bytes) -> str:
    return line.removesuffix(b"\n").removesuffix(b"\r").decode(errors="replace")
