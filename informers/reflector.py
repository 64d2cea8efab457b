"""List, then watch, for ever: the state machine that keeps one store in step with the server.

No error ends it. A watch that ends is resumed from its last event; only the server's word that this is impossible
causes a relist. HTTP/1.1 has no pings, so a dead connection is found by a short watch that fails to end on time.
"""

import math
import random
import time
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

import anyio
import structlog
from anyio.lowlevel import checkpoint

from trimtab.informers.overlay import Overlay
from trimtab.informers.store import Store
from trimtab.kubeapi.collection import PAGE_SIZE, Collection, LineSplitter, MalformedAnswer
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import ApiError, ConfigError, Forbidden, Gone, KindNotServed, NotFound, Unreachable
from trimtab.kubeapi.selectors import Selector
from trimtab.kubeapi.stored import Projection, version_order

DEFAULT_WATCH_TIMEOUT = 15
_GRACE = 3.0
_FIRST_BACKOFF, _MAX_BACKOFF = 0.2, 3.0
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
    FAILED = "failed"  # never synced, or forbidden since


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


class _Silent(Exception):
    pass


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
        self._verb = "list"
        self._warned_at = -math.inf
        self._log = structlog.get_logger(watch=str(spec))

    async def run(self) -> None:
        while True:
            try:
                await self._cycle()
            except KindNotServed as error:
                await self._wait_for_crd(error)
            except NotFound:
                self._version = ""
                self._unserved.update([self.collection.resource.api_version] if self.collection else ())
            except Exception as error:
                await self._recover_from(error)

    async def _cycle(self) -> None:
        collection = await self._resolve()
        if collection != self.collection:
            self.collection, self._version = collection, ""
        if self._version and self.health.failures and await self._server_went_back(collection):
            self._log.warning("The server's versions went backwards, as after an etcd restore; listing again")
            self._version = ""
        if not self._version:
            await self._list(collection)
        await self._watch(collection)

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
        return version_order(version) < version_order(self._version)

    async def _list(self, collection: Collection) -> None:
        self._verb = "list"
        try:
            await self._list_in_pages(collection, PAGE_SIZE)
        except Gone:  # the pages took longer than the server keeps history
            await self._list_in_pages(collection, 0)

    async def _list_in_pages(self, collection: Collection, size: int) -> None:
        self.health.lists += 1
        self.overlay.begin_list()
        unseen = {(stored.namespace, stored.name) for stored in self._store.scan()}
        version = ""
        async for page, version in collection.pages(self._connection.transport, size):
            for count, stored in enumerate(page, 1):
                key = (stored.namespace, stored.name)
                unseen.discard(key)
                self.overlay.listed(key, stored, version)
                await _breathe(count)
        for count, key in enumerate({*unseen, *self.overlay.newer_than(version)}, 1):
            self.overlay.listed(key, None, version)
            await _breathe(count)
        self.overlay.end_list(version)
        self._version = version

    async def _watch(self, collection: Collection) -> None:
        self._verb = "watch"
        seconds = random.randint(self._watch_timeout, self._watch_timeout * 4 // 3)
        target, accept = collection.watch_request(self._version, seconds)
        began, began_at = time.monotonic(), self._version
        with anyio.move_on_after(seconds + _GRACE) as scope:
            async with self._connection.transport.stream(target, accept=accept) as stream:
                self._report_open()
                lines = LineSplitter()
                async for chunk in stream.iter_any():
                    self._report_alive(scope)
                    for line in lines.feed(chunk):
                        self._take(collection, line)
        if scope.cancelled_caught:
            await self._connection.transport.reset()
            raise _Silent(f"the watch was silent {_GRACE:.0f} s past its end, so every connection is replaced")
        if time.monotonic() - began < min(1, seconds / 2) and self._version == began_at:
            raise Unreachable("the watch closed as soon as it opened")
        self.health.heard_at, self._stumbles = time.time(), 0
        self.overlay.advance(self._version)
        self.overlay.expire_tombstones(min(began, time.monotonic() - 4 * self._watch_timeout))

    def _take(self, collection: Collection, line: bytes) -> None:
        event, stored = collection.read_event(line)
        if event != "BOOKMARK":
            self.overlay.event(stored, deleted=event == "DELETED")
        if event != "BOOKMARK" or version_order(stored.version) >= version_order(self._version):
            self._version = stored.version
        self._stumbles = 0

    def _report_alive(self, scope: anyio.CancelScope) -> None:
        self.health.heard_at = time.time()
        if (deadline := anyio.current_time() + _GRACE) > scope.deadline:
            scope.deadline = deadline  # it is late only because there is much to send

    def _report_open(self) -> None:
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
        if self._store.count and not self._looked_twice:
            # A CRD that moves to another version has objects all along, and discovery may lag: look once more.
            self._looked_twice = True
        elif self.health.state is not State.ABSENT:
            self._log.info("Waiting for a CRD", reason=str(error))
            self.overlay.begin_list()
            for stored in list(self._store.scan()):
                self.overlay.listed(stored.key, None, "")
            self.overlay.end_list("")
            self.health.state = State.ABSENT
        if self.health.state is State.ABSENT and self.health.problem != str(error):
            self.health.problem, self.health.failures = str(error), 0
            self._on_health()
        self.collection, self.health.heard_at = None, time.time()
        await anyio.sleep(_CRD_POLL)
        self._unserved.clear()

    async def _recover_from(self, error: Exception) -> None:
        health = self.health
        expired = isinstance(error, Gone) or "ResourceVersionTooLarge" in getattr(error, "causes", ())
        expected = isinstance(error, ApiError | Unreachable | MalformedAnswer | ConfigError | _Silent)
        if expired or isinstance(error, MalformedAnswer) or not expected:
            self._version = ""
        self._stumbles += 1
        if expired and self._stumbles <= 2:
            self._log.debug("The watch's version has expired; listing again")
            return
        problem = f"cannot {self._verb} {self._spec}: {error}"
        if isinstance(error, Forbidden):
            problem += ". Grant that permission; `trimtab manifests rbac` prints the rules"
        if problem != health.problem or time.monotonic() - self._warned_at > 60:
            self._warned_at = time.monotonic()
            self._log.warning("The watch is failing; retrying", error=problem, exc_info=not expected)
        if isinstance(error, Forbidden) or (health.state is not State.SYNCED and not self._stays_absent(error)):
            health.state = State.FAILED
        health.problem = problem
        health.failures += 1
        health.errors += 1
        self._on_health()
        await anyio.sleep(min(_MAX_BACKOFF, _FIRST_BACKOFF * 2 ** min(self._stumbles - 1, 10)) * random.uniform(1, 1.5))

    def _stays_absent(self, error: Exception) -> bool:
        """An outage while waiting for a CRD does not mean that the CRD has come."""
        return self.health.state is State.ABSENT and self.collection is None and not isinstance(error, ConfigError)


async def _breathe(count: int) -> None:
    if count % PAGE_SIZE == 0:
        await checkpoint()
