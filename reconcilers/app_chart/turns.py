"""Limits the workers that one other cluster can hold, so that one that stops answering delays only its own Apps."""

import contextlib
from collections.abc import AsyncIterator
from datetime import timedelta

import anyio

from trimtab.reconcilers.app_chart.outcomes import Postponed

MAX_AT_ONCE = 4
_PATIENCE = 2.0
_RETRY_AFTER = timedelta(seconds=5)


class Turns:
    def __init__(self) -> None:
        self._slots = anyio.Semaphore(MAX_AT_ONCE)
        self._last_began = 0.0

    @contextlib.asynccontextmanager
    async def take(self) -> AsyncIterator[None]:
        """Waits for a turn as long as turns keep coming. Raises Postponed once they have stopped."""
        while not await self._acquire():
            if anyio.current_time() >= self._last_began + _PATIENCE:
                raise Postponed(retry_after=_RETRY_AFTER)
        self._last_began = anyio.current_time()
        try:
            yield
        finally:
            self._slots.release()

    async def _acquire(self) -> bool:
        with contextlib.suppress(anyio.WouldBlock):
            self._slots.acquire_nowait()
            return True
        with anyio.move_on_at(self._last_began + _PATIENCE):
            await self._slots.acquire()
            return True
        return False
