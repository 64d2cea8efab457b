"""`python -m benchmarks.failover`: seconds from a signal to the leader until its standby has reconciled a change.

Both run with the default durations. The signal comes just after a renewal, which is the worst moment.
"""

import asyncio
import os
import signal
import statistics
import time

from benchmarks import launch
from benchmarks.process import running
from benchmarks.results import TRIMTAB
from examples.widget import Widget, WidgetSpec
from trimtab.controller.testing import ControlPlane, Environment
from trimtab.kubeapi import ObjectMeta
from trimtab.kubeapi.builtin.coordination_v1 import Lease
from trimtab.kubeapi.builtin.core_v1 import ConfigMap

ROUNDS = 3


async def measure(plane: ControlPlane, number: signal.Signals) -> float:
    async with Environment(plane.kubeconfig) as kube:
        await kube.install_crds(Widget)
        await kube.apply(ConfigMap(metadata=ObjectMeta(name="source"), data={"value": "served"}))
        command = [
            *launch.command(TRIMTAB, "widgets", plane.kubeconfig),
            *("--namespace", kube.namespace, "--leader-election-namespace", kube.namespace),
            *("--leader-elect", "--leader-election-id", "lease", "--log-level", "info"),
        ]
        log = launch.BUILD / "logs" / "failover-standby.log"
        leader = await asyncio.create_subprocess_exec(
            *command, stderr=asyncio.subprocess.DEVNULL, env={"PATH": os.defpath}
        )
        try:
            await kube.wait_for(Lease, "lease")
            async with running(command, {}, log) as standby:
                await kube.wait_until(lambda: "Waiting to lead" in log.read_text())
                await standby.fall_quiet()
                renewed = (await kube.client.get(Lease, "lease")).spec.renew_time
                held = await kube.wait_for(Lease, "lease", lambda lease: lease.spec.renew_time != renewed)
                leader.send_signal(number)
                began = time.monotonic()
                holder = held.spec.holder_identity
                await kube.wait_for(Lease, "lease", lambda lease: lease.spec.holder_identity not in (holder, ""))
                await kube.apply(Widget(metadata=ObjectMeta(name="w"), spec=WidgetSpec(source="source")))
                await kube.wait_for(Widget, "w", lambda widget: widget.status.value == "served")
                return time.monotonic() - began
        finally:
            if leader.returncode is None:
                leader.kill()
            await leader.wait()


async def main() -> None:
    print("| signal | median, s | slowest, s |\n| --- | --- | --- |")
    with ControlPlane() as plane:
        for number in (signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP):
            seconds = [await measure(plane, number) for _ in range(ROUNDS)]
            print(f"| {number.name} | {statistics.median(seconds):.2f} | {max(seconds):.2f} |", flush=True)


if __name__ == "__main__":
    asyncio.run(main())
