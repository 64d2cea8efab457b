"""List, then watch, for ever: the state machine that keeps one store in step with the server.

No error ends it. A watch that ends is resumed from its last event; only the server's word that this is impossible
causes a relist. HTTP/1.1 has no pings, so a dead connection is found by a short watch that fails to end on time.
"""

import math
import random
import time
from collections.abc import Callable
from contextlib import aclosing, suppress
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

import anyio
import structlog
from aiohttp import StreamReader
from anyio.lowlevel import checkpoint

from trimtab.informers.overlay import Overlay
from trimtab.informers.store import Store
from trimtab.kubeapi.collection import PAGE_SIZE, Collection, LineSplitter, MalformedAnswer
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import ApiError, ConfigError, Forbidden, Gone, KindNotServed, NotFound, Unreachable
from trimtab.kubeapi.selectors import Selector
from trimtab.kubeapi.stored import Projection, version_order
from trimtab.kubeapi.transport import Throttled, TimedOut

DEFAULT_WATCH_TIMEOUT = 15
_GRACE = 3.0
_FIRST_BACKOFF, _MAX_BACKOFF = 0.2, 3.0
_MAX_RELIST_BACKOFF = 20.0
_TRIAL_TIMEOUT = 2
_CRD_POLL = 1.5


class WatchSpec(NamedTuple):
    """What is watched. Readers with equal specs share one informer."""

    kind: str
    api_versions: tuple[str, ...]  # the first that is served is used
    namespaced: bool = True
    namespace: str = ""
    selector: Selector = Selector()
    projection: Projection = Projection()
    name: str = ""

    @property
    def group(self) -> str:
        return self.api_versions[0].rpartition("/")[0]

    def __str__(self) -> str:
        parts = {
            f"{self.kind}.{self.group}".rstrip("."): True,
            self.name: self.name,
            f"in {self.namespace}": self.namespace,
            f"with {self.selector}": self.selector,
            "(metadata)": self.projection.metadata_only,
            "(managedFields)": self.projection.managed_fields,
        }
        return " ".join(text for text, applies in parts.items() if applies)


class State(Enum):
    SYNCING = "syncing"
    SYNCED = "synced"
    ABSENT = "absent"  # the kind is not served
    FAILED = "failed"  # never synced, or forbidden or unreadable since


@dataclass
class Health:
    state: State = State.SYNCING
    problem: str = ""
    failures: int = 0  # in a row
    errors: int = 0
    lists: int = 0
    heard_at: float = field(default_factory=time.time)

    @property
    def is_failing(self) -> bool:
        """One failure is routine, as when a server restarts behind its load balancer."""
        return self.state is State.FAILED or self.failures > 1


class _Unreadable(Exception):
    """The kind has objects, but none of our versions is served."""


