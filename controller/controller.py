"""One reconciler at work: its informers feed its queue, and its workers run it."""

import asyncio
import random
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import anyio
import structlog
from anyio.abc import TaskGroup
from anyio.lowlevel import checkpoint

from trimtab.controller.access import Declared
from trimtab.controller.context import Context
from trimtab.controller.dispatch import Dispatch, Result
from trimtab.controller.events import EventRecorder
from trimtab.controller.history import MAX_MESSAGE, History, RunRecord
from trimtab.controller.limiters import TokenBucket
from trimtab.controller.reconciler import Reconciler
from trimtab.controller.remote import RemoteClusters
from trimtab.controller.reporting import count_run, log_run, set_outcome
from trimtab.controller.retries import Verdict, judge
from trimtab.controller.run import ObjectState, Run, current_run
from trimtab.controller.sources import Source, Sources
from trimtab.controller.workqueue import Priority, ShutDown, WorkQueue
from trimtab.controller.write_loops import slow_write_loops
from trimtab.informers.cache import Cache
from trimtab.informers.informer import Informer
from trimtab.informers.reflector import State
from trimtab.informers.tracking import Cause, Change
from trimtab.kubeapi.resources import Key, Object
from trimtab.kubeapi.stored import Stored
from trimtab.metrics.collectors import ControllerMetrics, Metrics, QueueMetrics

RESYNC_PERIOD = 10 * 3600.0

_START, _RESYNC, _ENQUEUED = Cause("start-up"), Cause("periodic resync"), Cause("enqueued from outside")
_RETRY, _REQUEUE = Cause("retry"), Cause("requeue")


@dataclass
class Shared:
    """What the controllers of one manager have in common."""

    cache: Cache
    metrics: Metrics
    events: EventRecorder | None
    tasks: TaskGroup  # for what must go on while the workers drain
    history: History = field(default_factory=History)
    running: dict[asyncio.Task[Any] | None, Run] = field(default_factory=dict)
    observers: list[Callable[[RunRecord, Exception | None], None]] = field(default_factory=list)


