"""kubernetes-asyncio's client and models, on our request chain."""

import pytest
import yaml
from kubernetes_asyncio import client as official
from kubernetes_asyncio.dynamic import DynamicClient
from kubernetes_asyncio.watch import Watch

from tests.support.processes import metric
from tests.support.widgets import Widget, config_map, reconciler, widget
from trimtab.controller.election.leadership import Leadership, LeadershipLost
from trimtab.kubeapi import Client
from trimtab.kubeapi.builtin.core_v1 import ConfigMap
from trimtab.kubeapi.builtin.policy_v1 import PodDisruptionBudget
from trimtab.kubeapi.connection import Connection


def official_map(name, **data):
    return official.V1ConfigMap(metadata=official.V1ObjectMeta(name=name), data=data)


async def test_it_reads_writes_watches_and_raises_as_it_always_does(kube):
    core = official.CoreV1Api(kube.client.api_client())
    await core.create_namespaced_config_map(kube.namespace, official_map("one", a="1"))
    patched = await core.patch_namespaced_config_map("one", kube.namespace, {"data": {"b": "2"}})
    assert patched.data == {"a": "1", "b": "2"}
    async with Watch().stream(core.list_namespaced_config_map, kube.namespace) as events:
        assert (await anext(events))["object"].metadata.name == "one"
    await core.delete_namespaced_config_map("one", kube.namespace)
    with pytest.raises(official.ApiException) as refusal:
        await core.read_namespaced_config_map("one", kube.namespace)
    assert refusal.value.status == 404


@pytest.mark.parametrize("dry_run", [False, True])
async def test_in_a_run_it_obeys_dry_run_is_counted_and_its_writes_are_seen(kube, dry_run):
    seen = []

    async def reconcile(obj, ctx):
        if not seen:
            await official.CoreV1Api(ctx.api.api_client()).create_namespaced_config_map(
                kube.namespace, official_map("one")
            )
            seen.append(await ctx.find(ConfigMap, "one"))

    manager = await kube.start(reconciler(reconcile, writes=(ConfigMap,), supports_dry_run=True), dry_run=dry_run)
    await kube.client.create(widget("w"))
    assert (await kube.outcome(Widget, "w")).exception is None
    assert (seen[0] is not None, len(await kube.client.list(ConfigMap))) == (not dry_run, int(not dry_run))
    assert metric(manager.metrics(), "rest_client_requests_total", method="POST", code="201") == 1


async def test_its_models_are_children_with_or_without_a_kind(kube):
    async def reconcile(obj, ctx):
        spec = official.V1PodDisruptionBudgetSpec(min_available=1)
        budget = await ctx.apply(official.V1PodDisruptionBudget(metadata=official.V1ObjectMeta(name="b"), spec=spec))
        named = official.V1ConfigMap(api_version="v1", kind="ConfigMap", metadata={"name": "named"})
        obj.status.value = f"{budget.api_version} {(await ctx.apply(named)).metadata.owner_references[0].name}"

    await kube.start(reconciler(reconcile, writes=(ConfigMap, PodDisruptionBudget)))
    await kube.client.create(widget("w"))
    await kube.wait_for(Widget, "w", lambda w: w.status.value == "policy/v1 w")
    assert (await kube.client.create(official_map("made", a="1"))).data == {"a": "1"}
    assert await kube.client.delete(config_map("made"))


async def test_it_follows_a_rotated_token(control_plane, kube, tmp_path):
    config = yaml.safe_load(kube.kubeconfig.read_text())
    config["users"][0]["user"] = {"tokenFile": str(token := tmp_path / "token")}
    (tmp_path / "kubeconfig").write_text(yaml.safe_dump(config))
    token.write_text("expired")
    async with Client.from_kubeconfig(tmp_path / "kubeconfig") as client:
        core = official.CoreV1Api(client.api_client())
        with pytest.raises(official.ApiException) as refusal:
            await core.read_namespace(kube.namespace)
        assert refusal.value.status == 401
        token.write_text(control_plane.token)
        assert (await core.read_namespace(kube.namespace)).metadata.name == kube.namespace


async def test_without_the_lease_it_reads_and_does_not_write(kube):
    async with Connection.from_kubeconfig(kube.kubeconfig, None) as connection:
        connection.add(Leadership())
        core = official.CoreV1Api(Client(connection).api_client())
        with pytest.raises(LeadershipLost):
            await core.create_namespaced_config_map(kube.namespace, official_map("one"))
        assert (await core.list_namespaced_config_map(kube.namespace)).items == []


async def test_it_sends_our_credentials_to_no_other_host(kube):
    api = kube.client.api_client()
    with pytest.raises(ValueError, match="only its own cluster"):
        await api.call_api("/version", "GET", _host="https://127.0.0.1:1")


async def test_its_dynamic_client_works(kube, tmp_path):
    await kube.client.create(config_map("one"))
    dynamic = await DynamicClient(kube.client.api_client(), cache_file=tmp_path / "discovery.json")
    found = await dynamic.get(await dynamic.resources.get(api_version="v1", kind="ConfigMap"), namespace=kube.namespace)
    assert [item.metadata.name for item in found.items] == ["one"]