class Reflector:
    def __init__(
        self, connection: Connection, spec: WatchSpec, store: Store, on_health: Callable[[], None], watch_timeout: int
    ) -> None:
        self.health = Health()
        self.overlay = Overlay(store)
        self.collection: Collection | None = None
        self._connection = connection
        self._spec = spec
        self._store = store
        self._on_health = on_health
        self._watch_timeout = watch_timeout
        self._version = ""  # where to resume; empty when a list is needed
        self._unserved: set[str] = set()  # versions that answer 404 while discovery still lists them
        self._looked_twice = False
        self._stumbles = 0  # failures since a watch last worked; merely opening one does not reset the backoff
        self._fruitless = 0  # watches in a row that opened, and neither brought news nor ended well
        self._relists = 0  # since a watch last ended well
        self._verb = "list"
        self._warned_at = -math.inf
        self._log = structlog.get_logger(watch=str(spec))

    async def run(self) -> None:
        while True:
            try:
                await self._cycle()
            except Exception as error:
                await self._recover_from(error)

    async def _cycle(self) -> None:
        try:
            collection = await self._resolve()
        except KindNotServed as error:
            return await self._wait_for_crd(error)
        if collection != self.collection:
            self.collection, self._version = collection, ""
        try:
            if self._version and self.health.failures and await self._server_went_back(collection):
                self._log.warning("The server's versions went backwards, as after an etcd restore; listing again")
                self._version = ""
            if not self._version:
                await self._list(collection)
            await self._watch(collection)
        except NotFound:
            self._version = ""
            self._unserved.add(collection.resource.api_version)

    async def _resolve(self) -> Collection:
        spec = self._spec
        missing = KindNotServed(f"the API server does not serve {spec.kind} in {' or '.join(spec.api_versions)}")
        for api_version in spec.api_versions:
            if api_version in self._unserved:
                continue
            in_use = self._version and self.collection and self.collection.resource.api_version == api_version
            try:
                resource = await self._connection.discovery.resolve(
                    api_version, spec.kind, max_age=600 if in_use else 1
                )
            except KindNotServed:
                continue
            if resource.namespaced != spec.namespaced:
                scope = "Namespaced" if resource.namespaced else "Cluster"
                raise ConfigError(f'{spec.kind} has another scope on the server: give its @resource scope="{scope}"')
            fields = f"metadata.name={spec.name}" if spec.name else ""
            return Collection(resource, spec.namespace, str(spec.selector), fields, spec.projection)
        raise missing

    async def _server_went_back(self, collection: Collection) -> bool:
        self._verb = "list"
        probe = Collection(collection.resource, collection.namespace, "", collection.fields, Projection(True))
        async with aclosing(probe.pages(self._connection.transport, 1)) as pages:
            _, version = await anext(pages)
        return version_order(version) < max(version_order(self._version), self.overlay.newest)

    async def _list(self, collection: Collection) -> None:
        self._verb = "list"
        try:
            await self._list_in_pages(collection, PAGE_SIZE)
        except Gone:  # the pages took longer than the server keeps history
            await self._list_in_pages(collection, 0)

    async def _list_in_pages(self, collection: Collection, size: int) -> None:
        self.health.lists += 1
        self.overlay.begin_list()
        version = ""
        async for page, version in collection.pages(self._connection.transport, size):
            if not version:
                raise MalformedAnswer("the answer to a list request has no version")
            for count, stored in enumerate(page, 1):
                self.overlay.listed(stored, version)
                if count % PAGE_SIZE == 0:
                    await checkpoint()
        await self._end_list(version)

    async def _end_list(self, version: str) -> None:
        while not self.overlay.end_list(version, PAGE_SIZE):
            await checkpoint()
        self._version = version

    async def _watch(self, collection: Collection) -> None:
        self._verb = "watch"
        # After two watches that opened in vain, opening proves nothing: a short one has to work first.
        on_trial = self._fruitless >= 2
        seconds = random.randint(self._watch_timeout, self._watch_timeout * 4 // 3)
        seconds = min(seconds, _TRIAL_TIMEOUT) if on_trial else seconds
        target, accept = collection.watch_request(self._version, seconds)
        began_at = self._version
        async with self._connection.transport.stream(target, accept=accept, timeout=seconds + _GRACE) as stream:
            began = time.monotonic()
            self._fruitless += 1
            if not on_trial:
                self._report_healthy()
            if not await self._follow(collection, stream, seconds):
                return
        if time.monotonic() - began < min(1, seconds / 2) and self._version == began_at:
            raise Unreachable("the watch closed as soon as it opened")
        self._stumbles = self._fruitless = self._relists = 0
        self._report_healthy()
        if not self.overlay.sweep(self._version, min(began, time.monotonic() - 4 * self._watch_timeout)):
            self._log.warning("The watch never reported one of our writes, as after an etcd restore; listing again")
            self._version = ""

    async def _follow(self, collection: Collection, stream: StreamReader, seconds: int) -> bool:
        """Take the events until the watch ends. False if this process stood still, and so cannot tell how it ended."""
        lines = LineSplitter()
        with suppress(TimeoutError), anyio.move_on_after(seconds + _GRACE) as scope:
            async for chunk in stream.iter_any():
                self.health.heard_at = time.time()
                for line in lines.feed(chunk):
                    self._take(collection, line)
                if (deadline := anyio.current_time() + _GRACE) > scope.deadline and not scope.cancel_called:
                    scope.deadline = deadline  # it is late only because there is much to send
            return True
        if anyio.current_time() < scope.deadline + 1:
            raise TimedOut(f"the watch was silent {_GRACE:.0f} s past its end")
        return False

    def _take(self, collection: Collection, line: bytes) -> None:
        event, stored = collection.read_event(line)
        if event != "BOOKMARK":
            self.overlay.event(stored, deleted=event == "DELETED")
        elif version_order(stored.version) < version_order(self._version):
            return
        if self._fruitless and stored.version != self._version:
            self._stumbles = self._fruitless = 0
            self._report_healthy()
        self._version = stored.version

    def _report_healthy(self) -> None:
        health = self.health
        health.heard_at = time.time()
        self._unserved.clear()
        self._looked_twice = False
        if health.state is not State.SYNCED or health.failures:
            if health.problem:
                self._log.info("The watch is running", objects=self._store.count)
            health.state, health.problem, health.failures = State.SYNCED, "", 0
            self._on_health()

    async def _wait_for_crd(self, error: KindNotServed) -> None:
        health = self.health
        self.collection, self._fruitless = None, 0
        self._unserved.clear()
        if health.state is not State.ABSENT and await self._crd_is_gone():
            self._log.info("Waiting for a CRD", reason=str(error))
            self.overlay.begin_list()
            await self._end_list("")
            health.state = State.ABSENT
        if health.state is State.ABSENT and health.problem != str(error):
            health.problem, health.failures = str(error), 0
            self._on_health()
        health.heard_at = time.time()
        await anyio.sleep(_CRD_POLL)

    async def _crd_is_gone(self) -> bool:
        """A CRD that moves to another version has its objects all along, so it must not read as empty."""
        spec = self._spec
        if not self._store.count and len(spec.api_versions) == 1:
            return True
        served = await self._connection.discovery.versions_of(spec.group, spec.kind)
        if self._store.count and served and not set(served) & set(spec.api_versions):
            raise _Unreadable(f"it is now served only in {', '.join(served)}. Add one of those to the Watch's versions")
        # Discovery lags the CRD, so where there is something to lose, one look is not enough.
        looked, self._looked_twice = self._looked_twice, True
        if not set(served) & set(spec.api_versions):
            return looked or not self._store.count
        if looked:
            raise Unreachable("discovery lists it, but it is not served")
        return False

    async def _recover_from(self, error: Exception) -> None:
        expired = isinstance(error, Gone) or "ResourceVersionTooLarge" in getattr(error, "causes", ())
        expected = isinstance(error, ApiError | Unreachable | MalformedAnswer | ConfigError | _Unreadable)
        if expired or isinstance(error, MalformedAnswer) or not expected:
            self._version = ""
            self._relists += 1
            if expired and self._relists <= 2:
                self._log.debug("The watch's version has expired; listing again")
                return
            delay = _backoff(self._relists, _MAX_RELIST_BACKOFF)
        else:
            self._stumbles += 1
            delay = _backoff(self._stumbles, _MAX_BACKOFF)
        problem = f"cannot {self._verb} {self._spec}: {error}"
        # Only once: a kind that goes on hanging must not cost the others their connections again and again.
        if isinstance(error, TimedOut) and self._verb == "watch" and not self.health.failures:
            problem += ", so every connection is replaced"
            await self._connection.transport.reset()
        self._report_failure(error, problem, expected)
        await anyio.sleep(max(delay, error.retry_after if isinstance(error, Throttled) else 0))

    def _report_failure(self, error: Exception, problem: str, expected: bool) -> None:
        health = self.health
        if isinstance(error, Forbidden):
            problem += ". Grant that permission; `trimtab manifests rbac` prints the rules"
        if problem != health.problem or time.monotonic() - self._warned_at > 60:
            self._warned_at = time.monotonic()
            self._log.warning("The watch is failing; retrying", error=problem, exc_info=not expected)
        unreadable = isinstance(error, Forbidden | _Unreadable)
        if unreadable or (health.state is not State.SYNCED and not self._stays_absent(error)):
            health.state = State.FAILED
        health.problem = problem
        health.failures += 1
        health.errors += 1
        self._on_health()

    def _stays_absent(self, error: Exception) -> bool:
        """An outage while waiting for a CRD does not mean that the CRD has come."""
        return self.health.state is State.ABSENT and self.collection is None and not isinstance(error, ConfigError)


def _backoff(failures: int, longest: float) -> float:
    return min(longest, _FIRST_BACKOFF * 2.0 ** min(failures - 1, 10)) * random.uniform(1, 1.5)
