"""List, then watch, for ever: the state machine that keeps one store in step with the server.

No error ends it. A watch that ends is resumed from its last event. If the server was away for long enough to have been
restored, the store is checked against it first. Only the server's word that resuming is wrong causes a relist.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import assert_never

import anyio

from trimtab.informers import checking
from trimtab.informers.health import Health, State
from trimtab.informers.own_writes.merger import WriteMerger
from trimtab.informers.pacing import Pacing, TimeSlice
from trimtab.informers.phases import (
    AwaitingCrd,
    BackingOff,
    Checking,
    Discovering,
    Listing,
    NoServedVersion,
    Phase,
    Setbacks,
    Watching,
    after_error,
    is_expected,
)
from trimtab.informers.spec import WatchSpec as WatchSpec
from trimtab.informers.store import Store
from trimtab.kubeapi.chain import Stream
from trimtab.kubeapi.collection import MAX_EVENT_BYTES, PAGE_SIZE, Collection, LineSplitter, MalformedAnswer
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import ConfigError, Forbidden, Gone, KindNotServed, NotFound, TimedOut, Unreachable
from trimtab.kubeapi.log import Log
from trimtab.kubeapi.stored import version_order

_GRACE = 3.0
_TRIAL_TIMEOUT = 2
_CRD_POLL = 4.55
_SECOND_LOOK = 1.5
# No restore of etcd fits into so short a gap between two watches: one that broke, or one that ended as it should.
_ROUTINE_BREAK, _ROUTINE_RENEWAL = 1.0, 5.0


class Reflector:
    def __init__(
        self, connection: Connection, spec: WatchSpec, store: Store, on_health: Callable[[], None], pacing: Pacing
    ) -> None:
        self.health = Health()
        self.merger = WriteMerger(store)
        self.collection: Collection | None = None  # None until the kind is found to be served
        self.phase: Phase = Discovering(must_list=True)
        self._connection = connection
        self._spec = spec
        self._store = store
        self._on_health = on_health
        self._pacing = pacing
        self._setbacks = Setbacks()
        self._version = ""  # where a watch resumes
        self._readable_from = 0  # the last version that a check has shown the watch to have missed
        self._unserved: tuple[str, ...] = ()  # versions that answer 404 while discovery still lists them
        self._fruitless_looks = 0  # for the kind in discovery, since it was last watched
        self._in_touch_until = -math.inf
        self._silences_seen = 0
        self._wanted_as_of = self._listed_as_of = -math.inf  # the store is behind while the first is the later
        self._interrupt: Callable[[], None] = lambda: None
        self._warned_at = -math.inf
        self._log = Log(watch=str(spec))

    @property
    def is_behind(self) -> bool:
        """Whether `catch_up` has yet to be fulfilled."""
        return self._wanted_as_of > self._listed_as_of

    def catch_up(self) -> None:
        """Make the store unreadable until it has all that the server has now."""
        self._wanted_as_of = time.monotonic()
        self.health.needs_check = True
        if isinstance(self.phase, Watching | AwaitingCrd):
            self._interrupt()
        self._on_health()

    async def run(self) -> None:
        while True:
            self.phase = await self._step_or_recover(self.phase)

    async def _step_or_recover(self, phase: Phase) -> Phase:
        with anyio.CancelScope() as scope:
            self._interrupt = scope.cancel
            try:
                return await self._step(phase)
            except Exception as error:
                self._interrupt = lambda: None
                return await self._recover(phase, error)
        return Discovering(must_list=isinstance(phase, AwaitingCrd))

    async def _step(self, phase: Phase) -> Phase:
        match phase:
            case Discovering(must_list):
                return await self._discover(must_list)
            case AwaitingCrd(reason, asked_at):
                return await self._await_crd(reason, asked_at)
            case Listing(collection):
                async with self._pacing.turn_to_list():
                    return await self._list(collection)
            case Checking(collection):
                async with self._pacing.turn_to_list():
                    return await self._check(collection)
            case Watching(collection, resumed):
                return Checking(collection) if self.is_behind else await self._watch(collection, resumed)
            case BackingOff(seconds, must_list):
                await anyio.sleep(seconds)
                return Discovering(must_list)
            case _:
                assert_never(phase)

    async def _discover(self, must_list: bool) -> Phase:
        spec, current, began = self._spec, self.collection, time.monotonic()
        for api_version in spec.api_versions:
            if api_version in self._unserved:
                continue
            in_use = not must_list and current is not None and current.resource.api_version == api_version
            max_age = 600 if in_use else min(1, time.monotonic() - self._wanted_as_of)
            try:
                resource = await self._connection.discovery.resolve(api_version, spec.kind, max_age=max_age)
            except KindNotServed:
                continue
            if resource.namespaced != spec.namespaced:
                scope = "Namespaced" if resource.namespaced else "Cluster"
                raise ConfigError(f'{spec.kind} has another scope on the server: give its @resource scope="{scope}"')
            if in_use and current and resource.plural == current.resource.plural:
                return Watching(current, resumed=True)
            fields = f"metadata.name={spec.name}" if spec.name else ""
            self.collection = Collection(resource, spec.namespace, str(spec.selector), fields, spec.projection)
            if self.health.state is State.ABSENT:
                self.health.state, self.health.problem = State.SYNCING, ""
                self._on_health()
            return Listing(self.collection)
        self.collection, self._unserved = None, ()
        return AwaitingCrd(f"the API server does not serve {spec.kind} in {' or '.join(spec.api_versions)}", began)

    async def _await_crd(self, reason: str, asked_at: float) -> Phase:
        health = self.health
        self._setbacks = self._setbacks._replace(fruitless=0)
        if health.state is not State.ABSENT:
            if not await self._crd_is_gone():
                await anyio.sleep(min(_SECOND_LOOK, _CRD_POLL))
                return Discovering(must_list=True)
            self._log.info("Waiting for a CRD", reason=reason)
            self.merger.begin_list()
            await self._end_list("")
        self._listed_as_of, health.heard_at = asked_at, time.time()
        settled = (State.ABSENT, reason, 0, self.is_behind)
        if (health.state, health.problem, health.failures, health.needs_check) != settled:
            health.state, health.problem, health.failures, health.needs_check = settled
            self._on_health()
        if not self.is_behind:
            # All that wait look at the same moments, so that one request answers for every namespace.
            await anyio.sleep(_CRD_POLL - time.monotonic() % _CRD_POLL)
        return Discovering(must_list=True)

    async def _crd_is_gone(self) -> bool:
        """A CRD that moves to another version has its objects all along, so it must not read as empty."""
        spec = self._spec
        if not self._store.count and len(spec.api_versions) == 1:
            return True
        served = await self._connection.discovery.versions_of(spec.group, spec.kind)
        is_listed = bool(set(served) & set(spec.api_versions))
        if self._store.count and served and not is_listed:
            versions = ", ".join(served)
            raise NoServedVersion(f"it is now served only in {versions}. Add one of those to the Watch's versions")
        # Discovery lags the CRD, so where there is something to lose, one look is not enough.
        self._fruitless_looks += 1
        if is_listed and self._fruitless_looks > 1:
            raise Unreachable("discovery lists it, but it is not served")
        return not is_listed and (self._fruitless_looks > 1 or not self._store.count)

    async def _list(self, collection: Collection) -> Phase:
        began = time.monotonic()
        try:
            await self._list_in_pages(collection, PAGE_SIZE)
        except Gone:  # the pages took longer than the server keeps history
            await self._list_in_pages(collection, 0)
        return self._verified(collection, began)

    async def _list_in_pages(self, collection: Collection, size: int) -> None:
        self.health.lists += 1
        self.merger.begin_list()
        version, time_slice = "", TimeSlice()
        async for page, version in collection.pages(self._connection.transport, size):
            if not version:
                raise MalformedAnswer("the answer to a list request has no version")
            for stored in page:
                self.merger.listed(stored, version)
                if time_slice.is_over:
                    await time_slice.renew()
        await self._end_list(version)

    async def _end_list(self, version: str) -> None:
        time_slice = TimeSlice()
        while not self.merger.end_list(version, 1):
            if time_slice.is_over:
                await time_slice.renew()
        self._version = version

    async def _check(self, collection: Collection) -> Phase:
        transport, began, must_catch_up = self._connection.transport, time.monotonic(), self.is_behind
        try:
            comparison = await checking.compare(collection, transport, self.merger)
            if not must_catch_up or self.health.failures:
                await checking.confirm_history(collection, transport, comparison)
        except checking.OtherHistory as finding:
            if version_order(self._version):  # otherwise, any change looks like one
                self._log.warning(f"{finding}, as after an etcd restore; listing again")
            return Listing(collection)
        if not await checking.remove_vanished(self.merger, comparison):
            return Listing(collection)
        if not must_catch_up:
            return self._verified(collection, self._listed_as_of, readable_from=comparison.last_change)
        if not await checking.fetch_changed(collection, transport, self.merger, comparison):
            return Listing(collection)
        return self._verified(collection, began)

    def _verified(self, collection: Collection, as_of: float, readable_from: int = 0) -> Phase:
        self._listed_as_of, self._in_touch_until, self._silences_seen = as_of, time.monotonic(), self._pacing.silences
        self._readable_from = readable_from
        self._end_check()
        return Watching(collection, resumed=False)

    def _end_check(self) -> None:
        if version_order(self._version) >= self._readable_from and self.health.needs_check and not self.is_behind:
            self.health.needs_check, self._readable_from = False, 0
            self._on_health()

    async def _watch(self, collection: Collection, resumed: bool) -> Phase:
        # After two watches that opened in vain, opening proves nothing: a short one has to work first.
        on_trial, began_at = self._setbacks.fruitless >= 2, self._version
        with self._pacing.watch() as seconds:
            seconds = min(seconds, _TRIAL_TIMEOUT) if on_trial else seconds
            target, accept = collection.watch_request(self._version, seconds)
            async with self._connection.transport.stream(target, accept=accept, timeout=seconds + _GRACE) as stream:
                began = time.monotonic()
                # Only now, so that a server which answers lists and refuses watches is not checked again and again.
                if resumed and self._server_was_away():
                    self.health.needs_check, self._readable_from = True, 0
                    self._on_health()
                if resumed and self.health.needs_check and not on_trial:
                    return Checking(collection)
                self._setbacks = self._setbacks._replace(fruitless=self._setbacks.fruitless + 1)
                if not on_trial:
                    self._report_healthy()
                if not await self._follow(collection, stream, seconds):
                    return Discovering(must_list=False)
        if time.monotonic() - began < min(1, seconds / 2) and self._version == began_at:
            raise Unreachable("the watch closed as soon as it opened")
        self._setbacks = Setbacks()
        self._report_healthy()
        if not self.merger.sweep(self._version, min(began, time.monotonic() - 4 * self._pacing.watch_timeout)):
            self._log.warning("The watch never reported one of our writes, as after an etcd restore; listing again")
            return Discovering(must_list=True)
        return Discovering(must_list=False)

    def _server_was_away(self) -> bool:
        failures, gap = self.health.failures, time.monotonic() - self._in_touch_until
        was_silent = self._silences_seen != self._pacing.silences
        return was_silent or failures > 1 or gap > (_ROUTINE_BREAK if failures else _ROUTINE_RENEWAL)

    async def _follow(self, collection: Collection, stream: Stream, seconds: int) -> bool:
        """Take the events until the watch ends. False if this process stood still, and so cannot tell how it ended."""
        lines = LineSplitter(min(MAX_EVENT_BYTES, self._connection.transport.max_response_bytes))
        with suppress(TimeoutError), anyio.move_on_after(seconds + _GRACE) as scope:
            due = time.monotonic() + seconds
            try:
                async for chunk in stream.iter_any():
                    self.health.heard_at, time_slice = time.time(), TimeSlice()
                    for line in lines.feed(chunk):
                        self._take(collection, line)
                        if (now := time.monotonic()) > due and not scope.cancel_called:
                            # It is late only because there is much to send.
                            due, scope.deadline = now, anyio.current_time() + _GRACE
                        if time_slice.is_over:
                            await time_slice.renew()
            finally:
                self._in_touch_until = min(time.monotonic(), due)
            return True
        if anyio.current_time() < scope.deadline + 1:
            raise TimedOut(f"the watch was silent {_GRACE:.0f} s past its end")
        return False

    def _take(self, collection: Collection, line: bytes) -> None:
        event, stored = collection.read_event(line)
        if event != "BOOKMARK":
            self.merger.event(stored, deleted=event == "DELETED")
        elif version_order(stored.version) < version_order(self._version):
            return
        if self._setbacks.fruitless and stored.version != self._version:
            self._setbacks = Setbacks(relists=self._setbacks.relists)
            self._report_healthy()
        self._version = stored.version
        if self._readable_from:
            self._end_check()

    async def _recover(self, phase: Phase, error: Exception) -> Phase:
        if isinstance(error, NotFound) and isinstance(phase, Listing | Checking | Watching):
            self._unserved += (phase.collection.resource.api_version,)
            return Discovering(must_list=True)
        following, self._setbacks = after_error(phase, error, self._setbacks)
        if isinstance(following, Discovering):
            self._log.debug("The watch cannot be resumed; listing again")
            return following
        is_watch = isinstance(phase, Watching)
        problem = f"cannot {'watch' if is_watch else 'list'} {self._spec}: {error}"
        if isinstance(error, Forbidden):
            problem += ". Grant that permission; `trimtab manifests rbac` prints the rules"
        if isinstance(error, TimedOut) and is_watch:
            self._in_touch_until = -math.inf
            # Only once: a kind that goes on hanging must not cost the others their connections again and again.
            if not self.health.failures:
                problem += ", so every connection is replaced"
                self._pacing.silences += 1
                await self._connection.transport.reset()
        self._report_failure(error, problem)
        return following

    def _report_healthy(self) -> None:
        health = self.health
        health.heard_at = time.time()
        self._unserved, self._fruitless_looks = (), 0
        if health.state is not State.SYNCED or health.failures:
            if health.problem:
                self._log.info("The watch is running", objects=self._store.count)
            health.state, health.problem, health.failures = State.SYNCED, "", 0
            self._on_health()

    def _report_failure(self, error: Exception, problem: str) -> None:
        health = self.health
        if problem != health.problem or time.monotonic() - self._warned_at > 60:
            self._warned_at = time.monotonic()
            if is_expected(error):
                self._log.warning("The watch is failing; retrying", error=problem)
            else:
                self._log.error("The watch is failing; retrying", error)
        # An outage while waiting for a CRD does not mean that the CRD has come.
        stays_absent = health.state is State.ABSENT and self.collection is None and not isinstance(error, ConfigError)
        if isinstance(error, Forbidden | NoServedVersion) or not (health.state is State.SYNCED or stays_absent):
            health.state = State.FAILED
        health.problem, health.is_forbidden = problem, isinstance(error, Forbidden)
        health.failures += 1
        health.errors += 1
        self._on_health()
