"""`ctx.prune` and tracked children."""

import asyncio

import pytest

from tests.support.widgets import Widget, config_map, reconciler, widget
from trimtab.kubeapi import Invalid, ObjectMeta, to_dict
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Secret
from trimtab.kubeapi.builtin.rbac_v1 import ClusterRole

FINALIZER = "test.trimtab.dev/tracked"


async def pages(obj, ctx):
    for name in obj.spec.source.split():
        await ctx.apply(config_map(name))
    await ctx.prune(ConfigMap)


async def names(kube):
    await kube.settle()
    return [each.metadata.name for each in await kube.client.list(ConfigMap)]


async def test_a_child_that_left_the_spec_goes_also_after_a_restart(kube):
    first = await kube.start(reconciler(pages, writes=(ConfigMap,)))
    site = await kube.client.create(widget("w", source="a b c"))
    assert await names(kube) == ["a", "b", "c"]
    await kube.client.patch(site, {"spec": {"source": "a c"}})
    assert await names(kube) == ["a", "c"]

    await kube.stop(first)
    await kube.client.patch(site, {"spec": {"source": "c"}})
    await kube.start(reconciler(pages, writes=(ConfigMap,)))
    assert await names(kube) == ["c"]


async def test_it_spares_what_is_not_this_reconcilers_for_this_object(kube):
    async def other(obj, ctx):
        await ctx.apply(config_map(f"others-{obj.metadata.name}"))

    async def create_then_prune(obj, ctx):
        if obj.spec.count:
            await ctx.create(config_map("created"))
        await pages(obj, ctx)

    await kube.client.create(config_map("strangers"))
    await kube.start(
        reconciler(create_then_prune, writes=(ConfigMap,)), reconciler(other, name="other", writes=(ConfigMap,))
    )
    await kube.client.create(widget("neighbour", source="neighbours"))
    site = await kube.client.create(widget("w", source="a", count=1))
    await kube.wait_for(ConfigMap, "a")
    await kube.client.patch(site, {"spec": {"source": "", "count": 0}})
    assert await names(kube) == ["created", "neighbours", "others-neighbour", "others-w", "strangers"]


async def test_a_child_that_is_only_read_by_name_stays(kube):
    async def once(obj, ctx):
        if await ctx.find(Secret, "password") is None:
            await ctx.apply(Secret(metadata=ObjectMeta(name="password"), data={"value": b"x"}))
        await ctx.prune(Secret)

    made = reconciler(once, writes=(Secret,))
    await kube.start(made)
    site = await kube.client.create(widget("w"))
    first = await kube.wait_for(Secret, "password")
    await kube.client.patch(site, {"spec": {"count": 1}})
    await kube.settle()
    assert made.runs["w"] >= 2
    assert (await kube.client.get(Secret, "password")).metadata.uid == first.metadata.uid


async def test_with_nothing_to_do_it_sends_nothing(fault_proxy, kube):
    async def reconcile(obj, ctx):
        await pages(obj, ctx)
        ctx.require_ready(await ctx.get(ConfigMap, "a"))

    made = reconciler(reconcile, writes=(ConfigMap,))
    await kube.start(made, kubeconfig=fault_proxy.kubeconfig)
    await kube.client.create(widget("w", source="a"))
    await kube.settle()
    before, runs = len(fault_proxy.requests), made.runs["w"]
    made.enqueue((kube.namespace, "w"))
    await kube.wait_until(lambda: made.runs["w"] > runs)
    assert [r for r in fault_proxy.requests[before:] if r.verb != "watch"] == []


async def swallow_a_refusal(ctx):
    with pytest.raises(Invalid):
        await ctx.apply(config_map("a", {"bad label!": ""}))
    await ctx.prune(ConfigMap)


async def prune_beside_an_apply(ctx):
    task = asyncio.create_task(ctx.apply(config_map("a")))
    try:
        await ctx.prune(ConfigMap)
    finally:
        await task


async def prune_nothing(ctx):
    await ctx.prune()


