"""Which objects a list has, in the cache and on the server."""

from tests.support.widgets import Widget, config_map, reconciler, widget
from trimtab.controller import Watch
from trimtab.kubeapi import LabelSelector
from trimtab.kubeapi.builtin.core_v1 import ConfigMap


async def test_an_absent_selector_matches_nothing_and_an_empty_one_everything(kube):
    async def count(obj, ctx):
        ways = [{}, {"labels": None}, {"labels": {}}, {"labels": LabelSelector()}]
        obj.status.value = str([len(await via.list(ConfigMap, **way)) for via in (ctx, ctx.api) for way in ways])

    await kube.apply(config_map("a"))
    await kube.start(reconciler(count, reads=(ConfigMap,)))
    await kube.client.create(widget("w"))
    counted = await kube.wait_for(Widget, "w", lambda obj: obj.status.value)
    assert counted.status.value == str([1, 0, 1, 1] * 2)


async def test_a_list_by_owner_index_and_labels_follows_each_of_them(kube):
    async def names(obj, ctx):
        if not obj.status.value:
            for name, zone, tier in ("a", "east", "x"), ("b", "west", "x"), ("c", "east", "z"):
                await ctx.apply(config_map(name, {"tier": tier}, zone=zone))
        found = await ctx.list(ConfigMap, owned=True, index=("zone", "east"), labels="tier in (x,y)")
        obj.status.value = str([config.metadata.name for config in found])

    await kube.apply(config_map("stranger", {"tier": "x"}, zone="east"))
    await kube.start(reconciler(names, writes=(Watch(ConfigMap, indexes={"zone": lambda obj: obj.data.get("zone")}),)))
    await kube.client.create(widget("w"))
    for name, patch, expected in [
        ("a", {}, ["a"]),
        ("b", {"data": {"zone": "east"}}, ["a", "b"]),
        ("c", {"metadata": {"labels": {"tier": "y"}}}, ["a", "b", "c"]),
        ("a", {"metadata": {"ownerReferences": None}}, ["b", "c"]),
    ]:
        if patch:
            await kube.client.patch(config_map(name), patch)
        await kube.wait_for(Widget, "w", lambda obj, expected=expected: obj.status.value == str(expected))
