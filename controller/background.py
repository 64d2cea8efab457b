"""An author's code that lives beside the runs: `lifespan` on every replica, and `while_leading` where it leads."""

import asyncio
import contextvars
from collections.abc import Coroutine
from typing import Any

from trimtab.controller.controller import Controller
from trimtab.controller.parts import Part
from trimtab.controller.scheduling.cancellation import CLEAN_UP_TIME, Cancellation
from trimtab.controller.scheduling.limiters import Backoff
from trimtab.controller.shared import Shared
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.log import Log

_RESTARTS = Backoff(first=0.1, limit=300)
_STEADY = 600.0  # after so long without a failure, the backoff starts again


class _InOwnTask(Part):
    """The task keeps the author's scopes apart from the manager's, and can be cancelled once."""

    _cancellation: Cancellation | None = None

    def _spawn(self, coroutine: Coroutine[Any, Any, None], context: contextvars.Context) -> asyncio.Task[None]:
        task = asyncio.create_task(coroutine, name=self.name, context=context.copy())
        self._cancellation = Cancellation(task)
        return task

    async def _has_ended(self) -> bool:
        return not (self._cancellation and (await asyncio.wait([self._cancellation.task], timeout=CLEAN_UP_TIME))[1])


class Lifespan(_InOwnTask):
    """One that raises before it is left ends the manager: the reconciler has lost what it works with."""

    def __init__(self, controller: Controller) -> None:
        self.name = f"{controller.name} lifespan"
        self._controller = controller
        self._settled, self._leave = asyncio.Event(), asyncio.Event()
        self._is_open = False
        self._failure: BaseException | None = None

    async def start(self) -> None:
        self._task = self._spawn(self._live(), self._controller.context)
        await self._settled.wait()
        if not self._is_open:
            await self.run()

    async def run(self) -> None:
        await asyncio.wait([self._task])
        if isinstance(self._failure, Exception):
            raise self._failure
        raise RuntimeError(f"the {self.name} ended before the manager did") from self._failure

    def interrupt(self, *, graceful: bool) -> None:
        if self._cancellation and not self._is_open:
            self._cancellation.begin()

    async def close(self) -> None:
        if self._task.done():
            return
        self._leave.set()
        if not await self._has_ended():
            Log(controller=self._controller.name).warning(f"The lifespan did not end in {CLEAN_UP_TIME:g} s")
            self._task.cancel()
            await asyncio.wait([self._task], timeout=0.1)
        elif isinstance(self._failure, Exception):
            Log(controller=self._controller.name).error("The lifespan failed as it was left", self._failure)

    async def _live(self) -> None:
        try:
            async with self._controller.reconciler.lifespan():
                self._controller.context = contextvars.copy_context()  # runs see the variables that it has set
                self._is_open = True
                self._settled.set()
                await self._leave.wait()
        except (Exception, asyncio.CancelledError, SystemExit, BaseExceptionGroup) as error:
            self._failure = error
        finally:
            self._settled.set()


class WhileLeading(_InOwnTask):
    needs_leadership = True

    def __init__(self, controller: Controller, shared: Shared) -> None:
        self.name = f"{controller.name} while_leading"
        self._controller, self._shared = controller, shared
        self._is_ending = False

    @property
    def is_running(self) -> bool:
        return bool(self._cancellation and not self._cancellation.task.done())

    async def run(self) -> None:
        if not self._is_ending:
            self._spawn(self._restart_on_failure(), self._controller.context)

    async def stop(self) -> None:
        self.interrupt(graceful=True)

    def interrupt(self, *, graceful: bool) -> None:
        self._is_ending = True
        if self._cancellation:
            self._cancellation.begin()

    async def close(self) -> None:
        await self._has_ended()

    async def _restart_on_failure(self) -> None:
        name, clock, failures = self._controller.name, self._shared.clock, 0
        client = Client(self._shared.cache.connection.branch(lane=name, field_manager=name))
        while True:
            began = clock.time()
            try:
                return await self._shared.pacer.pace(self._controller.reconciler.while_leading(client))
            except (Exception, asyncio.CancelledError, SystemExit, BaseExceptionGroup) as error:
                if self._is_ending:
                    if isinstance(error, Exception):
                        Log(controller=name).error("while_leading failed as it was cancelled", error)
                    return None
                failures = 1 if clock.time() - began > _STEADY else failures + 1
                Log(controller=name).error("while_leading failed", error, next_in=_RESTARTS.delay(failures))
            await clock.sleep(_RESTARTS.delay(failures))
