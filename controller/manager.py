"""`Manager`: the runtime as a library, in an application's own event loop."""

import asyncio
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import TaskGroup, TaskStatus
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from yarl import URL

from trimtab.controller.access.reconciler_access import ReconcilerAccess
from trimtab.controller.background import Lifespan, WhileLeading
from trimtab.controller.controller import Controller
from trimtab.controller.election.default_lease import Work
from trimtab.controller.election.elector import Elector, LeaderElection
from trimtab.controller.election.leadership import Leadership
from trimtab.controller.first_contact import FirstContact
from trimtab.controller.observe import addresses
from trimtab.controller.observe.endpoints import Endpoint, Endpoints
from trimtab.controller.observe.events import EventRecorder
from trimtab.controller.observe.explain import why_page
from trimtab.controller.observe.history import History
from trimtab.controller.observe.request_metrics import RequestMetrics
from trimtab.controller.observe.tracing import tracer_if_wanted
from trimtab.controller.observe.watchdog import Watchdog
from trimtab.controller.parts import Part, Supervisor
from trimtab.controller.reconciler import Reconciler
from trimtab.controller.run.dry_run import DryRun
from trimtab.controller.run.offspring import pacer_of_loop
from trimtab.controller.scheduling.clock import Clock
from trimtab.controller.shared import Shared
from trimtab.controller.webhooks.hooks import Hook, split_hooks
from trimtab.controller.webhooks.options import WebhookOptions
from trimtab.informers.cache import Cache
from trimtab.informers.pacing import DEFAULT_WATCH_TIMEOUT
from trimtab.kubeapi.chain import Link
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.selectors import Selector, SelectorError, SelectorLike
from trimtab.metrics.collectors import Metrics, WatchFigures
from trimtab.metrics.server import Page


