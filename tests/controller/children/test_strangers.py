"""No apply, delete or prune takes what belongs to another object or another reconciler."""

import base64

import yaml

from tests.support.processes import metric
from tests.support.widgets import Widget, config_map, reconciler, widget
from trimtab.controller import Watch
from trimtab.kubeapi import ObjectMeta
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Secret

FINALIZER = "test.trimtab.dev/strangers"


async def child_of(kube):
    await kube.settle()
    return await kube.client.get(ConfigMap, "child")


async def test_prune_spares_a_child_that_another_reconciler_applies_too(kube):
    async def first(obj, ctx):
        if not obj.spec.count:
            await ctx.apply(config_map("child", first="1"))
        await ctx.prune(ConfigMap)

    async def second(obj, ctx):
        await ctx.apply(config_map("child", second="1"))

    await kube.start(reconciler(first, writes=(ConfigMap,)), reconciler(second, name="second", writes=(ConfigMap,)))
    owner = await kube.client.create(widget("w"))
    child = await child_of(kube)
    await kube.client.patch(owner, {"spec": {"count": 1}})
    assert (await child_of(kube)).metadata.uid == child.metadata.uid


async def test_a_delete_by_name_spares_another_objects_orphan(kube):
    async def reconcile(obj, ctx):
        await (ctx.delete if obj.spec.count else ctx.apply)(config_map("child"))

    await kube.start(reconciler(reconcile, writes=(ConfigMap,)))
    owner = await kube.client.create(widget("old"))
    child = await child_of(kube)
    await kube.client.delete(owner, propagation="Orphan")
    await kube.client.patch(child, {"metadata": {"ownerReferences": None}})
    await kube.client.patch(owner, {"metadata": {"finalizers": None}})
    await kube.client.create(widget("unrelated", count=1))
    assert (await child_of(kube)).metadata.uid == child.metadata.uid


async def test_an_apply_in_finalize_does_not_return_another_owners_child(kube):
    async def reconcile(obj, ctx):
        await ctx.apply(config_map("child"))

    async def finalize(self, obj, ctx):
        await ctx.delete(await ctx.apply(config_map("child")))

    await kube.start(reconciler(reconcile, writes=(ConfigMap,), finalizer=FINALIZER, finalize=finalize))
    await kube.client.create(widget("first"))
    child = await child_of(kube)
    second = await kube.client.create(widget("second"))
    await kube.settle()
    await kube.client.delete(second)
    assert (await child_of(kube)).metadata.uid == child.metadata.uid


async def test_sharing_does_not_overwrite_a_child_that_has_a_controller(kube):
    async def reconcile(obj, ctx):
        if obj.spec.count:
            await ctx.apply(config_map("child", by="second"), owner=None)
        elif not await ctx.find(ConfigMap, "child"):
            await ctx.create(config_map("child", by="first"))

    await kube.start(reconciler(reconcile, writes=(ConfigMap,)))
    await kube.client.create(widget("first"))
    await child_of(kube)
    await kube.client.create(widget("second", count=1))
    assert (await child_of(kube)).data == {"by": "first"}


async def share(obj, ctx):
    await ctx.apply(config_map("child", value=obj.spec.source), owner=None)


async def test_an_obstacle_that_goes_while_the_server_is_asked_about_it_is_not_waited_for(fault_proxy, kube):
    async def remove_it(request):
        await kube.client.delete(theirs)
        await kube.wait_until(lambda: not metric(manager.metrics(), "trimtab_cache_objects", kind="ConfigMap"))

    theirs = await kube.client.create(config_map("child"))
    manager = await kube.start(reconciler(share, writes=(ConfigMap,)), kubeconfig=fault_proxy.kubeconfig)
    fault_proxy.intercept(remove_it, when="after", verb="get", resource="configmaps", times=1)
    await kube.client.create(widget("w", source="ours"))
    await kube.wait_for(ConfigMap, "child", lambda child: child.data == {"value": "ours"}, timeout=20)


async def test_a_shared_child_of_the_first_release_stays_with_those_who_use_it(kube):
    await kube.start(reconciler(share, name="test", writes=(ConfigMap,)))
    await kube.client.apply(config_map("child", value="a"))  # with no mark, under the reconciler's name
    user = await kube.client.create(widget("user", source="a"))
    await kube.settle()
    await kube.client.create(widget("newcomer", source="b"))
    assert ((await kube.outcome(Widget, "newcomer")).outcome, (await child_of(kube)).data) == (
        "blocked",
        {"value": "a"},
    )
    await kube.client.patch(user, {"spec": {"source": "c"}})
    assert (await child_of(kube)).data == {"value": "c"}


async def test_a_shared_child_loses_a_predecessors_fields_though_the_rest_is_unchanged(kube):
    await kube.client.create(config_map("child", value="a", old="1"))
    await kube.start(reconciler(share, writes=(ConfigMap,), obsolete_field_managers=("test",)))
    await kube.client.create(widget("w", source="a"))
    assert (await child_of(kube)).data == {"value": "a"}


async def test_a_tracked_child_that_left_the_watch_while_nothing_ran_is_still_deleted(kube):
    async def reconcile(obj, ctx):
        await ctx.apply(config_map("child", {"ours": "yes"}), track=True)

    options = {"writes": (Watch(ConfigMap, selector="ours"),), "finalizer": FINALIZER}
    manager = await kube.start(reconciler(reconcile, **options))
    owner = await kube.client.create(widget("w"))
    child = await child_of(kube)
    await kube.stop(manager)
    await kube.client.patch(child, {"metadata": {"labels": {"ours": None}}})
    await kube.client.delete(owner)
    await kube.start(reconciler(reconcile, **options))
    await kube.wait_until_gone(Widget, "w")
    assert await kube.client.list(ConfigMap) == []


async def test_in_another_cluster_a_tracked_childs_owner_is_looked_for_at_home(fault_proxy, kube):
    config = yaml.safe_load(fault_proxy.kubeconfig.read_text())
    config["clusters"][0]["cluster"] = {
        "server": fault_proxy.url,
        "certificate-authority-data": base64.b64encode(fault_proxy.ca_file.read_bytes()).decode(),
    }
    fault_proxy.respond(404, where=lambda request: "trimtab.dev" in request.path)  # it has no CRD of ours

    async def reconcile(obj, ctx):
        child = config_map("child", by=obj.metadata.name)
        await ctx.cluster(yaml.safe_dump(config).encode()).apply(child, track=True, adopt=True)

    options = {"remote_kinds": (Watch(ConfigMap, namespace=kube.namespace),), "finalizer": FINALIZER}
    await kube.start(reconciler(reconcile, **options), reconciler(reconcile, Secret, name="other", **options))
    await kube.client.create(widget("first"))
    await kube.wait_for(ConfigMap, "child")
    await kube.client.create(Secret(metadata=ObjectMeta(name="second")))
    await kube.wait_until(lambda: kube.events(Secret, "second"))
    assert (await kube.client.get(ConfigMap, "child")).data == {"by": "first"}
