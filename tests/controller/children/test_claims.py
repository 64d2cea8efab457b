"""Whose a child is: adoption, sharing, a predecessor's fields, and the garbage collector."""

import pytest

from tests.support.widgets import Widget, config_map, reconciler, widget
from trimtab.controller import Watch
from trimtab.kubeapi import ObjectMeta, from_dict, to_dict
from trimtab.kubeapi.builtin.apps_v1 import Deployment
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Secret


async def test_adopt_waits_until_the_controller_has_gone(kube):
    async def reconcile(obj, ctx):
        await ctx.apply(config_map("child", value="ours"), adopt=True)

    rival = await kube.client.create(Secret(metadata=ObjectMeta(name="rival")))
    reference = {"apiVersion": "v1", "kind": "Secret", "name": "rival", "uid": rival.metadata.uid, "controller": True}
    child = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "child", "ownerReferences": [reference]}}
    await kube.apply(child)
    await kube.start(reconciler(reconcile, writes=(ConfigMap,)))
    await kube.client.create(widget("w"))
    assert (await kube.outcome(Widget, "w")).outcome == "blocked"
    assert (await kube.client.get(ConfigMap, "child")).data == {}

    await kube.client.delete(rival)
    await kube.advance(3600)
    adopted = await kube.client.get(ConfigMap, "child")
    assert ([owner.name for owner in adopted.metadata.owner_references], adopted.data) == (["w"], {"value": "ours"})


async def test_equal_content_is_shared_and_other_content_is_blocked_also_after_a_restart(kube):
    async def reconcile(obj, ctx):
        await ctx.apply(config_map("shared", value=obj.spec.source), owner=None)

    async def outcomes():
        return [(await kube.outcome(Widget, name)).outcome for name in ("first", "same", "differs")]

    manager = await kube.start(reconciler(reconcile, writes=(ConfigMap,)))
    await kube.client.create(widget("first", source="a"))
    made = await kube.wait_for(ConfigMap, "shared")
    await kube.client.create(widget("same", source="a"))
    await kube.client.create(widget("differs", source="b"))
    assert await outcomes() == ["success", "success", "blocked"]

    await kube.stop(manager)
    await kube.start(reconciler(reconcile, writes=(ConfigMap,)))
    assert await outcomes() == ["success", "success", "blocked"]
    assert (await kube.client.get(ConfigMap, "shared")).metadata.resource_version == made.metadata.resource_version


@pytest.mark.parametrize(("obsolete", "left"), [((), {"old", "new", "theirs"}), (("test",), {"new", "theirs"})])
async def test_a_predecessors_fields_go_when_they_are_no_longer_sent(kube, obsolete, left):
    async def reconcile(obj, ctx):
        await ctx.apply(config_map("child", new="1"), adopt=True)

    await kube.client.create(config_map("child", old="1"))
    path = f"/api/v1/namespaces/{kube.namespace}/configmaps/child?fieldManager=someone"
    await kube.client.request("PATCH", path, b'{"data":{"theirs":"1"}}', content_type="application/merge-patch+json")
    await kube.start(reconciler(reconcile, writes=(ConfigMap,), obsolete_field_managers=obsolete))
    await kube.client.create(widget("w"))
    assert (await kube.outcome(Widget, "w")).outcome == "success"
    assert set((await kube.client.get(ConfigMap, "child")).data) == left


async def test_a_child_that_left_the_selector_comes_back_with_its_content(kube):
    passwords = iter(range(100))

    async def reconcile(obj, ctx):
        if await ctx.find(ConfigMap, "login") is None:
            await ctx.apply(config_map("login", {"ours": "yes"}, password=str(next(passwords))))

    await kube.start(reconciler(reconcile, writes=(Watch(ConfigMap, selector="ours"),)))
    await kube.client.create(widget("w"))
    await kube.client.patch(await kube.wait_for(ConfigMap, "login"), {"metadata": {"labels": None}})
    await kube.wait_for(ConfigMap, "login", lambda child: child.metadata.labels)
    await kube.settle()
    assert (await kube.client.get(ConfigMap, "login")).data == {"password": "0"}


async def test_a_child_that_the_collector_took_is_not_made_again(kube):
    async def reconcile(obj, ctx):
        await ctx.apply(config_map("child"))

    await kube.start(reconciler(reconcile, writes=(ConfigMap,)))
    owner = await kube.client.create(widget("w"))
    child = await kube.wait_for(ConfigMap, "child")
    await kube.client.delete(owner, propagation="Foreground")
    await kube.client.delete(child)
    await kube.settle()
    assert await kube.client.list(ConfigMap) == []


