"""A de-duplicating work queue with two priorities and delays.

A key waits at most once and is held by at most one worker. Added while it is held, it runs exactly once more.
"""

import asyncio
from collections import OrderedDict, deque
from collections.abc import Callable, Hashable
from enum import IntEnum
from typing import Generic, Protocol, TypeVar

from trimtab.metrics.collectors import QueueMetrics

K = TypeVar("K", bound=Hashable)

# However many fresh changes there are, the backlog gets one turn in this many.
BACKLOG_TURN = 10


class Priority(IntEnum):
    FRESH = 0
    BACKLOG = -100


class Timer(Protocol):
    def cancel(self) -> None: ...


class Clock(Protocol):
    def time(self) -> float: ...
    def call_later(self, delay: float, callback: Callable[[], object]) -> Timer: ...


class ShutDown(Exception):
    """The queue hands out no more keys."""


class WorkQueue(Generic[K]):
    def __init__(self, clock: Clock, metrics: QueueMetrics) -> None:
        self._clock = clock
        self._metrics = metrics
        self._due: dict[Priority, OrderedDict[K, float]] = {priority: OrderedDict() for priority in Priority}
        self._held: dict[K, tuple[float, Priority]] = {}
        self._again: dict[K, Priority] = {}
        self._delayed: dict[K, tuple[float, Timer]] = {}
        self._waiters: deque[asyncio.Future[None]] = deque()
        self._fresh_in_a_row = 0
        self._shut_down = False
        for priority, due in self._due.items():
            metrics.depth[priority].set_function(due.__len__)
        metrics.unfinished.set_function(lambda: sum(self._ages()))
        metrics.longest.set_function(lambda: max(self._ages(), default=0))

    def __len__(self) -> int:
        return sum(map(len, self._due.values()))

    @property
    def held(self) -> int:
        return len(self._held)

    @property
    def delayed(self) -> int:
        return len(self._delayed)

    def is_held(self, key: K) -> bool:
        return key in self._held

    def due_in(self, key: K) -> float | None:
        """Seconds until the key is due, or None if no run is planned."""
        if key in self._again or any(key in due for due in self._due.values()):
            return 0
        return max(0, self._delayed[key][0] - self._clock.time()) if key in self._delayed else None

    def add(self, key: K, priority: Priority = Priority.FRESH) -> None:
        """This uses up a pending delay: the run will say for itself when it wants the next."""
        if self._shut_down:
            return
        self._cancel_delay(key)
        fresh, backlog = self._due[Priority.FRESH], self._due[Priority.BACKLOG]
        if key in self._held:
            self._again[key] = max(priority, self._again.get(key, priority))
        elif key in backlog:
            if priority is Priority.FRESH:
                fresh[key] = backlog.pop(key)
        elif key not in fresh:
            self._due[priority][key] = self._clock.time()
            self._metrics.adds.inc()
            self._wake_one()

    def add_after(self, key: K, delay: float) -> None:
        """Of two times for a key, the earlier stays. A held key keeps its priority."""
        self._metrics.retries.inc()
        planned = self.due_in(key)
        if self._shut_down or (planned is not None and planned <= delay):
            return
        priority = self._held[key][1] if key in self._held else Priority.FRESH
        self._cancel_delay(key)
        timer = self._clock.call_later(delay, lambda: self.add(key, priority))
        self._delayed[key] = (self._clock.time() + delay, timer)

    def discard(self, key: K) -> None:
        self._cancel_delay(key)
        self._again.pop(key, None)
        for due in self._due.values():
            due.pop(key, None)

    async def get(self) -> K:
        """The next key, which is held until `done`. Raises ShutDown."""
        while not self._shut_down and not len(self):
            self._waiters.append(waiter := asyncio.get_running_loop().create_future())
            try:
                await waiter
            except asyncio.CancelledError:
                self._wake_one()  # this waiter may have been woken for a key
                raise
        return self.get_nowait()

    def get_nowait(self) -> K:
        if self._shut_down:
            raise ShutDown
        fresh, backlog = self._due[Priority.FRESH], self._due[Priority.BACKLOG]
        backlogs_turn = not fresh or (bool(backlog) and self._fresh_in_a_row >= BACKLOG_TURN - 1)
        self._fresh_in_a_row = self._fresh_in_a_row + 1 if backlog and not backlogs_turn else 0
        priority = Priority.BACKLOG if backlogs_turn else Priority.FRESH
        key, added_at = self._due[priority].popitem(last=False)
        now = self._clock.time()
        self._held[key] = (now, priority)
        self._metrics.queue_time.observe(now - added_at)
        return key

    def done(self, key: K) -> None:
        self._metrics.work_time.observe(self._clock.time() - self._held.pop(key)[0])
        if key in self._again:
            self.add(key, self._again.pop(key))

    def shut_down(self) -> None:
        """What is queued is not handed out: the next start reconciles everything anyway."""
        self._shut_down = True
        for key in list(self._delayed):
            self._cancel_delay(key)
        while self._waiters:
            self._wake_one()

    def _cancel_delay(self, key: K) -> None:
        if delayed := self._delayed.pop(key, None):
            delayed[1].cancel()

    def _wake_one(self) -> None:
        while self._waiters:
            if not (waiter := self._waiters.popleft()).done():
                waiter.set_result(None)
                return

    def _ages(self) -> list[float]:
        return [self._clock.time() - since for since, _ in self._held.values()]
