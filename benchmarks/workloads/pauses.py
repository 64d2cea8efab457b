"""The longest event-loop pause while Trimtab lists a very large cache from a stub, holds it and lists it again."""

import asyncio
import functools
import tempfile
from collections.abc import Sequence
from pathlib import Path

import msgspec

from benchmarks.bench import Bench, Trial
from benchmarks.cluster import Cluster, Object
from benchmarks.objects import PODS, pod
from benchmarks.results import TRIMTAB
from benchmarks.stub_server import StubServer
from trimtab.controller.testing.control_plane import ControlPlane


async def run(bench: Bench, sizes: Sequence[int]) -> None:
    # A real server supplies the Pod that the stub repeats, with its defaults and managedFields.
    with ControlPlane() as plane:
        async with Cluster(plane) as cluster:
            template = msgspec.json.decode(await cluster.send("POST", PODS, pod("template")))
    del template["apiVersion"], template["kind"]  # as in a list
    for size in sizes:
        await bench.repeat("pauses", size, functools.partial(_measure, template), among=[TRIMTAB])


async def _measure(template: Object, trial: Trial) -> None:
    with tempfile.TemporaryDirectory(prefix="trimtab-stub-") as folder:
        stub, pause_file = StubServer(template, trial.size, Path(folder)), Path(folder, "longest-pause")
        async with stub.serving(), trial.start(stub, BENCHMARK_PAUSE_FILE=str(pause_file)) as process:
            await _ticker_runs(pause_file)
            stub.may_list.set()
            await stub.status_saved.wait()
            trial.figures["wall_s"] = await process.fall_quiet() - process.started
            trial.figures |= process.usage()
            stub.force_relist()
            await stub.status_saved.wait()
            await process.fall_quiet()
            trial.figures["relist_peak_mib"] = process.usage()["peak_mib"]
            trial.figures["pause_ms"] = _longest_pause(pause_file) * 1e3


async def _ticker_runs(pause_file: Path) -> None:
    """A list that began before the ticker would go unmeasured."""
    while not _longest_pause(pause_file):  # noqa: ASYNC110 (another process writes the file)
        await asyncio.sleep(0.02)


def _longest_pause(file: Path) -> float:
    return float(file.read_text()) if file.exists() else 0.0
