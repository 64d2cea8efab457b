"""The reconciler on the API server."""

from collections import Counter
from pathlib import Path

from tests.reconcilers.required_capability.objects import (
    RawCapability,
    RawComponent,
    capability,
    component,
    parameters,
    requirement,
)
from trimtab.controller.access.reconciler_access import ReconcilerAccess
from trimtab.reconcilers import required_capability
from trimtab.reconcilers.required_capability import RequiredCapabilityReconciler


class Counting(RequiredCapabilityReconciler):
    def __init__(self):
        super().__init__()
        self.runs = Counter()

    async def reconcile(self, obj, ctx):
        self.runs[obj.metadata.name] += 1
        await super().reconcile(obj, ctx)


async def settled(kube, model, name):
    await kube.settle()
    return await kube.client.get(model, name)


async def conditions(kube, name="shop"):
    status = (await settled(kube, RawComponent, name))["status"]
    return [(entry["type"], entry.get("message", "")) for entry in status["conditions"]]


async def types(kube, name="shop"):
    return [type for type, _ in await conditions(kube, name)]


async def bindings(kube, name="shop"):
    requires = (await settled(kube, RawComponent, name))["spec"]["capabilities"]["requires"]
    return [entry.get("boundTo") for entry in requires]


async def in_place(kube, name="pg"):
    return (await settled(kube, RawCapability, name))["spec"].get("parameters")


async def require(kube, name, *requirements):
    await kube.client.patch(component(name), {"spec": component(name, *requirements)["spec"]})


async def seed(kube, *manifests):
    """Before the reconciler starts, so that it sees them all at once."""
    await kube.install_crds(RawComponent, RawCapability)
    await kube.apply(*manifests)


def writes(proxy):
    return [(write.resource, write.subresource) for write in proxy.writes if write.resource != "events"]


def test_the_permissions():
    permissions = ReconcilerAccess(RequiredCapabilityReconciler()).local.permissions
    assert {(p.kind, p.subresource, p.verb) for p in permissions} == {
        *((kind, "", verb) for kind in ("Component", "Capability") for verb in ("get", "list", "watch", "patch")),
        ("Component", "status", "patch"),
        ("Event", "", "create"),
        ("Event", "", "patch"),
    }


async def test_it_binds_then_pushes_then_reports_keeps_unknown_fields_and_rests(fault_proxy, kube):
    pg, shop = capability(), component("shop", requirement(auto=True, pool="5") | {"future": [1]})
    pg["spec"] |= {"future": 2, "parameters": [{"name": "halkyon.pool", "value": "1", "future": 3}]}
    shop["spec"]["capabilities"]["provides"] = [{"name": "api"}]
    await seed(kube, pg, shop | {"status": {"podName": "p"}}, component("bare"))
    manager = await kube.start(RequiredCapabilityReconciler, kubeconfig=fault_proxy.kubeconfig)
    stored = await settled(kube, RawComponent, "shop")
    shop["spec"]["capabilities"]["requires"][0]["boundTo"] = "pg"
    pg["spec"]["parameters"][0]["value"] = "5"
    assert (stored["spec"], (await settled(kube, RawCapability, "pg"))["spec"]) == (shop["spec"], pg["spec"])
    assert (stored["status"]["reason"], stored["status"]["podName"]) == ("Ready", "p")

    await kube.stop(manager)
    await kube.start(RequiredCapabilityReconciler, kubeconfig=fault_proxy.kubeconfig)
    await kube.settle()
    assert writes(fault_proxy) == [("components", ""), ("capabilities", ""), ("components", "status")]


async def test_a_binding_follows_its_capability_and_is_never_changed(kube):
    await kube.start(RequiredCapabilityReconciler, namespaces=[kube.namespace, elsewhere := f"{kube.namespace}-2"])
    await kube.apply(capability() | {"metadata": {"name": "pg", "namespace": elsewhere}})
    await kube.apply(component("shop", requirement(auto=True, version="15")))
    assert await types(kube) == ["Failed"]
    await kube.apply(capability(version="15", status={"reason": "Failed", "message": "disk is full"}))
    assert await conditions(kube) == [("Pending", "disk is full")]
    await kube.client.patch(capability(), {"status": {"reason": "Ready", "message": None}}, status=True)
    await kube.apply(capability("second", version="15"))
    assert await conditions(kube) == [("Ready", "")]
    await kube.client.patch(capability(), {"spec": {"version": "16"}})
    [(type, message)] = await conditions(kube)
    assert (type, [word in message for word in ("Capability pg", '"15"', '"16"')]) == ("Failed", [True] * 3)
    await kube.client.delete(capability())
    assert await conditions(kube) == [("Pending", "waiting for Capability pg, which does not exist")]
    assert await bindings(kube) == ["pg"]
    await require(kube, "shop", requirement(auto=True))
    assert (await bindings(kube), await types(kube)) == (["second"], ["Ready"])


