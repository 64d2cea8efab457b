"""Puts a generation's CRDs, webhooks and manifests into the private control plane."""

from collections.abc import Sequence
from itertools import filterfalse
from typing import Any

import anyio

from trimtab.controller.reconciler import Reconciler
from trimtab.controller.testing.restoring import is_exported
from trimtab.controller.testing.seeding import apply_manifests, crds_to_install, install_crds, is_crd
from trimtab.controller.webhooks.hooks import Hooks
from trimtab.controller.webhooks.registration import Registration, unregister
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.resources import kind_of
from trimtab.tools.dev.messages import Start

_NAME = "trimtab-dev"


class Seeder:
    """A generation leaves its webhooks registered, so that no write gets past them during a reload."""

    def __init__(self, client: Client, reconcilers: Sequence[Reconciler[Any]], hooks: Hooks, start: Start) -> None:
        self._client, self._timeout = client, start.timeout
        self._crds = crds_to_install(reconcilers, hooks, manifests=start.manifests)
        old = {(kind_of(each.old).api_version, each.kind.name) for each in hooks.conversions}

        def is_early(manifest: Json) -> bool:
            """A capture has been admitted already, and must be whole before its first run."""
            return not hooks or (is_exported(manifest) and (manifest["apiVersion"], manifest["kind"]) not in old)

        objects = [manifest for manifest in start.manifests if not is_crd(manifest)]
        self._early, self._late = list(filter(is_early, objects)), list(filterfalse(is_early, objects))
        self._converted = hooks.converted_kinds
        # The plane's folder, which goes with the session however this process ends.
        self._registration = Registration(client, hooks, _NAME, folder=start.kubeconfig.parent) if hooks else None

    @property
    def manager_options(self) -> dict[str, Any]:
        return {**self._registration.options, "webhook_shutdown_delay": 0} if self._registration else {}

    async def before_start(self) -> None:
        await install_crds(self._client, self._crds)
        kept = None if self._early else self._registration  # nothing serves them yet
        crds = [crd["metadata"]["name"] for crd in self._crds]
        await unregister(
            self._client,
            _NAME,
            kinds=kept.unused_kinds if kept else None,
            crds=[name for name in crds if not (kept and name in self._converted)],
        )
        await apply_manifests(self._client, self._early)
        if self._registration:
            await self._registration.add_conversion()

    async def after_start(self, has_started: anyio.Event) -> None:
        """With webhooks, the manifests have waited for them to be served."""
        if self._registration:
            with anyio.move_on_after(self._timeout):
                await has_started.wait()
            if not has_started.is_set():
                raise ConfigError(f"after {self._timeout:g} s, a lifespan has not reached its yield")
            await self._registration.add_admission()
            await apply_manifests(self._client, self._late)
