"""`helm install` on a control plane of its own, which starts bare and keeps an audit log."""

import json

import pytest
import structlog

from tests.support.widgets import config_map
from tests.tools.chart.helm import (
    Refused,
    Release,
    as_pod,
    flag,
    of_kind,
    render,
    service_account_token,
)
from trimtab.controller.access.reconciler_access import ReconcilerAccess
from trimtab.controller.manifests.files import load_manifests
from trimtab.controller.plugins import load_plugins, reconcilers_of
from trimtab.controller.testing import ControlPlane
from trimtab.controller.testing.seeding import apply_manifests, models_of
from trimtab.kubeapi import Forbidden, ObjectMeta
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Namespace
from trimtab.kubeapi.builtin.rbac_v1 import Role
from trimtab.kubeapi.resources import key_of, kind_of

CRD = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/volumeoverlays.trimtab.dev"


@pytest.fixture(scope="module")
def control_plane():
    with ControlPlane(audit=True) as plane:
        yield plane


@pytest.fixture(scope="module", autouse=True)
def default_release(control_plane):
    """With all five, and the first thing that the cluster sees."""
    return Release(control_plane, "trimtab").install()


def bundled():
    return [cls() for cls in reconcilers_of(load_plugins())]


async def install_stand_ins(kube):
    await kube.install_crds(*(model for model in models_of(bundled()) if kind_of(model).external))


def requests_of(plane, user):
    lines = plane.audit_log.read_text().rpartition("\n")[0].splitlines()
    return [entry for line in lines if user in line and (entry := json.loads(line))["user"]["username"] == user]


@pytest.mark.slow
async def test_the_examples_of_all_five_converge_with_no_403(control_plane, default_release, kube, tmp_path):
    (deployment,) = of_kind(default_release, "Deployment")
    account = deployment["spec"]["template"]["spec"]["serviceAccountName"]
    token = await service_account_token(kube.client, "trimtab", account)
    examples = load_manifests([plugin.examples for plugin in load_plugins()])

    def requests():
        return requests_of(control_plane, f"system:serviceaccount:trimtab:{account}")

    def statuses_written():
        accepted = (entry.get("objectRef", {}) for entry in requests() if entry["responseStatus"]["code"] == 200)
        return {target["resource"] for target in accepted if target.get("subresource") == "status"}

    async def is_at_rest():
        busy = ("workqueue_depth", "controller_runtime_active_workers", "trimtab_failing_objects")
        return not any([await pod.metric(name) for name in busy])

    async with as_pod(deployment, default_release, control_plane, token, tmp_path) as pod:
        await kube.wait_until(pod.is_ready)
        assert await pod.metric("trimtab_controller_waiting", controller="volume-overlay-deployment") == 0
        await install_stand_ins(kube)
        stored = await apply_manifests(kube.client, examples)
        all_five = {"apps", "componentclassdefinitions", "components", "appinstances", "volumeoverlays"}
        await kube.wait_until(lambda: statuses_written() == all_five)
        await kube.wait_until(is_at_rest)

        # Converged: the same reconcilers, with every permission, find nothing to write.
        async def leaves_nothing_to_do():
            with structlog.testing.capture_logs() as logs:
                manager = await kube.start(*bundled(), install_crds=False, namespaces=[], dry_run=True)
                await kube.settle()
                await kube.stop(manager)
            return not [entry for entry in logs if entry["event"].startswith("Dry run")]

        await kube.wait_until(leaves_nothing_to_do)

        models = {entry.kind.name: entry.model for entry in map(ReconcilerAccess, bundled())}
        for obj in (obj for obj in stored if obj["kind"] in models):
            await kube.client.delete(obj)
            await kube.wait_until_gone(models[obj["kind"]], key_of(obj).name, namespace=key_of(obj).namespace or None)
        pod.process.terminate()
        assert await pod.exited() == 0

    assert [entry["requestURI"] for entry in requests() if entry["responseStatus"]["code"] == 403] == []
    written = {(entry["verb"], entry.get("objectRef", {}).get("resource")) for entry in requests()}
    assert {("update", "leases"), ("create", "events"), ("patch", "deployments"), ("delete", "charts")} <= written


