"""A server that refuses, throttles or is crowded."""

import itertools

import pytest

from tests.controller.faults.scene import lists_begun, requests, set_count, show_count, shows, start
from tests.support.processes import metric
from tests.support.widgets import Widget, reconciler, widget
from trimtab.controller import LeaderElection, Watch
from trimtab.kubeapi import ApiError
from trimtab.kubeapi.builtin.core_v1 import ConfigMap

RBAC = "rbac.authorization.k8s.io/v1"


async def test_watches_outlive_a_spell_of_401(fault_proxy, kube):
    manager = await start(kube, fault_proxy)
    with fault_proxy.respond(401):
        await kube.wait_until(manager.readiness_problems)
        assert metric(manager.metrics(), "trimtab_watch_healthy", kind="Widget") == 0
        assert metric(manager.metrics(), "rest_client_requests_total", code="401") >= 2
        await kube.client.create(widget("a", count=1))
    await shows(kube, "a", 1)
    assert (manager.readiness_problems(), lists_begun(manager)) == ([], 1)


async def test_a_missing_verb_is_named_and_can_be_granted_later(control_plane, kube, tmp_path):
    def role(*verbs):
        rule = {"apiGroups": ["test.trimtab.dev"], "resources": ["widgets", "widgets/status"], "verbs": list(verbs)}
        return {"apiVersion": RBAC, "kind": "Role", "metadata": {"name": "ours"}, "rules": [rule]}

    account = await kube.client.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "ours"}})
    request = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {}}
    token = (await kube.client.subresource(account, "token", method="POST", body=request))["status"]["token"]
    binding = {
        "apiVersion": RBAC,
        "kind": "RoleBinding",
        "metadata": {"name": "ours"},
        "roleRef": {"kind": "Role", "name": "ours"},
        "subjects": [{"kind": "ServiceAccount", "name": "ours"}],
    }
    await kube.apply(role("list", "patch"), binding)
    kubeconfig = control_plane.write_kubeconfig(tmp_path / "kubeconfig", token=token)
    manager = await kube.start(reconciler(show_count), kubeconfig=kubeconfig)
    await kube.client.create(widget("a", count=1))
    await kube.wait_until(lambda: "cannot watch Widget.test.trimtab.dev" in manager.readiness_problems()[0])
    await kube.client.patch(role(), role("list", "patch", "watch"))
    await shows(kube, "a", 1)
    assert manager.readiness_problems() == []


@pytest.mark.slow
async def test_a_429_is_retried_and_never_early(fault_proxy, kube):
    await kube.install_crds(Widget)
    await kube.client.create(widget("a", count=1))
    times = {"list": 1, "watch": 3, "patch": 1}  # three waits of 2 s outlast the watch's own deadline
    seconds = {"list": 1, "watch": 2, "patch": 1}
    for verb in times:
        headers = {"Retry-After": str(seconds[verb])}
        fault_proxy.respond(429, body="slow down", headers=headers, verb=verb, resource="widgets", times=times[verb])
    await kube.start(reconciler(show_count), kubeconfig=fault_proxy.kubeconfig, watch_timeout=1)
    await shows(kube, "a", 1)
    for verb in times:
        attempts = requests(fault_proxy, verb)[: times[verb] + 1]
        assert [attempt.status for attempt in attempts][:-1] == [429] * times[verb]
        assert all(b.started - a.started > seconds[verb] - 0.01 for a, b in itertools.pairwise(attempts))


async def test_a_long_retry_after_is_obeyed_but_not_in_silence(fault_proxy, kube):
    manager = await start(kube, fault_proxy)
    refusal = fault_proxy.respond(429, headers={"Retry-After": "120"}, verb="watch")
    await kube.wait_until(lambda: metric(manager.metrics(), "trimtab_watch_healthy") == 0)
    assert refusal.hits == 1


async def test_many_watches_hold_up_neither_a_write_nor_the_lease(fault_proxy, kube):
    await kube.install_crds(Widget)
    await kube.client.create(widget("a"))
    crowd = Watch(ConfigMap, namespace=[f"{kube.namespace}-{n}" for n in range(150)])
    election = LeaderElection(
        id="crowded", namespace=kube.namespace, lease_duration=60, renew_deadline=50, retry_period=0.2
    )
    made = reconciler(show_count, reads=(crowd,))
    await kube.start(made, kubeconfig=fault_proxy.kubeconfig, watch_timeout=600, leader_election=election)
    await shows(kube, "a", 0)

    def open_watches():  # those that began before the Lease was won have been replaced
        return [watch for watch in requests(fault_proxy, "watch", "configmaps") if watch.ended is None]

    await kube.wait_until(lambda: len(open_watches()) == 150)
    crowding, renewals = open_watches(), len(requests(fault_proxy, "update", "leases"))
    await set_count(kube, "a", 1)
    await shows(kube, "a", 1)
    await kube.wait_until(lambda: requests(fault_proxy, "update", "leases")[renewals].status == 200)
    assert [watch.ended for watch in crowding] == [None] * 150


async def test_a_broken_aggregated_api_harms_no_other(fault_proxy, kube):
    group = f"{kube.namespace}.trimtab.test"
    service = {"namespace": kube.namespace, "name": "missing"}
    spec = {"group": group, "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1, "service": service}
    await kube.client.create(
        {
            "apiVersion": "apiregistration.k8s.io/v1",
            "kind": "APIService",
            "metadata": {"name": f"v1.{group}"},
            "spec": spec,
        }
    )

    async def answers_503():
        try:
            await kube.client.request("GET", f"/apis/{group}/v1")
        except ApiError as error:
            return error.code == 503

    await kube.wait_until(answers_503)
    manager = await start(kube, fault_proxy)
    await kube.client.create(widget("a", count=1))
    await shows(kube, "a", 1)
    assert manager.readiness_problems() == []
