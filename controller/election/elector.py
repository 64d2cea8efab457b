"""Leader election on a Lease, by client-go's rules, so that its tools and its candidates understand ours.

Standbys watch the Lease rather than poll it. Expiry is timed on the observer's own clock, from when it saw the last
change.
"""

import asyncio
import contextlib
import math
import re
import socket
import time
import uuid
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime

import anyio

from trimtab.controller.election.default_lease import DEFAULT_ID, Work
from trimtab.controller.election.leadership import Leadership, LeadershipLost
from trimtab.controller.parts import Part
from trimtab.controller.shared import Shared
from trimtab.informers.spec import WatchSpec
from trimtab.informers.tracking import Change
from trimtab.kubeapi.builtin.coordination_v1 import Lease, LeaseSpec
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.codec import to_manifest
from trimtab.kubeapi.connection import Connection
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
from trimtab.kubeapi.log import Log
from trimtab.kubeapi.meta import ObjectMeta
from trimtab.kubeapi.resources import Key

_OBJECT_NAME = re.compile(r"(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*")
_REQUEST_ERRORS = (ApiError, Unreachable, KindNotServed, TimeoutError)


@dataclass(frozen=True, kw_only=True)
class LeaderElection:
    """The Lease that a `Manager` must hold to work. Durations are in seconds.

    Args:
        id: The Lease's name, by default `trimtab`. Two operators or shards in one namespace each need their own.
        namespace: The Lease's, by default the Pod's or the kubeconfig's.
        lease_duration: How long standbys wait for a silent leader, by default 15.
        renew_deadline: When a leader that cannot renew gives up, by default 10.
        retry_period: How often it renews, by default 2.
    """

    id: str | None = None
    namespace: str | None = None
    lease_duration: float = 15
    renew_deadline: float = 10
    retry_period: float = 2

    def __post_init__(self) -> None:
        lease, deadline, retry = self.lease_duration, self.renew_deadline, self.retry_period
        if self.id is not None and not _OBJECT_NAME.fullmatch(self.id):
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


