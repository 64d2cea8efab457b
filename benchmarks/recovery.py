"""How soon `trimtab run examples/widget.py`, with default settings, is back at work after a fault.

Each figure runs from a change to the moment that its status shows it, polled every 20 ms, on a private control plane.
It prints a Markdown table, and exits with 1 if a run misses its target. Five runs a row take about four minutes.
"""

import asyncio
import contextlib
import itertools
import os
import statistics
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from pathlib import Path
from typing import Any, NamedTuple

import click

from trimtab.controller.testing import ControlPlane, Environment, FaultProxy
from trimtab.kubeapi import Unstructured, resource

EXAMPLE = Path(__file__).parents[1] / "examples" / "widget.py"
GIVE_UP = 120
OUTAGE = 10

# With no schema, so that a wrongly typed object can be stored.
CRD: dict[str, Any] = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "widgets.example.com"},
    "spec": {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [
            {
                "name": "v1",
                "served": True,
                "storage": True,
                "subresources": {"status": {}},
                "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
            }
        ],
    },
}
SOURCE = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "source"}, "data": {"value": "done"}}


@resource("example.com/v1")
class Widget(Unstructured):
    pass


@resource("apiextensions.k8s.io/v1", scope="Cluster")
class CustomResourceDefinition(Unstructured):
    pass


class Rig:
    def __init__(self, plane: ControlPlane, kube: Environment) -> None:
        self.plane = plane
        self.kube = kube
        self.log = plane.directory / "trimtab.log"
        self._numbers = itertools.count()

    @contextlib.asynccontextmanager
    async def controller(self, kubeconfig: Path) -> AsyncIterator[None]:
        ports_off = [f"--{page}-bind-address=0" for page in ("metrics", "health-probe", "why")]
        command = [sys.executable, "-m", "trimtab.controller", "run", str(EXAMPLE), f"--kubeconfig={kubeconfig}"]
        defaults = {name: value for name, value in os.environ.items() if not name.startswith("TRIMTAB_")}
        with self.log.open("wb") as log:
            process = await asyncio.create_subprocess_exec(*command, *ports_off, stderr=log, env=defaults)
        try:
            yield
        finally:
            with contextlib.suppress(ProcessLookupError):
                process.kill()
            await process.wait()

    def logged(self, text: str) -> int:
        return self.log.read_text().count(text)

    async def create(self, spec: dict[str, Any]) -> str:
        name = f"widget-{next(self._numbers)}"
        manifest = {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": name}, "spec": spec}
        await self.kube.wait_until(lambda: self.kube.client.create(manifest), timeout=GIVE_UP)
        return name

    async def reconcile_one(self, began: float | None = None) -> float:
        """The seconds until a new Widget has its status."""
        began = began or time.monotonic()
        name = await self.create({"source": "source"})
        await self.kube.wait_for(Widget, name, lambda widget: widget["status"]["value"] == "done", timeout=GIVE_UP)
        return time.monotonic() - began


async def late_crd(rig: Rig, runs: int) -> list[float]:
    """From the CRD's creation, which falls at another point of the controller's polling in each run."""
    seconds = []
    for run in range(runs):
        if run:
            await rig.kube.client.delete(CRD)
            await rig.kube.wait_until_gone(CustomResourceDefinition, CRD["metadata"]["name"], timeout=GIVE_UP)
        async with rig.controller(rig.plane.kubeconfig):
            await rig.kube.wait_until(lambda: rig.logged("Waiting for a CRD"), timeout=GIVE_UP)
            await asyncio.sleep(5 * run / runs)
            began = time.monotonic()
            await rig.kube.client.create(CRD)
            seconds.append(await rig.reconcile_one(began))
    return seconds


async def silent_connections(rig: Rig, runs: int) -> list[float]:
    """Just after the watches have opened, which is the worst moment. Each freeze must be warned of."""
    seconds = []
    async with FaultProxy(rig.plane) as proxy, rig.controller(proxy.kubeconfig):
        await rig.reconcile_one()
        for _ in range(runs):
            await asyncio.sleep(1)
            warnings = rig.logged('"level":"warning"')
            proxy.freeze()
            seconds.append(await rig.reconcile_one())
            if rig.logged('"level":"warning"') == warnings:
                raise click.ClickException("the controller logged no warning about its silent connections")
    return seconds


async def killed_server(rig: Rig, runs: int) -> list[float]:
    """From the moment that the server is ready again."""
    seconds = []
    async with rig.controller(rig.plane.kubeconfig):
        await rig.reconcile_one()
        for _ in range(runs):
            await asyncio.to_thread(rig.plane.stop_apiserver)
            await asyncio.sleep(OUTAGE)
            await asyncio.to_thread(rig.plane.start_apiserver)
            seconds.append(await rig.reconcile_one())
    return seconds


def beside(spec: dict[str, Any]) -> Callable[[Rig, int], Awaitable[list[float]]]:
    async def measure(rig: Rig, runs: int) -> list[float]:
        """A healthy object that is created right after one with this spec."""
        seconds = []
        async with rig.controller(rig.plane.kubeconfig):
            await rig.reconcile_one()
            for _ in range(runs):
                await rig.create(spec)
                seconds.append(await rig.reconcile_one())
        return seconds

    return measure


class Row(NamedTuple):
    fault: str
    target: float  # in seconds
    measure: Callable[[Rig, int], Awaitable[list[float]]]


# The first installs the CRD for the rest.
ROWS = (
    Row("The CRD is installed after the start", 5, late_crd),
    Row("Every open connection silently carries nothing", 12, silent_connections),
    Row(f"The API server is killed for {OUTAGE} s", 10, killed_server),
    Row("None, for comparison", 1, beside({"source": "source"})),
    Row("Another object is wrongly typed", 1, beside({"source": 7})),
    Row("Another object has 1 MB", 1, beside({"source": "source", "filler": "x" * 10**6})),
)


async def measure_all(plane: ControlPlane, runs: int) -> bool:
    met = True
    click.echo("| fault | target | median | slowest | runs |\n| --- | --- | --- | --- | --- |")
    async with Environment(plane.kubeconfig) as kube:
        await kube.client.create(SOURCE)
        rig = Rig(plane, kube)
        for fault, target, measure in ROWS:
            seconds = await measure(rig, runs)
            met &= max(seconds) <= target
            click.echo(f"| {fault} | {target} s | {statistics.median(seconds):.2f} s | {max(seconds):.2f} s | {runs} |")
    return met


@click.command(help=__doc__)
@click.option("--runs", type=click.IntRange(1, 50), default=5, show_default=True, help="For each row.")
def main(runs: int) -> None:
    with ControlPlane() as plane:
        if not asyncio.run(measure_all(plane, runs)):
            raise click.ClickException("a run missed its target")


if __name__ == "__main__":
    main()
