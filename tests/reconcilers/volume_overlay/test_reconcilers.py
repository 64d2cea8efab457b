"""The reconcilers on the API server."""

import gc
import json
from collections import Counter
from pathlib import Path

import pytest

from tests.reconcilers.volume_overlay.objects import (
    RAW,
    RECONCILERS,
    config_map,
    container,
    empty_dir,
    mount,
    overlay,
    secret,
    template,
    workload,
)
from trimtab.controller.access.reconciler_access import ReconcilerAccess
from trimtab.kubeapi import Invalid
from trimtab.reconcilers import volume_overlay
from trimtab.reconcilers.volume_overlay import DeploymentReconciler, VolumeOverlay
from trimtab.reconcilers.volume_overlay.kinds import UnreadableOverlay
from trimtab.reconcilers.volume_overlay.planning import Plan
from trimtab.reconcilers.volume_overlay.record import ANNOTATION

CACHE = overlay(volumes=[empty_dir("cache")])


async def live(kube, kind="Deployment", name="web"):
    await kube.settle()
    return await kube.client.get(RAW[kind], name)


async def volumes(kube, **target):
    return (await live(kube, **target))["spec"]["template"]["spec"].get("volumes")


async def ready(kube, name="extra"):
    await kube.settle()
    found = await kube.client.get(VolumeOverlay, name)
    (condition,) = found.status.conditions
    assert found.status.observed_generation == condition.observed_generation == found.metadata.generation
    assert (condition.type, condition.status) == ("Ready", str(condition.reason == "Applied"))
    return condition


async def until_reason(kube, reason, name="extra"):
    return await kube.wait_for(VolumeOverlay, name, lambda found: found.status.conditions[0].reason == reason)


async def set_pod(kube, **spec):
    await kube.client.patch(workload(), {"spec": {"template": {"spec": spec}}})


def is_dry(request):
    return "dryRun" in request.query


def real_writes(proxy):
    return [write for write in proxy.writes if not is_dry(write) and write.resource != "events"]


class Counting(DeploymentReconciler):
    def __init__(self):
        super().__init__()
        self.runs = Counter()

    async def reconcile(self, obj, ctx):
        self.runs[obj.metadata.name] += 1
        return await super().reconcile(obj, ctx)


def test_the_permissions():
    granted = {
        (p.kind, p.subresource, p.verb) for made in RECONCILERS for p in ReconcilerAccess(made()).local.permissions
    }
    assert granted == {
        *((kind, "", verb) for kind in (*RAW, "VolumeOverlay") for verb in ("get", "list", "watch")),
        *((kind, "", "patch") for kind in RAW),
        ("VolumeOverlay", "status", "patch"),
        ("Event", "", "create"),
        ("Event", "", "patch"),
    }


async def test_each_kind_is_overlaid_in_one_write_and_restored(kube):
    await kube.start(*RECONCILERS)
    for kind in RAW:
        own = template(empty_dir("own"), config_map(("k", "a")), containers=[container("app", mount("own", "/data"))])
        before = await kube.client.create(workload(own, kind=kind, annotations={"theirs": "kept"}))
        added = [empty_dir("cache", sizeLimit="1024Mi"), config_map(("j", "b"))]
        laid = overlay(volumes=added, mounts=[mount("cache", "/data")], kind=kind)
        laid["spec"]["volumes"][1]["strategy"] = "MergeConfigMapItems"
        await kube.client.create(laid)
        after = await live(kube, kind)
        pod = after["spec"]["template"]["spec"]
        merged = config_map(("k", "a"), ("j", "b"), defaultMode=420)
        assert pod["volumes"] == [empty_dir("own"), merged, empty_dir("cache", sizeLimit="1Gi")]
        assert pod["containers"][0]["volumeMounts"] == [mount("cache", "/data")]
        assert after["metadata"]["generation"] == 2
        assert (await ready(kube)).message == f"applied to {kind} web"
        assert await kube.events(VolumeOverlay, "extra") == []

        await kube.client.delete(laid)
        restored = await live(kube, kind)
        assert restored["spec"] == before["spec"]
        assert ANNOTATION not in restored["metadata"]["annotations"]
        assert restored["metadata"]["annotations"]["theirs"] == "kept"