class Controller:
    def __init__(self, reconciler: Reconciler[Any], declared: Declared, shared: Shared) -> None:
        self.name = declared.name
        self.reconciler = reconciler
        self.declared = declared
        self.states: dict[Key, ObjectState] = {}
        self.queue = WorkQueue[Key](asyncio.get_running_loop(), QueueMetrics(shared.metrics, self.name))
        self.primary = Source.bind(declared.primary, shared.cache)
        self.sources = Sources(declared.local, shared.cache)
        self.remotes = RemoteClusters(declared.remote, shared.cache, shared.tasks)
        self.is_working = False
        self._shared = shared
        self._log = structlog.get_logger().bind(controller=self.name)
        self._events = shared.events if reconciler.emits_events else None
        self._troubled: set[Key] = set()
        self._live: set[Informer] = set()
        self._trouble_limit = TokenBucket(rate=10, burst=100)
        self._starting = anyio.CancelScope()
        self._wake_model = self.primary.wake_model(declared.model)
        self._schedule = self._schedule_fresh  # one bound method for all states

        self._metrics = ControllerMetrics(shared.metrics, self.name)
        self._metrics.max_workers.set(reconciler.concurrency)
        self._metrics.active_workers.set_function(lambda: self.queue.held)
        self._metrics.waiting.set_function(lambda: bool(self.waiting_for))
        for informer in self.primary.informers.values():
            informer.handlers.append(self._on_change)
        shared.cache.on_health.append(self._on_health)
        reconciler._enqueue = self._enqueue_from_outside

    @property
    def waiting_for(self) -> str:
        """Why the controller is idle, if its own CRD or a prerequisite's is absent."""
        gates = (*self._prerequisites(), *self.primary.informers.values())
        return next((informer.health.problem for informer in gates if informer.health.state is State.ABSENT), "")

    def problems(self) -> Iterable[str]:
        """What keeps it from being ready."""
        if self.waiting_for:
            return
        for source in (self.primary, *self.sources.all):
            for informer in source.informers.values():
                health = informer.health
                tolerable = State.ABSENT if source.view.watch.optional else State.SYNCED
                if informer.started and (health.is_failing or health.state not in (State.SYNCED, tolerable)):
                    yield health.problem or f"the cache of {informer.spec} is being filled"
                elif not informer.started:
                    yield f"{self.name} is starting"

    async def run(self, may_work: anyio.Event) -> None:
        with self._starting:
            await self._start_informers()
            await may_work.wait()
        if self._starting.cancel_called:
            return
        self._log.info("Starting workers", workers=self.reconciler.concurrency)
        self.is_working = True
        self._shared.tasks.start_soon(self._resync, name=f"{self.name} resync")
        async with anyio.create_task_group() as workers:
            for _ in range(self.reconciler.concurrency):
                workers.start_soon(self._work, name=f"{self.name} worker")

    def stop(self) -> None:
        """Take no further key. `run` returns when the running ones are done."""
        self._starting.cancel()
        self.queue.shut_down()

    async def _start_informers(self) -> None:
        """In stages, so that a plug-in whose CRD is absent costs the cluster nothing."""
        cache = self._shared.cache
        for gates in (self._prerequisites(), list(self.primary.informers.values())):
            cache.start(gates, self._shared.tasks)
            await cache.wait_until(partial(_none_in, gates, State.SYNCING))
            if self.waiting_for:
                self._log.warning("Waiting for a CRD", reason=self.waiting_for)
            await cache.wait_until(partial(_none_in, gates, State.SYNCING, State.ABSENT))
        others = [informer for source in self.sources.all for informer in source.informers.values()]
        cache.start(others, self._shared.tasks)
        await cache.wait_until(partial(_none_in, others, State.SYNCING))

    def _prerequisites(self) -> list[Informer]:
        required = (source for source in self.sources.all if source.view.watch.prerequisite)
        return [informer for source in required for informer in source.informers.values()]

    def _on_change(self, change: Change) -> None:
        key = Key(change.namespace, change.name)
        state = self.states.get(key)
        if change.new is None and not self.queue.is_held(key):
            self._forget(key)
            return
        if state is None:
            state = self.states[key] = ObjectState(key, self._schedule)
            informer = self.primary.informer_for(key.namespace)
            if informer and informer.health.state is not State.SYNCED:
                state.note(_START)
                self.queue.add(key, Priority.BACKLOG)
                return
        state.notice(self.declared.kind.name, change, self._wake_model)

    def _schedule_fresh(self, state: ObjectState) -> None:
        self.queue.add(state.key)

    def _enqueue_from_outside(self, key: Key) -> None:
        if state := self.states.get(Key(*key)):
            state.wake(_ENQUEUED)

    def _on_health(self) -> None:
        live = {informer for informer in self.primary.informers.values() if _is_live(informer)}
        if not live <= self._live:
            self._retry_troubled()
        self._live = live

    def _retry_troubled(self) -> None:
        troubled, self._troubled = self._troubled, set()
        self._trouble_limit = TokenBucket(rate=10, burst=100)
        for key in troubled:
            self.queue.add(key, Priority.BACKLOG)

    def _forget(self, key: Key) -> None:
        if state := self.states.pop(key, None):
            state.release()
            set_outcome(self._metrics, state, None)
        self._troubled.discard(key)
        self.queue.discard(key)

    async def _resync(self) -> None:
        while True:
            await anyio.sleep(RESYNC_PERIOD * random.uniform(0.9, 1.1))
            for count, key in enumerate(list(self.states), 1):
                if state := self.states.get(key):
                    state.note(_RESYNC)
                    self.queue.add(key, Priority.BACKLOG)
                if count % 1000 == 0:
                    await checkpoint()

    async def _work(self) -> None:
        while True:
            try:
                key = await self.queue.get()
            except ShutDown:
                return
            try:
                run = await self._process(key)
            finally:
                self.queue.done(key)
            if run is None or not run.record.writes:
                await asyncio.sleep(0)  # a run that only reads never suspends

    async def _process(self, key: Key) -> Run | None:
        informer, state = self.primary.informer_for(key.namespace), self.states[key]
        stored = informer.store.get(*key) if informer else None
        if informer is None or stored is None:
            self._forget(key)
        elif not _is_live(informer):
            self._troubled.add(key)  # the object may be stale, and its writes would only add to the outage
        elif (pause := state.not_before - time.monotonic()) > 0:
            self.queue.add_after(key, pause)
        else:
            return await self._run(state, stored)
        return None

    async def _run(self, state: ObjectState, stored: Stored) -> Run:
        if not state.causes:
            state.note(_RETRY if state.failures and state.outcome != "requeue" else _REQUEUE)
        run = Run(self.name, self.declared.kind.name, state, stored)
        task, began = asyncio.current_task(), time.perf_counter()
        self._shared.running[task] = run
        current_run.set(run)
        state.begin_run()
        try:
            verdict, result = await self._dispatch(run)
            run.record.duration = time.perf_counter() - began
            self._conclude(run, verdict, result)
        finally:
            state.end_run()
            current_run.set(None)
            del self._shared.running[task]
        return run

    async def _dispatch(self, run: Run) -> tuple[Verdict, Result]:
        def context_for(obj: Object) -> Context:
            return Context(run, self.sources, self.declared.kind, obj, self._events, self.remotes.connect)

        try:
            dispatch = Dispatch(self.reconciler, run, self.declared.model, context_for)
            result = await dispatch()
            verdict = Verdict("ignored") if dispatch.ignored else judge(result, run.state.failures, dispatch.finalizing)
        except Exception as error:  # such as from a model's own checks
            return judge(error, run.state.failures, False), error
        if verdict.outcome == "blocked" and not dispatch.finalizing and getattr(result, "emit_event", True):
            dispatch.ctx.event(verdict.reason, verdict.message, type="Warning")
        return verdict, result

    def _conclude(self, run: Run, verdict: Verdict, result: Result) -> None:
        state, record = run.state, run.record
        if verdict.is_api_trouble:
            self._troubled.add(state.key)
            verdict = verdict._replace(delay=max(verdict.delay or 0, self._trouble_limit.reserve(time.monotonic())))
        elif state.key in self._troubled:
            self._troubled.remove(state.key)
            self._retry_troubled()  # what cured this key has probably cured them all
        if verdict.delay is not None:
            self.queue.add_after(state.key, verdict.delay)
        if run.rewrites or state.loops:
            slow_write_loops(run, time.monotonic(), self._metrics)
        state.failures = state.failures + 1 if verdict.counts_as_failure else 0
        state.generation = run.generation
        # A run that ended early has not said which children it no longer wants.
        earlier = state.applied if isinstance(result, Exception) else None
        state.applied = (earlier or {}) | run.applied or None

        record.outcome, record.reason, record.message = verdict.outcome, verdict.reason, verdict.message[:MAX_MESSAGE]
        set_outcome(self._metrics, state, verdict.outcome, verdict.reason)
        count_run(self._metrics, run, result)
        log_run(self._log, run, verdict, result)
        self._shared.history.add(record)
        for observer in self._shared.observers:
            observer(record, result if isinstance(result, Exception) else None)


def _is_live(informer: Informer) -> bool:
    return informer.health.state is State.SYNCED and not informer.health.failures


def _none_in(informers: list[Informer], *states: State) -> bool:
    return not any(informer.health.state in states for informer in informers)
