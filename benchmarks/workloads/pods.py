"""A cache of Pods, then a stream of updates that concern nobody. Size 0, the baseline, always runs first.

One Widget reads one more Pod. That Pod comes last in the list and in the stream, so its label in the Widget's status
shows that the subject has taken in the rest.
"""

import asyncio
import functools
import secrets
from collections.abc import Sequence

from benchmarks.bench import Bench, Trial
from benchmarks.cluster import Cluster, count_writes
from benchmarks.objects import PODS, PROBED_POD, WIDGET_CRD, WIDGETS, pod, pod_name, widget
from benchmarks.observer import Expectation, Observer, observing
from trimtab.controller.testing.control_plane import ControlPlane

PODS_PER_UPDATE = 10
_UPDATERS = 4
_RESOURCES = ("widgets", "pods")


async def run(bench: Bench, sizes: Sequence[int]) -> None:
    with ControlPlane() as plane:
        async with Cluster(plane) as cluster:
            await cluster.create([WIDGET_CRD, pod(PROBED_POD), widget("probe", PROBED_POD)])
            for existing, size in zip([0, 0, *sizes], [0, *sizes], strict=False):
                await cluster.create(pod(pod_name(n)) for n in range(existing, size))
                await bench.repeat("pods", size, functools.partial(_measure, plane, cluster))


async def _measure(plane: ControlPlane, cluster: Cluster, trial: Trial) -> None:
    async with observing(cluster, WIDGETS) as observer:
        synced = await _relabel_probed_pod(cluster, observer)
        trial.figures["pod_json_kib"] = len(await cluster.send("GET", f"{PODS}/{PROBED_POD}")) / 1024
        before = await cluster.requests(_RESOURCES)
        async with trial.start(plane) as process:
            trial.figures["wall_s"] = await synced.met_at - process.started
            await process.fall_quiet()
            trial.figures |= process.usage()
            at_rest = await cluster.requests(_RESOURCES)
            trial.requests = dict(at_rest - before)
            trial.figures["requests"] = sum(trial.requests.values())
            if updates := trial.size // PODS_PER_UPDATE:
                cpu_before = process.cpu_seconds()
                await _update_unread_pods(cluster, updates)
                await (await _relabel_probed_pod(cluster, observer)).met_at
                await process.fall_quiet()
                trial.figures["update_cpu_us"] = (process.cpu_seconds() - cpu_before) * 1e6 / updates
                trial.figures["update_writes"] = count_writes(await cluster.requests(_RESOURCES) - at_rest) - 1


async def _relabel_probed_pod(cluster: Cluster, observer: Observer) -> Expectation:
    value = secrets.token_hex(4)
    copied = observer.expect(["probe"], lambda obj: obj.get("status", {}).get("value") == value)
    await cluster.patch(PODS, PROBED_POD, {"metadata": {"labels": {"value": value}}})
    return copied


async def _update_unread_pods(cluster: Cluster, count: int) -> None:
    patch = {"metadata": {"labels": {"value": secrets.token_hex(4)}}}

    async def update(first: int) -> None:
        for index in range(first, count, _UPDATERS):
            await cluster.patch(PODS, pod_name(index), patch)

    async with asyncio.TaskGroup() as group:
        for first in range(_UPDATERS):
            group.create_task(update(first))
