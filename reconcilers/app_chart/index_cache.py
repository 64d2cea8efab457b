"""Shares fetches and parsed indexes between Apps. No host or tenant can take all the fetches or the memory."""

import contextlib
import io
from collections.abc import AsyncIterator, Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakValueDictionary

import anyio
from anyio.abc import TaskGroup

from trimtab.kubeapi import Key
from trimtab.reconcilers.app_chart.index_download import Downloader, open_downloader
from trimtab.reconcilers.app_chart.index_yaml import Index, IndexUnavailable, parse_index
from trimtab.reconcilers.app_chart.settings import Settings
from trimtab.reconcilers.app_chart.urls import server_of

MAX_WAITING = 8
MAX_FETCHES = 16
MAX_FETCHES_PER_HOST = 4
MAX_FETCHES_PER_NAMESPACE = 4  # one host has any number of names and ports
# Both in multiples of the indexSizeLimit. One namespace alone cannot reach the first.
_MAX_BODIES = MAX_FETCHES_PER_NAMESPACE + 1
_MAX_KEPT = 2
_ENTRY_BYTES = 200  # what Python needs for a name or a version, beside its text


class _Address(NamedTuple):
    url: str
    is_trusted: bool  # what only a trusted Catalog may fetch must not reach another through the cache


@dataclass(eq=False)
class Fetch:
    done: anyio.Event = field(default_factory=anyio.Event)
    index: Index | None = None
    problem: str = ""
    postponed: set[Key] = field(default_factory=set)  # the Apps to wake when it is done
    # It queues once for each namespace that wants it, so that none waits behind another's slow fetches.
    queued_for: set[str] = field(default_factory=set)
    has_begun: bool = False


class _Kept(NamedTuple):
    size: int
    timer: anyio.CancelScope


class IndexCache:
    def __init__(
        self, settings: Settings, tasks: TaskGroup, downloaders: Mapping[bool, Downloader], wake: Callable[[Key], None]
    ) -> None:
        """`downloaders` are by whether the Catalog is trusted."""
        self._settings = settings
        self._tasks = tasks
        self._downloaders = downloaders
        self._wake = wake
        self._fetches: dict[_Address, Fetch] = {}  # queued, running or fresh
        self._kept: dict[Fetch, _Kept] = {}  # the oldest first
        self._body_bytes = 0
        self._waiting = 0
        self._slots = anyio.Semaphore(MAX_FETCHES)
        self._host_slots = WeakValueDictionary[tuple[str, int], anyio.Semaphore]()
        self._namespace_slots = WeakValueDictionary[str, anyio.Semaphore]()

    def fetch(self, url: str, namespace: str) -> Fetch:
        """The fresh or running fetch of an index for a Catalog in `namespace`, or else a new one."""
        address = _Address(url, namespace in self._settings.trusted_namespaces)
        fetch = self._fetches.setdefault(address, Fetch())
        if not fetch.has_begun and namespace not in fetch.queued_for:
            fetch.queued_for.add(namespace)
            self._tasks.start_soon(self._fetch_and_keep, address, fetch, namespace, name="index fetch")
        return fetch

    async def wait(self, fetch: Fetch, app: Key, seconds: float) -> bool:
        """Whether it is done. Only a few passes wait in their workers. If this gives False, the App is woken later."""
        if not fetch.done.is_set() and self._waiting < MAX_WAITING:
            self._waiting += 1
            try:
                with anyio.move_on_after(seconds):
                    await fetch.done.wait()
            finally:
                self._waiting -= 1
        if not fetch.done.is_set():
            fetch.postponed.add(app)
        return fetch.done.is_set()

    async def _fetch_and_keep(self, address: _Address, fetch: Fetch, namespace: str) -> None:
        async with (
            self._namespace_slots.setdefault(namespace, anyio.Semaphore(MAX_FETCHES_PER_NAMESPACE)),
            self._host_slots.setdefault(server_of(address.url), anyio.Semaphore(MAX_FETCHES_PER_HOST)),
            self._slots,
        ):
            if fetch.has_begun:
                return
            fetch.has_begun = True
            try:
                fetch.index = await self._load(address)
            except IndexUnavailable as error:
                fetch.problem = str(error)
            except Exception as error:  # it would end the manager; and its text may quote the URL
                fetch.problem = f"reading it raised {type(error).__name__}"
        fetch.done.set()
        while fetch.postponed:
            self._wake(fetch.postponed.pop())
        if fetch.index is not None:
            await self._keep(fetch, _size_of(fetch.index))
        del self._fetches[address]

    async def _load(self, address: _Address) -> Index:
        body = io.BytesIO()

        def take(chunk: bytes) -> None:
            if self._body_bytes + len(chunk) > _MAX_BODIES * self._settings.index_size_limit_bytes:
                raise IndexUnavailable("too many large indexes are being read at once, so it will be tried again")
            self._body_bytes += body.write(chunk)

        try:
            await self._downloaders[address.is_trusted].download(address.url, take)
            return await parse_index(body.getvalue())
        finally:
            self._body_bytes -= body.tell()

    async def _keep(self, fetch: Fetch, size: int) -> None:
        """Returns when the TTL has passed, or newer indexes need the room."""
        room = max(_MAX_KEPT * self._settings.index_size_limit_bytes, 2**24) - size
        room -= sum(kept.size for kept in self._kept.values())
        while room < 0 and self._kept:
            oldest = self._kept.pop(next(iter(self._kept)))
            oldest.timer.cancel()
            room += oldest.size
        with anyio.move_on_after(self._settings.index_ttl.total_seconds()) as timer:
            self._kept[fetch] = _Kept(size, timer)
            await anyio.sleep_forever()
        self._kept.pop(fetch, None)


def _size_of(index: Index) -> int:
    return sum(
        _ENTRY_BYTES + len(name) + sum(_ENTRY_BYTES + len(version) + len(url) for version, url in versions.items())
        for name, versions in index.items()
    )


@contextlib.asynccontextmanager
async def open_index_cache(settings: Settings, wake: Callable[[Key], None]) -> AsyncIterator[IndexCache]:
    async with (
        open_downloader(settings, is_trusted=True) as trusted,
        open_downloader(settings, is_trusted=False) as untrusted,
        anyio.create_task_group() as tasks,
    ):
        yield IndexCache(settings, tasks, {True: trusted, False: untrusted}, wake)
        tasks.cancel_scope.cancel()
