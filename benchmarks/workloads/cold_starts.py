"""Cold starts alone: Widgets with three children each, and plain Widgets in one or in many watched namespaces."""

import functools
from collections.abc import Sequence
from pathlib import Path

from benchmarks.bench import Bench, Trial
from benchmarks.cluster import Cluster, Object, count_writes, new_object
from benchmarks.objects import WIDGET_CRD, widget
from benchmarks.observer import observing
from benchmarks.results import HTTP_CLIENTS
from trimtab.controller.testing.control_plane import ControlPlane

_ALL_WIDGETS = "/apis/example.com/v1/widgets"
_IDLE_WATCHES = 500
_RESOURCES = ("widgets", "configmaps", "services", "deployments")


async def run(name: str, subjects: Sequence[str], namespace_count: int, bench: Bench, sizes: Sequence[int]) -> None:
    """With a count of 0, the subjects watch the whole cluster and the Widgets are in one namespace."""
    watched = [f"team-{number}" for number in range(namespace_count)]
    homes = watched or ["team"]
    with ControlPlane() as plane:
        async with Cluster(plane) as cluster:
            await cluster.create([WIDGET_CRD, *(new_object("v1", "Namespace", home) for home in homes)])
            await cluster.create(
                new_object("v1", "ConfigMap", "source", home, data={"value": "source"}) for home in homes
            )
        snapshot = None
        for existing, size in zip([0, *sizes], sizes, strict=False):
            if snapshot:
                plane.restore(snapshot)
            async with Cluster(plane) as cluster:
                await cluster.create(widget(_name(n), "source", homes[n % len(homes)]) for n in range(existing, size))
            snapshot = plane.snapshot()
            await bench.repeat(name, size, functools.partial(_measure, plane, snapshot, watched), among=subjects)


def _name(index: int) -> str:
    return f"widget-{index:06}"


def _is_converged(obj: Object) -> bool:
    return obj.get("status") == {"value": "source", "observedGeneration": 1}


async def _measure(plane: ControlPlane, snapshot: Path, namespaces: Sequence[str], trial: Trial) -> None:
    plane.restore(snapshot)
    async with Cluster(plane) as cluster, observing(cluster, _ALL_WIDGETS) as observer:
        before = await cluster.requests(_RESOURCES)
        converged = observer.expect(map(_name, range(trial.size)), _is_converged)
        async with trial.start(plane, TRIMTAB_NAMESPACE=",".join(namespaces)) as process:
            trial.figures["wall_s"] = await converged.met_at - process.started
            await process.fall_quiet()
            trial.figures |= process.usage()
            trial.requests = dict(await cluster.requests(_RESOURCES) - before)
        if trial.subject in HTTP_CLIENTS:
            trial.figures["watch_kib"] = await _memory_per_watch(plane, trial)
    trial.figures |= {"requests": sum(trial.requests.values()), "writes": count_writes(trial.requests)}


async def _memory_per_watch(plane: ControlPlane, trial: Trial) -> float:
    held = []
    for watches in (1, 1 + _IDLE_WATCHES):
        async with trial.start(plane, "idle", BENCHMARK_IDLE_WATCHES=str(watches)) as process:
            await process.fall_quiet()
            held.append(process.usage()["held_mib"])
    return (held[1] - held[0]) * 1024 / _IDLE_WATCHES
