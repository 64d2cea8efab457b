"""What the `kube` fixture does for an author's test."""

import json
from datetime import timedelta

import pytest

from tests.support.widgets import Widget, config_map, reconciler, widget
from trimtab.controller import Blocked, Requeue
from trimtab.controller.testing import Environment, UnseenException
from trimtab.kubeapi import Forbidden, ObjectMeta, Resource, health_of, resource
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Namespace, Secret
from trimtab.kubeapi.builtin.rbac_v1 import ClusterRole

POD = {"containers": [{"name": "main", "image": "main"}]}
WORKLOAD = {"selector": {"matchLabels": {"a": "b"}}, "template": {"metadata": {"labels": {"a": "b"}}, "spec": POD}}


async def raise_key_error(obj, ctx):
    raise KeyError("missing")


@pytest.mark.parametrize("ending", [Requeue(after=3600), Blocked("Later", "later", retry_after=3600)])
async def test_advance_runs_what_falls_due_at_its_time(kube, ending):
    times = []

    async def reconcile(obj, ctx):
        times.append(ctx.now())
        if isinstance(ending, Blocked):
            raise ending
        return ending

    await kube.start(reconciler(reconcile))
    await kube.client.create(widget("w"))
    await kube.advance(timedelta(hours=2, minutes=30))
    assert [round((time - times[0]) / timedelta(minutes=10)) for time in times] == [0, 6, 12]


async def test_rbac_gives_only_what_is_declared(kube):
    async def reconcile(obj, ctx):
        await ctx.apply(config_map("allowed"))
        await ctx.api.list(Secret)

    await kube.start(reconciler(reconcile, writes=(ConfigMap,)), rbac=True)
    await kube.client.create(widget("w"))
    assert isinstance((await kube.outcome(Widget, "w")).exception, Forbidden)
    assert await kube.client.get(ConfigMap, "allowed")


async def test_roles_are_aggregated(kube):
    rule = {"apiGroups": ["example.com"], "resources": ["gizmos"], "verbs": ["get"]}
    metadata = {"name": kube.namespace, "labels": {"rbac.authorization.k8s.io/aggregate-to-view": "true"}}
    await kube.apply(
        {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": metadata, "rules": [rule]}
    )
    resources = {name for rule in (await kube.client.get(ClusterRole, "admin")).rules for name in rule.resources}
    assert {"gizmos", "secrets", "pods"} <= resources


@pytest.mark.parametrize(
    ("api_version", "kind", "spec"),
    [
        *(("apps/v1", kind, WORKLOAD) for kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")),
        ("batch/v1", "Job", {"template": {"spec": POD | {"restartPolicy": "Never"}}}),
        ("v1", "Pod", POD),
        (
            "v1",
            "PersistentVolumeClaim",
            {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
        ),
    ],
)
async def test_make_ready(kube, api_version, kind, spec):
    made = await kube.client.create({"apiVersion": api_version, "kind": kind, "metadata": {"name": "x"}, "spec": spec})
    assert (health_of(made).state, health_of(await kube.make_ready(made)).state) == ("InProgress", "Current")


async def test_an_exception_that_nobody_asked_about_shows_in_a_timeout_and_as_a_warning(kubeconfig):
    async def careless_test():
        async with Environment(kubeconfig) as kube:
            await kube.start(reconciler(raise_key_error))
            await kube.client.create(widget("w"))
            await kube.wait_until(lambda: kube.events(Widget, "w"))
            with pytest.raises(AssertionError, match=r'raise KeyError\("missing"\)'):
                await kube.wait_for(ConfigMap, "never", timeout=0.1)

    with pytest.warns(UnseenException, match=r'raise KeyError\("missing"\)'):
        await careless_test()


@pytest.mark.filterwarnings("error::trimtab.controller.testing.UnseenException")
async def test_one_that_was_asked_about_is_no_warning(kubeconfig):
    async with Environment(kubeconfig) as kube:
        await kube.start(reconciler(raise_key_error))
        await kube.client.create(widget("w"))
        outcome, exception = await kube.outcome(Widget, "w")
    assert (outcome, type(exception)) == ("error", KeyError)


async def test_when_a_test_ends_its_objects_are_finalized_and_its_namespaces_go(kube, kubeconfig):
    outside = set()

    async def reconcile(obj, ctx):
        outside.add(obj.metadata.name)
        await ctx.apply(Namespace(metadata=ObjectMeta(name="made-by-a-test")), owner=None)

    async def finalize(self, obj, ctx):
        outside.remove(obj.metadata.name)

    async with Environment(kubeconfig) as inner:
        await inner.start(reconciler(reconcile, writes=(Namespace,), finalizer="test.trimtab.dev/x", finalize=finalize))
        await inner.client.create(widget("w"))
        await inner.wait_for(Namespace, "made-by-a-test")
        assert outside == {"w"}
    left = {each.metadata.name for each in await kube.client.list(Namespace)}
    assert (outside, left & {"made-by-a-test", inner.namespace}) == (set(), set())


async def test_another_projects_kind_gets_no_stand_in_beside_its_crd(kube):
    @resource(f"{kube.namespace}.example.com/v1", kind="Analysis", plural="analyses")
    class Theirs(Resource):
        pass

    @resource(f"{kube.namespace}.example.com/v1", external=True)
    class Analysis(Resource):
        pass

    await kube.install_crds(Theirs)
    await kube.install_crds(Analysis)
    listed = json.loads(await kube.client.request("GET", f"/apis/{kube.namespace}.example.com/v1"))
    assert [entry["name"] for entry in listed["resources"]] == ["analyses"]


async def test_an_object_that_was_read_here_is_not_loaded_as_a_capture(kube):
    await kube.install_crds(Widget)
    read = await kube.client.patch(
        await kube.client.create(widget("w")), {"status": {"observedGeneration": 1}}, status=True
    )
    read.spec.count = 1
    await kube.apply(read)
    stored = await kube.client.get(Widget, "w")
    assert (stored.metadata.generation, stored.status.observed_generation) == (2, 1)