async def test_the_pod_passes_the_restricted_profile(default_release, kube):
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    await kube.client.patch(await kube.client.get(Namespace, kube.namespace), {"metadata": {"labels": labels}})
    spec = of_kind(default_release, "Deployment")[0]["spec"]["template"]["spec"]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "trimtab"}, "spec": spec}

    async def refuses_a_lax_pod():
        try:
            await kube.client.create(pod | {"spec": spec | {"securityContext": {}}}, dry_run=True)
        except Forbidden as error:
            return "restricted" in str(error)

    await kube.wait_until(refuses_a_lax_pod)
    await kube.client.create(pod, dry_run=True)


async def test_an_upgrade_to_shards_and_settings_is_accepted_and_runs(control_plane, kube, tmp_path):
    here = kube.namespace
    release = Release(control_plane, here)
    release.install({"reconcilers": ["volume-overlay"]})
    values = {
        "namespaces": [here],
        "shards": ["a"],
        "settings": {"app-chart": {"chartNamespace": f"{here}-charts"}},
        "networkPolicy": {
            "enabled": True,
            "metricsFrom": [{"podSelector": {}}],
            "egress": [{"ports": [{"port": 443}]}],
        },
        "grafanaDashboard": {"enabled": True},
    }
    documents = release.install(values)
    await install_stand_ins(kube)
    (deployment,) = (d for d in of_kind(documents, "Deployment") if d["metadata"]["name"] == "trimtab-unassigned")
    token = await service_account_token(kube.client, here, "trimtab")
    async with as_pod(deployment, documents, control_plane, token, tmp_path) as pod:
        await kube.wait_until(lambda: pod.metric("leader_election_master_status", name="trimtab-unassigned"))
        await kube.wait_until(pod.is_ready)
        assert await pod.metric("trimtab_controller_waiting") == 0
    requests = requests_of(control_plane, f"system:serviceaccount:{here}:trimtab")
    assert [entry["requestURI"] for entry in requests if entry["responseStatus"]["code"] == 403] == []
    assert any(f"/namespaces/{here}-charts/charts" in entry["requestURI"] for entry in requests)


async def test_the_servers_selectors_give_each_object_to_one_shard(kube):
    values = {"none": None, "a": "a", "b": "b", "unknown": "c", "empty": ""}
    await kube.apply(*(config_map(n, None if v is None else {"trimtab.dev/shard": v}) for n, v in values.items()))
    shares = {
        deployment["metadata"]["name"]: [
            obj.metadata.name for obj in await kube.client.list(ConfigMap, labels=selector)
        ]
        for deployment in of_kind(render({"shards": ["a", "b"]}), "Deployment")
        for selector in flag(deployment, "selector")
    }
    assert shares == {
        "trimtab-shard-a": ["a"],
        "trimtab-shard-b": ["b"],
        "trimtab-unassigned": ["empty", "none", "unknown"],
    }


async def test_no_upgrade_or_uninstall_deletes_a_namespace_or_the_crd(control_plane, kube):
    release = Release(control_plane, kube.namespace)
    theirs, taken_over, made = (f"{kube.namespace}-{suffix}" for suffix in ("theirs", "taken-over", "made"))
    await kube.client.create(Namespace(metadata=ObjectMeta(name=theirs)))
    for name in (theirs, taken_over, made):
        release.install({"settings": {"app-chart": {"chartNamespace": name}}})
        assert len(await kube.client.list(Role, namespace=name)) == 1
        if name == taken_over:  # no trace of the release is left on it, as when someone has made it anew
            bare = {"metadata": {"annotations": None, "labels": None}}
            await kube.client.patch(await kube.client.get(Namespace, name), bare)
    release.helm("uninstall")
    for name in (theirs, taken_over, made):
        assert (await kube.client.get(Namespace, name)).status.phase == "Active"
        assert await kube.client.list(Role, namespace=name) == []
    assert "deletionTimestamp" not in json.loads(await kube.client.request("GET", CRD))["metadata"]


async def test_a_watched_namespace_that_is_missing_is_refused(control_plane, kube):
    with pytest.raises(Refused, match="namespaces: mistyped does not exist"):
        Release(control_plane, kube.namespace).install({"namespaces": ["mistyped"]})
    assert await kube.client.list(Role) == []
