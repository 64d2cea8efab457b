"""The README's example, as a real process."""

import signal

from examples.widget import Widget
from tests.support.processes import ROOT, Running, fetch
from trimtab.kubeapi.builtin.core_v1 import ConfigMap


async def test_the_example_runs_serves_metrics_and_stops_on_sigterm(control_plane, kube):
    await kube.install_crds(Widget)
    await kube.apply(ROOT / "examples/widgets.yaml")
    async with Running("examples/widget.py", "--kubeconfig", control_plane.kubeconfig, "-n", kube.namespace) as running:
        await kube.wait_for(Widget, "sky", lambda w: w.status.value == "blue" and w.status.observed_generation == 1)
        await kube.wait_until(lambda: running.metric("trimtab_blocked_objects", controller="widget", reason="NotFound"))
        assert await running.is_ready()
        assert await fetch(running.address, "/healthz") == (200, "ok\n")

        await kube.client.patch(await kube.client.get(ConfigMap, "colours"), {"data": {"value": "grey"}})
        await kube.wait_until(lambda: len(running.logged("Reconciled")) == 2)
        assert (await kube.client.get(Widget, "sky")).status.value == "grey"
        assert await running.metric("controller_runtime_reconcile_total", result="success") == 2
        assert await running.metric("trimtab_cache_objects", kind="Widget") == 2
        line = running.logged("Reconciled")[1]
        assert (line["controller"], line["object"]) == ("widget", f"Widget {kube.namespace}/sky")
        assert line["cause"] == f"ConfigMap {kube.namespace}/colours changed"
        assert line["run"]

        running.process.send_signal(signal.SIGTERM)
        assert await running.exited() == 0
        assert all(line.startswith("{") for line in running.output)
