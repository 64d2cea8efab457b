"""How a run ends: status saves, Requeue, Blocked, errors, timeouts, finalizers and shutdown."""

import asyncio
import contextlib

import pytest
from structlog.testing import capture_logs

from tests.support.processes import metric
from tests.support.widgets import Widget, config_map, copier, reconciler, widget
from trimtab.controller import Blocked, Grant, Requeue
from trimtab.controller.testing.seeding import crds_to_install, install_crds
from trimtab.controller.webhooks.hooks import Hooks
from trimtab.kubeapi import Conflict, ObjectMeta, resource
from trimtab.kubeapi.builtin.core_v1 import ConfigMap


async def test_an_exception_saves_the_status_is_logged_and_is_retried(kube):
    async def reconcile(obj, ctx):
        obj.status.value = (obj.status.value or "") + "x"
        if obj.status.value != "xxx":
            raise RuntimeError("boom")

    with capture_logs() as logs:
        manager = await kube.start(reconciler(reconcile))
        await kube.client.create(widget("w"))
        await kube.wait_for(Widget, "w", lambda w: w.status.value == "xxx")
        await kube.settle()
    failures = [line for line in logs if line["event"] == "Reconcile failed"]
    assert [(str(line["exc_info"]), line["next_in"]) for line in failures] == [("boom", 0.005), ("boom", 0.01)]
    assert metric(manager.metrics(), "controller_runtime_reconcile_errors_total") == 2
    assert metric(manager.metrics(), "trimtab_failing_objects") == 0


async def test_a_timeout_saves_the_status_and_is_counted(kube):
    async def reconcile(obj, ctx):
        if obj.status.value is None:
            obj.status.value = "begun"
            await asyncio.Event().wait()
        obj.status.value += " and done"

    manager = await kube.start(reconciler(reconcile, timeout=0.2))
    await kube.client.create(widget("w"))
    await kube.wait_for(Widget, "w", lambda w: w.status.value == "begun and done")
    assert metric(manager.metrics(), "controller_runtime_reconcile_timeouts_total") == 1


async def test_a_missing_object_blocks_with_one_event_and_heals(kube):
    copying = copier()
    manager = await kube.start(copying)
    await kube.client.create(widget("w", source="late"))
    await kube.settle()
    (event,) = await kube.events(Widget, "w")
    assert (event.type, event.reason, event.count) == ("Warning", "NotFound", 1)
    assert event.message == f"ConfigMap {kube.namespace}/late does not exist"
    copying.enqueue((kube.namespace, "w"))
    await kube.settle()
    assert [event.count for event in await kube.events(Widget, "w")] == [2]
    assert metric(manager.metrics(), "trimtab_blocked_objects", reason="NotFound") == 1

    await kube.client.create(config_map("late", value="here"))
    await kube.settle()
    assert (await kube.client.get(Widget, "w")).status.value == "here"
    assert (copying.runs["w"], metric(manager.metrics(), "trimtab_blocked_objects")) == (3, 0)


async def test_blocked_inside_a_task_group_is_still_blocked(kube):
    async def reconcile(obj, ctx):
        async with asyncio.TaskGroup() as group:
            group.create_task(ctx.get(ConfigMap, "missing"))

    made = reconciler(reconcile, reads=(ConfigMap,))
    await kube.start(made)
    await kube.client.create(widget("w"))
    await kube.settle()
    assert (made.runs["w"], [event.reason for event in await kube.events(Widget, "w")]) == (1, ["NotFound"])


async def test_requeue_and_retry_after_run_it_again(kube):
    async def reconcile(obj, ctx):
        if made.runs["w"] == 1:
            return Requeue(after=0.05)
        if made.runs["w"] == 2:
            raise Blocked("Later", "not yet", retry_after=0.05, emit_event=False)
        obj.status.value = "done"
        return None

    await kube.start(made := reconciler(reconcile))
    await kube.client.create(widget("w"))
    await kube.wait_for(Widget, "w", lambda w: w.status.value == "done")
    await kube.settle()
    assert await kube.events(Widget, "w") == []


async def test_a_recorded_id_survives_someones_annotation_but_not_their_status(kube):
    async def reconcile(obj, ctx):
        if made.runs[obj.metadata.name] == 1:
            if obj.metadata.name == "annotated":
                await kube.client.patch(obj, {"metadata": {"annotations": {"a": "b"}}})
            else:
                await kube.client.patch(obj, {"status": {"value": "theirs"}}, status=True)
        obj.status.value = obj.status.value or f"id-{made.runs[obj.metadata.name]}"

    await kube.start(made := reconciler(reconcile))
    await kube.apply(widget("annotated"), widget("contested"))
    await kube.settle()
    assert [w.status.value for w in await kube.client.list(Widget)] == ["id-1", "theirs"]


async def test_a_status_is_not_saved_onto_a_namesake(kube):
    await kube.install_crds(Widget)
    old = await kube.client.create(widget("w"))
    await kube.client.delete(old)
    await kube.client.create(widget("w"))
    old.status.value = "stale"
    with pytest.raises(Conflict):
        await kube.client.update_status(old)


async def test_an_update_after_a_resent_status_cannot_undo_the_change_that_conflicted(kube):
    await kube.install_crds(Widget)
    ours = await kube.client.create(widget("w"))
    await kube.client.patch(ours, {"spec": {"count": 7}})
    ours.status.value = "saved"
    assert await kube.client.update_status(ours)
    ours.spec.count += 1
    with pytest.raises(Conflict):
        await kube.client.update(ours)


