"""Cancels an author's code as asyncio does it: once, so that `finally` and `async with` can still await."""

import asyncio
from collections.abc import Coroutine
from typing import Any

CLEAN_UP_TIME = 5.0


class Cancellation:
    """For one task. A clean-up that takes longer than `CLEAN_UP_TIME` is cancelled in its turn."""

    __slots__ = ("_again", "_sent", "awaiting", "task")

    def __init__(self, task: asyncio.Task[Any]) -> None:
        self.task = task
        self.awaiting: Coroutine[Any, Any, Any] | None = None  # the author's code, while it runs
        self._again: asyncio.TimerHandle | None = None
        self._sent = 0

    @property
    def has_begun(self) -> bool:
        return self._again is not None

    def begin(self) -> None:
        if not self.has_begun:
            self._cancel()

    def end(self) -> None:
        """The task goes on as if it had not been cancelled."""
        if self._again:
            self._again.cancel()
            for _ in range(self._sent):
                self.task.uncancel()
            self._again, self._sent = None, 0

    def _cancel(self) -> None:
        if self.task.done():
            return
        self._again = timer = asyncio.get_running_loop().call_later(CLEAN_UP_TIME, self._cancel)
        if thread := _anyio_thread(self.awaiting):
            thread.add_done_callback(lambda _: self._send() if self._again is timer else None)
        else:
            self._send()

    def _send(self) -> None:
        self._sent += self.task.cancel()


def _anyio_thread(awaiting: Any) -> asyncio.Future[Any] | None:
    """anyio promises not to interrupt the wait for one of its threads, and cannot keep that promise against asyncio."""
    while frame := getattr(awaiting, "cr_frame", None):
        if frame.f_code.co_name == "run_sync_in_worker_thread" and not frame.f_locals.get("abandon_on_cancel"):
            future = frame.f_locals.get("future")
            return future if isinstance(future, asyncio.Future) and not future.done() else None
        awaiting = awaiting.cr_await
    return None
