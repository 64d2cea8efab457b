"""A de-duplicating work queue with priorities and delays, which takes namespaces in turn.

A key waits at most once and is held by at most one worker. Added while it is held, it runs exactly once more.
"""

import asyncio
from collections import OrderedDict, deque
from enum import IntEnum

from trimtab.controller.scheduling.clock import Clock, Timer
from trimtab.kubeapi.resources import Key
from trimtab.metrics.collectors import QueueMetrics

# However many fresh changes there are, the rest gets one turn in this many.
BACKLOG_TURN = 10


class Priority(IntEnum):
    FRESH = 2  # a change that has not been answered
    TIMED = 1  # a retry or a poll. It takes turns with the backlog
    BACKLOG = 0  # all objects, at a start or a resync


class ShutDown(Exception):
    """The queue hands out no more keys."""


class _Line:
    """The keys that are due at one priority, each with the time since when."""

    def __init__(self) -> None:
        self._namespaces: OrderedDict[str, OrderedDict[Key, float]] = OrderedDict()
        self.count = 0

    def __contains__(self, key: Key) -> bool:
        return key in self._namespaces.get(key[0], ())

    def peek(self) -> Key | None:
        return next((key for keys in self._namespaces.values() for key in keys), None)

    def push(self, key: Key, since: float, *, first: bool = False) -> None:
        keys = self._namespaces.get(key[0])
        if keys is None:
            keys = self._namespaces[key[0]] = OrderedDict()
        keys[key] = since
        self.count += 1
        if first:
            keys.move_to_end(key, last=False)
            self._namespaces.move_to_end(key[0], last=False)

    def pop(self) -> tuple[Key, float]:
        namespace, keys = self._namespaces.popitem(last=False)
        entry = keys.popitem(last=False)
        if keys:
            self._namespaces[namespace] = keys
        self.count -= 1
        return entry

    def remove(self, key: Key) -> float:
        keys = self._namespaces[key[0]]
        since = keys.pop(key)
        if not keys:
            del self._namespaces[key[0]]
        self.count -= 1
        return since


