"""A manager's parts: things that start, report readiness and stop, each on every replica or only where it leads."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import anyio

from trimtab.kubeapi.log import Log


class Part:
    """Each method is optional. They are called in the order in which they stand here."""

    name = "part"
    needs_leadership = False
    """If true, `run` is called only once this process leads."""

    async def start(self) -> None:
        """One part after the other, before the manager counts as started. It leaves no anyio scope open."""

    async def run(self) -> None:
        """In the background, until it is cancelled just before `close`. If it raises, the manager ends with that."""

    def problems(self) -> Iterable[str]:
        """What keeps the manager from being ready."""
        return ()

    async def stop(self) -> None:
        """Only in a graceful stop, for all parts at once: take no new work, and return when what was begun is done."""

    def interrupt(self, *, graceful: bool) -> None:
        """For all parts at once, when time is up or the manager ends in another way: cancel the author's code."""

    async def close(self) -> None:
        """Always, if `start` was called, and in reverse order. It takes a bounded time."""


class Supervisor:
    """Takes parts through their life, and knows nothing else of them."""

    def __init__(self, shutdown_timeout: float) -> None:
        self._shutdown_timeout = shutdown_timeout
        self._starting: anyio.CancelScope | None = None
        self._stop_wanted = False
        self._ending = asyncio.Event()
        self._failure: BaseException | None = None
        self._failed = asyncio.Event()
        self._tasks: dict[Part, asyncio.Task[None]] = {}

    def stop(self) -> None:
        self._stop_wanted = True
        self._ending.set()
        if self._starting:
            self._starting.cancel()

    async def run(self, parts: Sequence[Part], leading: asyncio.Event, on_started: Callable[[], None]) -> None:
        """Until `stop`, cancellation or a part's failure, which it raises."""
        started: list[Part] = []
        graceful = False
        try:
            with anyio.CancelScope() as self._starting:
                for part in () if self._stop_wanted else parts:
                    started.append(part)
                    await part.start()
            if not self._stop_wanted:
                for part in parts:
                    self._tasks[part] = asyncio.create_task(self._run_part(part, leading), name=part.name)
                on_started()
                await self._ending.wait()
            if self._failure is None:
                await self._drain(started)
            graceful = self._failure is None
        finally:
            with anyio.CancelScope(shield=True):
                await self._close(started, graceful)
        if self._failure:
            raise self._failure

    async def _run_part(self, part: Part, leading: asyncio.Event) -> None:
        try:
            if part.needs_leadership:
                await leading.wait()
            await part.run()
        except Exception as error:
            self._fail(error)
        except asyncio.CancelledError:
            if part in self._tasks:  # or else this is `_close`
                self._fail(RuntimeError(f"the manager's {part.name} was cancelled from outside"))
            raise

    def _fail(self, error: BaseException) -> None:
        self._failure = self._failure or error
        self._failed.set()
        self._ending.set()

    async def _drain(self, parts: list[Part]) -> None:
        Log().info("Stopping")
        stopped: asyncio.Future[Any] = asyncio.gather(*(part.stop() for part in parts), return_exceptions=True)
        failed = asyncio.ensure_future(self._failed.wait())
        try:
            await asyncio.wait([stopped, failed], timeout=self._shutdown_timeout, return_when=asyncio.FIRST_COMPLETED)
        finally:
            stopped.cancel()
            failed.cancel()
        for outcome in await asyncio.gather(stopped, return_exceptions=True):
            for error in outcome if isinstance(outcome, list) else ():
                if isinstance(error, Exception):
                    self._fail(error)

    async def _close(self, parts: list[Part], graceful: bool) -> None:
        for part in parts:
            part.interrupt(graceful=graceful)
        try:
            for part in reversed(parts):
                if task := self._tasks.pop(part, None):
                    task.cancel()
                    await asyncio.wait([task])
                try:
                    await part.close()
                except Exception as error:
                    self._fail(error)
        finally:
            while self._tasks:  # the manager was cancelled once more
                self._tasks.popitem()[1].cancel()
