"""`Environment`: one test's namespace, client and running reconcilers."""

import asyncio
import contextlib
import inspect
import math
import time
import uuid
from collections.abc import Awaitable, Callable
from datetime import timedelta
from pathlib import Path
from typing import Any, Self, TypeVar, cast, overload

import anyio
import yaml

from trimtab.controller.manager import Manager, internals_of, prepare_for_test
from trimtab.controller.manifests.files import load_manifests
from trimtab.controller.manifests.readiness import PENDING
from trimtab.controller.reconciler import Reconciler
from trimtab.controller.testing.identity import restricted_identity
from trimtab.controller.testing.movable_clock import MovableClock
from trimtab.controller.testing.ready_statuses import ready_status
from trimtab.controller.testing.restoring import is_exported
from trimtab.controller.testing.runs import LastRun, Runs
from trimtab.controller.testing.seeding import apply_manifests, crds_to_install, install_crds, models_of
from trimtab.controller.testing.settling import settle, unsettled, until_idle
from trimtab.controller.testing.stage import Stage
from trimtab.controller.testing.webhooks import Registrations
from trimtab.controller.webhooks.hooks import Hook, Hooks, is_hook, split_hooks
from trimtab.kubeapi.builtin.core_v1 import Event
from trimtab.kubeapi.chain import AfterWrite
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.codec import document_of, to_dict
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.discovery import Discovery
from trimtab.kubeapi.errors import KindNotServed, NotFound
from trimtab.kubeapi.official_models import own
from trimtab.kubeapi.resources import Key, Object, ObjectT, key_of, kind_of, unstructured_model
from trimtab.kubeapi.writes import Manifest

T = TypeVar("T")

TIMEOUT = 30.0
_POLL = 0.02
_FIRST_RUN = 2.0
_FIRST_LISTS = 5.0  # a test may be holding one back


