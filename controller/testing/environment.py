"""`Environment`: one test's namespace, client and running reconcilers."""

import asyncio
import contextlib
import inspect
import uuid
from collections import deque
from collections.abc import Awaitable, Callable
from datetime import datetime
from pathlib import Path
from typing import Any, Self, TypeVar, cast, overload

import anyio
import yaml

from trimtab.controller.manager import Manager, internals_of
from trimtab.controller.manifests.files import load_manifests
from trimtab.controller.observe.history import RunRecord
from trimtab.controller.reconciler import Reconciler
from trimtab.controller.testing.seeding import apply_manifests, crds_to_install, install_crds, models_of
from trimtab.controller.testing.settling import settle, unsettled
from trimtab.kubeapi.builtin.core_v1 import Event, Namespace
from trimtab.kubeapi.chain import AfterWrite
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.codec import to_dict
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import Conflict, Invalid, KindNotServed, NotFound
from trimtab.kubeapi.meta import ObjectMeta
from trimtab.kubeapi.resources import Object, ObjectT, Resource, kind_of
from trimtab.kubeapi.writes import Manifest, WriteResult

T = TypeVar("T")

TIMEOUT = 30.0
_POLL = 0.02
_FIRST_LISTS = 5.0  # a test may be holding one back


class Environment:
    """`async with Environment(kubeconfig) as kube`. On leaving, it stops its managers and deletes what was created."""

    def __init__(self, kubeconfig: str | Path | None) -> None:
        self.kubeconfig = kubeconfig
        self.namespace = f"test-{uuid.uuid4().hex[:12]}"
        self._connection = Connection.from_kubeconfig(kubeconfig, None)
        self._connection.add(AfterWrite(self._remember))
        self.client = Client(self._connection.branch(field_manager="test", namespace=self.namespace))
        self._running: dict[Manager, asyncio.Task[None]] = {}
        self._created: dict[str, dict[str, Any]] = {}
        self._began: datetime | None = None
        self._runs: deque[tuple[RunRecord, Exception | None]] = deque(maxlen=5)

    async def __aenter__(self) -> Self:
        await self._connection.__aenter__()
        namespace = await self.client.create(Namespace(metadata=ObjectMeta(name=self.namespace)))
        self._began = namespace.metadata.creation_timestamp
        return self

    async def __aexit__(self, *_: object) -> None:
        async with contextlib.AsyncExitStack() as stack:
            stack.push_async_exit(self._connection)
            stack.push_async_callback(self._delete_created)
            for manager in list(self._running):
                stack.push_async_callback(self.stop, manager)

    async def install_crds(self, *models: type[Object]) -> None:
        """Generated from the models. A stand-in never replaces a CRD that the cluster has."""
        ours = {kind_of(model).name for model in models if not kind_of(model).external}
        crds = [
            crd for crd in crds_to_install(models) if crd["spec"]["names"]["kind"] in ours or await self._lacks(crd)
        ]
        await install_crds(self.client, crds)

    async def apply(self, *manifests: Manifest | str | Path) -> None:
        """Models, dicts, files or folders, with their statuses, in any order."""
        loaded = (load_manifests([Path(m)]) if isinstance(m, str | Path) else [to_dict(m)] for m in manifests)
        await apply_manifests(self.client, [manifest for group in loaded for manifest in group])

    async def start(
        self, *reconcilers: Reconciler[Any] | type[Reconciler[Any]], install_crds: bool = True, **options: Any
    ) -> Manager:
        """Run reconcilers until the test ends. `options` are Manager's; `namespaces` is by default this test's."""
        instances = [entry() if isinstance(entry, type) else entry for entry in reconcilers]
        if install_crds:
            await self.install_crds(*models_of(instances))
        defaults = {"kubeconfig": self.kubeconfig, "namespaces": [self.namespace], "shutdown_timeout": 2}
        manager = Manager(instances, **cast(dict[str, Any], defaults | options))
        started = _Started(lambda: self._observe(manager))
        task = asyncio.create_task(manager.run(task_status=started))
        await asyncio.wait([task, started.future], return_when=asyncio.FIRST_COMPLETED)
        if task.done():
            task.result()
        self._running[manager] = task
        with contextlib.suppress(AssertionError):  # so that what the test makes next is a change, not part of the start
            await self.wait_until(lambda: task.done() or _has_listed(manager), timeout=_FIRST_LISTS)
        return manager

    async def stop(self, manager: Manager) -> None:
        """Stop it gracefully, and raise what it ended with."""
        manager.stop()
        await self._running.pop(manager)

    async def kill(self, manager: Manager) -> None:
        """End it as a crash would: running reconciles are cut short, no status is saved, and no Lease is released."""
        task = self._running.pop(manager)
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
                before = list(self._runs)
                for manager in self._running:
                    await self._settle(manager)
                if len(self._running) < 2 or list(self._runs) == before:
                    return
        busy = "; ".join(entry for manager in self._running for entry in unsettled(manager)) or "a cache is behind"
        raise AssertionError(f"not at rest after {timeout:g} s: {busy}{self._diagnosis()}")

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

        async def holds() -> list[ObjectT]:
            nonlocal last
            last = await self._find(model, name, namespace)
            return [last] if last is not None and condition(last) else []

        def describe() -> str:
            state = f"It is:\n{_shown(last)}" if last is not None else "It does not exist."
            return f"{kind_of(model).name} {name} did not come to meet {_source_of(condition)}\n{state}"

        return cast(ObjectT, (await self._poll(holds, timeout, describe))[0])

    async def wait_until_gone(
        self, model: type[ObjectT], name: str, *, namespace: str | None = None, timeout: float = TIMEOUT
    ) -> None:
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
        """The Events on an object, oldest first. Call `settle` first."""
        metadata = to_dict(await self.client.get(model, name, namespace=namespace))["metadata"]
        fields = f"involvedObject.uid={metadata['uid']}"
        return await self.client.list(Event, namespace=metadata.get("namespace", "default"), fields=fields)

    async def _settle(self, manager: Manager) -> None:
        task = self._running[manager]
        settling = asyncio.create_task(settle(manager))
        try:
            await asyncio.wait([task, settling], return_when=asyncio.FIRST_COMPLETED)
        finally:
            settling.cancel()
        failure = settling.exception() if settling.done() else None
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
        for record, error in self._runs:
            ending = f"{record.outcome} ({error!r})" if error else record.outcome
            lines.append(f"Recent run: {record.controller} on {record.kind} {record.key}: {ending}")
        return "".join(f"\n{line}" for line in dict.fromkeys(lines) or ["No reconcile has run."])

    def _observe(self, manager: Manager) -> None:
        shared, _ = internals_of(manager)
        shared.observers.append(lambda record, error: self._runs.append((record, error)))
        shared.cache.connection.add(AfterWrite(self._remember))

    async def _find(self, model: type[ObjectT], name: str, namespace: str | None) -> ObjectT | None:
        try:
            return await self.client.get(model, name, namespace=namespace)
        except NotFound:
            return None

    async def _lacks(self, crd: dict[str, Any]) -> bool:
        try:
            path = f"/apis/apiextensions.k8s.io/v1/customresourcedefinitions/{crd['metadata']['name']}"
            return not await self.client.request("GET", path)
        except NotFound:
            return True

    async def _remember(self, result: WriteResult) -> None:
        write = result.write
        if result.gone and not write.dry_run:
            self._created.pop(result.uid, None)
            return
        if write.verb not in ("create", "apply") or write.dry_run or not result.returned_object:
            return
        # Another test may name the same namespace, and without a namespace controller a deleted one never goes.
        if write.resource.kind == "Namespace" and result.key.name != self.namespace:
            return
        # An apply may have met an object that was there before the test.
        created = result.stored().parse(_Metadata).metadata.creation_timestamp
        if write.verb == "create" or (
            write.resource.kind != "CustomResourceDefinition" and _since(created, self._began)
        ):
            metadata = {"namespace": result.key.namespace, "name": result.key.name, "uid": result.uid}
            self._created[result.uid] = {
                "apiVersion": write.resource.api_version,
                "kind": write.resource.kind,
                "metadata": metadata,
            }

    async def _delete_created(self) -> None:
        for obj in reversed(list(self._created.values())):
            with contextlib.suppress(NotFound, KindNotServed, Conflict, Invalid):
                if obj["kind"] not in ("Event", "Namespace", "CustomResourceDefinition"):
                    await self.client.patch(obj, {"metadata": {"uid": obj["metadata"]["uid"], "finalizers": None}})
                await self.client.delete(obj)


class _Metadata(Resource):
    pass


def _has_listed(manager: Manager) -> bool:
    return all(controller.is_filled or controller.waiting_for for controller in internals_of(manager)[1])


def _ending_of(task: asyncio.Task[None]) -> BaseException | None:
    return asyncio.CancelledError() if task.cancelled() else task.exception()


def _since(moment: datetime | None, start: datetime | None) -> bool:
    return bool(moment and start and moment >= start)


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
