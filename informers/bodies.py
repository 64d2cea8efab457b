"""Whole objects for a metadata-only watch: fetched when first read, and kept while some reconcile depends on them."""

from collections.abc import Awaitable, Callable

import anyio

from trimtab.informers.tracking import Subscribers, Topic
from trimtab.kubeapi.errors import NotFound
from trimtab.kubeapi.resources import Key
from trimtab.kubeapi.stored import Stored, version_order


class Bodies:
    def __init__(self, subscribers: Subscribers, fetch: Callable[[Key], Awaitable[Stored]]) -> None:
        self._subscribers = subscribers
        self._fetch = fetch
        # Each body has the version of the header that it answers for. It may be newer than that, never older.
        self._kept: dict[Key, tuple[str, Stored]] = {}
        self._fetching: dict[Key, anyio.Event] = {}

    def __len__(self) -> int:
        return len(self._kept)

    async def get(self, header: Stored) -> Stored | None:
        """None if the object has gone since; the watch will report that."""
        key = header.key
        while key in self._fetching:
            await self._fetching[key].wait()
        if key in self._kept:
            answered, body = self._kept[key]
            if header.version in (answered, body.version) or 0 < version_order(header.version) < version_order(
                body.version
            ):
                return body
        self._fetching[key] = done = anyio.Event()
        try:
            body = await self._fetch(key)
        except NotFound:
            return None
        finally:
            del self._fetching[key]
            done.set()
        self.offer(body, header.version)
        return body

    def offer(self, body: Stored, answers: str = "") -> None:
        if Topic("name", body.namespace, body.name) in self._subscribers:
            self._kept[body.key] = (answers, body)

    def drop(self, namespace: str, name: str) -> None:
        self._kept.pop(Key(namespace, name), None)

    def clear(self) -> None:
        self._kept.clear()
