"""The one source of time for timers, backoff and `ctx.now()`. Leases, timeouts and the network keep real time."""

import asyncio
import contextvars
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Protocol


class Timer(Protocol):
    def cancel(self) -> None: ...


class Clock:
    def time(self) -> float:
        """Seconds that only go forward."""
        return time.monotonic()

    def now(self) -> datetime:
        return datetime.now(UTC)

    def call_later(self, delay: float, callback: Callable[[], object]) -> Timer:
        # In a context of its own, or the timer would keep the run that set it in memory.
        return asyncio.get_running_loop().call_later(delay, callback, context=contextvars.Context())

    async def sleep(self, delay: float) -> None:
        is_over = asyncio.Event()
        timer = self.call_later(delay, is_over.set)
        try:
            await is_over.wait()
        finally:
            timer.cancel()
