"""The reconciler on the API server. Both kinds are cluster-scoped, so each test's namespace names its cluster."""

import asyncio
from collections import Counter
from pathlib import Path

import pytest

from trimtab.controller.access.reconciler_access import ReconcilerAccess
from trimtab.kubeapi import from_dict
from trimtab.kubeapi.builtin.core_v1 import Event
from trimtab.reconcilers import component_class
from trimtab.reconcilers.component_class import ComponentClassReconciler
from trimtab.reconcilers.component_class import reconciler as reconciler_module
from trimtab.reconcilers.component_class.kinds import (
    CLUSTER_LABEL,
    COMPONENT_LABEL,
    PROVIDER_LABEL,
    ComponentClassDefinition,
    ComponentResourceConstraint,
)

FINALIZER = "cluster.kubeblocks.io/finalizer"
API_VERSION = "apps.kubeblocks.io/v1alpha1"
PEBBLE = {"name": "pebble", "cpu": "0.5", "memory": "1Gi"}
ACCEPTED = {"observedGeneration": 1, "classes": [{"name": "pebble", "cpu": "500m", "memory": "1Gi"}]}


class Counting(ComponentClassReconciler):
    def __init__(self):
        super().__init__()
        self.runs = Counter()

    async def reconcile(self, definition, ctx):
        self.runs[definition.metadata.name] += 1
        await super().reconcile(definition, ctx)


def spec_of(*classes):
    return {"groups": [{"series": [{"classes": list(classes)}]}]}


async def define(kube, name, spec, component="engine", **metadata):
    labels = {CLUSTER_LABEL: kube.namespace, COMPONENT_LABEL: component}
    content = {"metadata": {"name": name, "labels": labels, **metadata}, "spec": spec}
    return await kube.client.create(from_dict(content, ComponentClassDefinition))


async def constrain(kube, name="limits", component="engine", labels=None, rules=None):
    selector = [{"clusterDefRef": kube.namespace, "components": [{"componentDefRef": component, "rules": ["r"]}]}]
    return await kube.client.create(
        {
            "apiVersion": API_VERSION,
            "kind": "ComponentResourceConstraint",
            "metadata": {"name": name, "labels": {PROVIDER_LABEL: ""} if labels is None else labels},
            "spec": {"rules": rules or [{"name": "r", "cpu": {"max": 4}}], "selector": selector},
        }
    )


async def settled(kube, name):
    await kube.settle()
    return await kube.client.get(ComponentClassDefinition, name)


async def events_on(kube, definition):
    await kube.settle()
    return await kube.client.list(Event, namespace="default", fields=f"involvedObject.uid={definition.metadata.uid}")


def test_its_permissions():
    granted = {(p.kind, p.subresource, p.verb) for p in ReconcilerAccess(ComponentClassReconciler()).local.permissions}
    assert granted == {
        *(("ComponentClassDefinition", "", verb) for verb in ("get", "list", "watch", "patch")),
        ("ComponentClassDefinition", "status", "patch"),
        *(("ComponentResourceConstraint", "", verb) for verb in ("get", "list", "watch")),
        *(("Event", "", verb) for verb in ("create", "patch")),
    }


async def test_the_examples_show_one_accepted_and_one_blocked(kube):
    await kube.install_crds(ComponentClassDefinition, ComponentResourceConstraint)
    await kube.apply(Path(component_class.__file__).parent / "examples")
    await kube.start(ComponentClassReconciler)
    assert (await settled(kube, "postgres-general")).status["classes"] == [
        {"name": "general-0.5c1g", "cpu": "500m", "memory": "1Gi"},
        {"name": "general-2c4g", "cpu": "2", "memory": "4Gi"},
        {"name": "reporting", "cpu": "4", "memory": "16Gi"},
    ]
    (event,) = await kube.events(ComponentClassDefinition, "postgres-oversized")
    assert (event.type, event.reason) == ("Warning", "ClassNotAllowed")
    assert "warehouse" in event.message


async def test_a_constraint_heals_only_its_own_component_and_only_with_the_label(kube):
    await kube.start(reconciler := Counting())
    await define(kube, "ours", spec_of(PEBBLE))
    await define(kube, "other", spec_of(PEBBLE), component="proxy")
    await define(kube, "empty", {})
    limits = await constrain(kube, labels={})
    assert (await settled(kube, "ours")).status is None
    assert (await settled(kube, "empty")).status == {"observedGeneration": 1}

    await kube.client.patch(limits, {"metadata": {"labels": {PROVIDER_LABEL: ""}}})
    ours = await settled(kube, "ours")
    assert (ours.status, ours.spec, ours.metadata.finalizers) == (ACCEPTED, spec_of(PEBBLE), [FINALIZER])
    assert reconciler.runs == {"ours": 2, "other": 1, "empty": 1}


