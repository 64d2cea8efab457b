import pytest

from tests.reconcilers.volume_class.test_reconciler import app, volume_class
from trimtab.controller.testing import check_convergence
from trimtab.reconcilers.volume_class import VolumeClassReconciler


@pytest.mark.slow
async def test_records_survive_every_fault(control_plane):
    steps = [
        lambda kube: kube.apply(app("a", {"v": {"class": "late"}})),
        lambda kube: kube.apply(volume_class("Project", "late", "8G")),
    ]
    struck = await check_convergence(control_plane, [VolumeClassReconciler], steps)
    assert len(struck) == 2 * 3 + 1
