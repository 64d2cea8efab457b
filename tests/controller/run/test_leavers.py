"""Objects that leave a reconciler's selector with its finalizer on them."""

from tests.support.widgets import Widget, reconciler, widget


def instance(tier, finalized):
    async def reconcile(obj, ctx):
        obj.status.value = tier

    async def finalize(self, obj, ctx):
        finalized.append(tier)

    return reconciler(reconcile, selector=f"tier={tier}", finalizer="test.trimtab.dev/tier", finalize=finalize)


async def test_the_instance_that_last_reconciled_it_finalizes_it_also_after_a_restart(kube):
    finalized = []
    await kube.start(instance("gold", finalized))
    silver = await kube.start(instance("silver", finalized))
    made = await kube.client.create(widget("w", {"tier": "gold"}))
    await kube.wait_for(Widget, "w", lambda w: w.status.value == "gold")
    await kube.client.patch(made, {"metadata": {"labels": {"tier": "silver"}}})
    moved = await kube.wait_for(Widget, "w", lambda w: w.status.value == "silver")
    assert (moved.metadata.finalizers, finalized) == (["test.trimtab.dev/tier"], [])

    await kube.stop(silver)
    await kube.client.patch(made, {"metadata": {"labels": None}})
    await kube.client.delete(made)
    await kube.settle()
    assert finalized == []
    await kube.start(instance("silver", finalized))
    await kube.wait_until_gone(Widget, "w")
    assert finalized == ["silver"]


async def test_a_deletion_that_nobody_answers_for_says_so(kube):
    await kube.start(instance("gold", []))
    stray = widget("w")
    stray.metadata.finalizers = ["test.trimtab.dev/tier"]
    await kube.client.delete(await kube.client.create(stray))
    await kube.advance(61)
    (event,) = await kube.events(Widget, "w")
    assert (event.reason, "tier=gold" in event.message) == ("DeletionWaits", True)
