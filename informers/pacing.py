"""What the watches of one server agree on, so that many of them cost little and do not all list at once.

HTTP/1.1 has no pings, so a dead connection is found by a watch that fails to end on time. Connections mostly die
together. So one watch, the sentinel, is kept short, and the others last the longer the more of them there are.
"""

import asyncio
import contextlib
import math
import random
import time
from collections.abc import AsyncIterator, Iterator

DEFAULT_WATCH_TIMEOUT = 15

_FEW_WATCHES = 100
_MAX_STRETCH = 4
_LISTS_AT_ONCE = 32
_LONGEST_TURN = 0.5  # after that the next list starts anyway, so that one which hangs holds up no other


class Pacing:
    def __init__(self, watch_timeout: int) -> None:
        self.watch_timeout = watch_timeout
        self.watches = 0
        self.silences = 0  # how often every connection was given up for dead
        self._has_sentinel = False
        self._turns = asyncio.Semaphore(_LISTS_AT_ONCE)

    @contextlib.contextmanager
    def watch(self) -> Iterator[int]:
        """The seconds that one watch is to last."""
        if self._has_sentinel:
            seconds = math.ceil(self.watch_timeout * min(max(self.watches / _FEW_WATCHES, 1), _MAX_STRETCH))
            yield random.randint(seconds, seconds * 4 // 3)
            return
        self._has_sentinel = True
        try:
            yield max(1, self.watch_timeout // 2)
        finally:
            self._has_sentinel = False

    @contextlib.asynccontextmanager
    async def turn_to_list(self) -> AsyncIterator[None]:
        await self._turns.acquire()
        turn = contextlib.ExitStack()
        turn.callback(self._turns.release)
        turn.callback(asyncio.get_running_loop().call_later(_LONGEST_TURN, turn.close).cancel)
        with turn:
            yield


class TimeSlice:
    """For long work with nothing to wait for: `if slice.is_over: await slice.renew()` lets other tasks run."""

    __slots__ = ("_ends",)
    SECONDS = 0.02

    def __init__(self) -> None:
        self._ends = time.perf_counter() + self.SECONDS

    @property
    def is_over(self) -> bool:
        return time.perf_counter() > self._ends

    async def renew(self) -> None:
        await asyncio.sleep(0)
        self._ends = time.perf_counter() + self.SECONDS
