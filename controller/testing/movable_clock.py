"""A clock that runs as the real one does, and that a test can also move forward."""

import asyncio
import contextvars
import math
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from trimtab.controller.scheduling.clock import Clock, Timer


class _Timer:
    def __init__(self, due: float, callback: Callable[[], object], pending: set["_Timer"]) -> None:
        self.due, self._callback, self._pending = due, callback, pending
        self._handle: asyncio.TimerHandle | None = None
        pending.add(self)

    def arm(self, now: float) -> None:
        if self._handle:
            self._handle.cancel()
        self._handle = asyncio.get_running_loop().call_later(self.due - now, self.fire, context=contextvars.Context())

    def fire(self) -> None:
        self.cancel()
        self._callback()

    def cancel(self) -> None:
        self._pending.discard(self)
        if self._handle:
            self._handle.cancel()


class MovableClock(Clock):
    def __init__(self) -> None:
        self._ahead = 0.0
        self._pending: set[_Timer] = set()

    def time(self) -> float:
        return time.monotonic() + self._ahead

    def now(self) -> datetime:
        return datetime.now(UTC) + timedelta(seconds=self._ahead)

    def call_later(self, delay: float, callback: Callable[[], object]) -> Timer:
        timer = _Timer(self.time() + delay, callback, self._pending)
        timer.arm(self.time())
        return timer

    def until_next_timer(self) -> float:
        return max(0, min((timer.due for timer in self._pending), default=math.inf) - self.time())

    def move(self, seconds: float) -> None:
        self._ahead += seconds
        now = self.time()
        for timer in sorted(self._pending, key=lambda timer: timer.due):
            if timer in self._pending:
                timer.fire() if timer.due <= now else timer.arm(now)
