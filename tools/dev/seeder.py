"""Puts a generation's CRDs, webhooks and manifests into the private control plane."""

from collections.abc import Sequence
from typing import Any

import anyio

from trimtab.controller.reconciler import Reconciler
from trimtab.controller.testing.seeding import apply_manifests, crds_to_install, install_crds, is_crd
from trimtab.controller.webhooks.hooks import Hooks
from trimtab.controller.webhooks.registration import Registration, unregister
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.errors import ConfigError
from trimtab.tools.dev.messages import Start

_NAME = "trimtab-dev"


class Seeder:
    """A generation leaves its webhooks registered, so that no write gets past them during a reload."""

    def __init__(self, client: Client, reconcilers: Sequence[Reconciler[Any]], hooks: Hooks, start: Start) -> None:
        self._client, self._timeout = client, start.timeout
        self._crds = crds_to_install(reconcilers, hooks, manifests=start.manifests)
        self._objects = [manifest for manifest in start.manifests if not is_crd(manifest)]
        self._converted = hooks.converted_kinds
        # The plane's folder, which goes with the session however this process ends.
        self._registration = Registration(client, hooks, _NAME, folder=start.kubeconfig.parent) if hooks else None

    @property
    def manager_options(self) -> dict[str, Any]:
        return {**self._registration.options, "webhook_shutdown_delay": 0} if self._registration else {}

    async def before_start(self) -> None:
        await install_crds(self._client, self._crds)
        await unregister(
            self._client,
            _NAME,
            kinds=self._registration.unused_kinds if self._registration else None,
            crds=[name for crd in self._crds if (name := crd["metadata"]["name"]) not in self._converted],
        )
        if self._registration:
            await self._registration.add_conversion()
        else:
            await apply_manifests(self._client, self._objects)

    async def after_start(self, has_started: anyio.Event) -> None:
        """With webhooks, the manifests have waited for them to be served."""
        if self._registration:
            with anyio.move_on_after(self._timeout):
                await has_started.wait()
            if not has_started.is_set():
                raise ConfigError(f"after {self._timeout:g} s, a lifespan has not reached its yield")
            await self._registration.add_admission()
            await apply_manifests(self._client, self._objects)
