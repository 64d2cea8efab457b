import pytest

from tests.reconcilers.component_class.test_reconciler import PEBBLE, constrain, define, spec_of
from trimtab.controller.testing import check_convergence
from trimtab.reconcilers.component_class import ComponentClassReconciler
from trimtab.reconcilers.component_class.kinds import ComponentClassDefinition


@pytest.mark.slow
async def test_acceptance_and_deletion_survive_every_fault(control_plane):
    async def create(kube):
        await constrain(kube)
        await define(kube, "d", spec_of(PEBBLE), finalizers=["example.com/theirs"])

    async def delete(kube):
        await kube.client.delete(await kube.client.get(ComponentClassDefinition, "d"))

    struck = await check_convergence(control_plane, [ComponentClassReconciler], [create, delete])
    assert len(struck) == 3 * 3 + 1  # the finalizer, the status, and the finalizer again