async def test_drift_is_repaired_and_a_volume_in_use_is_held(kube):
    await kube.start(*RECONCILERS)
    await kube.apply(workload(), laid := overlay(volumes=[empty_dir("cache"), secret("certs", "ours")]))
    await kube.settle()
    uses_cache = [container("app", mount("cache", "/c"))]
    await set_pod(kube, volumes=[empty_dir("cache"), secret("certs", "theirs")], containers=uses_cache)
    assert await volumes(kube) == [empty_dir("cache"), secret("certs", "ours", defaultMode=420)]
    await kube.client.delete(laid)
    assert await volumes(kube) == [empty_dir("cache"), secret("certs", "theirs", defaultMode=420)]
    await set_pod(kube, containers=[container("app")])
    assert await volumes(kube) == [secret("certs", "theirs", defaultMode=420)]


async def test_a_mount_of_a_claim_template_comes_back(kube):
    await kube.start(*RECONCILERS)
    request = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claims = {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": request}]}
    own = template(containers=[container("app", mount("data", "/data"))])
    before = await kube.client.create(workload(own, kind="StatefulSet", spec=claims))
    await kube.apply(laid := overlay(volumes=[empty_dir("tmp")], mounts=[mount("tmp", "/data")], kind="StatefulSet"))
    assert (await ready(kube)).reason == "Applied"
    await kube.client.delete(laid)
    assert (await live(kube, "StatefulSet"))["spec"] == before["spec"]


async def test_the_status_follows_the_target_with_one_write_for_each_change(fault_proxy, kube):
    await kube.start(*RECONCILERS, kubeconfig=fault_proxy.kubeconfig)
    await kube.apply(workload(kind="DaemonSet"), CACHE)
    assert (await ready(kube)).message.startswith("Deployment web does not exist")
    await kube.apply(workload(finalizers=["example.com/hold"]))
    assert (await ready(kube)).reason == "Applied"
    await kube.client.delete(workload())
    assert (await ready(kube)).reason == "TargetNotFound"
    await kube.client.patch(CACHE, {"spec": {"targetRef": {"kind": "DaemonSet"}}})
    assert (await ready(kube)).reason == "Applied"
    assert await volumes(kube) == await volumes(kube, kind="DaemonSet") == [empty_dir("cache")]
    assert sum(write.resource == "volumeoverlays" for write in fault_proxy.writes) == 4
    (event,) = await kube.events(VolumeOverlay, "extra")
    assert (event.type, event.reason, event.count) == ("Warning", "TargetNotFound", 2)


async def test_a_status_that_was_overtaken_is_put_right(fault_proxy, kube):
    async def delete_target(request):
        await kube.client.delete(workload())
        await until_reason(kube, "TargetNotFound")

    await kube.start(*RECONCILERS, kubeconfig=fault_proxy.kubeconfig)
    await kube.apply(workload())
    await kube.settle()
    fault = fault_proxy.intercept(delete_target, verb="patch", resource="volumeoverlays", times=1)
    await kube.apply(CACHE)
    await fault.wait()
    assert (await ready(kube)).reason == "TargetNotFound"


async def test_a_retargeted_or_deleting_overlay_is_undone_even_while_the_controller_was_down(kube):
    manager = await kube.start(*RECONCILERS)
    held = overlay("held", [empty_dir("other")], finalizers=["example.com/hold"])
    await kube.apply(workload(), workload(name="api", annotations={ANNOTATION: "junk"}), CACHE, held)
    assert len(await volumes(kube)) == 2
    assert "annotations" not in (await live(kube, name="api"))["metadata"]
    await kube.stop(manager)
    await kube.client.patch(CACHE, {"spec": {"targetRef": {"name": "api"}}})
    await kube.client.delete(held)
    await kube.start(*RECONCILERS, install_crds=False)
    assert (await volumes(kube), await volumes(kube, name="api")) == (None, [empty_dir("cache")])


async def test_failures_are_reported_once_spare_the_others_and_heal(kube):
    await kube.start(*RECONCILERS)
    failing = {
        ("Conflict", "own"): overlay("a", [empty_dir("own")], strategy="ErrorOnConflict"),
        ("ContainerNotFound", "sidecar"): overlay("b", mounts=[(mount("own", "/o"), ["sidecar"])]),
        ("Rejected", "ghost"): overlay("c", mounts=[mount("ghost", "/g")]),
        ("Rejected", "sizeLimt"): overlay("d", [empty_dir("typo", sizeLimt="1Gi")]),
    }
    await kube.apply(workload(template(empty_dir("own"))), *failing.values(), CACHE)
    assert await volumes(kube) == [empty_dir("own"), empty_dir("cache")]
    for (reason, word), failed in failing.items():
        condition = await ready(kube, failed["metadata"]["name"])
        assert (condition.reason, word in condition.message) == (reason, True)
        event = (await kube.events(VolumeOverlay, failed["metadata"]["name"]))[-1]
        assert (event.type, event.reason, event.message, event.count) == ("Warning", reason, condition.message, 1)
    await set_pod(kube, volumes=[empty_dir("ghost")], containers=[container("sidecar")])
    assert [(await ready(kube, name)).reason for name in "abcd"] == ["Applied", "Applied", "Applied", "Rejected"]


@pytest.mark.parametrize("depth", [600, 5000])
async def test_a_deeply_nested_overlay_spares_the_others(kube, depth):
    await kube.start(*RECONCILERS)
    await kube.apply(workload(), CACHE)
    body = json.dumps(overlay("deep", [empty_dir("deep", x="HERE")])).replace('"HERE"', "[" * depth + "]" * depth)
    path = f"/apis/trimtab.dev/v1alpha1/namespaces/{kube.namespace}/volumeoverlays"
    await kube.client.request("POST", path, body.encode())
    try:
        await kube.apply(overlay("later", [empty_dir("later")]))
        assert await volumes(kube) == [empty_dir("cache"), empty_dir("later")]
        events = json.loads(await kube.client.request("GET", f"/api/v1/namespaces/{kube.namespace}/events"))["items"]
        assert [event["involvedObject"]["name"] for event in events if "nested" in event["message"]] == ["deep"]
    finally:
        await kube.client.request("DELETE", f"{path}/deep")


async def test_a_rejected_overlay_is_tried_afresh(fault_proxy, kube):
    class Impatient(DeploymentReconciler):
        retry_rejected_after = 0.1

    await kube.start(Impatient, kubeconfig=fault_proxy.kubeconfig)
    with fault_proxy.respond(403, where=is_dry):
        await kube.apply(workload(), CACHE)
        await until_reason(kube, "Rejected")
    await until_reason(kube, "Applied")


@pytest.mark.parametrize(("code", "reasons"), [(422, ["Conflict", "Rejected"]), (500, [])])
async def test_a_write_that_fails_is_retried_without_new_dry_runs(fault_proxy, kube, code, reasons):
    await kube.install_crds(VolumeOverlay)
    await kube.apply(workload(template(empty_dir("own"))), CACHE)
    await kube.apply(overlay("a", [empty_dir("own")], strategy="ErrorOnConflict"))
    with fault_proxy.respond(code, verb="patch", resource="deployments", where=lambda r: not is_dry(r)) as fault:
        await kube.start(*RECONCILERS, kubeconfig=fault_proxy.kubeconfig)
        await fault.wait(3)
        found = await kube.client.list(VolumeOverlay)
        assert [condition.reason for entry in found for condition in entry.status.conditions] == reasons
        assert sum(map(is_dry, fault_proxy.writes)) == 1
    await until_reason(kube, "Applied")


async def test_an_owners_edit_just_before_the_write_is_not_lost(fault_proxy, kube):
    await kube.start(*RECONCILERS, kubeconfig=fault_proxy.kubeconfig)
    fault_proxy.intercept(
        lambda request: set_pod(kube, volumes=[empty_dir("late")]),
        verb="patch",
        resource="deployments",
        where=lambda request: not is_dry(request),
        times=1,
    )
    await kube.apply(workload(), CACHE)
    assert await volumes(kube) == [empty_dir("late"), empty_dir("cache")]


async def test_only_what_depends_on_a_change_runs_and_a_restart_writes_nothing(fault_proxy, kube):
    manager = await kube.start(counting := Counting(), kubeconfig=fault_proxy.kubeconfig)
    await kube.apply(workload(), workload(name="bystander"))
    await kube.apply(laid := overlay(volumes=[secret("certs", "ca")]))
    await kube.settle()
    assert counting.runs["bystander"] == 1
    runs, writes = counting.runs["web"], len(fault_proxy.writes)

    await kube.client.patch(workload(), {"status": {"replicas": 1}}, status=True)
    await kube.settle()
    assert counting.runs["web"] == runs
    await kube.client.patch(workload(), {"spec": {"replicas": 3}})
    await kube.client.patch(laid, {"metadata": {"labels": {"a": "b"}}})
    await kube.settle()
    assert counting.runs["web"] > runs
    assert len(fault_proxy.writes) == writes  # not even a dry run

    await kube.stop(manager)
    before = real_writes(fault_proxy)
    await kube.start(*RECONCILERS, kubeconfig=fault_proxy.kubeconfig, install_crds=False)
    await kube.settle()
    assert real_writes(fault_proxy) == before


@pytest.mark.parametrize("deleted", [workload(), CACHE], ids=["workload", "overlay"])
async def test_the_remembered_plan_goes(kube, deleted):
    def plans():
        gc.collect()
        return sum(type(obj) is Plan for obj in gc.get_objects())

    await kube.start(*RECONCILERS)
    await kube.apply(workload(), CACHE)
    await kube.settle()
    before = plans()
    await kube.client.delete(deleted)
    await kube.settle()
    assert plans() == before - 1


async def test_the_crd_fills_in_strategies_and_refuses_what_is_malformed(kube):
    await kube.install_crds(VolumeOverlay)
    odd = config_map(("k", "p"), future=1) | {"future": 2}
    stored = await kube.client.create(overlay(volumes=[odd], mounts=[mount("conf", "/c", future=3)]))
    assert stored["spec"]["volumes"] == [{"strategy": "Override", "volume": odd}]
    assert stored["spec"]["volumeMounts"][0]["strategy"] == "Override"
    assert stored["spec"]["volumeMounts"][0]["volumeMount"]["future"] == 3
    for options in (
        {"kind": "Job"},
        {"target": ""},
        {"volumes": [{"emptyDir": {}}]},
        {"volumes": [empty_dir("x" * 64)]},
        {"volumes": [config_map(("k",))]},
        {"volumes": [config_map(("k", "p", "0644"))]},
        {"mounts": [{"name": "a"}]},
        {"mounts": [(mount("a", "/a"), ["app", "app"])]},
        {"mounts": [mount("a", "/a")], "strategy": "MergeConfigMapItems"},
    ):
        with pytest.raises(Invalid):
            await kube.client.create(overlay("bad", **options))


async def test_the_example(kube):
    await kube.start(*RECONCILERS, namespaces=["volume-overlay"])
    await kube.apply(Path(volume_overlay.__file__).parent / "examples")
    await kube.settle()
    (found,) = await kube.client.list(VolumeOverlay, namespace="volume-overlay")
    assert found.status.conditions[0].reason == "Applied"


async def test_an_overlay_that_outgrows_its_model_is_withdrawn_and_says_so(kube):
    await kube.start(*RECONCILERS)
    await kube.apply(workload(), CACHE)
    assert (await ready(kube)).reason == "Applied"
    await kube.client.patch(CACHE, {"spec": {"volumes": [{"volume": empty_dir("cache", junk=[0] * 50_000)}]}})
    assert await volumes(kube) is None
    (condition,) = (await kube.client.get(UnreadableOverlay, "extra")).status.conditions
    assert (condition.status, condition.reason, "values" in condition.message) == ("False", "Rejected", True)
