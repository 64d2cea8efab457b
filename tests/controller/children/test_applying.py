"""`ctx.apply`, `create` and `delete`."""

import pytest

from tests.controller.faults.scene import store_of
from tests.support.widgets import Widget, config_map, reconciler, widget
from trimtab.controller import Grant, Watch
from trimtab.controller.manager import internals_of
from trimtab.kubeapi import ObjectMeta
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Namespace, Secret


async def apply_child(obj, ctx):
    data = {"value": obj.spec.source} | ({"count": str(obj.spec.count)} if obj.spec.count else {})
    obj.status.value = (await ctx.apply(config_map("child", **data))).metadata.uid


def applies(proxy):
    return [write for write in proxy.writes if write.resource == "configmaps"]


@pytest.mark.parametrize("entry", [ConfigMap, Watch(ConfigMap, lazy=True), Watch(ConfigMap, metadata_only=True)])
async def test_a_child_is_owned_pruned_repaired_and_not_sent_twice(fault_proxy, kube, entry):
    parent = reconciler(apply_child, writes=(entry,))
    await kube.start(parent, kubeconfig=fault_proxy.kubeconfig)
    owner = await kube.client.create(widget("w", source="a", count=1))
    child = await kube.wait_for(ConfigMap, "child")
    (reference,) = child.metadata.owner_references
    assert (reference.uid, reference.controller) == (owner.metadata.uid, True)
    await kube.settle()
    assert parent.runs["w"] == 1

    await kube.client.patch(owner, {"metadata": {"annotations": {"poke": "1"}}})
    await kube.settle()
    assert (parent.runs["w"], len(applies(fault_proxy))) == (2, 1)

    await kube.client.patch(owner, {"spec": {"count": 0}})
    await kube.wait_for(ConfigMap, "child", lambda c: c.data == {"value": "a"})
    await kube.client.patch(child, {"data": {"value": "drift", "theirs": "kept"}})
    await kube.wait_for(ConfigMap, "child", lambda c: c.data == {"value": "a", "theirs": "kept"})
    await kube.client.delete(child)
    await kube.wait_for(ConfigMap, "child", lambda c: c.metadata.uid != child.metadata.uid)


async def test_anothers_fields_cause_no_apply_and_leave_no_old_copy_of_the_child(fault_proxy, kube):
    parent = reconciler(apply_child, writes=(ConfigMap,))
    manager = await kube.start(parent, kubeconfig=fault_proxy.kubeconfig)
    await kube.client.create(widget("w", source="a"))
    await kube.settle()
    (state,) = internals_of(manager)[1][0].states.values()
    assert [last.effect for last in state.applied.values()] == [
        store_of(manager, "ConfigMap").get(kube.namespace, "child")
    ]
    for runs, text in enumerate(["one", "two"], 2):
        await kube.client.patch(await kube.client.get(ConfigMap, "child"), {"data": {"theirs": text}})
        await kube.settle()
        assert (parent.runs["w"], len(applies(fault_proxy))) == (runs, 1)
        assert [type(last.effect) for last in state.applied.values()] == [bytes]


@pytest.mark.parametrize("cache_is_behind", [False, True])
@pytest.mark.parametrize("options", [{}, {"owner": None}])
async def test_someone_elses_object_blocks_until_it_goes(fault_proxy, kube, cache_is_behind, options):
    async def reconcile(obj, ctx):
        await ctx.apply(config_map("child", value="ours"), **options)

    await kube.start(reconciler(reconcile, writes=(ConfigMap,)), kubeconfig=fault_proxy.kubeconfig)
    await kube.settle()
    if cache_is_behind:
        fault_proxy.hold_events(resource="configmaps")
    theirs = await kube.client.create(config_map("child", value="theirs"))
    if not cache_is_behind:
        await kube.settle()
    await kube.client.create(widget("w"))
    events = await kube.wait_until(lambda: kube.events(Widget, "w"))
    assert (events[0].type, events[0].reason) == ("Warning", "NotOwned")
    assert (await kube.client.get(ConfigMap, "child")).data == {"value": "theirs"}

    fault_proxy.clear()
    await kube.client.delete(theirs)
    await kube.wait_for(ConfigMap, "child", lambda c: c.data == {"value": "ours"})


