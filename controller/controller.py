"""One reconciler at work: its informers feed its queue, and its workers run it."""

import asyncio
import contextvars
import random
from collections.abc import Iterable
from functools import partial
from typing import Any

from trimtab.controller.access.bound_watches import BoundWatch, BoundWatches
from trimtab.controller.access.reconciler_access import ReconcilerAccess
from trimtab.controller.access.remote import RemoteClusters
from trimtab.controller.cluster import Surroundings
from trimtab.controller.leavers import Leavers
from trimtab.controller.observe.reporting import set_standing
from trimtab.controller.outcomes import seconds
from trimtab.controller.parts import Part
from trimtab.controller.reconciler import Reconciler
from trimtab.controller.run.guard import guarded
from trimtab.controller.run.object_state import MAX_CAUSES, ObjectState
from trimtab.controller.run.runner import Runner
from trimtab.controller.scheduling.retries import RetryState
from trimtab.controller.scheduling.workers import Job, Workers
from trimtab.controller.scheduling.workqueue import Priority, WorkQueue
from trimtab.controller.shared import Shared
from trimtab.informers.health import State
from trimtab.informers.informer import Informer
from trimtab.informers.tracking import Cause, Change
from trimtab.kubeapi.log import Log
from trimtab.kubeapi.resources import Key
from trimtab.kubeapi.stored import Stored, is_being_deleted, lifecycle_of
from trimtab.metrics.collectors import QueueMetrics

RESYNC_PERIOD = 10 * 3600.0
_AFTER_OWN_FAULT = 5.0

_START, _RESYNC, _ENQUEUED = Cause("start-up"), Cause("periodic resync"), Cause("enqueued from outside")
_LEFT = Cause("is outside the selector, with our finalizer")


