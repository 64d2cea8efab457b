"""Takes keys from a queue, and works on each in a task of its own, so many at a time."""

import asyncio
import contextvars
import time
from collections.abc import Callable, Coroutine
from typing import Any, Literal

from trimtab.controller.observe.history import RunRecord
from trimtab.controller.scheduling.cancellation import CLEAN_UP_TIME, Cancellation
from trimtab.controller.scheduling.pacing import Pacer
from trimtab.controller.scheduling.workqueue import ShutDown, WorkQueue
from trimtab.kubeapi.resources import Key


class Job:
    """The work on one key. The key is held until the task is done, and all that it was told to wait for."""

    __slots__ = ("_holds", "_release", "cancellation", "interruption", "key", "record")

    cancellation: Cancellation

    def __init__(self, key: Key, release: Callable[["Job"], None]) -> None:
        self.key = key
        self.record: RunRecord | None = None  # once its run has begun
        self.interruption: Literal["shutdown", "abort"] | None = None
        self._release = release
        self._holds = 0

    def hold_key_until(self, future: asyncio.Future[Any]) -> None:
        self._holds += 1
        future.add_done_callback(self._let_go)

    def _let_go(self, _: object) -> None:
        self._holds -= 1
        if not self._holds:
            self._release(self)


class Workers:
    def __init__(
        self, name: str, queue: WorkQueue, count: int, pacer: Pacer, work: Callable[[Job], Coroutine[Any, Any, None]]
    ) -> None:
        self._task_name, self._queue, self._pacer, self._work = f"{name} worker", queue, pacer, work
        self._context: contextvars.Context | None = None  # while it runs
        self._free = asyncio.Semaphore(count)
        self._jobs: set[Job] = set()
        self._idle = asyncio.Event()
        self._idle.set()
        self._clean_up_ends = 0.0

    @property
    def busy(self) -> int:
        """A job whose task is done, and which only waits for a thread, takes no worker."""
        return sum(not job.cancellation.task.done() for job in self._jobs)

    async def run(self, context: contextvars.Context) -> None:
        """Until the queue is shut down. Each task starts from a copy of the context."""
        self._context = context
        try:
            while True:
                await self._free.acquire()
                self._start(await self._queue.get(), context)
        except ShutDown:
            return
        finally:
            self._context = None

    async def idle(self) -> None:
        await self._idle.wait()

    def interrupt(self, *, graceful: bool) -> None:
        self._queue.shut_down()
        self._clean_up_ends = time.monotonic() + CLEAN_UP_TIME
        for job in self._jobs:
            job.interruption = "shutdown" if graceful else "abort"
            job.cancellation.begin()

    async def clean_up(self) -> None:
        """After `interrupt`. What will not end is left behind."""
        try:
            async with asyncio.timeout(self._clean_up_ends - time.monotonic() + 0.1):
                await self._idle.wait()
        except TimeoutError:
            for job in self._jobs:
                job.cancellation.task.cancel()

    def _start(self, key: Key, context: contextvars.Context) -> None:
        job = Job(key, self._release)
        task = asyncio.get_running_loop().create_task(self._paced(job), name=self._task_name, context=context.copy())
        job.cancellation = Cancellation(task)
        self._jobs.add(job)
        self._idle.clear()
        job.hold_key_until(task)
        task.add_done_callback(self._pass_on)

    async def _paced(self, job: Job) -> None:
        await self._pacer.pace(self._work(job), job)

    def _pass_on(self, _: object) -> None:
        """Under a backlog a worker goes straight to the next key."""
        if self._context is not None and self._queue.has_due:
            self._start(self._queue.get_nowait(), self._context)
        else:
            self._free.release()

    def _release(self, job: Job) -> None:
        self._jobs.remove(job)
        self._queue.done(job.key)
        if not self._jobs:
            self._idle.set()