async def test_every_requirement_gets_a_condition_and_each_new_failure_one_event(kube):
    twins = [requirement(name, auto=True, category="cache", size="1") for name in ("twin", "", "twin", "")]
    shop = component("shop", *twins, requirement("db", auto=True), requirement("carts", auto=True, category="cache"))
    await seed(kube, capability("pg-b"), capability("pg-a"), capability("redis", category="cache"), shop)
    await kube.start(RequiredCapabilityReconciler)
    assert await types(kube) == ["Failed", "Failed", "Failed", "Ready"]
    assert await bindings(kube) == [None] * 5 + ["redis"]
    assert await in_place(kube, "redis") is None
    events = await kube.events(RawComponent, "shop")
    assert [(event.type, event.reason, event.count) for event in events] == [("Warning", "RequirementFailed", 1)] * 3
    assert events[2].message == 'requirement "db": several Capabilities match: set boundTo to one of pg-a, pg-b'
    await kube.client.delete(capability("pg-a"))
    assert (await bindings(kube))[4] == "pg-b"


async def test_the_value_in_place_wins_until_its_last_holder_lets_go(kube):
    holders = ["agrees", "deleted", "drops", "malformed", "mismatches"]
    await kube.start(RequiredCapabilityReconciler)
    await kube.apply(capability())
    for name in holders:
        await kube.apply(component(name, requirement("db", "pg", pool="old-secret"), finalizers=["example.com/hold"]))
    await kube.settle()
    await kube.apply(component("shop", requirement("db", "pg", pool="new-secret", other="1")))
    for name, letting_go in zip(
        list(holders),
        [
            require(kube, "agrees", requirement("db", "pg", pool="new-secret")),
            kube.client.delete(component("deleted")),
            require(kube, "drops", requirement("db", "pg")),
            require(kube, "malformed", requirement("db", "pg", pool="old-secret", version=15)),
            require(kube, "mismatches", requirement("db", "pg", pool="old-secret", version="9")),
        ],
        strict=True,
    ):
        [(type, message)] = await conditions(kube)
        assert type == "Failed"
        assert f"Capability pg, Components claim other values (halkyon.pool by {', '.join(holders)})" in message
        assert "secret" not in message
        assert await in_place(kube) == parameters(pool="old-secret", other="1")
        await letting_go
        holders.remove(name)
    assert await types(kube) == await types(kube, "agrees") == ["Ready"]
    assert await in_place(kube) == parameters(pool="new-secret", other="1")


async def test_rivals_in_one_component_go_in_list_order(fault_proxy, kube):
    shop = component("shop", requirement("a", auto=True, pool="1"), requirement("b", auto=True, pool="2"))
    await seed(kube, capability(pool="2"), shop)
    await kube.start(RequiredCapabilityReconciler, kubeconfig=fault_proxy.kubeconfig)
    assert (await types(kube), await in_place(kube)) == (["Ready", "Failed"], parameters(pool="1"))
    assert writes(fault_proxy).count(("capabilities", "")) == 1


async def test_an_unsaved_binding_claims_its_value_against_a_later_requirement(kube):
    shop = component("shop", requirement("a", auto=True, pool="1"), requirement("b", "pg", pool="2"))
    await seed(kube, capability(pool="1"), shop)
    await kube.start(RequiredCapabilityReconciler)
    assert (await types(kube), await in_place(kube)) == (["Ready", "Failed"], parameters(pool="1"))


async def test_of_rivals_that_arrive_together_one_wins_for_good(fault_proxy, kube):
    names = [f"c{number}" for number in range(6)]
    await seed(kube, capability(), *(component(name, requirement(auto=True, pool=name)) for name in names))
    await kube.start(RequiredCapabilityReconciler, kubeconfig=fault_proxy.kubeconfig)
    [entry] = await in_place(kube)
    assert [name for name in names if await types(kube, name) == ["Ready"]] == [entry["value"]]
    assert writes(fault_proxy).count(("capabilities", "")) == 1


async def test_components_that_share_a_capability_do_not_wake_each_other(fault_proxy, kube):
    names = [f"c{number}" for number in range(20)]
    await seed(kube, capability(), *(component(n, requirement("db", "pg", pool="5", **{n: "rw"})) for n in names))
    await kube.start(counting := Counting(), kubeconfig=fault_proxy.kubeconfig)
    await kube.apply(component("unbound", requirement()))
    assert len(await in_place(kube)) == 21
    assert writes(fault_proxy).count(("capabilities", "")) == 20  # none conflicted
    assert max(counting.runs.values()) <= 2

    await kube.client.patch(
        capability(), {"metadata": {"labels": {"a": "b"}}}
    )  # the last writer still watches it whole
    await kube.settle()
    counting.runs.clear()
    await kube.apply(component("new", requirement("db", "pg", pool="5", new="rw")), capability("mq", category="queue"))
    kept = [entry for entry in await in_place(kube) if entry["name"] != "halkyon.c3"]
    await kube.client.patch(capability(), {"spec": {"parameters": kept}})
    assert await in_place(kube) == kept + parameters(c3="rw")
    assert set(counting.runs) == {"new", "c3"}