class WorkQueue:
    def __init__(self, clock: Clock, metrics: QueueMetrics) -> None:
        self._clock = clock
        self._metrics = metrics
        self._lines = self._backlog, self._timed, self._fresh = _Line(), _Line(), _Line()  # by priority
        self._held: dict[Key, tuple[float, Priority, float]] = {}  # since when, and after what wait
        self._again: dict[Key, Priority] = {}
        self._delayed: dict[Key, tuple[float, Timer, Priority]] = {}
        self._waiters: deque[asyncio.Future[None]] = deque()
        self._fresh_in_a_row = 0
        self._backlogs_turn = False
        self._shut_down = False
        metrics.fresh_depth.set_function(lambda: self._fresh.count)
        metrics.other_depth.set_function(lambda: self._timed.count + self._backlog.count)
        metrics.unfinished.set_function(lambda: sum(self._ages()))
        metrics.longest.set_function(lambda: max(self._ages(), default=0))

    def __len__(self) -> int:
        return self._fresh.count + self._timed.count + self._backlog.count

    @property
    def has_due(self) -> bool:
        """Whether `get_nowait` has a key."""
        return not self._shut_down and bool(self._backlog.count or self._fresh.count or self._timed.count)

    @property
    def held(self) -> int:
        return len(self._held)

    @property
    def delayed(self) -> int:
        return len(self._delayed)

    def is_held(self, key: Key) -> bool:
        return key in self._held

    def peek(self) -> Key | None:
        """Some key that is held, or has changed."""
        return next(iter(self._held), None) or self._fresh.peek()

    def priority_of(self, held: Key) -> Priority:
        return self._held[held][1]

    def wait_of(self, held: Key) -> float:
        return self._held[held][2]

    def due_in(self, key: Key) -> float | None:
        """Seconds until the key is due, or None if no run is planned."""
        if key in self._again or self._waiting_at(key) is not None:
            return 0
        return max(0, self._delayed[key][0] - self._clock.time()) if key in self._delayed else None

    def add(self, key: Key, priority: Priority = Priority.FRESH, *, first: bool = False) -> None:
        """A key's priority only rises. This uses up a pending delay: the run will say when it wants the next."""
        if self._shut_down:
            return
        if delayed := self._delayed.pop(key, None):
            delayed[1].cancel()
            priority = max(priority, delayed[2])
        if key in self._held:
            self._again[key] = max(priority, self._again.get(key, priority))
        elif (waiting_at := self._waiting_at(key)) is None:
            self._lines[priority].push(key, self._clock.time(), first=first)
            self._metrics.adds.inc()
            self._wake_one()
        elif waiting_at < priority or (first and waiting_at == priority):
            self._lines[priority].push(key, self._lines[waiting_at].remove(key), first=first)

    def add_after(self, key: Key, delay: float, priority: Priority = Priority.TIMED) -> None:
        """Of two times for a key, the earlier stays."""
        self._metrics.retries.inc()
        planned = self.due_in(key)
        if self._shut_down or (planned is not None and planned <= delay):
            return
        self.cancel_delay(key)
        timer = self._clock.call_later(delay, lambda: self.add(key, priority))
        self._delayed[key] = (self._clock.time() + delay, timer, priority)

    def discard(self, key: Key) -> None:
        self.cancel_delay(key)
        self._again.pop(key, None)
        if (waiting_at := self._waiting_at(key)) is not None:
            self._lines[waiting_at].remove(key)

    async def get(self) -> Key:
        """The next key, which is held until `done`. Raises ShutDown."""
        while not self._shut_down and not len(self):
            self._waiters.append(waiter := asyncio.get_running_loop().create_future())
            try:
                await waiter
            except asyncio.CancelledError:
                self._wake_one()  # this waiter may have been woken for a key
                raise
        return self.get_nowait()

    def get_nowait(self) -> Key:
        if self._shut_down:
            raise ShutDown
        priority = self._whose_turn()
        key, since = self._lines[priority].pop()
        now = self._clock.time()
        self._held[key] = (now, priority, now - since)
        self._metrics.queue_time.observe(now - since)
        return key

    def begin(self, held: Key) -> None:
        """Its worker reads the world only now, so an add since the key was handed out needs no second run."""
        if (again := self._again.pop(held, None)) is not None:
            since, priority, waited = self._held[held]
            self._held[held] = (since, max(priority, again), waited)

    def done(self, key: Key) -> None:
        self._metrics.work_time.observe(self._clock.time() - self._held.pop(key)[0])
        if key in self._again:
            self.add(key, self._again.pop(key))

    def shut_down(self) -> None:
        """What is queued is not handed out: the next start reconciles everything anyway."""
        self._shut_down = True
        for key in list(self._delayed):
            self.cancel_delay(key)
        while self._waiters:
            self._wake_one()

    def _whose_turn(self) -> Priority:
        others = self._timed.count + self._backlog.count
        if self._fresh.count and not (others and self._fresh_in_a_row >= BACKLOG_TURN - 1):
            self._fresh_in_a_row += bool(others)
            return Priority.FRESH
        self._fresh_in_a_row = 0
        self._backlogs_turn = not self._timed.count or (bool(self._backlog.count) and not self._backlogs_turn)
        return Priority.BACKLOG if self._backlogs_turn else Priority.TIMED

    def _waiting_at(self, key: Key) -> Priority | None:
        if self._fresh.count and key in self._fresh:
            return Priority.FRESH
        if self._timed.count and key in self._timed:
            return Priority.TIMED
        return Priority.BACKLOG if key in self._backlog else None

    def cancel_delay(self, key: Key) -> None:
        if delayed := self._delayed.pop(key, None):
            delayed[1].cancel()

    def _wake_one(self) -> None:
        while self._waiters:
            if not (waiter := self._waiters.popleft()).done():
                waiter.set_result(None)
                return

    def _ages(self) -> list[float]:
        return [self._clock.time() - since for since, _, _ in self._held.values()]
