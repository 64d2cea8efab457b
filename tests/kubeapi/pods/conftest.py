import pytest

from tests.support.kubelet import Kubelet, control_plane_for_pods


@pytest.fixture(scope="module")
def control_plane():
    with control_plane_for_pods() as plane:
        yield plane


@pytest.fixture
async def kubelet(control_plane, kube):
    async with Kubelet(kube) as stub:
        yield stub
