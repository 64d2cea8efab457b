"""Shares fetches and parsed indexes between Apps, and keeps a slow host from taking all the workers.

A few passes wait for a fetch in their workers. Any more are postponed, and woken when it ends. Each remembers the
fetches that it has asked for, so it gets on even if the fetch failed or its index has expired by then.
"""

import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

import anyio
from anyio.abc import TaskGroup

from trimtab.kubeapi import Key
from trimtab.reconcilers.app_chart.index_download import download, index_session
from trimtab.reconcilers.app_chart.index_yaml import Index, IndexUnavailable, parse_index
from trimtab.reconcilers.app_chart.outcomes import Outcome, Postponed
from trimtab.reconcilers.app_chart.settings import Settings
from trimtab.reconcilers.app_chart.urls import join, origin_of, shown

MAX_WAITING = 8
MAX_FETCHES = 16
MAX_FETCHES_PER_HOST = 4
_LONGEST_WAIT = 30.0  # in a worker; it shrinks with each repository, so that a pass ends within its timeout

IndexOf = Callable[[str], Awaitable[Index]]


@dataclass
class _Fetch:
    done: anyio.Event = field(default_factory=anyio.Event)
    index: Index | None = None
    problem: str = ""
    postponed: set[Key] = field(default_factory=set)


class IndexCache:
    def __init__(
        self, settings: Settings, tasks: TaskGroup, load: Callable[[str], Awaitable[bytes]], wake: Callable[[Key], None]
    ) -> None:
        self._settings = settings
        self._tasks = tasks
        self._load = load
        self._wake = wake
        self._fetches: dict[str, _Fetch] = {}  # running or fresh, by URL
        self._waiting = 0
        self._slots = anyio.Semaphore(MAX_FETCHES)
        self._host_slots = WeakValueDictionary[str, anyio.Semaphore]()

    @contextlib.contextmanager
    def for_pass(self, app: Key, memo: dict[str, Any]) -> Iterator[IndexOf]:
        """Gives a function from a repository to its index, which raises `index-not-found` or Postponed."""
        asked = memo.pop("fetches", {})
        try:
            yield partial(self._index_of, app, asked)
        except Postponed:
            memo["fetches"] = asked
            raise

    async def _index_of(self, app: Key, asked: dict[str, _Fetch], repository: str) -> Index:
        url = join(repository, "index.yaml")
        fetch = asked[url] = asked.get(url) or self._fetches.get(url) or self._start(url)
        if not fetch.done.is_set() and self._waiting < MAX_WAITING:
            self._waiting += 1
            try:
                with anyio.move_on_after(_LONGEST_WAIT / len(asked) ** 2):
                    await fetch.done.wait()
            finally:
                self._waiting -= 1
        if not fetch.done.is_set():
            fetch.postponed.add(app)
            raise Postponed
        if fetch.index is None:
            raise Outcome("index-not-found", f"the index of {shown(repository)} cannot be read: {fetch.problem}")
        return fetch.index

    def _start(self, url: str) -> _Fetch:
        fetch = self._fetches[url] = _Fetch()
        self._tasks.start_soon(self._fetch_and_keep, url, fetch, name="index fetch")
        return fetch

    async def _fetch_and_keep(self, url: str, fetch: _Fetch) -> None:
        host_slots = self._host_slots.setdefault(origin_of(url), anyio.Semaphore(MAX_FETCHES_PER_HOST))
        try:
            async with host_slots, self._slots:  # held while parsing too, which bounds the bodies in memory
                fetch.index = await parse_index(await self._load(url))
        except IndexUnavailable as error:
            fetch.problem = str(error)
        except Exception as error:  # it would end the manager; and its text may quote the URL
            fetch.problem = f"reading it raised {type(error).__name__}"
        fetch.done.set()
        while fetch.postponed:
            self._wake(fetch.postponed.pop())
        if fetch.index is not None:
            await anyio.sleep(self._settings.index_ttl.total_seconds())
        del self._fetches[url]


@contextlib.asynccontextmanager
async def open_index_cache(settings: Settings, wake: Callable[[Key], None]) -> AsyncIterator[IndexCache]:
    async with index_session() as session, anyio.create_task_group() as tasks:
        yield IndexCache(settings, tasks, partial(download, session, settings=settings), wake)
        tasks.cancel_scope.cancel()
