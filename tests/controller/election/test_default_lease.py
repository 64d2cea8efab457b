"""A process that names no Lease."""

import pytest

from tests.support.processes import trimtab
from tests.support.widgets import Widget, copier
from trimtab.controller import LeaderElection
from trimtab.kubeapi import ObjectMeta
from trimtab.kubeapi.builtin.coordination_v1 import Lease


async def run_the_example(kube):
    flags = [f"--{page}-bind-address=0" for page in ("metrics", "health-probe", "why")]
    flags += ["--leader-elect", "--leader-election-namespace", kube.namespace, "--kubeconfig", kube.kubeconfig]
    return await trimtab("run", "examples/widget.py", *flags)


@pytest.mark.parametrize("names", [["made"], ["made", "added"]])
async def test_its_name_does_not_follow_the_work(kube, names):
    await kube.start(*(copier(name=name) for name in names), leader_election=LeaderElection(namespace=kube.namespace))
    await kube.wait_for(Lease, "trimtab", lambda lease: lease.spec.holder_identity)


async def test_another_operator_is_told_to_name_its_own(kube):
    await kube.start(copier(), leader_election=LeaderElection(namespace=kube.namespace))
    await kube.wait_for(Lease, "trimtab", lambda lease: lease.spec.holder_identity)
    code, _, error = await run_the_example(kube)
    assert (code, "a --leader-election-id of its own" in error) == (1, True)


async def test_it_does_not_lead_beside_the_first_releases_lease(kube):
    await kube.install_crds(Widget)
    await kube.client.create(Lease(metadata=ObjectMeta(name="trimtab-55c62c089c")))
    code, _, error = await run_the_example(kube)
    assert (code, "pass --leader-election-id trimtab-55c62c089c" in error) == (1, True)