async def test_an_unowned_child_is_recognised_after_a_restart(kube):
    async def reconcile(obj, ctx):
        await ctx.apply(config_map("child", value=obj.spec.source), owner=None)

    first = await kube.start(reconciler(reconcile, writes=(ConfigMap,)))
    owner = await kube.client.create(widget("w", source="a"))
    await kube.wait_for(ConfigMap, "child", lambda c: not c.metadata.owner_references)
    await kube.stop(first)
    await kube.client.patch(owner, {"spec": {"source": "b"}})
    await kube.start(reconciler(reconcile, writes=(ConfigMap,)))
    await kube.wait_for(ConfigMap, "child", lambda c: c.data == {"value": "b"})


async def test_adopt_takes_an_object_from_another_controller(kube):
    async def reconcile(obj, ctx):
        await ctx.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "child"}}, adopt=True)

    rival = {"apiVersion": "v1", "kind": "Pod", "name": "rival", "uid": "1", "controller": True}
    await kube.apply(
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "child", "ownerReferences": [rival]}}
    )
    await kube.start(reconciler(reconcile, writes=(ConfigMap,)))
    await kube.client.create(widget("w"))
    await kube.wait_for(ConfigMap, "child", lambda c: [o.name for o in c.metadata.owner_references] == ["w"])


async def test_drift_in_string_data_is_repaired(kube):
    async def reconcile(obj, ctx):
        await ctx.apply(Secret(metadata=ObjectMeta(name="child"), string_data={"password": "right"}))

    await kube.start(reconciler(reconcile, writes=(Secret,)))
    await kube.client.create(widget("w"))
    await kube.client.patch(await kube.wait_for(Secret, "child"), {"stringData": {"password": "wrong"}})
    await kube.wait_for(Secret, "child", lambda secret: secret.data == {"password": b"right"})


async def misuse_read_object(ctx):
    await ctx.apply(await ctx.get(ConfigMap, "existing"))


async def misuse_owner(ctx):
    await ctx.apply(Namespace(metadata=ObjectMeta(name="never")))


async def misuse_kind(ctx):
    await ctx.create(Secret(metadata=ObjectMeta(name="never")))


async def misuse_field(ctx):
    await ctx.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "never"}, "dta": {}})


@pytest.mark.parametrize(
    ("misuse", "expected"),
    [
        (misuse_read_object, "build a new one"),
        (misuse_owner, "pass owner=None"),
        (misuse_kind, "add Secret to its writes"),
        (misuse_field, 'unknown field "dta"'),
    ],
)
async def test_misuse_is_an_error_with_the_cure(kube, misuse, expected):
    async def reconcile(obj, ctx):
        try:
            await misuse(ctx)
        except Exception as error:
            obj.status.value = str(error)

    await kube.client.create(config_map("existing"))
    await kube.start(reconciler(reconcile, writes=(ConfigMap, Namespace)))
    await kube.client.create(widget("w"))
    assert expected in (await kube.wait_for(Widget, "w", lambda w: w.status.value)).status.value


async def test_delete_spares_a_namesake(kube):
    original = await kube.client.create(config_map("child"))
    await kube.client.delete(original)
    await kube.client.create(config_map("child"))

    async def reconcile(obj, ctx):
        obj.status.value = str(await ctx.delete(original))

    await kube.start(reconciler(reconcile, writes=(ConfigMap,)))
    await kube.client.create(widget("w"))
    await kube.wait_for(Widget, "w", lambda w: w.status.value == "False")
    assert await kube.client.get(ConfigMap, "child")


async def test_a_child_that_is_not_watched_is_looked_up_and_not_sent_twice(fault_proxy, kube):
    parent = reconciler(apply_child, writes=(Grant(ConfigMap, ["get", "create", "patch"]),))
    await kube.start(parent, kubeconfig=fault_proxy.kubeconfig)
    await kube.client.create(widget("w", source="a"))
    await kube.settle()
    parent.enqueue((kube.namespace, "w"))
    await kube.settle()
    sent = [request.verb for request in fault_proxy.requests if request.resource == "configmaps"]
    assert (parent.runs["w"], sent) == (2, ["get", "patch", "get"])


async def test_an_obstacle_that_no_watch_sees_is_looked_at_again(kube, monkeypatch):
    async def reconcile(obj, ctx):
        await ctx.apply(config_map("child", {"ours": "yes"}))

    monkeypatch.setattr("trimtab.controller.children.claims.UNWATCHED_RETRY", 0.1)
    theirs = await kube.client.create(config_map("child"))
    await kube.start(reconciler(reconcile, writes=(Watch(ConfigMap, selector="ours"),)))
    await kube.client.create(widget("w"))
    await kube.wait_until(lambda: kube.events(Widget, "w"))
    await kube.client.delete(theirs)
    await kube.wait_for(ConfigMap, "child", lambda child: child.metadata.labels)