async def test_a_malformed_capability_matches_nothing_and_heals(kube):
    await kube.start(RequiredCapabilityReconciler)
    await kube.apply(capability(version=14), capability("odd", pool=5), capability("good"))
    await kube.apply(component("shop", requirement("a", "pg", pool="5"), requirement("b", auto=True)))
    (type, message), _ = await conditions(kube)
    assert (type, 'version "14" is malformed' in message, "spec.version" in message) == ("Failed", True, True)
    assert (await bindings(kube), await in_place(kube)) == (["pg", "good"], None)
    await kube.client.patch(capability(), {"spec": {"version": "14"}})
    assert (await types(kube), await in_place(kube)) == (["Ready", "Ready"], parameters(pool="5"))


async def test_a_malformed_or_deleting_component_is_not_written(kube):
    wrong = requirement("b", auto="yes")
    going = [
        component(name, requirement(auto=True), *more, finalizers=["example.com/hold"])
        for name, more in (("going", []), ("going-malformed", [wrong]))
    ]
    await seed(kube, capability(), component("shop", requirement(auto=True), wrong), *going)
    for manifest in going:
        await kube.client.delete(manifest)
    before = await kube.client.list(RawComponent)
    await kube.start(RequiredCapabilityReconciler)
    await kube.settle()
    assert await kube.client.list(RawComponent) == before
    assert await kube.events(RawComponent, "going-malformed") == []
    (event,) = await kube.events(RawComponent, "shop")
    assert (event.type, event.reason, "autoBindable" in event.message) == ("Warning", "InvalidComponent", True)
    await require(kube, "shop", requirement(auto=True))
    assert await types(kube) == ["Ready"]


async def test_a_refused_push_is_retried_is_no_condition_and_spares_later_requirements(fault_proxy, kube):
    shop = component("shop", requirement("a", "pg", pool="1"), requirement("b", auto=True, category="queue", size="2"))
    await seed(kube, capability(), capability("mq", category="queue"), shop)
    with fault_proxy.respond(422, verb="patch", name="pg") as fault:
        await kube.start(RequiredCapabilityReconciler, kubeconfig=fault_proxy.kubeconfig)
        await fault.wait(2)
        assert (await kube.client.get(RawCapability, "mq"))["spec"]["parameters"] == parameters(size="2")
        assert "status" not in await kube.client.get(RawComponent, "shop")
    await kube.wait_for(RawComponent, "shop", lambda found: found["status"]["reason"] == "Ready")


async def test_what_others_write_just_before_each_write_is_kept(fault_proxy, kube):
    theirs = {"type": "Pending", "dependentName": "pod"}
    for resource, subresource, rival in [
        ("components", "", lambda _: require(kube, "shop", requirement(auto=True, pool="5"), requirement("x", "pg"))),
        ("capabilities", "", lambda _: kube.client.patch(capability(), {"spec": {"parameters": parameters(a="1")}})),
        (
            "components",
            "status",
            lambda _: kube.client.patch(component("shop"), {"status": {"conditions": [theirs]}}, status=True),
        ),
    ]:
        fault_proxy.intercept(rival, verb="patch", resource=resource, subresource=subresource, times=1)
    await seed(kube, capability(), component("shop", requirement(auto=True, pool="5")))
    await kube.start(RequiredCapabilityReconciler, kubeconfig=fault_proxy.kubeconfig)
    assert (await types(kube), await in_place(kube)) == (["Pending", "Ready", "Ready"], parameters(a="1", pool="5"))


async def test_the_example(kube):
    await kube.start(RequiredCapabilityReconciler, namespaces=["required-capability"])
    await kube.apply(Path(required_capability.__file__).parent / "examples")
    await kube.settle()
    found = await kube.client.list(RawComponent, namespace="required-capability")
    assert {c["metadata"]["name"]: c["status"]["reason"] for c in found} == {"blog": "Failed", "shop": "Ready"}


async def test_many_requirements_on_one_capability_take_one_write_and_share_the_status(fault_proxy, kube):
    needs = [requirement(f"r{n}", "pg", **{f"p{n}": "1"}) for n in range(100)]
    await seed(kube, capability(status={"message": "m" * 100_000}), component("shop", *needs))
    await kube.start(RequiredCapabilityReconciler, kubeconfig=fault_proxy.kubeconfig)
    assert await types(kube) == ["Pending"] * 100
    assert len(await in_place(kube)) == 100
    assert writes(fault_proxy).count(("capabilities", "")) == 1
