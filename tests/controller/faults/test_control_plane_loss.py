"""Faults that need a control plane of their own."""

import asyncio

import pytest
from structlog.testing import capture_logs

from tests.controller.faults.scene import cached, set_count, show_count, shows, start, store_of, warnings
from tests.support.widgets import Widget, config_map, reconciler, widget
from trimtab.controller import Blocked
from trimtab.controller.testing import ControlPlane
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Namespace


@pytest.fixture(scope="module")
def control_plane():
    with ControlPlane() as plane:
        yield plane


@pytest.mark.slow
async def test_a_killed_server_is_waited_for_calmly(control_plane, fault_proxy, kube):
    manager = await start(kube, fault_proxy)
    await asyncio.to_thread(control_plane.stop_apiserver)
    try:
        await kube.wait_until(manager.readiness_problems)
    finally:
        await asyncio.to_thread(control_plane.start_apiserver)
    await kube.client.create(widget("a", count=1))
    await shows(kube, "a", 1)
    await kube.wait_until(lambda: not manager.readiness_problems())
    first, *_, last = fault_proxy.requests
    assert len(fault_proxy.requests) < 20 + 3 * (last.started - first.started)


@pytest.mark.slow
async def test_after_an_etcd_restore_no_remembered_write_hides_the_server(control_plane, fault_proxy, kube):
    await kube.install_crds(Widget)
    await kube.apply(widget("a"), config_map("deleted"))
    manager = await start(kube, fault_proxy, reconciler(show_count, reads=(ConfigMap,)), watch_timeout=600)
    snapshot = await asyncio.to_thread(control_plane.snapshot)

    # The ConfigMap watch stays at a version that the snapshot has too: only our own writes are undone.
    with fault_proxy.hold_events(resource="configmaps"), capture_logs() as logs:
        for count in range(1, 100):  # more versions than the server uses up as it starts
            await kube.client.patch(widget("a"), {"spec": {"count": count}})
        await shows(kube, "a", 99)
        await manager.client.delete(await kube.client.get(ConfigMap, "deleted"))
        created = config_map("created")
        created.metadata.namespace = kube.namespace
        await manager.client.create(created)
        assert cached(manager, "ConfigMap") == {"created"}
        with fault_proxy.respond(503):
            fault_proxy.cut()
            await asyncio.to_thread(control_plane.restore, snapshot)
        await kube.wait_until(lambda: cached(manager, "ConfigMap") == {"deleted"})
        await kube.wait_until(lambda: store_of(manager).get(kube.namespace, "a").decode(Widget).spec.count == 0)
    assert sum("went backwards" in warning for warning in warnings(logs)) == 2
    await set_count(kube, "a", 1)
    await shows(kube, "a", 1)


@pytest.mark.slow
async def test_an_etcd_restore_is_noticed_although_its_versions_have_caught_up(control_plane, fault_proxy, kube):
    await kube.install_crds(Widget)
    await kube.apply(widget("a", count=1))
    snapshot = await asyncio.to_thread(control_plane.snapshot)
    await set_count(kube, "a", 2)
    await kube.apply(config_map("undone"))
    manager = await start(kube, fault_proxy, reconciler(show_count, reads=(ConfigMap,)), watch_timeout=600)
    with fault_proxy.respond(503):
        fault_proxy.cut()
        await asyncio.to_thread(control_plane.restore, snapshot)
        for n in range(50):
            await kube.client.create({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": f"busy-{n}"}})
    await shows(kube, "a", 1)
    await kube.wait_until(lambda: not cached(manager, "ConfigMap"))


@pytest.mark.slow
async def test_a_namespace_with_our_finalizers_in_it_goes(control_plane, kube):
    class Held(type(reconciler(show_count, finalizer="test.trimtab.dev/ours"))):
        attempts = 0

        async def finalize(self, obj, ctx):
            ctx.event("Finalizing", "a namespace in deletion refuses this")
            self.attempts += 1
            if self.attempts < 3:
                raise Blocked("NotYet", "nothing that was read will change")

    made = Held()
    made.runs = {"a": 0}
    await kube.start(made)
    await kube.client.create(widget("a"))
    await kube.wait_for(Widget, "a", lambda obj: obj.metadata.finalizers)
    await kube.client.delete(await kube.client.get(Namespace, kube.namespace))
    await asyncio.to_thread(control_plane.start_garbage_collector)
    await kube.wait_until_gone(Namespace, kube.namespace, timeout=90)
    assert made.attempts >= 3