class Controller(Part):
    """It fills its caches on every replica, and works only where it leads."""

    def __init__(self, reconciler: Reconciler[Any], declared: ReconcilerAccess, shared: Shared) -> None:
        self.name = declared.name
        self.reconciler = reconciler
        self.declared = declared
        self.states: dict[Key, ObjectState] = {}
        self.queue = WorkQueue(shared.clock, QueueMetrics(shared.metrics, self.name))
        self.workers = Workers(self.name, self.queue, reconciler.concurrency, shared.pacer, self._work)
        self.primary = BoundWatch.bind(declared.primary, shared.cache)
        self.watches = BoundWatches(declared.local, shared.cache)
        self.remotes = RemoteClusters(declared.remote, reconciler.concurrency, shared)
        self.context = contextvars.copy_context()  # what each run's task starts from
        self.is_filled = False
        self.is_working = False
        events = shared.events if reconciler.emits_events else None
        surroundings = Surroundings(
            declared.kind,
            declared.field_managers,
            bool(declared.finalizer),
            self.primary,
            self.watches,
            self.remotes,
            events,
            shared,
        )
        self._leavers = declared.leavers and Leavers(declared, BoundWatch.bind(declared.leavers, shared.cache))
        self._secondary = [*self.watches.all, *([self._leavers.bound] if self._leavers else [])]
        self._runner = Runner(reconciler, declared, surroundings, self.queue, shared)
        self._shared = shared
        self._log = Log(controller=self.name)
        self._parked: dict[Informer, dict[Key, Priority]] = {}  # until that informer may be read again
        self._readable: set[Informer] = set()
        self._gone: set[Key] = set()  # those that `object_gone` has yet to hear of
        self._reports_gone = type(reconciler).object_gone is not Reconciler.object_gone and not shared.dry_run
        self._wake_model = self.primary.wake_model(declared.model)
        self._enqueue = self._enqueue_state  # one bound method for all states

        metrics = self._runner.metrics
        metrics.max_workers.set(reconciler.concurrency)
        metrics.active_workers.set_function(lambda: self.workers.busy)
        metrics.waiting.set_function(lambda: bool(self.waiting_for))
        for informer in self.primary.informers.values():
            informer.handlers.append(self._on_change)
        for informer in self._leavers.bound.informers.values() if self._leavers else ():
            informer.handlers.append(self._on_change_outside)
        shared.cache.on_health.append(self._on_health)
        reconciler._enqueue = self._enqueue_from_outside

    @property
    def waiting_for(self) -> str:
        """Why the controller is idle, if its own CRD or a prerequisite's is absent."""
        gates = (*self._prerequisites(), *self.primary.informers.values())
        return next((informer.health.problem for informer in gates if informer.health.state is State.ABSENT), "")

    def problems(self) -> Iterable[str]:
        if self.waiting_for:
            return
        awaits, gates = self._shared.readiness_awaits, (*self._prerequisites(), *self.primary.informers.values())
        for bound in (self.primary, *self._secondary):
            for informer in filter(awaits, bound.informers.values()):
                if not informer.started:
                    if all(map(awaits, gates)):  # or else it starts only after a list that needs conversion
                        yield f"{self.name} is starting"
                elif not bound.may_read(informer):
                    yield informer.problem

    async def run(self) -> None:
        await self._start_informers()
        self.is_filled = True
        await self._shared.leading.wait()
        self._log.info("Starting workers", workers=self.reconciler.concurrency)
        self.is_working = True
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._resync(), name=f"{self.name} resync")
            await self.workers.run(self.context)

    async def stop(self) -> None:
        self.queue.shut_down()
        await self.workers.idle()

    def interrupt(self, *, graceful: bool) -> None:
        self.workers.interrupt(graceful=graceful)

    async def close(self) -> None:
        await self.workers.clean_up()

    async def _start_informers(self) -> None:
        """In stages, so that a plug-in whose CRD is absent costs the cluster nothing."""
        cache = self._shared.cache
        for gates in (self._prerequisites(), list(self.primary.informers.values())):
            cache.start(gates, self._shared.tasks)
            await cache.wait_until(partial(_none_in, gates, State.SYNCING))
            if self.waiting_for:
                self._log.warning("Waiting for a CRD", reason=self.waiting_for)
            await cache.wait_until(partial(_none_in, gates, State.SYNCING, State.ABSENT))
        others = [informer for bound in self._secondary for informer in bound.informers.values()]
        cache.start(others, self._shared.tasks)
        await cache.wait_until(partial(_none_in, others, State.SYNCING))

    def _prerequisites(self) -> list[Informer]:
        required = (bound for bound in self.watches.all if bound.watch.prerequisite)
        return [informer for bound in required for informer in bound.informers.values()]

    def _on_change(self, change: Change) -> None:
        key = Key(change.namespace, change.name)
        state = self.states.get(key)
        if state and (change.new is None or change.new.uid != state.uid):
            self._forget(state)
            state = None
        if change.new is None:
            if self._leavers and change.old:
                self._review_leaver(self._leavers, change, has_just_left=True)
            return
        is_new = state is None
        if state is None:
            state = self.states[key] = ObjectState(key, change.new.uid, self._enqueue)
        _note_propagation(state, change.new)
        if is_new:
            informer = self.primary.informer_for(key.namespace)
            if informer and informer.health.state is not State.SYNCED:
                state.note(_START)
                self.queue.add(key, Priority.BACKLOG)
                return
            change = Change(*key, None, change.new) if change.old else change
        state.notice(self.declared.kind.name, change, self._wake_model)

    def _on_change_outside(self, change: Change) -> None:
        informer = self.primary.informer_for(change.namespace)
        if self._leavers and informer and not informer.store.get(change.namespace, change.name):
            was_selected = bool(change.old and self._leavers.is_selected(change.old))
            self._review_leaver(self._leavers, change, has_just_left=was_selected)

    def _review_leaver(self, leavers: Leavers, change: Change, *, has_just_left: bool) -> None:
        """Either of the two watches can be the first to report that an object has left."""
        key = Key(change.namespace, change.name)
        header, state = leavers.get(key), self.states.get(key)
        if state and (header is None or header.uid != state.uid):
            self._forget(state, has_gone=False)
            state = None
        if header is None or not (state or has_just_left or is_being_deleted(header)):
            return
        if state is None:
            state = self.states[key] = ObjectState(key, header.uid, self._enqueue)
            state.has_just_left = has_just_left
            state.wake(_LEFT)
        else:
            state.notice(self.declared.kind.name, change, None)
        _note_propagation(state, header)

    def _enqueue_state(self, state: ObjectState, cause: Cause) -> None:
        if self.states.get(state.key) is not state:
            return  # it has gone during its last run
        if (tracer := self._shared.tracer) and (link := tracer.write_behind(cause)) and link not in state.links:
            state.links = (*state.links[1 - MAX_CAUSES :], link)
        if self._shared.leading.is_set():
            self.queue.add(state.key)
        else:
            # The leader has answered most of what a standby sees. If any change is left, it is among the latest.
            self.queue.add(state.key, Priority.BACKLOG, first=True)

    def _enqueue_from_outside(self, key: Key) -> None:
        if state := self.states.get(Key(*key)):
            state.wake(_ENQUEUED)

    def _on_health(self) -> None:
        readable = {informer for informer in self.primary.informers.values() if informer.is_readable}
        if returned := readable - self._readable:
            self._runner.outages.retry_all()
        for informer in returned:
            for key, priority in self._parked.pop(informer, {}).items():
                self.queue.add(key, priority)
        self._readable = readable

    def _forget(self, state: ObjectState, *, has_gone: bool = True) -> None:
        key = state.key
        del self.states[key]
        self.queue.discard(key)
        if informer := self.primary.informer_for(key.namespace):
            self._parked.get(informer, {}).pop(key, None)
        if not state.is_running:
            self._release(state)
        if has_gone and self._reports_gone and self.is_working:
            self._gone.add(key)
        if key in self._gone:
            self.queue.add(key)

    def _release(self, state: ObjectState) -> None:
        state.release()
        set_standing(self._runner.metrics, state, RetryState())
        self._runner.outages.forget(state.key)
        if self._shared.events:
            self._shared.events.forget(state.uid)

    async def _resync(self) -> None:
        while True:
            await self._shared.clock.sleep(RESYNC_PERIOD * random.uniform(0.9, 1.1))
            for count, key in enumerate(list(self.states), 1):
                if state := self.states.get(key):
                    state.note(_RESYNC)
                    self.queue.add(key, Priority.BACKLOG)
                if count % 1000 == 0:
                    await asyncio.sleep(0)

    async def _work(self, job: Job) -> None:
        self.queue.begin(job.key)
        try:
            if job.key in self._gone:
                await self._report_gone(job)
            if state := self.states.get(job.key):
                await self._run_if_it_may(state, job)
        except Exception as error:
            self._log.error("A run failed outside the reconciler", error, key=str(job.key))
            self.queue.add_after(job.key, _AFTER_OWN_FAULT)

    async def _run_if_it_may(self, state: ObjectState, job: Job) -> None:
        key, informer = state.key, self.primary.informer_for(state.key.namespace)
        stored = informer.store.get(*key) if informer else None
        has_left = stored is None
        if self._leavers and has_left and (outside := self._leavers.bound.informer_for(key.namespace)):
            stored = await self._leavers.whole(outside, key, state.uid)
        if informer is None or stored is None or job.interruption or self.states.get(key) is not state:
            return
        if not informer.is_readable:  # the object may be stale, and its writes would only add to the outage
            self._parked.setdefault(informer, {})[key] = self.queue.priority_of(key)
        elif (pause := state.not_before - self._shared.clock.time()) > 0:
            self.queue.add_after(key, pause)
        else:
            state.is_running = True
            try:
                await self._runner.run(state, stored, job, has_left=has_left)
            finally:
                state.is_running = False
                if self.states.get(key) is not state:
                    self.queue.cancel_delay(key)
                    self._release(state)

    async def _report_gone(self, job: Job) -> None:
        self._gone.remove(job.key)
        result = await guarded(job, seconds(self.reconciler.timeout), partial(self.reconciler.object_gone, job.key))
        if isinstance(result, Exception):
            self._log.error("object_gone failed", result, object=f"{self.declared.kind.name} {job.key}")


def _note_propagation(state: ObjectState, stored: Stored) -> None:
    """The garbage collector's finalizer may be gone again before a run can see it."""
    if is_being_deleted(stored):
        finalizers = lifecycle_of(stored).finalizers or ()
        state.is_orphaning |= "orphan" in finalizers
        state.is_collected |= state.is_orphaning or "foregroundDeletion" in finalizers


def _none_in(informers: list[Informer], *states: State) -> bool:
    return not any(informer.health.state in states for informer in informers)
