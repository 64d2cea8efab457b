"""CRDs that come, go and change their version, and objects that cannot be read."""

import json

import pytest

from tests.controller.faults.scene import cached, lists_begun, set_count, show_count, shows, start
from tests.support.widgets import Widget, WidgetSpec, WidgetStatus, reconciler, widget
from trimtab.controller import Watch
from trimtab.controller.testing.seeding import crds_to_install, install_crds
from trimtab.controller.webhooks.hooks import Hooks
from trimtab.kubeapi import KindNotServed, ObjectMeta, Resource, field, resource


@pytest.fixture
async def gadget_kind(kube, monkeypatch):
    """A kind in an API group of this test's own."""
    monkeypatch.setattr("trimtab.informers.reflector._CRD_POLL", 0.2)

    @resource(f"{kube.namespace}.trimtab.test/v1", external=True)
    class Gadget(Resource):
        spec: WidgetSpec = field(default_factory=WidgetSpec)
        status: WidgetStatus = field(default_factory=WidgetStatus)

    return Gadget


async def serve(kube, kind, *versions):
    (crd,) = crds_to_install([], Hooks(()), models=[kind])
    (template,) = crd["spec"]["versions"]
    names = ("v1", "v2", "v3")
    crd["spec"]["versions"] = [template | {"name": n, "served": n in versions, "storage": n == "v1"} for n in names]
    await install_crds(kube.client, [crd])
    return crd


async def create(kube, kind, name):
    await kube.wait_until(lambda: kube.client.create(kind(metadata=ObjectMeta(name=name))))


async def test_a_crd_that_comes_goes_and_comes_again_is_served_each_time(kube, gadget_kind):
    gadgets = reconciler(show_count, gadget_kind, name="gadgets")
    await kube.install_crds(Widget)
    manager = await kube.start(gadgets, reconciler(show_count), install_crds=False, watch_timeout=1)
    await kube.client.create(widget("a"))
    for count, name in enumerate(["first", "second"], 1):
        await kube.wait_until(lambda: b'trimtab_controller_waiting{controller="gadgets"} 1' in manager.metrics())
        await set_count(kube, "a", count)
        await shows(kube, "a", count)
        crd = await serve(kube, gadget_kind, "v1")
        await create(kube, gadget_kind, name)
        await kube.wait_for(gadget_kind, name, lambda obj: obj.status.value == "0")
        await kube.client.delete(crd)
    assert lists_begun(manager) == 1


@pytest.mark.parametrize("lazy", [False, True])
async def test_a_crd_that_changes_its_served_version_never_reads_as_empty(fault_proxy, kube, gadget_kind, lazy):
    seen = set()

    async def list_gadgets(obj, ctx):
        gadgets = await ctx.list(gadget_kind)
        seen.add(len(gadgets))
        obj.status.value = str(sum(gadget.spec.count for gadget in gadgets))

    async def move_to(version, count):
        await serve(kube, gadget_kind, version)
        path = f"/apis/{kube.namespace}.trimtab.test/{version}/namespaces/{kube.namespace}/gadgets/one"
        body = json.dumps({"spec": {"count": count}}).encode()
        await kube.wait_until(
            lambda: kube.client.request("PATCH", path, body, content_type="application/merge-patch+json")
        )

    await kube.install_crds(Widget)
    await serve(kube, gadget_kind, "v1")
    await create(kube, gadget_kind, "one")
    await kube.client.create(widget("a"))
    made = reconciler(list_gadgets, reads=(Watch(gadget_kind, versions=("v1", "v2"), optional=True, lazy=lazy),))
    manager = await start(kube, fault_proxy, made, install_crds=False)

    # Discovery lags: for a while it shows neither version.
    with fault_proxy.respond(404, where=lambda record: record.path.endswith("/v2"), times=2):
        await move_to("v2", 2)
        await shows(kube, "a", 2)
    await move_to("v3", 3)
    await kube.wait_until(lambda: "served only in" in manager.readiness_problems()[0])
    await set_count(kube, "a", 1)
    await move_to("v1", 1)
    await shows(kube, "a", 1)
    assert seen == {1}


async def test_a_version_that_is_no_longer_served_is_not_taken_for_a_deleted_object(kube, gadget_kind):
    await serve(kube, gadget_kind, "v1")
    await create(kube, gadget_kind, "one")
    gadget = await kube.client.get(gadget_kind, "one")
    await serve(kube, gadget_kind, "v2")
    with pytest.raises(KindNotServed, match="no longer serves Gadget"):
        await kube.client.delete(gadget)


def nested(levels):
    return b"[" * levels + b"]" * levels


@pytest.mark.parametrize("spec", [b'{"count":"many"}', b'{"count":%s}' % nested(1600)], ids=["mistyped", "too-deep"])
async def test_an_unreadable_object_spoils_only_itself(fault_proxy, kube, spec):
    path = f"/apis/test.trimtab.dev/v1/namespaces/{kube.namespace}/widgets"
    merge = "application/merge-patch+json"

    async def spoil(name):
        await kube.client.request("PATCH", f"{path}/{name}", b'{"spec":%s}' % spec, content_type=merge)

    await kube.install_crds(Widget)
    names = [f"w{n}" for n in range(10)]
    await kube.apply(*map(widget, names))
    await spoil("w3")
    made = reconciler(show_count)
    manager = await start(kube, fault_proxy, made, watch_timeout=15)
    assert made.runs.keys() == set(names) - {"w3"}
    await spoil("w5")
    await set_count(kube, "w6", 1)
    await shows(kube, "w6", 1)
    await kube.settle()
    assert (cached(manager), lists_begun(manager), manager.readiness_problems()) == (set(names), 1, [])
    for name in "w3", "w5":
        await kube.client.request("PATCH", f"{path}/{name}", b'{"spec":{"count":2}}', content_type=merge)
        await shows(kube, name, 2)
        assert {event.reason for event in await kube.events(Widget, name)} == {"InvalidObject"}


async def test_what_read_an_optional_kind_as_empty_runs_again_when_its_crd_comes(kube, gadget_kind):
    async def look(obj, ctx):
        await ctx.find(gadget_kind, "one")

    await kube.install_crds(Widget)
    await kube.client.create(widget("a"))
    made = reconciler(look, reads=(Watch(gadget_kind, optional=True),))
    await kube.start(made, install_crds=False)
    await kube.settle()
    assert made.runs == {"a": 1}
    await serve(kube, gadget_kind, "v1")
    await kube.wait_until(lambda: made.runs == {"a": 2})
