"""Keeps the shared Secret, the served certificate and every `caBundle` in step, on each replica and with no leader.

Watches only wake it. Each pass reads from the server, the targets before the Secret, and writes on the condition that
nothing has changed since. So a replica whose watches lag can never put an old bundle back.
"""

import asyncio
import base64
import contextlib
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from typing import cast

import msgspec

from trimtab.controller.parts import Part
from trimtab.controller.shared import Shared
from trimtab.controller.webhooks.certificates import bundles
from trimtab.controller.webhooks.certificates.bundles import FIELD_MANAGER, Target
from trimtab.controller.webhooks.certificates.issuing import Certificates
from trimtab.controller.webhooks.certificates.rotation import next_step_time, rotated
from trimtab.controller.webhooks.certificates.tls import ServingCertificate
from trimtab.controller.webhooks.hooks import Hooks
from trimtab.controller.webhooks.installation import Installation
from trimtab.informers.spec import WatchSpec
from trimtab.kubeapi.chain import PATCH_TYPES
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import ApiError, ConfigError, Conflict, Forbidden, NotFound, Unreachable
from trimtab.kubeapi.log import Log
from trimtab.kubeapi.stored import Projection

_OURS = {"app.kubernetes.io/managed-by": "trimtab"}
_LONGEST_SLEEP = 600.0  # timers stand still while a machine is suspended
_RETRY, _RETRY_CONFLICT = 2.0, 0.05


