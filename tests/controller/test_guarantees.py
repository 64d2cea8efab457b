"""The eight guarantees of docs/guarantees.md, in their order."""

import asyncio

import pytest

from tests.support.processes import fetch, free_address, metric
from tests.support.widgets import Widget, config_map, copier, reconciler, widget
from trimtab.controller import Blocked, Grant, Watch
from trimtab.kubeapi import Model, Resource, Unstructured, resource
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Secret


@resource("test.trimtab.dev/v1", kind="Widget")
class WholeWidget(Unstructured):
    pass


@resource("absent.trimtab.dev/v1")
class Absent(Resource):
    pass


def named(name, **content):
    return {"apiVersion": "test.trimtab.dev/v1", "kind": "Widget", "metadata": {"name": name}, **content}


async def test_1_changes_during_a_run_cause_exactly_one_more(kube):
    proceed, counts, marker = asyncio.Event(), [], asyncio.Event()

    async def reconcile(obj, ctx):
        if obj.metadata.name == "marker":
            return marker.set()
        counts.append(obj.spec.count)
        return await proceed.wait() and None

    await kube.start(reconciler(reconcile))
    created = await kube.client.create(widget("w"))
    await kube.wait_until(lambda: counts)
    for count in (1, 2, 3):
        await kube.client.patch(created, {"spec": {"count": count}})
    await kube.client.create(widget("marker"))  # the watch is in order, so the three changes have come before it
    await marker.wait()
    assert counts == [0]
    proceed.set()
    await kube.settle()
    assert counts == [0, 3]


async def test_1_a_fresh_change_goes_ahead_of_the_backlog(kube):
    proceed, order = asyncio.Event(), []

    async def reconcile(obj, ctx):
        order.append(obj.metadata.name)
        await proceed.wait()

    await kube.install_crds(Widget)
    await kube.apply(*(widget(f"old-{number}") for number in range(5)))
    manager = await kube.start(reconciler(reconcile, concurrency=1))
    await kube.wait_until(lambda: order)
    await kube.client.create(widget("z-fresh"))
    await kube.wait_until(lambda: metric(manager.metrics(), "workqueue_adds_total") == 6)
    proceed.set()
    await kube.settle()
    assert (order[1], len(order)) == ("z-fresh", 6)


async def test_2_a_change_just_after_the_read_is_not_missed(kube):
    async def reconcile(obj, ctx):
        found = await ctx.find(ConfigMap, "late")
        obj.status.value = "found" if found else "missing"
        if not found:
            await manager.client.create(late)

    late = config_map("late")
    late.metadata.namespace = kube.namespace
    manager = await kube.start(reconciler(reconcile, reads=(ConfigMap,)))
    await kube.client.create(widget("w"))
    await kube.wait_for(Widget, "w", lambda w: w.status.value == "found")


@pytest.mark.parametrize(
    ("query", "enter", "leave"),
    [
        ({"labels": {"tier": "a"}}, {"metadata": {"labels": {"tier": "a"}}}, {"metadata": {"labels": {"tier": "b"}}}),
        ({"labels": "tier"}, {"metadata": {"labels": {"tier": "a"}}}, {"metadata": {"labels": None}}),
        ({"index": ("value", "a")}, {"data": {"value": "a"}}, {"data": {"value": "b"}}),
    ],
)
async def test_2_a_list_covers_objects_that_enter_and_leave_it(kube, query, enter, leave):
    async def reconcile(obj, ctx):
        obj.status.value = ",".join(found.metadata.name for found in await ctx.list(ConfigMap, **query))

    lister = reconciler(reconcile, reads=(Watch(ConfigMap, indexes={"value": lambda c: [c.data.get("value")]}),))
    await kube.start(lister)
    await kube.client.create(widget("w"))
    await kube.settle()
    second, first = await kube.client.create(config_map("b")), await kube.client.create(config_map("a"))
    await kube.settle()
    assert lister.runs["w"] == 1
    for target in (second, first):
        await kube.client.patch(target, enter)
    await kube.wait_for(Widget, "w", lambda w: w.status.value == "a,b")
    await kube.client.patch(first, leave)
    await kube.wait_for(Widget, "w", lambda w: w.status.value == "b")
    await kube.client.delete(second)
    await kube.wait_for(Widget, "w", lambda w: w.status.value == "")


