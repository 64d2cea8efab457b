"""A webhook's reads. They wait for the cache, so an empty one is never taken for an empty cluster."""

import asyncio
import contextlib

from trimtab.controller.access.bound_watches import BoundWatch, BoundWatches
from trimtab.controller.outcomes import CacheUnavailable
from trimtab.informers.indexes import UNINDEXABLE
from trimtab.informers.informer import Informer
from trimtab.kubeapi.errors import DecodeError, NotFound
from trimtab.kubeapi.resources import Key, ObjectT
from trimtab.kubeapi.selectors import Selector
from trimtab.kubeapi.stored import Stored


class CachedReader:
    """For one request, which waits for no cache past `deadline`, a time of the event loop."""

    def __init__(self, watches: BoundWatches, deadline: float) -> None:
        self._watches, self._deadline = watches, deadline

    async def find(self, model: type[ObjectT], key: Key) -> ObjectT | None:
        for bound, informer in await self._readable(self._watches.for_read(model, key.namespace), key.namespace):
            if (stored := informer.store.get(*key)) and (whole := await _whole(stored, bound, informer)):
                return whole.decode(model)
        return None

    async def select(
        self, model: type[ObjectT], namespace: str, selector: Selector, index: tuple[str, str] | None
    ) -> list[ObjectT]:
        chosen = self._watches.for_read(model, namespace, selector, index[0] if index else "")
        found: dict[tuple[str, str], tuple[Stored, BoundWatch, Informer]] = {}
        for bound, informer in await self._readable(chosen, namespace):
            lookups = [(bound.indexers[index[0]], index[1])] if index else []
            if index and (broken := next(informer.store.lookup(lookups[0][0], UNINDEXABLE, namespace), None)):
                raise DecodeError(f"the index {index[0]} failed on {informer.spec.kind} {broken.key}: see the log")
            for stored in informer.store.select(namespace, selector, lookups):
                found[stored.name, stored.namespace] = (stored, bound, informer)
        bodies = [await _whole(*found[key]) for key in sorted(found)]
        return [body.decode(model) for body in bodies if body]

    async def _readable(self, chosen: list[BoundWatch], namespace: str) -> list[tuple[BoundWatch, Informer]]:
        pairs = [(bound, informer) for bound in chosen for informer in bound.covering(namespace)]

        def unreadable() -> list[Informer]:
            return [informer for bound, informer in pairs if not bound.may_read(informer)]

        if unreadable():
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout_at(self._deadline):
                    await self._watches.cache.wait_until(lambda: not unreadable())
        for informer in unreadable():
            raise CacheUnavailable(informer.problem)
        return pairs


async def _whole(stored: Stored, bound: BoundWatch, informer: Informer) -> Stored | None:
    try:
        return await informer.fetch(stored.key) if bound.watch.lazy else stored
    except NotFound:
        return None
