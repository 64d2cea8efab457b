"""Checks that reconcilers reach the same end state whatever goes wrong on the way.

A crash cancels the manager and starts new instances, so only state in class attributes or modules survives it. Writes
are told apart by verb, resource and count: a fault planned for a write that a play does not make strikes nothing.
"""

import asyncio
import inspect
from collections import Counter
from collections.abc import Awaitable, Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

from trimtab.controller.reconciler import Reconciler
from trimtab.controller.testing.control_plane import ControlPlane
from trimtab.controller.testing.end_state import differences, normalised, normalised_outside, objects_of
from trimtab.controller.testing.environment import TIMEOUT, Environment
from trimtab.controller.testing.fault_proxy import FaultProxy
from trimtab.controller.testing.faults import RequestRecord
from trimtab.controller.testing.seeding import models_of
from trimtab.controller.webhooks.hooks import Hook, split_hooks
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.resources import kind_of

Step = Callable[[Environment], Awaitable[object]]
Factory = Callable[[], Reconciler[Any] | Hook]

_EVENT_DELAY = 0.2


class _Plan(NamedTuple):
    fault: Literal["no fault", "a crash before", "a crash after", "a lost response to", "delayed watch events"]
    write: tuple[str, str, str] = ("", "", "")  # verb, resource, subresource
    position: int = 0  # among such writes


async def check_convergence(
    control_plane: ControlPlane,
    reconcilers: Sequence[Factory],
    steps: Sequence[Step],
    *,
    ignore: Sequence[str] = (),
    reset_outside: Callable[[], object] | None = None,
    read_outside: Callable[[], object] | None = None,
    timeout: float = TIMEOUT,
    **options: Any,
) -> list[str]:
    """Play the steps cleanly, then with a crash before and after each write, its response lost, and events delayed.

    Each play has a fresh namespace, and comes to rest after each step. It raises AssertionError naming each write at
    which the end state differs or never comes, and otherwise returns the faults that struck.

    Args:
        reconcilers: Classes, or functions that make an instance. Webhooks and conversions can be among them.
        ignore: Patterns of field paths that may differ, such as `data.password`. By default none.
        reset_outside: Empties the state outside the cluster before each play. It may be async. By default none.
        read_outside: Gives that state as JSON-like data, to be compared too. It may be async. By default none.
        timeout: The seconds that a play has to come to rest after a step, by default 30.
        options: Those of `kube.start`.
    """
    async with Environment(control_plane.kubeconfig) as kube:
        await kube._install_crds(*split_hooks(make() for make in reconcilers), [])

    async def play(plan: _Plan) -> "_Play":
        await _call(reset_outside)
        async with FaultProxy(control_plane) as proxy, Environment(control_plane.kubeconfig) as kube:
            kube._runs.is_quiet = plan.fault != "no fault"
            played = _Play(plan, proxy, kube, reconcilers, options)
            await played.run(steps, timeout)
            played.state |= normalised_outside(await _call(read_outside), kube.namespace)
        return played

    clean = await play(_Plan("no fault"))
    if clean.problem:
        raise AssertionError(f"with no fault: {clean.problem}")
    if not clean.writes:
        raise AssertionError(
            f"the reconcilers wrote nothing in this scenario, so there is nothing to check{clean.runs}"
        )
    struck: list[str] = []
    reports: list[str] = []
    for plan in _plans(clean.writes):
        played = await play(plan)
        struck += [played.description] if played.description else []
        problems = [played.problem] if played.problem else list(differences(clean.state, played.state, ignore))
        if problems and not reports and not played.problem:
            _require_same(clean, await play(_Plan("no fault")), ignore)
        if problems:
            reports.append(f"with {played.description or 'no fault'}:" + "".join(f"\n  {p}" for p in problems[:5]))
    if reports:
        raise AssertionError("the reconcilers do not converge\n" + "\n".join(reports))
    return struck


async def _call(function: Callable[[], object] | None) -> object:
    result = function() if function else None
    return await result if inspect.isawaitable(result) else result