class Manager:
    """Runs reconcilers, webhooks and conversions, given as classes or instances, over one shared cache. It runs once.

    It serves nothing unless it is given addresses or webhooks, handles no signals, and leaves structlog as the
    application set it.

    Args:
        kubeconfig: By default `KUBECONFIG`, else the Pod's service account, else `~/.kube/config`.
        context: By default the kubeconfig's current one.
        namespaces: Watch only these. By default all.
        selector: Reconcile only objects with these labels. By default all.
        leader_election: Work only while holding this Lease. By default there is none, which is right for one replica.
        dry_run: Log each write and store none, with no Lease and no Events. Off by default.
        metrics_bind_address: For `/metrics`. Each address is `0` by default, which is off.
        health_probe_bind_address: For `/healthz` and `/readyz`.
        why_bind_address: For `trimtab why`.
        watch_timeout: The seconds that a watch lasts. It bounds how soon a dead connection is noticed.
        shutdown_timeout: The seconds that running reconciles get after `stop`, by default 25.
        webhook_bind_address: Where webhooks and conversions are served, if there are any. By default `:9443`.
        webhook_name: Of their Service, and of the Secret with their certificate. By default `trimtab-webhooks`.
        webhook_namespace: Of those two. By default the Pod's, or the context's.
        webhook_cert_dir: Serve the `tls.crt` and `tls.key` there. By default the replicas make their own.
        webhook_cert_lifetime: The seconds for which those are valid, by default a year.
        webhook_shutdown_delay: The seconds for which webhooks are still served after `stop`, by default 5.
    """

    def __init__(
        self,
        reconcilers: Iterable[Reconciler[Any] | type[Reconciler[Any]] | Hook],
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
        webhook_bind_address: str = addresses.DEFAULT_WEBHOOK_ADDRESS,
        webhook_name: str = addresses.DEFAULT_WEBHOOK_NAME,
        webhook_namespace: str | None = None,
        webhook_cert_dir: str | Path | None = None,
        webhook_cert_lifetime: float = addresses.DEFAULT_WEBHOOK_CERT_LIFETIME,
        webhook_shutdown_delay: float = addresses.DEFAULT_WEBHOOK_SHUTDOWN_DELAY,
    ) -> None:
        if watch_timeout < 1:
            raise ConfigError("--watch-timeout must be at least 1 s")
        instances, self._hooks = split_hooks(reconcilers)
        self._webhook_options = WebhookOptions(
            bind_address=webhook_bind_address,
            name=webhook_name,
            namespace=webhook_namespace,
            cert_dir=webhook_cert_dir,
            cert_lifetime=webhook_cert_lifetime,
            shutdown_delay=webhook_shutdown_delay,
        )
        namespaces = [namespaces] if isinstance(namespaces, str) else namespaces
        self._declared = _declare(instances, namespaces, selector)
        self._work = Work(
            sorted(entry.name for entry in instances), sorted(set(namespaces)), str(Selector.of(selector))
        )
        if dry_run:
            _require_dry_run_support(instances)
        self._dry_run = dry_run
        self._election = None if dry_run else leader_election
        self._leadership = Leadership()
        self._supervisor = Supervisor(shutdown_timeout)
        self._clock = Clock()
        self._history = History()
        self._parts: list[Part] = []
        self._controllers: list[Controller] = []
        self._shared: Shared | None = None

        self._metrics = Metrics(self._watch_figures)
        self._metrics.ready.set_function(lambda: not self.readiness_problems())
        self._connection = connection = Connection.from_kubeconfig(kubeconfig, context)
        self._guards: list[Link] = [DryRun()] if dry_run else [self._leadership] if self._election else []
        connection.add(*self._guards, RequestMetrics(self._metrics.requests, lambda: URL(connection.server).authority))
        self._cache = Cache(connection, watch_timeout)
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
        return Client(self._connection.branch(lane="application"))

    def readiness_problems(self) -> list[str]:
        """What `/readyz` reports. It is empty when the manager is ready."""
        if self._shared is None:
            return ["the manager is not running"]
        return list(dict.fromkeys(problem for part in self._parts for problem in part.problems()))

    def metrics(self) -> bytes:
        """What `/metrics` serves, for an application that has a server of its own."""
        return self._metrics.exposition()

    def stop(self) -> None:
        """Let the running reconciles finish, release the Lease, and make `run` return."""
        self._supervisor.stop()

    async def run(self, *, task_status: TaskStatus[None] = anyio.TASK_STATUS_IGNORED) -> None:
        """Until `stop` or cancellation. Raises ConfigError if it cannot start, and LeadershipLost."""
        try:
            async with self._connection, anyio.create_task_group() as tasks:
                shared = self._share(tasks)
                self._parts = list(self._make_parts(shared))

                def started() -> None:
                    self._shared = shared
                    task_status.started()

                await self._supervisor.run(self._parts, shared.leading, started)
                tasks.cancel_scope.cancel()
        except ExceptionGroup as group:
            error = _lone_error(group)
            raise error from error.__cause__
        finally:
            self._shared = None

    def _share(self, tasks: TaskGroup) -> Shared:
        metrics = self._metrics
        events = None if self._dry_run else EventRecorder(self._connection, metrics.dropped_events)
        # Other clusters' addresses come from Secrets, and there is no end to their number.
        remote_links = [*self._guards, RequestMetrics(metrics.requests, lambda: "(another cluster)")]
        if tracer := tracer_if_wanted():
            self._connection.add(tracer)  # outermost, so that the cache takes a write within that write's span
            remote_links.insert(0, tracer)
        pacer, history = pacer_of_loop(), self._history
        shared = Shared(
            self._cache, metrics, events, tasks, self._clock, pacer, history, remote_links, self._dry_run, tracer
        )
        if not self._election:
            shared.leading.set()
        return shared

    def _make_parts(self, shared: Shared) -> Iterator[Part]:
        """In the order of their start. They close in reverse, so the Lease is held until all work is over."""
        controllers = self._controllers = [Controller(*declared, shared) for declared in self._declared]
        leading = [
            WhileLeading(controller, shared)
            for controller in controllers
            if type(controller.reconciler).while_leading is not Reconciler.while_leading and not self._dry_run
        ]

        async def work_is_over() -> bool:
            if any(c.workers.busy for c in controllers) or any(part.is_running for part in leading):
                return False
            await asyncio.gather(*(controller.workers.idle() for controller in controllers))  # their threads
            return True

        if shared.tracer:
            yield shared.tracer
        yield Endpoints(self._endpoints)
        yield FirstContact(self._connection)
        yield Watchdog(shared.pacer, self._metrics.loop_blocked)
        if self._hooks:
            from trimtab.controller.webhooks.serving import webhook_parts  # only an operator that has any pays for it

            reconcilers = [controller.reconciler for controller in controllers]
            yield from webhook_parts(self._hooks, self._webhook_options, shared, self._work.namespaces, reconcilers)
        if self._election:
            yield Elector(self._election, self._leadership, shared, self._work, work_is_over)
        if shared.events:
            yield shared.events
        yield from map(Lifespan, controllers)
        yield from leading
        yield from controllers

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
                informer.is_readable,
                not health.failures,
                health.heard_at,
                health.errors,
                health.lists,
            )


def _declare(
    reconcilers: list[Reconciler[Any]], namespaces: Sequence[str], selector: SelectorLike | None
) -> list[tuple[Reconciler[Any], ReconcilerAccess]]:
    try:
        shard = Selector.of(selector)
    except SelectorError as error:
        raise ConfigError(f"--selector: {error}") from None
    names = [reconciler.name for reconciler in reconcilers]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise ConfigError(f"two reconcilers are called {min(repeated)}: give one of them another `name`")
    return [(reconciler, ReconcilerAccess(reconciler, namespaces, shard)) for reconciler in reconcilers]


def _require_dry_run_support(reconcilers: list[Reconciler[Any]]) -> None:
    for reconciler in reconcilers:
        if not reconciler.supports_dry_run:
            raise ConfigError(
                f"a dry run holds back only what {reconciler.name} sends to the cluster: make it skip its other side "
                f"effects when ctx.dry_run is true, and then give {type(reconciler).__name__} supports_dry_run = True"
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


def prepare_for_test(manager: Manager, clock: Clock, *links: Link) -> None:
    """Before it runs."""
    manager._clock = clock
    manager._connection.add(*links)
