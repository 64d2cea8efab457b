"""Tells when objects have reached a state. It is one watch and never lists, since it shares cores with the subject.

Objects are known by name alone, so a workload keeps names unique across namespaces.
"""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable, Iterable

import aiohttp
import msgspec

from benchmarks.cluster import Cluster, Object
from benchmarks.results import BenchmarkError


class Expectation:
    def __init__(self, names: Iterable[str], holds: Callable[[Object], bool]) -> None:
        self.pending = set(names)
        self.holds = holds
        self.met_at: asyncio.Future[float] = asyncio.get_running_loop().create_future()


class Observer:
    def __init__(self) -> None:
        self._expectations: list[Expectation] = []

    def expect(self, names: Iterable[str], holds: Callable[[Object], bool]) -> Expectation:
        """Only later events count, so call this before causing them."""
        self._expectations.append(expectation := Expectation(names, holds))
        return expectation

    def notice(self, obj: Object, now: float) -> None:
        name = obj["metadata"]["name"]
        for expectation in list(self._expectations):
            if name in expectation.pending and expectation.holds(obj):
                expectation.pending.remove(name)
                if not expectation.pending:
                    self._expectations.remove(expectation)
                    if not expectation.met_at.cancelled():
                        expectation.met_at.set_result(now)


@contextlib.asynccontextmanager
async def observing(cluster: Cluster, collection: str) -> AsyncIterator[Observer]:
    observer = Observer()

    async def follow(response: aiohttp.ClientResponse, version: str) -> None:
        while True:
            async with response:
                async for line in response.content:
                    event = msgspec.json.decode(line)
                    if event["type"] == "ERROR":
                        raise BenchmarkError(f"the watch of {collection} failed: {event['object'].get('message')}")
                    version = event["object"]["metadata"]["resourceVersion"]
                    observer.notice(event["object"], time.monotonic())
            response = await cluster.watch(collection, version)  # the server ends a watch that falls behind

    version = await cluster.current_version(collection)
    async with asyncio.TaskGroup() as group:
        follower = group.create_task(follow(await cluster.watch(collection, version), version))
        yield observer
        follower.cancel()