async def test_2_a_runs_reads_replace_the_last_runs(kube):
    copying = copier()
    manager = await kube.start(copying)
    old, _ = await kube.client.create(config_map("old")), await kube.client.create(config_map("new"))
    created = await kube.client.create(widget("w", source="old"))
    await kube.settle()
    await kube.client.patch(created, {"spec": {"source": "new"}})
    await kube.settle()
    before = copying.runs["w"]
    await kube.client.patch(old, {"data": {"value": "x"}})
    await kube.settle()
    assert copying.runs["w"] == before
    assert metric(manager.metrics(), "trimtab_cache_subscriptions") == 1
    await kube.client.delete(created)
    await kube.settle()
    assert metric(manager.metrics(), "trimtab_cache_subscriptions") == 0


async def test_3_a_change_that_the_model_cannot_see_wakes_only_metadata_readers(kube):
    @resource("v1", kind="ConfigMap", external=True)
    class Immutability(Resource):
        immutable: bool = False

    async def reconcile(obj, ctx):
        await ctx.get(Immutability, "source")

    partial = reconciler(reconcile, reads=(Immutability,))
    metadata = reconciler(reconcile, name="metadata", reads=(Watch(Immutability, metadata_only=True),))
    source = await kube.client.create(config_map("source"))
    await kube.start(partial, metadata)
    created = await kube.client.create(widget("w"))
    await kube.settle()
    await kube.client.patch(source, {"data": {"value": "unseen"}})
    await kube.client.patch(created, {"status": {"theirs": "unseen"}}, status=True)
    await kube.settle()
    assert (partial.runs["w"], metadata.runs["w"]) == (1, 2)


async def test_3_its_own_status_and_finalizer_do_not_wake_it_but_its_own_spec_does(kube):
    async def reconcile(obj, ctx):
        obj.status.value = "done"
        if obj.metadata.name == "edits":
            obj.spec.count = 1
            await ctx.update(obj)

    async def look(obj, ctx):
        seen.append(obj.status.value)

    seen, writer = [], reconciler(reconcile, finalizer="example.com/f")
    await kube.start(writer, reconciler(look, name="bystander"))
    await kube.apply(widget("quiet"), widget("edits"))
    await kube.settle()
    assert writer.runs == {"quiet": 1, "edits": 2}
    assert seen.count("done") >= 2


async def test_3_an_echo_that_carries_someone_elses_change_wakes_it(fault_proxy, kube):
    async def reconcile(obj, ctx):
        if obj.spec.count == 0:
            fault_proxy.hold_events()
            await kube.client.patch(obj, {"spec": {"count": 1}})
        obj.status.value = f"saw {obj.spec.count}"

    await kube.start(reconciler(reconcile), kubeconfig=fault_proxy.kubeconfig)
    await kube.client.create(widget("w"))
    await kube.wait_for(Widget, "w", lambda w: w.status.value == "saw 1")


async def test_4_reads_show_each_write_while_the_watch_is_silent(fault_proxy, kube):
    seen = []

    async def reconcile(obj, ctx):
        async def look():
            seen.append([(found.metadata.name, found.data["value"]) for found in await ctx.list(ConfigMap)])

        if seen:
            return
        fault_proxy.hold_events()
        child = await ctx.create(config_map("child", {"ours": "yes"}, value="1"))
        await look()
        child.data["value"] = "2"
        await ctx.update(child)
        await look()
        for labels in ({}, {"ours": "yes"}):
            child.metadata.labels = labels
            await ctx.update(child)
            await look()
        await ctx.delete(child)
        await look()

    made = reconciler(reconcile, writes=(Watch(ConfigMap, selector="ours=yes"),))
    await kube.start(made, kubeconfig=fault_proxy.kubeconfig)
    await kube.settle()
    await kube.client.create(widget("w"))
    await kube.wait_until(lambda: len(seen) == 5)
    assert seen == [[("child", "1")], [("child", "2")], [], [("child", "2")], []]


async def test_5_update_and_status_keep_what_the_model_does_not_declare(kube):
    class Part(Model):
        name: str

    class Parts(Model):
        parts: list[Part] = []

    @resource("test.trimtab.dev/v1", kind="Widget", external=True)
    class Assembly(Resource):
        spec: Parts
        status: Parts

    async def reconcile(obj, ctx):
        for section in (obj.status, obj.spec):
            if len(section.parts) == 2:
                first, second = section.parts
                first.name = "edited"
                section.parts = [second.replace(name="copied"), first, Part(name="new")]
        await ctx.update(obj)

    before = {"theirs": 0, "parts": [{"name": "a", "theirs": 1}, {"name": "b", "theirs": 2}]}
    after = {"theirs": 0, "parts": [{"name": "copied", "theirs": 2}, {"name": "edited", "theirs": 1}, {"name": "new"}]}
    await kube.install_crds(Widget)
    await kube.apply(named("w", spec=before, status=before))
    await kube.start(reconciler(reconcile, Assembly))
    await kube.wait_for(WholeWidget, "w", lambda w: w["spec"] == w["status"] == after)


