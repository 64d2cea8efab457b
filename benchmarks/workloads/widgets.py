"""Widgets over 20 ConfigMaps. One run is a cold start, then single changes, then fan-outs, then a restart."""

import asyncio
import functools
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.bench import Bench, Trial
from benchmarks.cluster import Cluster, Object, count_writes, new_object
from benchmarks.objects import CONFIG_MAPS, NAMESPACE, WIDGET_CRD, WIDGETS, widget
from benchmarks.observer import Expectation, Observer, observing
from trimtab.controller.testing.control_plane import ControlPlane

SOURCES = 20
SINGLE_CHANGES = 30
FAN_OUTS = 3
FRESH_CHANGES_AT = (0.1, 0.2, 0.3, 0.4, 0.5)  # shares of the backlog that are done
_RESOURCES = ("widgets", "configmaps")


def _widget_name(index: int) -> str:
    return f"widget-{index:06}"


def _source_name(index: int) -> str:
    return f"source-{index % SOURCES:02}"


async def run(bench: Bench, sizes: Sequence[int]) -> None:
    with ControlPlane() as plane:
        async with Cluster(plane) as cluster:
            names = map(_source_name, range(SOURCES))
            sources = [new_object("v1", "ConfigMap", name, NAMESPACE, data={"value": name}) for name in names]
            await cluster.create([WIDGET_CRD, *sources])
        snapshot = None
        for existing, size in zip([0, *sizes], sizes, strict=False):
            if snapshot:
                plane.restore(snapshot)
            async with Cluster(plane) as cluster:
                await cluster.create(widget(_widget_name(n), _source_name(n)) for n in range(existing, size))
            snapshot = plane.snapshot()
            await bench.repeat("widgets", size, functools.partial(_measure, plane, snapshot))


async def _measure(plane: ControlPlane, snapshot: Path, trial: Trial) -> None:
    plane.restore(snapshot)
    async with Cluster(plane) as cluster, observing(cluster, WIDGETS) as observer:
        widgets = _Widgets(cluster, observer, trial.size)
        before = await cluster.requests(_RESOURCES)
        backlog = observer.expect(widgets.sources, widgets.is_converged)
        async with trial.start(plane) as process:
            fresh = await widgets.change_during(backlog)
            trial.figures["wall_s"] = await backlog.met_at - process.started
            await process.fall_quiet()
            trial.figures |= process.usage()
            trial.requests = dict(await cluster.requests(_RESOURCES) - before)
            writes = count_writes(trial.requests)
            trial.figures |= {"requests": sum(trial.requests.values()), "writes": writes}
            # A fresh change may rightly cost a second write, if the first was already on its way.
            trial.figures["surplus_writes"] = max(0, writes - trial.size - len(fresh))
            if fresh:
                trial.figures |= {"fresh_ms": statistics.median(fresh) * 1e3, "fresh_worst_ms": max(fresh) * 1e3}
            changes = [await widgets.change(_widget_name(n % trial.size)) for n in range(SINGLE_CHANGES)]
            fan_outs = [await widgets.fan_out(widgets.sources[_widget_name(n % trial.size)]) for n in range(FAN_OUTS)]
            trial.figures["change_ms"] = statistics.median(changes) * 1e3
            trial.figures["fan_out_ms"] = statistics.median(fan_outs) * 1e3
        await _restart(plane, cluster, widgets, trial)


async def _restart(plane: ControlPlane, cluster: Cluster, widgets: "_Widgets", trial: Trial) -> None:
    """One Widget changes while the subject is down. Without it, a subject that did nothing would look best."""
    served = await widgets.switch_source(_widget_name(trial.size - 1))
    before = await cluster.requests(_RESOURCES)
    async with trial.start(plane, "restart") as process:
        await served.met_at
        trial.figures["restart_wall_s"] = await process.fall_quiet() - process.started
        usage = process.usage()
        writes = count_writes(await cluster.requests(_RESOURCES) - before) - 1
    trial.figures |= {"restart_cpu_s": usage["cpu_s"], "restart_peak_mib": usage["peak_mib"], "restart_writes": writes}


class _Widgets:
    """Changes Widgets and ConfigMaps, and so knows what each status must come to hold."""

    def __init__(self, cluster: Cluster, observer: Observer, size: int) -> None:
        self._cluster, self._observer = cluster, observer
        self.sources = {_widget_name(n): _source_name(n) for n in range(size)}
        self._values = {name: name for name in map(_source_name, range(SOURCES))}

    def is_converged(self, obj: Object) -> bool:
        wanted = {"value": self._values[obj["spec"]["source"]], "observedGeneration": obj["metadata"]["generation"]}
        return obj.get("status") == wanted

    async def switch_source(self, name: str) -> Expectation:
        source = self.sources[name] = self._next_source(name)
        served = self._observer.expect([name], lambda obj: obj["spec"]["source"] == source and self.is_converged(obj))
        await self._cluster.patch(WIDGETS, name, {"spec": {"source": source}})
        return served

    async def change(self, name: str) -> float:
        """Seconds from the change's watch event to that of the status, which leaves out the harness's own request."""
        source = self._next_source(name)
        stored = self._observer.expect([name], lambda obj: obj["spec"]["source"] == source)
        served = await self.switch_source(name)
        return await served.met_at - await stored.met_at

    async def change_during(self, backlog: Expectation) -> list[float]:
        """Change Widgets from the far end of the backlog while it drains."""
        changes: dict[str, asyncio.Task[float]] = {}
        async with asyncio.TaskGroup() as group:
            for share in FRESH_CHANGES_AT:
                while len(backlog.pending) > len(self.sources) * (1 - share):  # noqa: ASYNC110 (cheaper than a hook)
                    await asyncio.sleep(0.02)
                if name := max(backlog.pending - changes.keys(), default=None):
                    changes[name] = group.create_task(self.change(name))
        return [change.result() for change in changes.values()]

    async def fan_out(self, source: str) -> float:
        self._values[source] += "+"
        readers = [name for name, read in self.sources.items() if read == source]
        served, began = self._observer.expect(readers, self.is_converged), time.monotonic()
        await self._cluster.patch(CONFIG_MAPS, source, {"data": {"value": self._values[source]}})
        return await served.met_at - began

    def _next_source(self, name: str) -> str:
        return _source_name(int(self.sources[name].rpartition("-")[2]) + 1)
