from pathlib import Path

import pytest

from examples import team
from examples.team import Member, Team, TeamReconciler, TeamSpec
from trimtab.controller.testing import check_convergence
from trimtab.kubeapi import ObjectMeta, Quantity, health_of
from trimtab.kubeapi.builtin.core_v1 import Namespace, ResourceQuota
from trimtab.kubeapi.builtin.rbac_v1 import RoleBinding

HOME = "team-payments"


async def roles(kube):
    await kube.settle()
    return {b.subjects[0].name: b.role_ref.name for b in await kube.client.list(RoleBinding, namespace=HOME)}


async def test_a_team_keeps_its_namespace_quota_and_bindings(kube):
    await kube.start(TeamReconciler, namespaces=[], rbac=True)
    await kube.apply(Path(team.__file__).parent / "examples")
    payments = await kube.wait_for(Team, "payments", lambda found: health_of(found).state == "Current")
    assert await roles(kube) == {"lead@example.com": "admin", "developer@example.com": "edit"}
    assert (await kube.client.get(ResourceQuota, "team", namespace=HOME)).spec.hard["requests.memory"] == "16Gi"

    await kube.client.patch(
        payments, {"spec": {"quota": None, "members": [{"name": "lead@example.com", "role": "view"}]}}
    )
    assert await roles(kube) == {"lead@example.com": "view"}
    assert await kube.client.list(ResourceQuota, namespace=HOME) == []

    namespace = await kube.client.get(Namespace, HOME)
    await kube.client.delete(namespace)
    await kube.wait_for(Namespace, HOME, lambda found: found.metadata.uid != namespace.metadata.uid)
    assert await roles(kube) == {"lead@example.com": "view"}


async def test_the_namespace_limit_of_a_test_names_itself(kube):
    await kube.start(TeamReconciler)
    await kube.apply(Team(metadata=ObjectMeta(name="payments"), spec=TeamSpec(members=[Member(name="a")])))
    assert "namespaces=[]" in str((await kube.outcome(Team, "payments")).exception)


@pytest.mark.slow
async def test_it_converges(control_plane):
    async def create(kube):
        spec = TeamSpec(members=[Member(name="a")], quota={"pods": Quantity("3")})
        await kube.apply(Team(metadata=ObjectMeta(name="payments"), spec=spec))

    async def change(kube):
        await kube.client.patch(await kube.client.get(Team, "payments"), {"spec": {"members": [{"name": "b"}]}})

    struck = await check_convergence(control_plane, [TeamReconciler], [create, change], namespaces=[])
    assert any("delete" in fault for fault in struck)
