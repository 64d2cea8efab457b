"""Leader election on a Lease, by client-go's rules, so that its tools and its candidates understand ours.

Standbys watch the Lease rather than poll it. Expiry is timed on the observer's own clock, from when it saw the last
change. There is no fencing at the server, so the leader checks its deadline just before each write leaves.
"""

import contextlib
import math
import re
import socket
import time
import uuid
from collections.abc import Awaitable
from dataclasses import dataclass
from datetime import UTC, datetime

import anyio
import structlog
from anyio.abc import TaskGroup

from trimtab.informers.cache import Cache
from trimtab.informers.reflector import State, WatchSpec
from trimtab.informers.tracking import Change
from trimtab.kubeapi.builtin.coordination_v1 import Lease, LeaseSpec
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.codec import to_manifest
from trimtab.kubeapi.connection import Connection, Write
from trimtab.kubeapi.errors import (
    AlreadyExists,
    ApiError,
    ConfigError,
    Conflict,
    Invalid,
    KindNotServed,
    NotFound,
    Unreachable,
)
from trimtab.kubeapi.meta import ObjectMeta
from trimtab.kubeapi.resources import Key
from trimtab.metrics.collectors import Metrics

_OBJECT_NAME = re.compile(r"(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_REQUEST_ERRORS = (ApiError, Unreachable, KindNotServed, TimeoutError)


class LeadershipLost(Exception):
    """This process may no longer write. It must exit, and start again as a standby."""


@dataclass(frozen=True, kw_only=True)
class LeaderElection:
    """The Lease `id` in `namespace`, which by default is the client's. Durations are in seconds."""

    id: str
    namespace: str | None = None
    lease_duration: float = 15
    renew_deadline: float = 10
    retry_period: float = 2

    def __post_init__(self) -> None:
        lease, deadline, retry = self.lease_duration, self.renew_deadline, self.retry_period
        if not _OBJECT_NAME.fullmatch(self.id):
            raise ConfigError(
                f"leader-election-id {self.id!r} is no Lease name: use lower-case letters, digits, '-', '.'"
            )
        if self.namespace is not None and ("." in self.namespace or not _OBJECT_NAME.fullmatch(self.namespace)):
            raise ConfigError(f"leader-election-namespace {self.namespace!r} is not a namespace's name: correct it")
        if not retry > 0:
            raise ConfigError(f"the retry-period is {retry:g} s: make it above zero")
        if not deadline < lease < 2**31:
            raise ConfigError(
                f"the renew-deadline ({deadline:g} s) must be shorter than the lease-duration ({lease:g} s)"
            )
        if not deadline > 1.2 * retry:
            raise ConfigError(
                f"the renew-deadline ({deadline:g} s) must be over 1.2 times the retry-period ({retry:g} s)"
            )


class Elector:
    def __init__(self, config: LeaderElection, cache: Cache, metrics: Metrics) -> None:
        self.identity = f"{socket.gethostname()}_{uuid.uuid4()}"
        self.leading = anyio.Event()
        self.problem = ""
        self._config = config
        self._cache = cache
        self._key = Key(config.namespace or cache.connection.namespace, config.id)
        spec = WatchSpec("Lease", ("coordination.k8s.io/v1",), namespace=self._key.namespace, name=config.id)
        self.informer = cache.informer(spec)
        self.informer.handlers.append(self._observe)
        # A connection of its own: no burst of reconciles can make a renewal wait.
        self._connection = Connection(cache.connection.transport.credentials)
        self._connection.transport.on_response = cache.connection.transport.on_response
        self._client = Client(self._connection, namespace=self._key.namespace)
        self._observed: Lease | None = None
        self._observed_at = time.monotonic()
        self._changed = anyio.Event()
        self._held: Lease | None = None
        self._deadline = -math.inf
        self._log = structlog.get_logger(lease=str(self._key), identity=self.identity)
        self._slow_renewals = metrics.slow_renewals.labels(config.id)
        metrics.leading.labels(config.id).set_function(self.is_leader)

    def is_leader(self) -> bool:
        return time.monotonic() < self._deadline

    async def run(self, tasks: TaskGroup) -> None:
        """Raises LeadershipLost, and never returns."""
        self._cache.start([self.informer], tasks)
        self._log.info("Waiting to lead")
        await self._cache.wait_until(lambda: self.informer.health.state is State.SYNCED)
        await self._acquire()
        self._log.info("Leading")
        self.leading.set()
        with anyio.CancelScope() as scope:
            while (remaining := self._deadline - time.monotonic()) > 0:
                scope.deadline = anyio.current_time() + remaining
                await anyio.sleep(self._config.retry_period)
                await self._renew()
        self._deadline, self._held = -math.inf, None
        cause = self.problem or f"it was not renewed within {self._config.renew_deadline:g} s"
        raise LeadershipLost(f"lost the Lease {self._key}: {cause}")

    async def close(self, *, release: bool) -> None:
        """Release only once the work has stopped."""
        held, may_release = self._held, release and self.is_leader()
        self._deadline = -math.inf
        if held and may_release:
            with anyio.move_on_after(3, shield=True), contextlib.suppress(*_REQUEST_ERRORS):
                lease = await self._client.get(Lease, self._key.name)  # a renewal may have been cut short
                if lease.spec.holder_identity == self.identity:
                    lease.spec.holder_identity, lease.spec.lease_duration_seconds = "", 1
                    lease.spec.renew_time = _now()
                    await self._put(lease)
                    self._log.info("Released the Lease")
        await self._connection.transport.close()

    def _observe(self, change: Change) -> None:
        # A deleted Lease's holder still leads, and will make it again.
        lease = change.new.decode(Lease) if change.new else self._observed
        if lease and (self._observed is None or lease.spec != self._observed.spec):
            self._observed_at = time.monotonic()
        self._observed = lease
        self._changed.set()

    async def _acquire(self) -> None:
        while True:
            self._changed = anyio.Event()
            wait = self._time_to_expiry()
            if wait <= 0:
                if await self._attempt(self._take()):
                    return
                wait = self._config.retry_period
            with anyio.move_on_after(wait):
                await self._changed.wait()

    def _time_to_expiry(self) -> float:
        spec = self._observed.spec if self._observed else None
        if spec is None or spec.holder_identity in (None, "", self.identity):
            return 0
        return self._observed_at + (spec.lease_duration_seconds or self._config.lease_duration) - time.monotonic()

    async def _take(self) -> Lease:
        stored = self.informer.store.get(*self._key)
        lease = stored.decode(Lease) if stored else self._new_lease()
        if lease.spec.holder_identity != self.identity:
            lease.spec.lease_transitions = (lease.spec.lease_transitions or 0) + bool(stored)
            lease.spec.acquire_time = _now()
        return await self._hold(lease)

    async def _renew(self) -> None:
        while self.is_leader():
            if await self._attempt(self._extend()):
                return
            await anyio.sleep(self._config.retry_period / 4)

    async def _extend(self) -> Lease:
        with contextlib.suppress(Conflict, NotFound, Invalid):
            return await self._hold(self._held or self._new_lease())
        self._slow_renewals.inc()
        try:
            lease = await self._client.get(Lease, self._key.name)
        except NotFound:
            lease = self._new_lease()
        if lease.spec.holder_identity != self.identity:
            self._deadline = -math.inf
            raise Conflict(f"{lease.spec.holder_identity or 'nobody'} holds it now")
        return await self._hold(lease)

    async def _attempt(self, request: Awaitable[Lease]) -> bool:
        began = time.monotonic()
        try:
            # Short enough that a second attempt fits before the deadline.
            with anyio.fail_after((self._config.renew_deadline - self._config.retry_period) / 3):
                self._held = await request
        except _REQUEST_ERRORS as error:
            if isinstance(error, TimeoutError):
                await self._connection.transport.reset()
            if self.leading.is_set() or not isinstance(error, Conflict | AlreadyExists):
                problem = str(error) or "the request timed out"
                if problem != self.problem:
                    self._log.warning("Cannot write the Lease", error=problem)
                self.problem = problem
            return False
        self._deadline, self.problem = began + self._config.renew_deadline, ""
        return True

    def _new_lease(self) -> Lease:
        spec = LeaseSpec(holder_identity=self.identity, acquire_time=_now(), lease_transitions=0)
        return Lease(metadata=ObjectMeta(name=self._key.name), spec=spec)

    async def _hold(self, lease: Lease) -> Lease:
        lease.spec.holder_identity = self.identity
        lease.spec.lease_duration_seconds = math.ceil(self._config.lease_duration)
        lease.spec.renew_time = _now()
        return await self._put(lease) if lease.metadata.resource_version else await self._client.create(lease)

    async def _put(self, lease: Lease) -> Lease:
        resource = await self._connection.discovery.resolve("coordination.k8s.io/v1", "Lease")
        write = Write("update", resource, self._key, Lease)
        return (await self._connection.send(write, "PUT", to_manifest(lease), "trimtab")).result().decode(Lease)


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
