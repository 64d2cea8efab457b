"""Writes that meet a late watch, server defaults or another writer."""

import pytest

from tests.controller.faults.scene import requests, show_count, start
from tests.support.widgets import Widget, reconciler, widget
from trimtab.kubeapi import Key, ObjectMeta, Unstructured, resource
from trimtab.kubeapi.builtin.core_v1 import ConfigMap


@resource("apps/v1")
class Deployment(Unstructured):
    pass


async def rerun(kube, made, times):
    for _ in range(times):
        before = made.runs["a"]
        made.enqueue(Key(kube.namespace, "a"))
        await kube.wait_until(lambda before=before: made.runs["a"] > before)


async def test_late_events_cause_neither_a_second_child_nor_a_conflict(fault_proxy, kube):
    async def make_one_child(obj, ctx):
        if not await ctx.list(ConfigMap, owned=True):
            await ctx.create(ConfigMap(metadata=ObjectMeta(generate_name="child-")))
        obj.status.value = str(int(obj.status.value or 0) + 1)

    await kube.install_crds(Widget)
    await kube.client.create(widget("a"))
    made = reconciler(make_one_child, writes=(ConfigMap,))
    with fault_proxy.hold_events() as late:
        await kube.start(made, kubeconfig=fault_proxy.kubeconfig)
        await kube.wait_until(lambda: made.runs["a"])
        await rerun(kube, made, 3)
        await late.wait(5)
    await kube.settle()
    assert len(await kube.client.list(ConfigMap)) == 1
    assert {write.status for write in fault_proxy.writes} == {200, 201}
    assert (await kube.client.get(Widget, "a")).status.value == str(made.runs["a"])


async def test_server_defaults_do_not_make_a_child_look_changed(fault_proxy, kube):
    async def own_a_deployment(obj, ctx):
        pod = {"metadata": {"labels": {"app": "a"}}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
        spec = {"selector": {"matchLabels": {"app": "a"}}, "template": pod}
        await ctx.apply({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "a"}, "spec": spec})

    await kube.install_crds(Widget)
    await kube.client.create(widget("a"))
    made = reconciler(own_a_deployment, writes=(Deployment,))
    await start(kube, fault_proxy, made)
    assert (await kube.client.get(Deployment, "a"))["spec"]["replicas"] == 1
    await rerun(kube, made, 10)
    await kube.settle()
    assert fault_proxy.writes == []


@pytest.mark.parametrize("remaining", [[], ["test.trimtab.dev/third"]])
async def test_a_finalizer_that_goes_between_our_read_and_our_write_is_not_put_back(fault_proxy, kube, remaining):
    await start(kube, fault_proxy, reconciler(show_count, finalizer="test.trimtab.dev/ours"))
    obj = widget("a")
    obj.metadata.finalizers = ["test.trimtab.dev/second", *remaining]
    await kube.client.create(obj)
    await kube.settle()

    async def remove_the_second(record):
        await kube.client.patch(obj, [{"op": "remove", "path": "/metadata/finalizers/0"}], type="json")

    fault_proxy.requests.clear()
    fault_proxy.intercept(remove_the_second, verb="patch", subresource="", times=1)
    await kube.client.delete(obj)
    await kube.settle()
    assert [left.metadata.finalizers for left in await kube.client.list(Widget)] == [remaining] * bool(remaining)
    assert {write.status for write in requests(fault_proxy, "patch")} == {409, 200}


@pytest.mark.parametrize("part", ["spec", "status"])
async def test_every_kind_of_patch_is_accepted_for_a_custom_object(kube, part):
    await kube.install_crds(Widget)
    obj, status = await kube.client.create(widget("a")), part == "status"
    field = "value" if status else "source"
    manifest = {"apiVersion": "test.trimtab.dev/v1", "kind": "Widget", "metadata": {"name": "a"}}
    results = [
        await kube.client.patch(obj, {part: {field: "merge"}}, status=status),
        await kube.client.patch(
            obj, [{"op": "replace", "path": f"/{part}/{field}", "value": "json"}], type="json", status=status
        ),
    ]
    assert [getattr(getattr(result, part), field) for result in results] == ["merge", "json"]
    assert (await kube.client.apply(manifest | {part: {field: "apply"}}, status=status))[part][field] == "apply"
