"""One watch on its way through a fault proxy: its events, in order, each held back for as long as faults say.

Held events wait in memory, without a bound.
"""

import asyncio
import contextlib
import math
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import NamedTuple

import aiohttp

from trimtab.controller.testing.faults import Fault

Holds = list[tuple[Fault, float]]  # each fault, with the seconds for which it holds an event


class _Pending(NamedTuple):
    line: bytes
    arrived: float
    holds: Holds

    def seconds_left(self) -> float:
        longest = max((seconds for fault, seconds in self.holds if not fault.removed), default=0)
        return self.arrived + longest - time.monotonic()


def is_bookmark(line: bytes) -> bool:
    return line.startswith(b'{"type":"BOOKMARK"')


class WatchRelay:
    def __init__(self, upstream: aiohttp.ClientResponse, holds_for_event: Callable[[], Holds]) -> None:
        self._upstream = upstream
        self._holds_for_event = holds_for_event
        self._pending: deque[_Pending] = deque()
        self._injected: deque[tuple[bytes, bool]] = deque()
        self._changed = asyncio.Event()

    def inject(self, line: bytes, *, ends_watch: bool) -> None:
        """Send a line next, ahead of the events that are held."""
        self._injected.append((line, ends_watch))
        self.wake()

    def wake(self) -> None:
        self._changed.set()

    async def run(self, send: Callable[[bytes], Awaitable[None]]) -> None:
        """Relay until the watch ends. If the server's side broke, raise that after the last whole event."""
        reader = asyncio.create_task(self._read())
        reader.add_done_callback(lambda _: self.wake())
        try:
            while self._injected or self._pending or not reader.done():
                self._changed.clear()
                seconds = self._pending[0].seconds_left() if self._pending else math.inf
                if self._injected:
                    line, ends_watch = self._injected.popleft()
                    await send(line)
                    if ends_watch:
                        return
                elif seconds <= 0:
                    await send(self._pending.popleft().line)
                else:
                    with contextlib.suppress(TimeoutError):
                        async with asyncio.timeout(None if seconds == math.inf else seconds):
                            await self._changed.wait()
            reader.result()
        finally:
            reader.cancel()
            await asyncio.gather(reader, return_exceptions=True)

    async def _read(self) -> None:
        async for line in self._lines():
            self._pending.append(_Pending(line, time.monotonic(), [] if is_bookmark(line) else self._holds_for_event()))
            self.wake()

    async def _lines(self) -> AsyncIterator[bytes]:
        # aiohttp's own line reader has a size limit, which one large object passes.
        partial = bytearray()
        async for chunk in self._upstream.content.iter_any():
            if self._upstream.content_type != "application/json":
                yield chunk  # protobuf has no lines
                continue
            *ends, rest = chunk.split(b"\n")
            for end in ends:
                yield bytes(partial) + end + b"\n"
                partial.clear()
            partial += rest
        if partial:
            yield bytes(partial)