class Environment:
    """One test's namespace, client and running reconcilers: `async with Environment(kubeconfig) as kube`.

    On leaving, it lets the reconcilers finalize what the test has made, stops them, and deletes what is left.
    """

    kubeconfig: str | Path | None
    """The path that it was given. None stands for the usual one."""
    namespace: str
    """The test's own, which is the default for its client and its managers."""
    client: Client
    """An administrator's."""

    def __init__(self, kubeconfig: str | Path | None) -> None:
        self.kubeconfig = kubeconfig
        self.namespace = f"test-{uuid.uuid4().hex[:12]}"
        self._connection = Connection.from_kubeconfig(kubeconfig, None)
        self._stage = Stage(Client(self._connection.branch(field_manager="test")), self.namespace)
        self._connection.add(AfterWrite(self._stage.note))
        self.client = Client(self._connection.branch(field_manager="test", namespace=self.namespace))
        self._webhooks = Registrations(self._stage.client, self.namespace)
        self._running: dict[Manager, asyncio.Task[None]] = {}
        self._restart: asyncio.Task[None] | None = None  # a crash that `check_convergence` has caused
        self._runs = Runs()
        self._clock = MovableClock()
        self._namespaces = [self.namespace]

    async def __aenter__(self) -> Self:
        await self._connection.__aenter__()
        await self._stage.open()
        return self

    async def __aexit__(self, *_: object) -> None:
        async with contextlib.AsyncExitStack() as stack:
            stack.callback(self._runs.warn_of_unseen)
            stack.push_async_exit(self._connection)
            stack.push_async_callback(self._stage.clear)
            stack.push_async_callback(self._webhooks.remove_all)
            for manager in list(self._running):
                stack.push_async_callback(self.stop, manager)
            await self._stage.let_finalize(self._live())

    async def install_crds(self, *sources: type[Object] | Hook) -> None:
        """Generate CRDs from models, and from a `Conversion` where versions differ, and install them.

        A kind that is `external` gets a stand-in with no validation, unless the cluster has its CRD.
        """
        models = [cast(type[Object], source) for source in sources if not is_hook(source)]
        await self._install_crds([], Hooks(filter(is_hook, sources)), models)

    async def apply(self, *manifests: Manifest | str | Path) -> None:
        """Store models, dicts, files or folders, with their statuses, in any order. A capture is loaded whole."""
        groups = (load_manifests([Path(m)]) if isinstance(m, str | Path) else [to_dict(own(m))] for m in manifests)
        loaded = [manifest for group in groups for manifest in group]
        await apply_manifests(self.client, loaded)
        captured = {key_of(manifest).namespace for manifest in loaded if is_exported(manifest)}
        self._namespaces += sorted(captured - {"", *self._namespaces})

    async def start(
        self,
        *reconcilers: Reconciler[Any] | type[Reconciler[Any]] | Hook,
        install_crds: bool = True,
        rbac: bool = False,
        register_webhooks: bool = True,
        **options: Any,
    ) -> Manager:
        """Run reconcilers, webhooks and conversions until the test ends.

        Args:
            install_crds: First install the CRDs of all their kinds. On by default.
            rbac: Run with just the permissions that `trimtab manifests rbac` prints. By default, as an administrator.
            register_webhooks: Have the API server call the webhooks and conversions until `stop`. On by default.
            options: Those of `Manager`. `namespaces` is by default the test's, and those of a capture that has been
                applied; `[]` is all.
        """
        instances, hooks = split_hooks(reconcilers)
        if install_crds:
            await self._install_crds(instances, hooks, [])
        defaults = {"kubeconfig": self.kubeconfig, "namespaces": self._namespaces, "shutdown_timeout": 2}
        chosen: dict[str, Any] = {**defaults, "webhook_shutdown_delay": 0, **options}
        registration = await self._webhooks.prepare(hooks, chosen) if hooks and register_webhooks else None
        chosen |= registration.options if registration else {}
        manager = Manager([*instances, *hooks.instances], **chosen)
        identity = [await restricted_identity(self.client, instances, hooks, chosen)] if rbac else []
        prepare_for_test(manager, self._clock, AfterWrite(self._stage.note), *identity)
        started = _Started(lambda: internals_of(manager)[0].observers.append(self._runs.note))
        task = asyncio.create_task(manager.run(task_status=started))
        await asyncio.wait([task, started.future], return_when=asyncio.FIRST_COMPLETED)
        if task.done():
            task.result()
        self._running[manager] = task
        if registration:
            await self._webhooks.complete(manager, registration, chosen["namespaces"])
        with contextlib.suppress(AssertionError):  # so that what the test makes next is a change, not part of the start
            await self.wait_until(lambda: task.done() or _has_listed(manager), timeout=_FIRST_LISTS)
        return manager

    async def stop(self, manager: Manager) -> None:
        """Stop it gracefully, and raise what it ended with."""
        manager.stop()
        try:
            await self._running.pop(manager)
        finally:
            await self._webhooks.remove(manager)

    async def kill(self, manager: Manager) -> None:
        """End it as a crash would: running reconciles are cut short, no status is saved, and no Lease is released.

        Its webhooks stay registered, and so fail, until the next `start` with webhooks or the test's end.
        """
        task = self._running.pop(manager)
        self._webhooks.abandon(manager)
        if not task.done():
            shared, controllers = internals_of(manager)
            for cache in (shared.cache, *(cache for c in controllers for cache in c.remotes.caches)):
                cache.connection.transport.pools.refuse_requests()  # not even a `finally` reaches the cluster
        task.cancel()
        await asyncio.wait([task])

    async def settle(self, *, timeout: float = TIMEOUT) -> None:
        """Wait until the reconcilers have seen everything and have nothing to do. Then check what must not happen."""
        with anyio.move_on_after(timeout):
            while True:
                if self._restart:
                    await asyncio.shield(self._restart)
                before, managers = self._runs.count, list(self._running)
                await self._stage.at_rest()
                for manager in managers:
                    await self._settle(manager)
                is_same = managers == list(self._running) and (not self._restart or self._restart.done())
                if is_same and self._stage.is_at_rest and (len(managers) < 2 or self._runs.count == before):
                    return
        busy = "; ".join(entry for manager in self._running for entry in unsettled(manager)) or "a cache is behind"
        raise AssertionError(f"not at rest after {timeout:g} s: {busy}{self._diagnosis()}")

    async def advance(self, duration: timedelta | float, *, timeout: float = TIMEOUT) -> None:
        """Move the clock of `ctx.now()`, `Requeue`, `retry_after` and backoff. Run what falls due, and settle.

        Leases, timeouts and the API server's own timestamps keep real time. `timeout` is for each step.
        """
        left = duration.total_seconds() if isinstance(duration, timedelta) else float(duration)
        if not 0 <= left < math.inf:
            raise ValueError("the clock moves only forward, and by a finite time")
        await self.settle(timeout=timeout)
        while (step := self._clock.until_next_timer()) <= left:
            left, writes = left - step, self._stage.writes
            self._clock.move(step)
            await until_idle(list(self._running), timeout)
            if self._stage.writes != writes:
                await self.settle(timeout=timeout)
        self._clock.move(left)
        await self.settle(timeout=timeout)

    async def make_ready(self, obj: ObjectT) -> ObjectT:
        """Write the status that Kubernetes would once a workload, Job, Pod, claim or load balancer is up or done.

        The object only names it, and need not exist yet. It returns the object with that status.
        """
        kind, (namespace, name) = kind_of(obj), key_of(obj)
        model = type(obj) if hasattr(type(obj), "__kind__") else unstructured_model(kind)
        live = await self.wait_for(model, name, namespace=namespace or None)
        return cast(ObjectT, await self.client.patch(live, {"status": ready_status(to_dict(live))}, status=True))

    async def outcome(
        self, model: type[Object], name: str, *, namespace: str | None = None, reconciler: str | None = None
    ) -> LastRun:
        """How the object's last run ended, once it has had one and the reconcilers have settled.

        If several reconcile its kind, `reconciler` names one; by default it is the one that ran last.
        """
        kind = kind_of(model)
        key = Key((namespace or self.namespace) if kind.namespaced else "", name)
        await self._poll(
            lambda: self._runs.last(kind.name, key, reconciler), TIMEOUT, lambda: f"{kind.name} {key} has had no run"
        )
        with contextlib.suppress(AssertionError):  # another object may be busy for ever
            await self.settle(timeout=_FIRST_LISTS)
        return self._runs.ask(kind.name, key, reconciler)

    async def wait_for(
        self,
        model: type[ObjectT],
        name: str,
        condition: Callable[[ObjectT], object] = lambda obj: True,
        *,
        namespace: str | None = None,
        timeout: float = TIMEOUT,
    ) -> ObjectT:
        """The object, once it exists and the condition holds. A condition that raises does not hold yet."""
        last: ObjectT | None = None
        first_run_due = time.monotonic() + min(_FIRST_RUN, timeout / 2)

        async def holds() -> list[ObjectT]:
            nonlocal last
            last = await self._find(model, name, namespace)
            if last is None or (time.monotonic() < first_run_due and self._awaits_first_run(last)):
                return []
            return [last] if condition(last) else []

        def describe() -> str:
            state = f"It is:\n{_shown(last)}" if last is not None else "It does not exist."
            return f"{kind_of(model).name} {name} did not come to meet {_source_of(condition)}\n{state}"

        return cast(ObjectT, (await self._poll(holds, timeout, describe))[0])

    async def wait_until_gone(
        self, model: type[ObjectT], name: str, *, namespace: str | None = None, timeout: float = TIMEOUT
    ) -> None:
        """Return once the object does not exist."""
        last: ObjectT | None = None

        async def is_gone() -> bool:
            nonlocal last
            return (last := await self._find(model, name, namespace)) is None

        await self._poll(is_gone, timeout, lambda: f"{kind_of(model).name} {name} did not go. It is:\n{_shown(last)}")

    @overload
    async def wait_until(self, condition: Callable[[], Awaitable[T]], *, timeout: float = TIMEOUT) -> T: ...
    @overload
    async def wait_until(self, condition: Callable[[], T], *, timeout: float = TIMEOUT) -> T: ...
    async def wait_until(self, condition: Callable[[], Any], *, timeout: float = TIMEOUT) -> Any:
        """The first true value of a function, which may be async."""
        return await self._poll(condition, timeout, lambda: f"this did not come to hold: {_source_of(condition)}")

    async def events(self, model: type[ObjectT], name: str, *, namespace: str | None = None) -> list[Event]:
        """The Events on an object, oldest first. They are sent in the background, so call `settle` first."""
        metadata = to_dict(await self.client.get(model, name, namespace=namespace))["metadata"]
        fields = f"involvedObject.uid={metadata['uid']}"
        return await self.client.list(Event, namespace=metadata.get("namespace", "default"), fields=fields)

    async def _settle(self, manager: Manager) -> None:
        if (task := self._running.get(manager)) is None:
            return
        settling = asyncio.create_task(settle(manager))
        try:
            await asyncio.wait([task, settling], return_when=asyncio.FIRST_COMPLETED)
        finally:
            settling.cancel()
        failure = settling.exception() if settling.done() else None
        if manager not in self._running:  # it was killed meanwhile
            return
        if task.done():  # a manager that has died does nothing, and is not at rest
            raise AssertionError(f"the manager has ended{self._diagnosis()}") from _ending_of(task)
        if failure:
            raise failure

    async def _poll(self, condition: Callable[[], Any], timeout: float, describe: Callable[[], str]) -> Any:
        raised = ""
        with anyio.move_on_after(timeout):
            while True:
                try:
                    value = condition()
                    if value := await value if inspect.isawaitable(value) else value:
                        return value
                    raised = ""
                except (AssertionError, AttributeError, LookupError, TypeError, NotFound, KindNotServed) as error:
                    raised = f"\nThe condition raised {error!r}"
                await anyio.sleep(_POLL)
        raise AssertionError(f"after {timeout:g} s, {describe()}{raised}{self._diagnosis()}")

    def _diagnosis(self) -> str:
        lines = [f"Not ready: {problem}" for manager in self._running for problem in manager.readiness_problems()]
        lines += [f"A manager ended with {_ending_of(task)!r}" for task in self._running.values() if task.done()]
        return "".join(
            f"\n{line}" for line in dict.fromkeys([*lines, *self._runs.described()]) or ["No reconcile has run."]
        )

    def _awaits_first_run(self, obj: Object) -> bool:
        """The CRD's default condition must not pass for the reconciler's, as in a wait for `status.conditions`."""
        document = document_of(obj)
        is_pending = document is not None and PENDING["message"].encode() in document.raw
        controllers = (controller for manager in self._live() for controller in internals_of(manager)[1])
        return is_pending and any(controller.declared.kind.name == kind_of(obj).name for controller in controllers)

    def _live(self) -> list[Manager]:
        return [manager for manager, task in self._running.items() if not task.done()]

    async def _install_crds(self, reconcilers: list[Reconciler[Any]], hooks: Hooks, models: list[type[Object]]) -> None:
        every = [*models_of(reconcilers), *hooks.models, *models]
        ours = {kind_of(model).name for model in every if not kind_of(model).external}
        generated = crds_to_install(reconcilers, hooks, models=models)
        crds = [crd for crd in generated if crd["spec"]["names"]["kind"] in ours or await self._lacks(crd)]
        await install_crds(self.client, crds)

    async def _find(self, model: type[ObjectT], name: str, namespace: str | None) -> ObjectT | None:
        try:
            return await self.client.get(model, name, namespace=namespace)
        except NotFound:
            return None

    async def _lacks(self, crd: dict[str, Any]) -> bool:
        """By its kind, since the plural of another project's kind is only a guess."""
        discovery = Discovery(self._connection.transport)  # the client's own would remember that it is missing
        return not await discovery.versions_of(crd["spec"]["group"], crd["spec"]["names"]["kind"])


def _has_listed(manager: Manager) -> bool:
    return all(controller.is_filled or controller.waiting_for for controller in internals_of(manager)[1])


def _ending_of(task: asyncio.Task[None]) -> BaseException | None:
    return asyncio.CancelledError() if task.cancelled() else task.exception()


class _Started:
    def __init__(self, callback: Callable[[], None]) -> None:
        self.future: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._callback = callback

    def started(self, value: None = None) -> None:
        self._callback()
        self.future.set_result(None)


def _shown(obj: Object | None) -> str:
    if obj is None or kind_of(obj).is_secret:
        return repr(obj)
    content = to_dict(obj)
    content["metadata"].pop("managedFields", None)
    return yaml.safe_dump(content, sort_keys=False).rstrip()


def _source_of(condition: Callable[..., object]) -> str:
    try:
        return f"the condition in: {inspect.getsource(condition).strip()}"
    except (OSError, TypeError):
        return repr(condition)