async def prune_an_undeclared_kind(ctx):
    await ctx.prune(Secret)


async def track_without_a_finalizer(ctx):
    await ctx.apply(config_map("b"), track=True)


@pytest.mark.parametrize(
    ("misuse", "expected"),
    [
        (swallow_a_refusal, "has failed or is still in flight"),
        (prune_beside_an_apply, "has failed or is still in flight"),
        (prune_nothing, "needs the kinds"),
        (prune_an_undeclared_kind, "add it to its writes"),
        (track_without_a_finalizer, "needs a finalizer"),
    ],
)
async def test_misuse_raises_and_deletes_nothing(kube, misuse, expected):
    async def reconcile(obj, ctx):
        await (misuse(ctx) if obj.spec.count else pages(obj, ctx))

    await kube.start(reconciler(reconcile, writes=(ConfigMap,)))
    site = await kube.client.create(widget("w", source="a"))
    await kube.wait_for(ConfigMap, "a")
    await kube.client.patch(site, {"spec": {"count": 1}})
    await kube.wait_until(lambda: kube.events(Widget, "w"))
    assert expected in str((await kube.outcome(Widget, "w")).exception)
    assert await kube.client.get(ConfigMap, "a")


def tracker(seen=None):
    async def reconcile(obj, ctx):
        for name in obj.spec.source.split():
            await ctx.apply(ClusterRole(metadata=ObjectMeta(name=name)), track=True)
        await ctx.prune(ClusterRole)
        obj.status.value = " ".join(role.metadata.name for role in await ctx.list(ClusterRole, owned=True))

    async def finalize(self, obj, ctx):
        if seen is not None:
            seen.extend(role.metadata.name for role in await ctx.list(ClusterRole, owned=True))

    return reconciler(reconcile, writes=(ClusterRole,), finalizer=FINALIZER, finalize=finalize)


async def test_a_tracked_child_is_listed_pruned_repaired_and_deleted_after_finalize(kube):
    one, two, seen = f"{kube.namespace}-1", f"{kube.namespace}-2", []
    await kube.start(tracker(seen))
    site = await kube.client.create(widget("w", source=f"{one} {two}"))
    await kube.wait_for(Widget, "w", lambda w: w.status.value == f"{one} {two}")
    first = await kube.client.get(ClusterRole, one)
    assert first.metadata.owner_references == []

    await kube.client.patch(site, {"spec": {"source": one}})
    await kube.wait_until_gone(ClusterRole, two)
    await kube.client.delete(first)
    await kube.wait_for(ClusterRole, one, lambda role: role.metadata.uid != first.metadata.uid)

    await kube.client.delete(site)
    await kube.wait_until_gone(Widget, "w")
    assert seen == [one]
    assert one not in [role.metadata.name for role in await kube.client.list(ClusterRole)]


async def test_a_tracked_child_is_refused_to_a_second_owner_until_the_first_goes(kube):
    await kube.start(tracker())
    first = await kube.client.create(widget("first", source=kube.namespace))
    await kube.wait_for(ClusterRole, kube.namespace)
    await kube.client.create(widget("second", source=kube.namespace))
    last = await kube.outcome(Widget, "second")
    assert last.outcome == "blocked"
    assert "first" in str(last.exception)

    await kube.client.delete(first)
    await kube.wait_for(Widget, "second", lambda w: w.status.value == kube.namespace)


async def test_a_copied_mark_does_not_get_a_strangers_object_deleted(kube):
    await kube.start(tracker())
    site = await kube.client.create(widget("w", source=kube.namespace))
    marked = to_dict(await kube.wait_for(ClusterRole, kube.namespace))["metadata"]
    copy = ObjectMeta(name=f"{kube.namespace}-copy", labels=marked["labels"], annotations=marked["annotations"])
    await kube.client.apply(ClusterRole(metadata=copy))
    await kube.client.patch(site, {"spec": {"count": 1}})
    await kube.settle()
    await kube.client.delete(site)
    await kube.wait_until_gone(Widget, "w")
    assert await kube.client.get(ClusterRole, copy.name)
