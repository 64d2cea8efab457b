import pytest

from trimtab.controller.testing.control_plane import ControlPlane


@pytest.fixture(scope="session")
def control_plane():
    with ControlPlane() as plane:
        yield plane
