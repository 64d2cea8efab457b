"""A reconciler that fights another, or blocks the event loop, is named."""

import threading

from structlog.testing import capture_logs

from tests.support.processes import metric
from tests.support.widgets import Widget, config_map, reconciler, widget
from trimtab.controller.manager import internals_of
from trimtab.controller.run.write_loops import BURST
from trimtab.kubeapi.builtin.core_v1 import ConfigMap


async def test_a_fight_is_slowed_counted_and_logged_with_its_fields(kube):
    def fighter(name):
        async def reconcile(obj, ctx):
            prize = await ctx.get(ConfigMap, "prize")
            prize.data["holder"] = name
            await ctx.update(prize)

        return reconciler(reconcile, name=name, writes=(ConfigMap,))

    await kube.client.create(config_map("prize", untouched="x"))
    fighters = [fighter("red"), fighter("blue")]
    with capture_logs() as logs:
        manager = await kube.start(*fighters)
        await kube.client.create(widget("w"))
        await kube.wait_until(lambda: metric(manager.metrics(), "trimtab_write_loops_total", kind="ConfigMap"))
    warning = next(line for line in logs if line["event"].startswith("Write loop"))
    assert (warning["target"], warning["fields"]) == (f"ConfigMap {kube.namespace}/prize", ["data.holder"])
    _, controllers = internals_of(manager)
    slowed = next(controller for controller in controllers if controller.name == warning["controller"])
    await kube.wait_until(lambda: slowed.queue.due_in((kube.namespace, "w")) > 1)


async def test_a_status_that_answers_many_edits_is_no_loop(kube):
    async def reconcile(obj, ctx):
        obj.status.observed_generation = obj.metadata.generation

    manager = await kube.start(reconciler(reconcile))
    created = await kube.client.create(widget("w"))
    for count in range(1, BURST + 5):
        await kube.client.patch(created, {"spec": {"count": count}})
        await kube.wait_for(Widget, "w", lambda w: w.status.observed_generation == w.metadata.generation)
    assert metric(manager.metrics(), "trimtab_write_loops_total") is None


async def test_a_reconcile_that_blocks_the_loop_is_named_while_it_blocks(kube):
    def warnings():
        return [line for line in logs if line.get("controller") == "sleeper" and "loop is blocked" in line["event"]]

    async def reconcile(obj, ctx):
        for _ in range(600):
            if warnings():
                break
            threading.Event().wait(0.05)

    with capture_logs() as logs:
        manager = await kube.start(reconciler(reconcile, name="sleeper"))
        await kube.client.create(widget("w"))
        await kube.wait_until(
            lambda: metric(manager.metrics(), "trimtab_event_loop_blocked_seconds_total", controller="sleeper")
        )
    assert warnings()[0]["object"] == f"Widget {kube.namespace}/w"
    assert any("test_misbehaviour.py" in place for place in warnings()[0]["at"])
