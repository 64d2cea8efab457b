"""How long a webhook takes to answer while its process drains a backlog of Widgets.

Reviews are posted straight to it, one at a time, so the figures leave out the API server. It exits with 1 past 50 ms.
"""

import asyncio
import contextlib
import ssl
import statistics
import time

import aiohttp
import click
import trustme

from benchmarks import launch
from benchmarks.cluster import Cluster, new_object
from benchmarks.objects import NAMESPACE, WIDGET_CRD, WIDGETS, widget
from benchmarks.observer import observing
from benchmarks.process import running
from benchmarks.results import TRIMTAB
from trimtab.controller.testing import ControlPlane

TARGET_MS = 50
_ADDRESS = "127.0.0.1:19443"
_SOURCE = new_object("v1", "ConfigMap", "source", NAMESPACE, data={"value": "source"})
_REQUEST = {
    "uid": "1",
    "kind": {"group": "", "version": "v1", "kind": "ConfigMap"},
    "operation": "CREATE",
    "namespace": NAMESPACE,
    "name": "source",
    "userInfo": {"username": "benchmark"},
    "object": _SOURCE,
}


async def review(session: aiohttp.ClientSession) -> float:
    began, body = (
        time.perf_counter(),
        {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": _REQUEST},
    )
    async with session.post(f"https://{_ADDRESS}/validate/source", json=body) as response:
        if not (await response.json())["response"]["allowed"]:
            raise click.ClickException("a review was refused")
    return (time.perf_counter() - began) * 1e3


async def measure(plane: ControlPlane, size: int) -> list[float]:
    authority, trust, names = trustme.CA(), ssl.create_default_context(), [f"widget-{n}" for n in range(size)]
    authority.configure_trust(trust)
    issued = authority.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(plane.directory / "tls.crt")
    issued.private_key_pem.write_to_path(plane.directory / "tls.key")
    command = launch.command(TRIMTAB, "admission", plane.kubeconfig)
    command += ["--webhook-bind-address", _ADDRESS, "--webhook-cert-dir", str(plane.directory)]
    async with contextlib.AsyncExitStack() as stack:
        cluster = await stack.enter_async_context(Cluster(plane))
        await cluster.create([WIDGET_CRD, _SOURCE, *(widget(name, "source") for name in names)])
        observer = await stack.enter_async_context(observing(cluster, WIDGETS))
        backlog = observer.expect(names, lambda obj: "status" in obj)
        session = await stack.enter_async_context(aiohttp.ClientSession(connector=aiohttp.TCPConnector(ssl=trust)))
        log = launch.BUILD / "logs" / "admission.log"
        await stack.enter_async_context(running(command, {"PYTHONPATH": str(launch.ROOT)}, log))
        await stack.enter_async_context(asyncio.timeout(600))
        times = []
        while backlog.pending:
            if len(backlog.pending) < size:
                times.append(await review(session))
            await asyncio.sleep(0.01)
        return times


@click.command(help=__doc__)
@click.option("--size", type=click.IntRange(1000, 100_000), default=10_000, show_default=True)
def main(size: int) -> None:
    launch.prepare(TRIMTAB)
    with ControlPlane() as plane:
        times = asyncio.run(measure(plane, size))
    median, high = statistics.median(times), statistics.quantiles(times, n=100)[-1]
    click.echo(
        f"{len(times)} reviews: median {median:.1f} ms, 99th percentile {high:.1f} ms, slowest {max(times):.1f} ms"
    )
    if high > TARGET_MS:
        raise click.ClickException("it missed its target")


if __name__ == "__main__":
    main()
