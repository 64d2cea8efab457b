import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def no_ambient_cluster():
    """No test, and no process that a test starts, can find this machine's own cluster or Trimtab settings."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("KUBERNETES_", "TRIMTAB_"))]:
            patch.delenv(name)
        if os.environ.get("USE_EXISTING_CLUSTER", "").lower() != "true":
            patch.setenv("KUBECONFIG", os.devnull)
        yield
