"""Comparing a store with the server, at the price of a list of names and versions.

It answers two questions. Is the server's history still the one that the store rests on, or was etcd restored? And
what has the watch yet to deliver?
"""

from contextlib import aclosing
from dataclasses import dataclass, field

from trimtab.informers.own_writes.merger import Baseline, WriteMerger
from trimtab.informers.pacing import TimeSlice
from trimtab.kubeapi.collection import Collection, Identity, MalformedAnswer
from trimtab.kubeapi.resources import Key
from trimtab.kubeapi.stored import Stored, version_order
from trimtab.kubeapi.transport import Transport

MAX_FETCHES = 20  # with more to fetch, a list is quicker


class OtherHistory(Exception):
    """The server contradicts what it has told us before."""


@dataclass
class Comparison:
    """It uses up the baseline's objects: those that are left at the end are the ones that the server lacks."""

    baseline: Baseline
    version: str = ""
    changed: list[Key] = field(default_factory=list)  # since the baseline, as the watch will report
    last_change: int = 0
    latest: Stored | None = None  # of the objects that agree, the one that was written last
    _latest_order: int = 0

    def take(self, page: list[Identity], version: str) -> None:
        baseline, is_first, self.version = self.baseline, not self.version, version
        if is_first and version_order(version) < baseline.newest:
            raise OtherHistory("The server's versions went backwards")
        for live in page:
            cached = baseline.objects.get(live.namespace, {}).pop(live.name, None)
            order = version_order(live.resource_version)
            if cached and cached.version == live.resource_version and cached.uid == live.uid:
                if order > self._latest_order:
                    self.latest, self._latest_order = cached, order
            elif order <= baseline.known_up_to(live.namespace, live.name) or live.uid in baseline.deleted:
                raise OtherHistory("The server has an object in a state that the watch never reported")
            else:
                self.changed.append(Key(live.namespace, live.name))
                self.last_change = max(self.last_change, order)

    def vanished(self) -> list[Stored]:
        return [stored for objects in self.baseline.objects.values() for stored in objects.values()]


async def compare(collection: Collection, transport: Transport, merger: WriteMerger) -> Comparison:
    comparison = Comparison(merger.baseline())
    async with aclosing(collection.identities(transport)) as pages:
        async for page, version in pages:
            if not version:
                raise MalformedAnswer("the answer to a list request has no version")
            comparison.take(page, version)
    return comparison


async def confirm_history(collection: Collection, transport: Transport, comparison: Comparison) -> None:
    """A restored etcd gives out the undone versions again, perhaps to the same object. Only the content tells."""
    if cached := comparison.latest:
        live, _ = await collection.one(transport, cached.key)
        if live and live.version == cached.version and live.raw != cached.raw:
            raise OtherHistory("The server has other content under a version that is cached")


async def remove_vanished(merger: WriteMerger, comparison: Comparison) -> bool:
    """They were deleted, or their creation was undone, which no watch would report. False if it takes a list."""
    vanished, time_slice = comparison.vanished(), TimeSlice()
    for stored in vanished:
        merger.vanished(stored.key, comparison.version)
        if time_slice.is_over:
            await time_slice.renew()
    return not vanished or version_order(comparison.version) > 0


async def fetch_changed(
    collection: Collection, transport: Transport, merger: WriteMerger, comparison: Comparison
) -> bool:
    """Put in the store what the watch has yet to deliver. False if it takes a list."""
    if len(comparison.changed) > MAX_FETCHES:
        return False
    for key in comparison.changed:
        live, version = await collection.one(transport, key)
        if live:
            merger.written(live, inside=True)
        else:
            merger.vanished(key, version)
    return True
