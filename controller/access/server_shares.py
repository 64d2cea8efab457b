"""Limits the workers that another cluster's server can hold, so that one that hangs delays only its own objects."""

import asyncio
import contextlib
import random
import time
import weakref

from yarl import URL

from trimtab.controller.outcomes import CacheUnavailable
from trimtab.controller.run.run import Run, current_run
from trimtab.kubeapi.chain import Link, Request, Response, Send

SHARE = 4  # one server may hold one worker in this many
_PATIENCE = 1.0
_RETRY_AFTER = 3.0


class ServerShare(Link):
    """A run takes a place with its first request to the server, and keeps it until it ends."""

    def __init__(self, places: int) -> None:
        self._free = asyncio.Semaphore(places)
        self._holders: set[Run] = set()
        self._last_taken = 0.0

    async def send(self, request: Request, onward: Send) -> Response:
        if run := current_run.get():  # or else it is an informer's
            await self.admit(run)
        return await onward(request)

    async def admit(self, run: Run) -> None:
        """Waits only while places keep coming free. Raises CacheUnavailable, and the object runs again soon."""
        while run not in self._holders:
            run.require_live()
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._last_taken + _PATIENCE - time.monotonic()):
                    await self._free.acquire()
                self._take(run)
                continue
            if run not in self._holders and time.monotonic() >= self._last_taken + _PATIENCE:
                run.look_again_within(_RETRY_AFTER * random.uniform(1, 2))
                raise CacheUnavailable("the other cluster's server is slow to answer other objects' runs", syncing=True)

    def _take(self, run: Run) -> None:
        if run in self._holders or run.has_ended:  # another of its tasks was first
            self._free.release()
            return
        self._holders.add(run)
        self._last_taken = time.monotonic()
        run.job.cancellation.task.add_done_callback(lambda _: self._give_back(run))

    def _give_back(self, run: Run) -> None:
        self._holders.remove(run)
        self._free.release()


class ServerShares:
    """By host and port, however many kubeconfigs lead there."""

    def __init__(self, workers: int) -> None:
        self._places = max(1, workers // SHARE)
        self._shares: weakref.WeakValueDictionary[tuple[str, int | None], ServerShare] = weakref.WeakValueDictionary()

    def of(self, server: str) -> ServerShare:
        url = URL(server)
        return self._shares.setdefault(((url.host or "").rstrip("."), url.port), ServerShare(self._places))