async def test_update_keeps_pending_status_edits_and_a_dry_run_stores_nothing(kube):
    async def reconcile(obj, ctx):
        if obj.spec.count == 0:
            obj.status.value = "pending"
            obj.spec.count = 1
            preview = await ctx.update(obj, dry_run=True)
            obj.status.extra = {"preview": preview.spec.count, "live": (await ctx.api.get(Widget, "w")).spec.count}
            await ctx.update(obj)
            obj.status.extra["early"] = (await ctx.api.get(Widget, "w")).status.value

    await kube.start(reconciler(reconcile))
    await kube.client.create(widget("w"))
    done = await kube.wait_for(Widget, "w", lambda w: w.status.value == "pending")
    assert (done.spec.count, done.status.extra) == (1, {"preview": 1, "live": 0, "early": None})


async def test_update_holds_the_status_back_where_there_is_no_subresource_too(kube):
    @resource(f"{kube.namespace}.example.com/v1", kind="Widget", external=True)
    class Plain(Widget):
        pass

    async def reconcile(obj, ctx):
        if obj.spec.count == 0:
            obj.status.value, obj.spec.count = "pending", 1
            await ctx.update(obj)
            obj.status.extra = {"early": (await ctx.api.get(Plain, "w")).status.value}

    (crd,) = crds_to_install([], Hooks(()), models=[Plain])
    del crd["spec"]["versions"][0]["subresources"]
    await install_crds(kube.client, [crd])
    await kube.start(reconciler(reconcile, Plain))
    await kube.client.create(Plain(metadata=ObjectMeta(name="w")))
    assert (await kube.wait_for(Plain, "w", lambda w: w.status.extra)).status.extra == {"early": None}


async def test_the_status_can_be_saved_early_and_for_another_object(kube):
    async def reconcile(source, ctx):
        target = await ctx.get(Widget, "w")
        target.status.value = source.data["value"]
        await ctx.save_status(target)
        ctx.event("Fed", "from a ConfigMap", on=target)

    made = reconciler(reconcile, ConfigMap, reads=(Widget,), writes=(Grant(Widget, ["patch"], subresource="status"),))
    await kube.start(made)
    await kube.client.create(widget("w"))
    await kube.settle()
    await kube.client.create(config_map("c", value="fed"))
    await kube.settle()
    assert (await kube.client.get(Widget, "w")).status.value == "fed"
    assert (made.runs["c"], [event.reason for event in await kube.events(Widget, "w")]) == (1, ["Fed"])


async def test_the_finalizer_comes_first_and_goes_when_finalize_returns_none(kube):
    calls = []

    async def reconcile(obj, ctx):
        calls.append(obj.metadata.finalizers)

    async def finalize(self, obj, ctx):
        obj.status.value = "cleaning up"
        await ctx.get(ConfigMap, "permission")

    async def finalized(self, obj, ctx):
        calls.append("finalized")

    hooks = {"finalize": finalize, "finalized": finalized, "reads": (ConfigMap,)}
    await kube.start(
        reconciler(reconcile, finalizer="example.com/new", obsolete_finalizers=["example.com/old"], **hooks)
    )
    new = widget("w")
    new.metadata.finalizers = ["example.com/old", "example.com/theirs"]
    created = await kube.client.create(new)
    await kube.settle()
    await kube.client.delete(created)
    await kube.settle()
    assert (await kube.client.get(Widget, "w")).status.value == "cleaning up"
    assert [event.reason for event in await kube.events(Widget, "w")] == ["NotFound"]

    await kube.client.create(config_map("permission"))
    await kube.settle()
    assert (await kube.client.get(Widget, "w")).metadata.finalizers == ["example.com/theirs"]
    assert calls == [["example.com/theirs", "example.com/new"], "finalized"]


async def test_an_ignored_object_is_not_written(fault_proxy, kube):
    made = copier(finalizer="example.com/f", ignores=lambda self, obj: obj.spec.count == 0)
    await kube.start(made, kubeconfig=fault_proxy.kubeconfig)
    created = await kube.client.create(widget("w"))
    await kube.settle()
    assert (made.runs, fault_proxy.writes) == ({}, [])
    await kube.client.patch(created, {"spec": {"count": 1}})
    await kube.wait_for(Widget, "w", lambda w: w.metadata.finalizers)


async def test_a_graceful_stop_lets_a_run_finish_inside_the_lifespan(kube):
    proceed, calls = asyncio.Event(), []

    async def reconcile(obj, ctx):
        calls.append("run")
        await proceed.wait()
        obj.status.value = "finished"

    @contextlib.asynccontextmanager
    async def lifespan(self):
        calls.append("enter")
        yield
        calls.append(f"leave: {(await kube.client.get(Widget, 'w')).status.value}")

    manager = await kube.start(reconciler(reconcile, lifespan=lifespan, concurrency=1), shutdown_timeout=60)
    await kube.apply(widget("w"))
    await kube.wait_until(lambda: "run" in calls)
    await kube.apply(widget("never-begun"))
    await kube.wait_until(lambda: metric(manager.metrics(), "workqueue_depth") == 1)
    manager.stop()
    await kube.apply(widget("while-stopping"))  # the stop has its turns while the run still waits
    proceed.set()
    await kube.stop(manager)
    assert calls == ["enter", "run", "leave: finished"]


async def test_a_memo_lasts_between_runs_and_not_into_a_namesakes(kube):
    async def reconcile(obj, ctx):
        ctx.memo["runs"] = ctx.memo.get("runs", 0) + 1
        seen.append(ctx.memo["runs"])

    seen = []
    await kube.start(made := reconciler(reconcile))
    created = await kube.client.create(widget("w"))
    await kube.settle()
    made.enqueue((kube.namespace, "w"))
    await kube.settle()
    await kube.client.delete(created)
    await kube.client.create(widget("w"))
    await kube.settle()
    assert seen == [1, 2, 1]
