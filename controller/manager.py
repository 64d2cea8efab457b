"""`Manager`: the runtime as a library, in an application's own event loop."""

import contextlib
import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import anyio
import structlog
from anyio.abc import TaskGroup, TaskStatus
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from yarl import URL

from trimtab.controller.access import Declared
from trimtab.controller.controller import Controller, Shared
from trimtab.controller.dry_run import DryRunLog
from trimtab.controller.endpoints import Endpoint, serve_endpoints
from trimtab.controller.events import EventRecorder
from trimtab.controller.explain import why_page
from trimtab.controller.history import History
from trimtab.controller.leader_election import Elector, LeaderElection, LeadershipLost
from trimtab.controller.reconciler import Reconciler
from trimtab.controller.watchdog import Watchdog
from trimtab.informers.cache import Cache
from trimtab.informers.reflector import DEFAULT_WATCH_TIMEOUT, State
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import ApiError, ConfigError, Unauthorized, Unreachable
from trimtab.kubeapi.selectors import Selector, SelectorError, SelectorLike
from trimtab.metrics.collectors import Metrics, WatchFigures
from trimtab.metrics.server import Page

_FLUSH_TIMEOUT = 1.0


class Manager:
    """Runs reconcilers, given as classes or instances, over one shared cache. It runs once.

    It serves nothing unless it is given addresses, handles no signals, and leaves structlog as the application set it.
    """

    def __init__(
        self,
        reconcilers: Iterable[Reconciler[Any] | type[Reconciler[Any]]],
        *,
        kubeconfig: str | Path | None = None,
        context: str | None = None,
        namespaces: Sequence[str] = (),
        selector: SelectorLike | None = None,
        leader_election: LeaderElection | None = None,
        dry_run: bool = False,
        metrics_bind_address: str = "0",
        health_probe_bind_address: str = "0",
        why_bind_address: str = "0",
        watch_timeout: int = DEFAULT_WATCH_TIMEOUT,
        shutdown_timeout: float = 25,
    ) -> None:
        try:
            shard = Selector.of(selector)
        except SelectorError as error:
            raise ConfigError(f"--selector: {error}") from None
        if watch_timeout < 1:
            raise ConfigError("--watch-timeout must be at least 1 s")
        instances = [entry() if isinstance(entry, type) else entry for entry in reconcilers]
        names = [reconciler.name for reconciler in instances]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise ConfigError(f"two reconcilers are called {min(repeated)}: give one of them another `name`")
        scope = [namespaces] if isinstance(namespaces, str) else namespaces
        self._declared = [(reconciler, Declared(reconciler, scope, shard)) for reconciler in instances]
        self._election = None if dry_run else leader_election
        self._shutdown_timeout = shutdown_timeout
        self._stop = anyio.Event()
        self._history = History()
        self._controllers: list[Controller] = []
        self._elector: Elector | None = None
        self._shared: Shared | None = None

        self._connection = Connection.from_kubeconfig(kubeconfig, context)
        self._connection.dry_run, self._connection.on_dry_run = dry_run, DryRunLog()
        if self._election:
            self._connection.transport.before_write = self._check_leadership
        self._cache = Cache(self._connection, watch_timeout)
        self._metrics = Metrics(self._watch_figures)
        self._metrics.ready.set_function(lambda: not self.readiness_problems())
        self._endpoints = [
            Endpoint("metrics", metrics_bind_address, {"/metrics": self._metrics_page}),
            Endpoint("health-probe", health_probe_bind_address, {"/healthz": _healthz, "/readyz": self._readyz}),
            Endpoint(
                "why", why_bind_address, {"/why": lambda query: why_page(self._controllers, self._history, query)}
            ),
        ]

    @property
    def client(self) -> Client:
        """While the manager runs: a client whose writes its cache shows at once. On a standby it cannot write."""
        return Client(self._connection)

    def readiness_problems(self) -> list[str]:
        """What `/readyz` reports. It is empty when the manager is ready."""
        if self._shared is None:
            return ["the manager is not running"]
        problems = [problem for controller in self._controllers for problem in controller.problems()]
        if self._elector:
            health = self._elector.informer.health
            if health.is_failing or health.state is not State.SYNCED:
                problems.append(health.problem or "the Lease has not been read yet")
            elif self._elector.problem and not self._elector.leading.is_set():
                problems.append(self._elector.problem)
        return list(dict.fromkeys(problems))

    def metrics(self) -> bytes:
        """What `/metrics` serves, for an application that has a server of its own."""
        return self._metrics.exposition()

    def stop(self) -> None:
        """Let the running reconciles finish, release the Lease, and make `run` return."""
        self._stop.set()

    async def run(self, *, task_status: TaskStatus[None] = anyio.TASK_STATUS_IGNORED) -> None:
        """Until `stop` or cancellation. Raises ConfigError if it cannot start, and LeadershipLost."""
        graceful = False
        try:
            async with self._connection, serve_endpoints(self._endpoints):
                await self._greet_server()
                async with anyio.create_task_group() as tasks:
                    await self._run_controllers(tasks, task_status)
                    tasks.cancel_scope.cancel()
                graceful = True
        except ExceptionGroup as group:
            raise _lone_error(group) from group.__cause__
        finally:
            self._shared = None
            for controller in self._controllers:
                controller.stop()
            if self._elector:
                await self._elector.close(release=graceful)

    def _check_leadership(self) -> None:
        if not (self._elector and self._elector.is_leader()):
            raise LeadershipLost("this process does not hold the Lease, so it may not write")

    async def _greet_server(self) -> None:
        host = URL(self._connection.server).authority
        transport, requests = self._connection.transport, self._metrics.requests
        counter = functools.cache(lambda method, code: requests.labels(code, method, host))
        transport.on_response = lambda method, code: counter(method, code).inc()
        try:
            await transport.request("GET", "/version", timeout=10)
        except Unreachable as error:
            raise ConfigError(f"{error}. Check that the cluster is up, and --kubeconfig and --context") from None
        except Unauthorized:
            raise ConfigError(f"{self._connection.server} refused our credentials: renew them") from None
        except ApiError:
            pass  # it is there; the informers will retry, and say what is wrong

    async def _run_controllers(self, tasks: TaskGroup, task_status: TaskStatus[None]) -> None:
        events = None if self._connection.dry_run else EventRecorder(self.client, self._metrics.dropped_events)
        shared = Shared(self._cache, self._metrics, events, tasks, self._history)
        self._controllers = [Controller(reconciler, declared, shared) for reconciler, declared in self._declared]
        may_work = anyio.Event()
        if self._election:
            self._elector = Elector(self._election, self._cache, self._metrics)
            may_work = self._elector.leading
        else:
            may_work.set()
        async with contextlib.AsyncExitStack() as lifespans:
            for reconciler, _ in self._declared:
                await lifespans.enter_async_context(reconciler.lifespan())
            tasks.start_soon(Watchdog(shared.running, self._metrics.loop_blocked).run, name="watchdog")
            if events:
                tasks.start_soon(events.run, name="events")
            if self._elector:
                tasks.start_soon(self._elector.run, tasks, name="leader election")
            async with anyio.create_task_group() as work:
                for controller in self._controllers:
                    work.start_soon(controller.run, may_work, name=controller.name)
                self._shared = shared
                task_status.started()
                await self._stop.wait()
                structlog.get_logger().info("Stopping", running=len(shared.running))
                for controller in self._controllers:
                    controller.stop()
                work.cancel_scope.deadline = anyio.current_time() + self._shutdown_timeout
        if events:
            with anyio.move_on_after(_FLUSH_TIMEOUT):
                await events.flush()

    def _metrics_page(self, query: Mapping[str, str]) -> Page:
        return Page(self.metrics(), 200, CONTENT_TYPE_PLAIN_0_0_4)

    def _readyz(self, query: Mapping[str, str]) -> Page:
        problems = self.readiness_problems()
        waiting = [f"{c.name} is waiting: {c.waiting_for}" for c in self._controllers if c.waiting_for]
        return Page(
            "".join(f"{line}\n" for line in [*(problems or ["ok"]), *waiting]).encode(), 503 if problems else 200
        )

    def _watch_figures(self) -> Iterator[WatchFigures]:
        for informer in self._cache.informers:
            spec, store, health = informer.spec, informer.store, informer.health
            yield WatchFigures(
                spec.kind,
                str(spec),
                store.count,
                store.size,
                len(informer.subscribers),
                health.state is State.SYNCED,
                not health.failures,
                health.heard_at,
                health.errors,
                health.lists,
            )


def _healthz(query: Mapping[str, str]) -> Page:
    """A restart cures no outage, so liveness says only that the event loop turns."""
    return Page(b"ok\n")


def _lone_error(error: Exception) -> Exception:
    while isinstance(error, ExceptionGroup) and len(error.exceptions) == 1:
        error = error.exceptions[0]
    return error


def internals_of(manager: Manager) -> tuple[Shared, list[Controller]]:
    """For `trimtab dev` and the test helpers."""
    if manager._shared is None:
        raise RuntimeError("the manager is not running")
    return manager._shared, manager._controllers