@pytest.mark.parametrize("change", ["narrowed", "unlabelled", "deleted", "relabelled", "bad edit"])
async def test_acceptance_is_never_withdrawn(kube, change):
    await kube.start(ComponentClassReconciler)
    limits = await constrain(kube)
    await kube.settle()
    definition = await define(kube, "d", spec_of(PEBBLE))
    assert await events_on(kube, definition) == []
    target, patch = {
        "narrowed": (limits, {"spec": {"rules": [{"name": "r", "cpu": {"min": 1}}]}}),
        "unlabelled": (limits, {"metadata": {"labels": None}}),
        "deleted": (limits, None),
        "relabelled": (definition, {"metadata": {"labels": {COMPONENT_LABEL: None}}}),
        "bad edit": (definition, {"spec": spec_of(PEBBLE, PEBBLE)}),
    }[change]
    await (kube.client.patch(target, patch) if patch else kube.client.delete(target))
    (event,) = await events_on(kube, definition)
    assert (event.type, event.reason) == ("Warning", "InvalidClass" if change == "bad edit" else "ClassNotAllowed")
    assert (await settled(kube, "d")).status == ACCEPTED


async def test_a_damaged_status_is_repaired_and_a_restart_writes_nothing(fault_proxy, kube):
    manager = await kube.start(ComponentClassReconciler)
    await constrain(kube)
    definition = await define(kube, "d", spec_of(PEBBLE))
    await kube.settle()
    damage = {"classes": [{"name": 1, "args": ["x"]}], "observedGeneration": "one", "theirs": {"kept": True}}
    await kube.client.patch(definition, {"status": damage}, status=True)
    assert (await settled(kube, "d")).status == ACCEPTED | {"theirs": {"kept": True}}

    await kube.stop(manager)
    await kube.start(reconciler := Counting(), kubeconfig=fault_proxy.kubeconfig)
    await kube.settle()
    assert (reconciler.runs, list(fault_proxy.writes)) == ({"d": 1}, [])

    await kube.client.patch(definition, {"spec": {"groups": None}})
    assert (await settled(kube, "d")).status == {"observedGeneration": 2, "theirs": {"kept": True}}


async def test_malformed_objects_affect_only_themselves_and_heal(kube):
    await kube.start(ComponentClassReconciler)
    await constrain(kube)
    await constrain(kube, "misfit", rules="text")
    await define(kube, "good", spec_of(PEBBLE))
    bad = await define(kube, "bad", {"groups": "text"})
    (event,) = await events_on(kube, bad)
    assert (event.reason, "spec.groups" in event.message) == ("InvalidClass", True)
    assert (await settled(kube, "good")).status == ACCEPTED
    await kube.client.patch(bad, {"spec": spec_of(PEBBLE)})
    assert (await settled(kube, "bad")).status == ACCEPTED | {"observedGeneration": 2}


@pytest.mark.parametrize("spec", [{}, "not even a mapping"])
async def test_deletion_removes_only_our_finalizer_between_two_events(kube, spec):
    await kube.start(ComponentClassReconciler)
    definition = await define(kube, "doomed", spec, finalizers=["example.com/theirs"])
    assert (await settled(kube, "doomed")).metadata.finalizers == ["example.com/theirs", FINALIZER]
    await kube.client.delete(definition)
    assert (await settled(kube, "doomed")).metadata.finalizers == ["example.com/theirs"]
    await kube.client.patch(definition, {"metadata": {"annotations": {"poke": "1"}}})
    normal = [event for event in await events_on(kube, definition) if event.type == "Normal"]
    assert [(event.reason, event.count) for event in normal] == [("DeletingCR", 1), ("DeletedCR", 1)]
    assert all("doomed" in event.message for event in normal)


async def test_a_definition_can_be_deleted_where_constraints_are_not_served(fault_proxy, kube):
    fault_proxy.respond(404, resource="componentresourceconstraints")
    await kube.start(ComponentClassReconciler, kubeconfig=fault_proxy.kubeconfig)
    definition = await define(kube, "d", spec_of(PEBBLE))
    await kube.wait_until(lambda: kube.events(ComponentClassDefinition, "d"))
    await kube.client.delete(definition)
    await kube.wait_until_gone(ComponentClassDefinition, "d")
    reasons = [event.reason for event in await events_on(kube, definition)]
    assert reasons == ["ClassNotAllowed", "DeletingCR", "DeletedCR"]


async def test_a_long_expansion_lets_other_tasks_run(monkeypatch):
    monkeypatch.setattr(reconciler_module, "_TIME_SLICE", -1)
    order = []
    asyncio.get_running_loop().call_soon(order.append, "other task")
    async for item in reconciler_module._Paced(["first", "last"]):
        order.append(item)
    assert order == ["other task", "first", "last"]
