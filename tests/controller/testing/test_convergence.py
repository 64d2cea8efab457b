import secrets

import pytest

from tests.support.widgets import Widget, config_map, reconciler, widget
from trimtab.controller import Requeue, Webhook
from trimtab.controller.testing import check_convergence
from trimtab.kubeapi import ObjectMeta
from trimtab.kubeapi.builtin.core_v1 import ConfigMap

CREATE = [lambda kube: kube.client.create(widget("w", source="a"))]


def child():
    return ConfigMap(metadata=ObjectMeta(generate_name="child-"))


async def trusts_its_status(obj, ctx):
    if obj.status.value is None:
        obj.status.value = (await ctx.create(child())).metadata.name


@pytest.mark.slow
async def test_a_child_that_is_remembered_only_in_the_status_is_caught(control_plane):
    with pytest.raises(AssertionError) as failure:
        await check_convergence(control_plane, [lambda: reconciler(trusts_its_status, writes=(ConfigMap,))], CREATE)
    report = str(failure.value)
    assert "with a crash after `create configmaps child-" in report
    assert "with a crash before `patch widgets/status w`" in report
    assert "ConfigMap child-* #2 is left over" in report
    assert "a crash before `create" not in report


@pytest.mark.slow
async def test_a_sound_reconciler_passes_every_fault(control_plane):
    async def reconcile(obj, ctx):
        obj.status.value = (await ctx.apply(config_map("child", value=obj.spec.source))).metadata.uid
        obj.status.observed_generation = obj.metadata.generation

    async def finalize(self, obj, ctx):
        if found := await ctx.find(ConfigMap, "child"):
            await ctx.delete(found)

    async def delete(kube):
        await kube.client.delete(await kube.client.get(Widget, "w"))

    def make():
        return reconciler(reconcile, writes=(ConfigMap,), finalizer="example.com/f", finalize=finalize)

    struck = await check_convergence(control_plane, [make], [*CREATE, delete])
    assert len(struck) == 5 * 3 + 1


async def test_a_reconciler_that_never_rests_is_named(control_plane):
    async def reconcile(obj, ctx):
        obj.status.value = (obj.status.value or "") + "x"
        return Requeue()

    with pytest.raises(AssertionError, match=r"with no fault: not at rest after 1 s: made: Widget .*/w"):
        await check_convergence(control_plane, [lambda: reconciler(reconcile)], CREATE, timeout=1)


async def test_a_scenario_with_no_writes_is_refused_with_how_its_runs_ended(control_plane):
    async def reconcile(obj, ctx):
        await ctx.get(ConfigMap, "source", namespace="elsewhere")

    with pytest.raises(AssertionError, match=r"nothing to check\nRecent run: .*namespaces=\[\]"):
        await check_convergence(control_plane, [lambda: reconciler(reconcile, reads=(ConfigMap,))], CREATE)


async def test_a_generated_password_is_not_blamed_on_a_fault(control_plane):
    async def reconcile(obj, ctx):
        if await ctx.find(ConfigMap, "login") is None:
            await ctx.apply(config_map("login", password=secrets.token_hex()))

    with pytest.raises(AssertionError, match=r"(?s)two clean plays end differently.*data\.password"):
        await check_convergence(control_plane, [lambda: reconciler(reconcile, writes=(ConfigMap,))], CREATE)


@pytest.mark.slow
async def test_state_outside_the_cluster_is_compared(control_plane):
    orders = []

    async def reconcile(obj, ctx):
        if obj.status.value is None:
            orders.append("database")
            obj.status.value = "ordered"

    with pytest.raises(AssertionError, match=r"(?s)a crash before `patch widgets/status w`.*outside"):
        await check_convergence(
            control_plane, [lambda: reconciler(reconcile)], CREATE, reset_outside=orders.clear, read_outside=orders.copy
        )


@pytest.mark.slow
async def test_a_step_may_settle_and_write_through_a_webhook_while_the_crash_strikes(control_plane):
    class Welcoming(Webhook[Widget]):
        async def validate(self, obj, request):
            return None

    async def reconcile(obj, ctx):
        obj.status.value = "done"

    async def step(kube):
        await kube.apply(widget("first"), widget("second"))
        await kube.settle()
        assert [each.status.value for each in await kube.client.list(Widget)] == ["done", "done"]

    assert len(await check_convergence(control_plane, [lambda: reconciler(reconcile), Welcoming], [step])) == 7
