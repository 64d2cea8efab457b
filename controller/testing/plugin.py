"""The pytest plug-in. pytest loads it for every project, so it imports nothing until a fixture is used."""

from __future__ import annotations

import importlib.util
import os
from collections.abc import AsyncIterator, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from trimtab.controller.testing import ControlPlane, Environment, FaultProxy


def _uses_existing_cluster() -> bool:
    return os.environ.get("USE_EXISTING_CLUSTER", "").lower() == "true"


@pytest.fixture(scope="session")
def control_plane() -> Iterator[ControlPlane]:
    """A private etcd and kube-apiserver for the session. Nothing can then fall back on the machine's own cluster."""
    from trimtab.controller.testing import ControlPlane

    with pytest.MonkeyPatch.context() as patch, ControlPlane() as plane:
        if not _uses_existing_cluster():
            for name in [name for name in os.environ if name.startswith("KUBERNETES_")]:
                patch.delenv(name)
            patch.setenv("KUBECONFIG", os.devnull)  # merely unset, it would mean ~/.kube/config
        yield plane


@pytest.fixture
def kubeconfig(request: pytest.FixtureRequest) -> Path | None:
    """The private control plane's. With USE_EXISTING_CLUSTER=true it is None, which means the usual one.

    A test that asks for `control_plane` or `fault_proxy` always gets the private one.
    """
    if _uses_existing_cluster() and "control_plane" not in request.fixturenames:
        return None
    plane: ControlPlane = request.getfixturevalue("control_plane")
    return plane.kubeconfig


if TYPE_CHECKING or importlib.util.find_spec("pytest_asyncio"):
    import pytest_asyncio

    @pytest_asyncio.fixture
    async def kube(kubeconfig: Path | None) -> AsyncIterator[Environment]:
        """A fresh namespace, with a client and the means to run reconcilers and wait for them."""
        from trimtab.controller.testing import Environment

        async with Environment(kubeconfig) as environment:
            yield environment

    @pytest_asyncio.fixture
    async def fault_proxy(control_plane: ControlPlane) -> AsyncIterator[FaultProxy]:
        """A proxy in front of the private control plane. Ask for it before `kube`, so that it outlasts the managers."""
        from trimtab.controller.testing import FaultProxy

        async with FaultProxy(control_plane) as proxy:
            yield proxy