async def test_a_newly_built_object_deletes_only_our_own_child(kube):
    async def reconcile(obj, ctx):
        if not obj.spec.count:
            await ctx.apply(config_map("ours"))
        elif not obj.status.value:
            obj.status.value = str([await ctx.delete(config_map(name)) for name in ("ours", "theirs", "absent")])

    await kube.client.create(config_map("theirs"))
    await kube.start(reconciler(reconcile, writes=(ConfigMap,)))
    owner = await kube.client.create(widget("w"))
    await kube.wait_for(ConfigMap, "ours")
    await kube.client.patch(owner, {"spec": {"count": 1}})
    assert (await kube.wait_for(Widget, "w", lambda w: w.status.value)).status.value == "[True, False, False]"
    assert [each.metadata.name for each in await kube.client.list(ConfigMap)] == ["theirs"]


async def test_an_object_that_changed_since_it_was_read_is_not_deleted(kube):
    async def reconcile(obj, ctx):
        found = await ctx.get(ConfigMap, "doomed")
        if not found.data:
            await kube.client.patch(config_map("doomed"), {"data": {"keep": "yes"}})
            await ctx.delete(found)

    await kube.client.create(config_map("doomed"))
    await kube.start(reconciler(reconcile, writes=(ConfigMap,)))
    await kube.client.create(widget("w"))
    assert (await kube.outcome(Widget, "w")).outcome == "success"
    assert (await kube.client.get(ConfigMap, "doomed")).data == {"keep": "yes"}


async def test_a_generated_name_makes_one_object_though_the_response_is_lost(fault_proxy, kube):
    async def reconcile(obj, ctx):
        if not obj.status.value:
            obj.status.value = (await ctx.create(ConfigMap(metadata=ObjectMeta(generate_name="job-")))).metadata.name

    lost = fault_proxy.lose_response(verb="create", resource="configmaps", times=1)
    await kube.start(reconciler(reconcile, writes=(ConfigMap,)), kubeconfig=fault_proxy.kubeconfig)
    await kube.client.create(widget("w"))
    name = (await kube.wait_for(Widget, "w", lambda w: w.status.value)).status.value
    await kube.outcome(Widget, "w")
    assert (lost.hits, [each.metadata.name for each in await kube.client.list(ConfigMap)]) == (1, [name])


def deployment(strategy, probe, port):
    container = {
        "name": "web",
        "image": "web",
        "livenessProbe": probe,
        "ports": [{"name": "http", "containerPort": port}],
    }
    template = {"metadata": {"labels": {"a": "b"}}, "spec": {"containers": [container]}}
    spec = {"selector": {"matchLabels": {"a": "b"}}, "template": template, **strategy}
    return from_dict({"metadata": {"name": "web"}, "spec": spec}, Deployment)


async def test_fields_that_exclude_each_other_are_swapped(kube):
    async def reconcile(obj, ctx):
        await ctx.apply(deployment({"strategy": {"type": "Recreate"}}, {"tcpSocket": {"port": 81}}, 81), adopt=True)

    await kube.client.create(deployment({}, {"httpGet": {"port": 80}}, 80))
    await kube.start(reconciler(reconcile, writes=(Deployment,)))
    await kube.client.create(widget("w"))
    assert (await kube.outcome(Widget, "w")).outcome == "success"
    spec = to_dict(await kube.client.get(Deployment, "web"))["spec"]
    (container,) = spec["template"]["spec"]["containers"]
    assert spec["strategy"] == {"type": "Recreate"}
    assert ("httpGet" in container["livenessProbe"], [p["containerPort"] for p in container["ports"]]) == (False, [81])


async def test_replicas_can_be_handed_to_an_autoscaler_as_the_manual_says(kube):
    async def reconcile(obj, ctx):
        web, current = deployment({}, {"tcpSocket": {"port": 80}}, 80), await ctx.find(Deployment, "web")
        web.spec.replicas = obj.spec.count or current.spec.replicas
        await ctx.apply(web)

    async def replicas():
        await kube.settle()
        return (await kube.client.get(Deployment, "web")).spec.replicas

    await kube.start(reconciler(reconcile, writes=(Deployment,)))
    owner = await kube.client.create(widget("w", count=3))
    web = await kube.wait_for(Deployment, "web")
    await kube.client.patch(owner, {"spec": {"count": 0}})
    assert await replicas() == 3
    await kube.client.subresource(
        web,
        "scale",
        method="PUT",
        body={"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "web"}, "spec": {"replicas": 7}},
    )
    assert await replicas() == 7
