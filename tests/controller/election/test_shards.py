import pytest

from tests.support.processes import metric
from tests.support.widgets import Widget, reconciler, widget


@pytest.mark.slow
async def test_shards_split_work_and_memory_and_relabelling_moves_an_object(kube):
    finalized = []

    def shard(label):
        async def reconcile(obj, ctx):
            obj.status.value = label

        async def finalize(self, obj, ctx):
            finalized.append((label, obj.metadata.name))

        return reconciler(reconcile, finalizer="example.com/f", finalize=finalize)

    def cached(manager):
        return metric(manager.metrics(), "trimtab_cache_objects", kind="Widget")

    a, b = shard("a"), shard("b")
    managers = [await kube.start(a, selector="shard=a"), await kube.start(b, selector="shard=b")]
    await kube.apply(*(widget(f"{label}{number}", {"shard": label}) for label in "ab" for number in range(3)))
    await kube.settle()
    assert (sorted(a.runs), sorted(b.runs)) == (["a0", "a1", "a2"], ["b0", "b1", "b2"])
    assert list(map(cached, managers)) == [3, 3]

    await kube.client.patch(widget("a0"), {"metadata": {"labels": {"shard": "b"}}})
    await kube.settle()
    moved = await kube.client.get(Widget, "a0")
    assert (moved.status.value, moved.metadata.finalizers, finalized) == ("b", ["example.com/f"], [])
    assert list(map(cached, managers)) == [2, 4]

    await kube.client.delete(moved)
    await kube.wait_until_gone(Widget, "a0")
    assert finalized == [("b", "a0")]
