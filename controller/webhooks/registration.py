"""Registers webhooks with an API server on this machine, for `trimtab dev` and the `kube` fixture."""

import base64
import contextlib
import socket
import tempfile
import uuid
from collections.abc import Collection, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import anyio
import msgspec

from trimtab.controller.webhooks.certificates.bundles import Target
from trimtab.controller.webhooks.hooks import Hooks
from trimtab.controller.webhooks.installation import Installation
from trimtab.controller.webhooks.manifests import (
    MUTATING,
    VALIDATING,
    configuration_kinds,
    configurations,
    conversion_entry,
)
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.errors import ApiError, ConfigError, NotFound
from trimtab.metrics.server import split_address

_LOOPBACK = "127.0.0.1"
_HOME = "trimtab-system"  # which the operator stands for being in, so that no namespace in use is spared
_LIFETIME = timedelta(days=365)
_PATIENCE = 30.0


class Registration:
    """One manager's. Give that the `options`, and call `remove` at the end."""

    def __init__(
        self, client: Client, hooks: Hooks, name: str, given: dict[str, Any] | None = None, folder: Path | None = None
    ) -> None:
        """`given` has the manager's options that the caller has chosen. The certificate goes under `folder`."""
        self._client, self._hooks, given = client, hooks, given or {}
        self.crds = list(hooks.converted_kinds)
        self.unused_kinds = [kind for kind in (MUTATING, VALIDATING) if kind not in configuration_kinds(hooks)]
        self._folder = tempfile.TemporaryDirectory(prefix="trimtab-webhooks-", dir=folder)
        cert_dir = Path(given.get("webhook_cert_dir") or _write_certificate(Path(self._folder.name)))
        self._bundle = base64.b64encode((cert_dir / "ca.crt").read_bytes()).decode()
        host, port = split_address(given.get("webhook_bind_address") or ":0")
        address = f"{host or _LOOPBACK}:{port or _free_port()}"
        self.options: dict[str, Any] = {"webhook_bind_address": address, "webhook_cert_dir": cert_dir}
        self._installation = Installation(name, given.get("webhook_namespace") or _HOME, f"https://{address}")

    async def add_conversion(self) -> None:
        """Before the manager starts, so that its caches never see an object that has not been converted."""
        entry = conversion_entry(self._installation)
        entry["webhook"]["clientConfig"] |= {"service": None, "caBundle": self._bundle}
        for name in self.crds:
            await _set_conversion(self._client, name, entry)

    async def add_admission(self, namespaces: Sequence[str] = ()) -> None:
        """Once the manager listens. It returns when the API server calls the webhooks."""
        for configuration in configurations(self._hooks, self._installation, namespaces):
            for webhook in configuration["webhooks"]:
                webhook["clientConfig"]["caBundle"] = self._bundle
            await self._client.apply(configuration)
        await until_loaded(self._client)

    async def remove(self, keeping: Collection[str] = ()) -> None:
        """It returns when the API server calls them no more. The CRDs in `keeping` are someone else's now."""
        self._folder.cleanup()
        name, namespace, _ = self._installation
        await unregister(self._client, name, [crd for crd in self.crds if crd not in keeping], namespace)


async def unregister(
    client: Client, name: str, crds: Sequence[str], namespace: str = _HOME, kinds: Sequence[str] | None = None
) -> None:
    """Take conversion from those CRDs, and delete the configurations of those `kinds`, by default both."""
    changes = [await _drop_conversion(client, crd) for crd in crds]
    configuration = Installation(name, namespace).configuration_name
    for kind in (MUTATING, VALIDATING) if kinds is None else kinds:
        changes.append(await client.delete(_named(Target.of_configuration(kind, configuration))))
    if any(changes):
        await until_loaded(client)


async def _drop_conversion(client: Client, crd: str) -> bool:
    with contextlib.suppress(NotFound):
        if msgspec.json.decode(await client.request("GET", Target.of_crd(crd).path))["spec"]["conversion"].get(
            "webhook"
        ):
            await _set_conversion(client, crd, {"strategy": "None", "webhook": None})
            return True
    return False


async def _set_conversion(client: Client, crd: str, entry: Json) -> None:
    with contextlib.suppress(NotFound):
        await client.patch(_named(Target.of_crd(crd)), {"spec": {"conversion": entry}})


async def until_loaded(client: Client) -> None:
    """The API server loads configurations in order and a moment late. So add one more, and wait for that to refuse."""
    for kind in (MUTATING, VALIDATING):
        name = f"loaded-{uuid.uuid4().hex}.trimtab.dev"
        sentinel = await client.create({**_named(Target.of_configuration(kind, name)), "webhooks": [_refusing(name)]})
        probe = {"apiVersion": "v1", "kind": "LimitRange", "metadata": {"name": name, "namespace": "kube-system"}}
        try:
            with anyio.move_on_after(_PATIENCE) as waiting:
                while name not in await _refusal_of(client, probe):  # noqa: ASYNC110 (there is nothing to watch)
                    await anyio.sleep(0.01)
        finally:
            with anyio.CancelScope(shield=True):
                await client.delete(sentinel)
        if waiting.cancelled_caught:
            raise ConfigError(f"the API server has not loaded its {kind}s: check that admission webhooks are enabled")


async def _refusal_of(client: Client, probe: Json) -> str:
    try:
        await client.create(probe, dry_run=True)
    except ApiError as error:
        return error.message
    return ""


def _refusing(name: str) -> Json:
    """A condition that cannot be evaluated refuses the request, and nothing is ever called."""
    return {
        "name": name,
        "clientConfig": {"url": f"https://{_LOOPBACK}:0"},
        "rules": [{"apiGroups": [""], "apiVersions": ["v1"], "resources": ["limitranges"], "operations": ["CREATE"]}],
        "matchConditions": [
            {"name": "probe", "expression": f"request.name == '{name}' && object['{name}-missing']==1"}
        ],
        "sideEffects": "None",
        "admissionReviewVersions": ["v1"],
    }


def _named(target: Target) -> Json:
    return {"apiVersion": target.api_version, "kind": target.kind, "metadata": {"name": target.name}}


def _write_certificate(folder: Path) -> Path:
    from trimtab.controller.webhooks.certificates.rotation import rotated  # with it comes cryptography

    for name, content in rotated(None, {_LOOPBACK, "localhost"}, datetime.now(UTC), _LIFETIME, None).data.items():
        (folder / name).write_bytes(content)
    return folder


def _free_port() -> int:
    with socket.create_server((_LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])
