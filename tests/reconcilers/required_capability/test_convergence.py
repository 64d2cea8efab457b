import pytest

from tests.reconcilers.required_capability.objects import capability, component, requirement
from trimtab.controller.testing import check_convergence
from trimtab.reconcilers.required_capability import RequiredCapabilityReconciler


@pytest.mark.slow
async def test_binding_pushing_and_a_conflict_survive_a_fault_at_each_write(control_plane):
    shop = component("shop", requirement("a", auto=True, pool="1"), requirement("b", auto=True, pool="2"))
    steps = [lambda kube: kube.apply(capability(pool="2")), lambda kube: kube.apply(shop)]
    assert len(await check_convergence(control_plane, [RequiredCapabilityReconciler], steps)) == 4 * 3 + 1