def _require_same(first: "_Play", second: "_Play", ignore: Sequence[str]) -> None:
    if problems := list(differences(first.state, second.state, ignore)):
        raise AssertionError(
            "two clean plays end differently, so no fault is to blame. If these fields are generated, as a password "
            "is, name their paths in ignore=" + "".join(f"\n  {problem}" for problem in problems[:10])
        )


def _plans(writes: Sequence[RequestRecord]) -> Iterator[_Plan]:
    seen: Counter[tuple[str, str, str]] = Counter()
    for record in writes:
        write = (record.verb, record.resource, record.subresource)
        yield _Plan("a crash before", write, seen[write])
        yield _Plan("a crash after", write, seen[write])
        yield _Plan("a lost response to", write, seen[write])
        seen[write] += 1
    yield _Plan("delayed watch events")


def _changes_state(record: RequestRecord) -> bool:
    return record.resource != "events" and "dryRun" not in record.query


class _Play:
    def __init__(
        self, plan: _Plan, proxy: FaultProxy, kube: Environment, reconcilers: Sequence[Factory], options: dict[str, Any]
    ) -> None:
        self.problem = self.description = self.runs = ""
        self.state: dict[str, Json] = {}
        self.writes: list[RequestRecord] = []
        self._plan, self._proxy, self._kube = plan, proxy, kube
        self._reconcilers, self._options = reconcilers, options
        self._started = asyncio.Event()

    async def run(self, steps: Sequence[Step], timeout: float) -> None:
        reconcilers, hooks = split_hooks(make() for make in self._reconcilers)
        kinds = list({kind_of(model): None for model in models_of(reconcilers)})
        if hooks:  # as if by another replica, so that a crash fails none of a step's writes
            options = {name: value for name, value in self._options.items() if name != "leader_election"}
            await self._kube.start(*hooks.instances, **{"install_crds": False, **options})
        there_before = await objects_of(self._kube.client, kinds)
        self._arm()
        await self._start()
        try:
            await self._kube.settle(timeout=timeout)
            for step in steps:
                await step(self._kube)
                await self._kube.settle(timeout=timeout)
        except AssertionError as error:
            self.problem = str(error)
        finally:
            self._proxy.clear()
            if self._kube._restart:
                await self._kube._restart
        self.runs = self._kube._diagnosis()
        objects = [obj for uid, obj in (await objects_of(self._kube.client, kinds)).items() if uid not in there_before]
        self.state = normalised(objects, self._kube.namespace)
        self.writes = [record for record in self._proxy.writes if _changes_state(record)]

    def _arm(self) -> None:
        fault, (verb, resource, subresource), position = self._plan
        if fault == "delayed watch events":
            self._proxy.delay_events(_EVENT_DELAY)
            self.description = fault
        elif fault != "no fault":
            self._proxy.intercept(
                self._strike,
                when="before" if fault == "a crash before" else "after",
                abort=True,
                verb=verb,
                resource=resource,
                subresource=subresource,
                where=_changes_state,
                after=position,
                times=1,
            )

    async def _strike(self, record: RequestRecord) -> None:
        write = str(record).replace(f"{self._kube.namespace}/", "").replace(self._kube.namespace, "").strip()
        self.description = f"{self._plan.fault} `{write}` (such write no. {self._plan.position + 1})"
        if self._plan.fault != "a lost response to":
            self._kube._restart = asyncio.create_task(self._crash_and_restart())
            await asyncio.shield(self._kube._restart)  # the request gets no answer while its sender lives

    async def _start(self) -> None:
        options = {"install_crds": False, "kubeconfig": self._proxy.kubeconfig, **self._options}
        self._manager = await self._kube.start(*split_hooks(make() for make in self._reconcilers)[0], **options)
        self._started.set()

    async def _crash_and_restart(self) -> None:
        await self._started.wait()
        await self._kube.kill(self._manager)
        await self._start()