async def test_6_a_restart_over_converged_objects_changes_nothing(fault_proxy, kube):
    async def reconcile(obj, ctx):
        await ctx.apply(config_map(obj.metadata.name, value="x"))
        obj.status.value, obj.metadata.labels = "done", {}
        await ctx.update(obj)

    async def versions():
        return [o.metadata.resource_version for kind in (Widget, ConfigMap) for o in await kube.client.list(kind)]

    first = await kube.start(reconciler(reconcile, writes=(ConfigMap,), finalizer="example.com/f"))
    await kube.apply(named("a"), named("b"))
    await kube.settle()
    await kube.stop(first)
    converged = await versions()
    again = reconciler(reconcile, writes=(ConfigMap,), finalizer="example.com/f")
    await kube.start(again, kubeconfig=fault_proxy.kubeconfig)
    await kube.settle()
    again.enqueue((kube.namespace, "a"))
    await kube.settle()
    assert again.runs == {"a": 2, "b": 1}
    assert sorted((write.resource, write.name) for write in fault_proxy.writes) == [("configmaps", n) for n in "ab"]
    assert await versions() == converged


async def test_7_trouble_affects_only_what_depends_on_it(fault_proxy, kube):
    async def reconcile(obj, ctx):
        match obj.metadata.name:
            case "hangs":
                await asyncio.Event().wait()
            case "fails":
                raise RuntimeError("boom")
            case "blocks-oddly":
                raise Blocked("Odd", ValueError("no text"))
            case "cancels":
                raise asyncio.CancelledError
            case "forbidden":
                await ctx.find(Secret, "any")
            case "no-crd":
                await ctx.list(Absent)
        obj.status.value = "done"

    forbidden = fault_proxy.respond(403, resource="secrets")
    await kube.install_crds(Widget)
    troubled = ("hangs", "fails", "blocks-oddly", "cancels", "forbidden", "no-crd")
    await kube.apply(*map(widget, troubled), named("misfit", spec={"count": "many"}))
    made = reconciler(reconcile, reads=(Secret, Absent), writes=(Grant(ConfigMap, ["get"]),))
    await kube.start(made, kubeconfig=fault_proxy.kubeconfig, install_crds=False, shutdown_timeout=0)
    await kube.wait_until(lambda: set(made.runs) == set(troubled) and made.runs["cancels"] > 1)
    await kube.client.create(widget("healthy"))
    await kube.wait_for(Widget, "healthy", lambda w: w.status.value == "done")
    assert [w["metadata"]["name"] for w in await kube.client.list(WholeWidget) if "status" in w] == ["healthy"]
    (event,) = await kube.wait_until(lambda: kube.events(WholeWidget, "misfit"))
    assert (event.type, event.reason) == ("Warning", "InvalidObject")
    assert "spec.count" in event.message

    forbidden.remove()
    await kube.wait_for(Widget, "forbidden", lambda w: w.status.value == "done")


async def test_8_a_cache_that_cannot_sync_fails_readiness_and_not_liveness(fault_proxy, kube):
    async def never(obj, ctx):
        raise AssertionError("its CRD is absent")

    address, refused = free_address(), fault_proxy.respond(500, resource="configmaps")
    await kube.install_crds(Widget)
    manager = await kube.start(
        copier(),
        reconciler(never, Absent, name="waits", reads=(Secret,)),
        kubeconfig=fault_proxy.kubeconfig,
        health_probe_bind_address=address,
        install_crds=False,
    )
    await kube.wait_until(lambda: "cannot list ConfigMap" in "".join(manager.readiness_problems()))
    assert (await fetch(address, "/readyz"))[0] == 503
    assert (await fetch(address, "/healthz"))[0] == 200
    assert metric(manager.metrics(), "trimtab_watch_healthy", kind="ConfigMap") == 0

    refused.remove()
    await kube.wait_until(lambda: not manager.readiness_problems())
    status, text = await fetch(address, "/readyz")
    assert (status, "waits is waiting: the API server does not serve Absent" in text) == (200, True)
    assert metric(manager.metrics(), "trimtab_controller_waiting", controller="waits") == 1
    assert not [request for request in fault_proxy.requests if request.resource == "secrets"]


async def test_8_a_dead_watch_is_noticed_and_resumed(fault_proxy, kube):
    manager = await kube.start(copier(), kubeconfig=fault_proxy.kubeconfig, watch_timeout=1)
    await kube.settle()
    fault_proxy.freeze()
    await kube.apply(config_map("source", value="heard"), widget("w", source="source"))
    await kube.wait_for(Widget, "w", lambda w: w.status.value == "heard")
    assert metric(manager.metrics(), "trimtab_watch_errors_total") >= 1
