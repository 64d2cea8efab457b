"""The keys whose last run met an outage. They share a retry budget, and are all retried when it seems to be over."""

import math

from trimtab.controller.scheduling.clock import Clock, Timer
from trimtab.controller.scheduling.limiters import TokenBucket
from trimtab.controller.scheduling.retries import MAX_OUTAGE_RETRY
from trimtab.controller.scheduling.workqueue import Priority, WorkQueue
from trimtab.kubeapi.resources import Key

RATE, BURST = 10, 100
HINT_INTERVAL = 10.0  # a server that fails now and then gives a false hint with each success


class Outages:
    def __init__(self, queue: WorkQueue, clock: Clock) -> None:
        self._queue, self._clock = queue, clock
        self._keys: dict[Key, Priority] = {}
        self._budget = TokenBucket(rate=RATE, burst=BURST)
        self._hinted_at = -math.inf
        self._next_hint: Timer | None = None

    def delay_for(self, key: Key, delay: float, priority: Priority) -> float:
        """The budget can lengthen a delay, but never past the longest, and not for a fresh change's first retry."""
        is_exempt = priority is Priority.FRESH and key not in self._keys
        self._keys[key] = priority
        return delay if is_exempt else max(delay, self._budget.reserve(self._clock.time(), MAX_OUTAGE_RETRY))

    def forget(self, key: Key) -> None:
        self._keys.pop(key, None)

    def recovered(self, key: Key) -> None:
        """What has cured this key has probably cured them all."""
        self.forget(key)
        if self._keys and self._next_hint is None:
            wait = self._hinted_at + HINT_INTERVAL - self._clock.time()
            if wait > 0:
                self._next_hint = self._clock.call_later(wait, self._take_hint)
            else:
                self._take_hint()

    def retry_all(self) -> None:
        self._budget = TokenBucket(rate=RATE, burst=BURST)
        for key, priority in self._keys.items():
            self._queue.add(key, priority)

    def _take_hint(self) -> None:
        self._hinted_at, self._next_hint = self._clock.time(), None
        self.retry_all()
