"""The tasks and threads that a run starts: its tasks are paced like the run itself, and its threads hold its key.

asyncio tells nobody of either, so two hooks go on the event loop. They stay there, and do nothing outside a run.
"""

import asyncio
import concurrent.futures
import weakref
from collections.abc import Callable, Coroutine
from typing import Any

from trimtab.controller.run.run import Run, current_run
from trimtab.controller.scheduling.pacing import Pacer, unpaced

_pacers: "weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, Pacer]" = weakref.WeakKeyDictionary()


def pacer_of_loop() -> Pacer:
    """The first call on a loop puts the hooks on it."""
    loop = asyncio.get_running_loop()
    if loop not in _pacers:
        _pacers[loop] = Pacer()
        _pace_tasks(loop, _pacers[loop])
        _follow_threads(loop)
    return _pacers[loop]


def _pace_tasks(loop: asyncio.AbstractEventLoop, pacer: Pacer) -> None:
    applications: Any = loop.get_task_factory()

    async def paced(coroutine: Coroutine[Any, Any, Any], run: Run) -> Any:
        try:
            return await pacer.pace(coroutine, run.job)
        except SystemExit as error:  # from a task, it would end the loop
            raise RuntimeError("a task of the reconcile called sys.exit") from error

    def create_task(loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> asyncio.Future[Any]:
        context = options.get("context")
        run = current_run.get() if context is None else context.get(current_run)
        wrapped: Any = coroutine if run is None or unpaced.get() else paced(coroutine, run)
        task: asyncio.Future[Any] = (
            applications(loop, wrapped, **options) if applications else asyncio.Task(wrapped, loop=loop, **options)
        )
        if wrapped is not coroutine:
            wrapped.__qualname__ = getattr(coroutine, "__qualname__", "task")
            task.add_done_callback(lambda _: coroutine.close())  # if it was cancelled before its first step
        return task

    loop.set_task_factory(create_task)


def _follow_threads(loop: asyncio.AbstractEventLoop) -> None:
    """Not by replacing the default executor, which the application may want to choose."""
    plain = loop.run_in_executor

    def run_in_executor(executor: Any, function: Callable[..., Any], *args: Any) -> asyncio.Future[Any]:
        run = current_run.get()
        if run is None or run.has_ended or not isinstance(executor, concurrent.futures.ThreadPoolExecutor | None):
            return plain(executor, function, *args)
        # The future that asyncio gives is done as soon as it is cancelled, while its thread goes on.
        returned: concurrent.futures.Future[None] = concurrent.futures.Future()

        def call() -> Any:
            if not returned.set_running_or_notify_cancel():
                return None
            try:
                return function(*args)
            finally:
                returned.set_result(None)

        future = plain(executor, call)
        future.add_done_callback(lambda _: returned.cancel())  # which works only if the call has not begun
        run.hold_key_until(asyncio.wrap_future(returned))
        return future

    loop.run_in_executor = run_in_executor  # type: ignore[method-assign,assignment]
