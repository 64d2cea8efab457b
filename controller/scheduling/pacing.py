"""Shares the event loop between authors' code and all else.

asyncio runs every task that is ready before it looks at a socket again, so sixteen reconciles that each compute for
half a second would keep a probe or the Lease waiting for eight seconds at each of its steps. Here an author's code
takes its steps in slices, and between two slices the loop has a few turns to itself.
"""

import asyncio
import contextvars
import types
from collections.abc import Coroutine, Generator
from time import perf_counter
from typing import Any, TypeVar

T = TypeVar("T")

SLICE = 0.02
_FREE_TURNS = 12  # enough to accept a connection, read a request and answer it
_REST = 0.03  # of the slice's length, so that after a long step a nearby server's answer can come in too

# True while a task is in one of the runtime's own requests, whose deadlines must not pass while it waits for a slice.
unpaced: contextvars.ContextVar[bool] = contextvars.ContextVar("unpaced", default=False)


class Pacer:
    """One for each event loop."""

    def __init__(self) -> None:
        self.is_resting = False
        self.stepping: object = None  # whose step is being taken, for the watchdog
        self._spent = 0.0
        self._waiting: list[asyncio.Future[None]] = []

    @types.coroutine
    def pace(self, coroutine: Coroutine[Any, Any, T], owner: object = None) -> Generator[Any, None, T]:
        """Await the coroutine, but let it take no step while the loop has its turns."""
        thrown: BaseException | None = None
        try:
            while True:
                while self.is_resting and not unpaced.get():
                    self._waiting.append(turn := asyncio.get_running_loop().create_future())
                    try:
                        yield from turn
                    except asyncio.CancelledError as cancellation:
                        thrown = cancellation
                self.stepping, began = owner, perf_counter()
                try:
                    awaited = coroutine.send(None) if thrown is None else coroutine.throw(thrown)
                except StopIteration as stop:
                    result: T = stop.value
                    return result
                finally:
                    self.stepping = thrown = None
                    self._spend(perf_counter() - began)
                try:
                    yield awaited
                except GeneratorExit:
                    raise
                except BaseException as error:
                    thrown = error
        finally:
            coroutine.close()

    def _spend(self, seconds: float) -> None:
        self._spent += seconds
        if self._spent > SLICE and not self.is_resting:
            self.is_resting = True
            rest = min(self._spent, 1) * _REST if self._spent > 2 * SLICE else 0
            asyncio.get_running_loop().call_later(rest, self._turn, _FREE_TURNS, context=contextvars.Context())

    def _turn(self, left: int) -> None:
        if left:
            asyncio.get_running_loop().call_soon(self._turn, left - 1)
            return
        self.is_resting, self._spent = False, 0
        waiting, self._waiting = self._waiting, []
        for turn in waiting:
            if not turn.done():
                turn.set_result(None)
