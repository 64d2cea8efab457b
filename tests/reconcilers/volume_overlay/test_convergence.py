import pytest

from tests.reconcilers.volume_overlay.objects import RECONCILERS, empty_dir, mount, overlay, secret, template, workload
from trimtab.controller.testing import check_convergence


@pytest.mark.slow
async def test_laying_and_withdrawing_survive_a_fault_at_each_write(control_plane):
    laid = overlay(volumes=[secret("certs", "ca"), empty_dir("cache")], mounts=[mount("cache", "/cache")])
    steps = [
        lambda kube: kube.apply(workload(template(empty_dir("certs")))),
        lambda kube: kube.apply(laid),
        lambda kube: kube.client.delete(laid),
    ]
    assert len(await check_convergence(control_plane, RECONCILERS, steps)) == 3 * 3 + 1