class CertificateKeeper(Part):
    name = "webhook certificate"

    def __init__(
        self,
        hooks: Hooks,
        installation: Installation,
        lifetime: timedelta,
        served: ServingCertificate,
        connection: Connection,
        shared: Shared,
    ) -> None:
        self._installation, self._lifetime, self._served, self._shared = installation, lifetime, served, shared
        self._client = Client(connection)
        self._targets = bundles.targets_of(hooks, installation)
        self._secret_path = f"/api/v1/namespaces/{installation.namespace}/secrets/{installation.name}"
        self._log = Log(secret=f"{installation.namespace}/{installation.name}")
        self._woken = asyncio.Event()
        self._held: Certificates | None = None
        self._published: tuple[bytes, datetime] | None = None  # a bundle, and since when it has been everywhere
        self._has_published = False
        self._unregistered: list[Target] = []
        self._problem = ""

    async def start(self) -> None:
        cache, metadata = self._shared.cache, Projection(metadata_only=True)
        name, namespace = self._installation.name, self._installation.namespace
        specs = [WatchSpec("Secret", ("v1",), True, namespace, projection=metadata, name=name)]
        specs += [WatchSpec(t.kind, (t.api_version,), False, projection=metadata, name=t.name) for t in self._targets]
        informers = [cache.informer(spec) for spec in (specs[:1] if self._shared.dry_run else specs)]
        for informer in informers:
            informer.handlers.append(lambda change: self._woken.set())
        cache.start(informers, self._shared.tasks)

    def problems(self) -> Iterable[str]:
        """Later trouble is only logged: to leave the Service would turn a failed renewal into an outage."""
        if not self._has_published and not self._shared.dry_run:
            yield self._problem or "the webhooks' certificate is not in place yet"

    async def run(self) -> None:
        while True:
            self._woken.clear()
            try:
                delay, self._problem = await self._keep(), ""
            except Conflict:
                delay = _RETRY_CONFLICT  # another replica was first
            except (ApiError, Unreachable, ConfigError) as error:
                self._report(error)
                delay = _RETRY
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), min(delay, _LONGEST_SLEEP))

    async def _keep(self) -> float:
        """One pass. It returns the seconds until the next."""
        if self._shared.dry_run:
            self._serve(Certificates.read(_data_of(await self._read(self._secret_path) or {})))
            return _LONGEST_SLEEP
        found, failures = await self._read_targets()
        hosts = {self._installation.service_host}
        hosts.update(host for obj in found.values() for host in bundles.hosts_in(obj, self._installation))
        held = await self._rotate(hosts)
        self._serve(held)
        for target, obj in found.items():
            try:
                await self._publish(target, obj, held.bundle)
            except ApiError as error:  # which must not keep the bundle from the others
                failures.append(error)
        if failures:
            self._published = None
            raise failures[0]
        now, self._has_published = datetime.now(UTC), True
        if not self._published_at(held):
            self._published = (held.bundle, now)
        return (next_step_time(held, hosts, now, self._lifetime, self._published_at(held)) - now).total_seconds()

    async def _read_targets(self) -> tuple[dict[Target, Json], list[ApiError]]:
        found, failures, unregistered = {}, [], []
        for target in self._targets:
            try:
                obj = await self._read(target.path)
            except ApiError as error:
                failures.append(error)
                continue
            if obj:
                found[target] = obj
            if not obj or not any(bundles.calls_to_us(obj, self._installation)):
                unregistered.append(target)
        if unregistered and unregistered != self._unregistered:
            self._log.warning(
                "These do not call this operator. Apply `trimtab manifests crds` and `trimtab manifests webhooks`, "
                "with the same --webhook-name and --webhook-namespace",
                objects=", ".join(map(str, unregistered)),
            )
        self._unregistered = unregistered
        return found, failures

    async def _rotate(self, hosts: set[str]) -> Certificates:
        secret = await self._read(self._secret_path) or await self._create_secret()
        data = _data_of(secret)
        stored = Certificates.read(data)
        if data and not stored and not _OURS.items() <= secret["metadata"].get("labels", {}).items():
            raise ConfigError(
                f"the Secret {self._installation.namespace}/{self._installation.name} is someone else's: "
                "mount it and pass --webhook-cert-dir, or choose another --webhook-name"
            )
        self._serve(stored)  # also if the next step cannot be taken
        held = stored or self._held  # if the Secret was deleted or spoilt, what is being served goes back into it
        wanted = rotated(held, hosts, datetime.now(UTC), self._lifetime, self._published_at(held))
        if wanted is not stored:
            encoded = {name: base64.b64encode(value).decode() for name, value in wanted.data.items()}
            metadata = {"resourceVersion": secret["metadata"]["resourceVersion"], "labels": _OURS}
            await self._patch(self._secret_path, "merge", {"metadata": metadata, "data": encoded})
            self._log.info("Stored webhook certificates", authorities=len(wanted.former) + 1)
        return wanted

    async def _create_secret(self) -> Json:
        """Empty, and by an apply: RBAC can then name it, and replicas that race all get the same one."""
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": self._installation.name}}
        return await self._patch(self._secret_path, "apply", secret)

    async def _publish(self, target: Target, obj: Json, bundle: bytes) -> None:
        with contextlib.suppress(NotFound):
            if steps := bundles.injection(obj, bundle, self._installation):
                obj = await self._patch(target.path, "json", steps)
                self._log.info("Published the webhooks' CA bundle", target=str(target))
            if steps := bundles.disowning(obj):
                await self._patch(target.path, "json", steps)

    def _serve(self, certificates: Certificates | None) -> None:
        if certificates and certificates.serving:
            self._held, data = certificates, certificates.data
            self._served.load(data["tls.crt"], data["tls.key"])

    def _published_at(self, held: Certificates | None) -> datetime | None:
        return self._published[1] if held and self._published and self._published[0] == held.bundle else None

    def _report(self, error: Exception) -> None:
        problem = f"cannot keep the webhooks' certificate: {error}"
        if isinstance(error, Forbidden):
            problem += ". Grant that permission; `trimtab manifests rbac` prints the rules"
        if problem != self._problem:
            self._log.warning("The webhooks' certificate is not being kept; retrying", error=problem)
        self._problem = problem

    async def _read(self, path: str) -> Json | None:
        try:
            return cast(Json, msgspec.json.decode(await self._client.request("GET", path)))
        except NotFound:
            return None

    async def _patch(self, path: str, type: str, patch: object) -> Json:
        target, body = f"{path}?fieldManager={FIELD_MANAGER}", msgspec.json.encode(patch)
        answer = await self._client.request("PATCH", target, body, content_type=PATCH_TYPES[type])
        return cast(Json, msgspec.json.decode(answer))


def _data_of(secret: Json) -> dict[str, bytes]:
    return {name: base64.b64decode(value) for name, value in (secret.get("data") or {}).items()}
