"""A cold start of one bundled reconciler, on the CRDs that `trimtab manifests` prints for it. Trimtab only."""

import functools
import subprocess
from collections.abc import Sequence
from pathlib import Path

import yaml

from benchmarks.bench import Bench, Trial
from benchmarks.cluster import Cluster, Object, collection_path, count_writes, new_object
from benchmarks.launch import TRIMTAB_SCRIPT
from benchmarks.observer import observing
from benchmarks.results import TRIMTAB, BenchmarkError
from benchmarks.scenarios import NAMESPACES, SCENARIOS, name_of
from trimtab.controller.testing.control_plane import ControlPlane

_BUILT_IN_RESOURCES = ("configmaps", "secrets", "persistentvolumes", "deployments", "daemonsets", "statefulsets")


async def run(name: str, bench: Bench, sizes: Sequence[int]) -> None:
    scenario, crds = SCENARIOS[name], _crds(name)
    resources = [*_BUILT_IN_RESOURCES, *(crd["spec"]["names"]["plural"] for crd in crds)]
    with ControlPlane() as plane:
        async with Cluster(plane) as cluster:
            await cluster.create([*crds, *(new_object("v1", "Namespace", namespace) for namespace in NAMESPACES)])
            await cluster.create(scenario.shared)
        snapshot = None
        for existing, size in zip([0, *sizes], sizes, strict=False):
            if snapshot:
                plane.restore(snapshot)
            async with Cluster(plane) as cluster:
                await cluster.create(obj for index in range(existing, size) for obj in scenario.objects(index))
            snapshot = plane.snapshot()
            await bench.repeat(name, size, functools.partial(_measure, plane, snapshot, resources), among=[TRIMTAB])


def _crds(name: str) -> list[Object]:
    command = [str(TRIMTAB_SCRIPT), "manifests", "crds", "--stand-ins", "--reconciler", name]
    printed = subprocess.run(command, capture_output=True, text=True, check=False)
    if printed.returncode:
        raise BenchmarkError(f"`{' '.join(command)}` failed: {printed.stderr.strip()[-500:]}")
    return [document for document in yaml.safe_load_all(printed.stdout) if document]


async def _measure(plane: ControlPlane, snapshot: Path, resources: Sequence[str], trial: Trial) -> None:
    scenario = SCENARIOS[trial.workload]
    plane.restore(snapshot)
    async with Cluster(plane) as cluster, observing(cluster, scenario.observed) as observer:
        await cluster.warm(
            *{collection_path(obj, all_namespaces=True) for obj in (*scenario.shared, *scenario.objects(0))}
        )
        before = await cluster.requests(resources)
        converged = observer.expect(map(name_of, range(trial.size)), scenario.is_converged)
        async with trial.start(plane) as process:
            trial.figures["wall_s"] = await converged.met_at - process.started
            await process.fall_quiet()
            trial.figures |= process.usage()
            trial.requests = dict(await cluster.requests(resources) - before)
    trial.figures |= {"requests": sum(trial.requests.values()), "writes": count_writes(trial.requests)}
