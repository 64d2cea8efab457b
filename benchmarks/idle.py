"""What watches cost while nothing happens: the five bundled reconcilers on empty caches in many namespaces.

It prints memory, cores and requests a minute, as measured over two minutes once every watch has been renewed.
"""

import asyncio
import re
import subprocess
import sys

import aiohttp
import click
import yaml

from benchmarks import launch
from benchmarks.cluster import Cluster
from benchmarks.process import running
from benchmarks.results import TRIMTAB
from benchmarks.scenarios import SCENARIOS
from trimtab.controller.testing import ControlPlane

WARM_UP, WINDOW = 90, 120
_METRICS = "127.0.0.1:18080"


async def total(name: str) -> float:
    async with aiohttp.ClientSession() as session, session.get(f"http://{_METRICS}/metrics") as response:
        return sum(map(float, re.findall(rf"^{name}\{{.*}} (\S+)$", await response.text(), re.MULTILINE)))


async def measure(plane: ControlPlane, crds: str, namespaces: int) -> None:
    async with Cluster(plane) as cluster:
        await cluster.create(filter(None, yaml.safe_load_all(crds)))
    command = [*launch.command(TRIMTAB, ",".join(SCENARIOS), plane.kubeconfig), "--metrics-bind-address", _METRICS]
    command += [f"--namespace=team-{number}" for number in range(namespaces)]
    async with running(command, {}, launch.BUILD / "logs" / "idle.log") as process:
        await asyncio.sleep(WARM_UP)
        memory = process.usage()["held_mib"]  # before a scrape, which has series for every watch
        requests = await total("rest_client_requests_total")
        cpu = process.cpu_seconds()
        await asyncio.sleep(WINDOW)
        cores = (process.cpu_seconds() - cpu) / WINDOW
        rate = (await total("rest_client_requests_total") - requests) * 60 / WINDOW
        watches = await total("trimtab_cache_synced")
    click.echo(f"{watches:,.0f} watches: {memory:.0f} MiB, {cores:.3f} cores, {rate:,.0f} requests a minute")


@click.command(help=__doc__)
@click.option("--namespaces", type=click.IntRange(1, 500), default=200, show_default=True)
def main(namespaces: int) -> None:
    launch.prepare(TRIMTAB)
    crds = subprocess.check_output([sys.executable, "-m", "trimtab.controller", "manifests", "crds", "--stand-ins"])
    with ControlPlane() as plane:
        asyncio.run(measure(plane, crds.decode(), namespaces))


if __name__ == "__main__":
    main()
