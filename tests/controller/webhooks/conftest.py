import pytest

from tests.controller.webhooks.cluster import drop_sites


@pytest.fixture
async def no_sites_afterwards(kube):
    """For a test that changes the CRD, or leaves objects that only a running operator could convert."""
    await drop_sites(kube)
    yield
    await drop_sites(kube)