class Elector(Part):
    name = "leader election"

    def __init__(
        self,
        config: LeaderElection,
        leadership: Leadership,
        shared: Shared,
        work: Work,
        work_is_over: Callable[[], Awaitable[bool]],
    ) -> None:
        """`work_is_over` waits for what will end by itself, and says whether nothing else is left."""
        self.identity = f"{socket.gethostname()}_{uuid.uuid4()}"
        self._config, self._leadership, self._shared, self._work_is_over = config, leadership, shared, work_is_over
        self._problem = ""
        self._may_release = False
        connection = shared.cache.connection
        self._work, name = work, config.id or DEFAULT_ID
        self._key = Key(config.namespace or connection.namespace, name)
        spec = WatchSpec("Lease", ("coordination.k8s.io/v1",), namespace=self._key.namespace, name=name)
        self._informer = shared.cache.informer(spec)
        self._informer.handlers.append(self._observe)
        # Connections of its own, which no trouble with a watch resets.
        self._connection = Connection.of(connection.transport.credentials)
        self._connection.transport.links = connection.branch(without=Leadership).transport.links
        self._connection.own_namespace = self._key.namespace
        self._client = Client(self._connection)
        self._observed: Lease | None = None
        self._observed_at = time.monotonic()
        self._changed = anyio.Event()
        self._held: Lease | None = None
        self._log = Log(lease=str(self._key), identity=self.identity)
        self._slow_renewals = shared.metrics.slow_renewals.labels(name)
        shared.metrics.leading.labels(name).set_function(leadership.is_held)

    def problems(self) -> Iterable[str]:
        if not self._informer.is_readable:
            yield self._informer.problem
        elif self._problem and not self._shared.leading.is_set():
            yield self._problem

    async def run(self) -> None:
        """Raises LeadershipLost, and never returns."""
        cache = self._shared.cache
        cache.start([self._informer], self._shared.tasks)
        self._log.info("Waiting to lead")
        await cache.wait_until(lambda: self._informer.is_readable)
        if self._config.id is None:
            with contextlib.suppress(*_REQUEST_ERRORS):
                await self._work.require_no_earlier_lease(self._client)
        await self._acquire()
        self._log.info("Leading")
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._let_work_begin)
            await self._keep()
            tasks.cancel_scope.cancel()
        cause = self._problem or f"it was not renewed within {self._config.renew_deadline:g} s"
        raise LeadershipLost(f"lost the Lease {self._key}: {cause}")

    def interrupt(self, *, graceful: bool) -> None:
        self._may_release = graceful

    async def close(self) -> None:
        """The Lease is released only once no work is left. Otherwise it runs out."""
        try:
            if self._may_release and self._leadership.is_held() and await self._outlast_work():
                self._leadership.give_up()
                await self._release()
        finally:
            self._leadership.give_up()
            await self._connection.transport.close()

    async def _let_work_begin(self) -> None:
        await self._shared.cache.catch_up()  # with the last leader's last writes
        self._shared.leading.set()

    async def _outlast_work(self) -> bool:
        keeping, over = asyncio.create_task(self._keep()), asyncio.ensure_future(self._work_is_over())
        try:
            await asyncio.wait([keeping, over], return_when=asyncio.FIRST_COMPLETED)
            return self._leadership.is_held() and over.done() and over.result()
        finally:
            keeping.cancel()
            over.cancel()
            await asyncio.wait([keeping, over])

    async def _keep(self) -> None:
        """Renew the Lease until that fails for too long."""
        with anyio.CancelScope() as scope:
            while (remaining := self._leadership.deadline - time.monotonic()) > 0:
                scope.deadline = anyio.current_time() + remaining
                renewed_ago = self._config.renew_deadline - remaining
                await anyio.sleep(max(0, self._config.retry_period - renewed_ago))
                await self._renew()
        self._leadership.give_up()

    async def _release(self) -> None:
        with anyio.move_on_after(3, shield=True), contextlib.suppress(*_REQUEST_ERRORS):
            while (lease := await self._client.get(Lease, self._key.name)).spec.holder_identity == self.identity:
                lease.spec.holder_identity, lease.spec.lease_duration_seconds = "", 1
                lease.spec.renew_time = _now()
                with contextlib.suppress(Conflict):  # a renewal that was cut short can still land
                    await self._put(lease)
                    self._log.info("Released the Lease")
                    return

    def _observe(self, change: Change) -> None:
        # A deleted Lease's holder still leads, and will make it again.
        lease = change.new.decode(Lease) if change.new else self._observed
        if lease and (self._observed is None or lease.spec != self._observed.spec):
            self._observed_at = time.monotonic()
        self._observed = lease
        self._changed.set()

    async def _acquire(self) -> None:
        first_seen = self._observed
        while True:
            self._changed = anyio.Event()
            wait = self._time_to_expiry()
            if wait > 0 and self._config.id is None and self._observed and self._observed != first_seen:
                self._work.require_shared_with(self._observed)  # it has been renewed, so its holder lives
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
        stored = self._informer.store.get(*self._key)
        lease = stored.decode(Lease) if stored else self._new_lease()
        if lease.spec.holder_identity != self.identity:
            lease.spec.lease_transitions = (lease.spec.lease_transitions or 0) + bool(stored)
            lease.spec.acquire_time = _now()
        return await self._hold(lease)

    async def _renew(self) -> None:
        while self._leadership.is_held():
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
            self._leadership.give_up()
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
            if self._leadership.is_held() or not isinstance(error, Conflict | AlreadyExists):
                problem = str(error) or "the request timed out"
                if problem != self._problem:
                    self._log.warning("Cannot write the Lease", error=problem)
                self._problem = problem
            return False
        self._leadership.deadline, self._problem = began + self._config.renew_deadline, ""
        return True

    def _new_lease(self) -> Lease:
        spec = LeaseSpec(holder_identity=self.identity, acquire_time=_now(), lease_transitions=0)
        return Lease(metadata=ObjectMeta(name=self._key.name), spec=spec)

    async def _hold(self, lease: Lease) -> Lease:
        lease.spec.holder_identity = self.identity
        lease.spec.lease_duration_seconds = math.ceil(self._config.lease_duration)
        lease.spec.renew_time = _now()
        if self._key.name == DEFAULT_ID:
            self._work.note_on(lease)
        return await self._put(lease) if lease.metadata.resource_version else await self._client.create(lease)

    async def _put(self, lease: Lease) -> Lease:
        write = await self._connection.prepare("update", lease)
        return (await self._connection.send(write, "PUT", to_manifest(lease))).stored().decode(Lease)


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
