"""The migration of one kind. It keeps no state of its own, so it can be interrupted and repeated at any point."""

import asyncio
from collections.abc import Callable, Iterator
from typing import NamedTuple, Self, cast

import msgspec

from trimtab.controller.webhooks.certificates.bundles import Target
from trimtab.controller.webhooks.conversion.converter import Converter, Unconvertible
from trimtab.controller.webhooks.hooks import crd_name
from trimtab.controller.webhooks.migration.ownership import mended_managed_fields
from trimtab.kubeapi.api_resource import ApiResource
from trimtab.kubeapi.chain import PATCH_TYPES
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.collection import Collection
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import ApiError, ConfigError, Conflict, Forbidden, NotFound
from trimtab.kubeapi.refusals import Meaning, meaning_of
from trimtab.kubeapi.resources import Key, Kind

_WORKERS = 8
_ATTEMPTS = 20
_SETTLING = 1.0  # for every API server to have seen a CRD that was applied just before


class Refusal(NamedTuple):
    key: Key
    message: str


class Migration:
    def __init__(self, connection: Connection, kind: Kind, crd: Json, converter: Converter) -> None:
        self.name = crd_name(kind)
        self.kind = kind
        self.old_versions = [version for version in crd["status"]["storedVersions"] if version != kind.version]
        self._connection, self._client, self._crd, self._converter = connection, Client(connection), crd, converter
        self._resource = ApiResource(kind.api_version, kind.name, kind.plural, crd["spec"]["scope"] == "Namespaced")
        storage = next(version for version in crd["spec"]["versions"] if version["storage"])
        if storage["name"] != kind.version:
            raise ConfigError(
                f"the cluster stores {self.name} in {storage['name']}, but the models say {kind.version}: "
                "apply this release's CRDs first"
            )
        self._schema: Json = storage["schema"]["openAPIV3Schema"]

    @classmethod
    async def prepare(cls, connection: Connection, kind: Kind, converter: Converter) -> Self | None:
        """`kind` is that of the storage version's model. None if the cluster has no such CRD."""
        try:
            crd = await _get(Client(connection), Target.of_crd(crd_name(kind)).path)
        except NotFound:
            return None
        except Forbidden as error:
            raise ConfigError(
                f"cannot read the CRD {crd_name(kind)}: {error}. Run as a cluster administrator"
            ) from None
        return cls(connection, kind, crd, converter)

    async def keys(self) -> list[Key]:
        """Of every object in the cluster. Those that come later are stored in the new version anyway."""
        if self.old_versions:
            await asyncio.sleep(_SETTLING)
        pages = Collection(self._resource).identities(self._connection.transport)
        try:
            return [Key(found.namespace, found.name) async for page, _ in pages for found in page]
        except Forbidden as error:
            raise ConfigError(
                f"{error}. A migration must see every namespace: run as a cluster administrator"
            ) from None
        except ApiError as error:
            raise ConfigError(f"cannot list {self.name}: {error}. Check that the operator is running") from None

    async def rewrite(self, keys: list[Key], on_done: Callable[[], object]) -> list[Refusal]:
        refusals: list[Refusal] = []

        async def work(pending: Iterator[Key]) -> None:
            for key in pending:
                try:
                    await self._rewrite(key)
                except (ApiError, Unconvertible) as error:
                    refusals.append(Refusal(key, str(error)))
                on_done()

        pending = iter(keys)
        try:
            async with asyncio.TaskGroup() as workers:
                for _ in range(_WORKERS):
                    workers.create_task(work(pending))
        except ExceptionGroup as group:
            raise group.exceptions[0] from None
        return sorted(refusals)

    async def trim(self) -> None:
        """Only once every object has been rewritten."""
        if not self.old_versions:
            return
        path = Target.of_crd(self.name).path
        now = await _get(self._client, path)
        # The storage version may have been another meanwhile, even if it is the same again now.
        if any(now["metadata"][name] != self._crd["metadata"][name] for name in ("uid", "generation")):
            raise ConfigError(f"the CRD {self.name} has changed during the migration: run it again")
        patch = {"metadata": {"resourceVersion": now["metadata"]["resourceVersion"]}}
        try:
            await self._patch(f"{path}/status", {**patch, "status": {"storedVersions": [self.kind.version]}})
        except ApiError as error:
            raise ConfigError(f"cannot trim the storedVersions of {self.name}: {error}. Run it again") from None

    async def _rewrite(self, key: Key) -> None:
        path = self._resource.path(*key)
        for attempts_left in reversed(range(_ATTEMPTS)):
            try:
                obj = await _get(self._client, path)
                entries = mended_managed_fields(obj, self._schema, self._converter)
                if entries:
                    metadata = {"resourceVersion": obj["metadata"]["resourceVersion"], "managedFields": entries}
                    await self._patch(path, {"metadata": metadata})
                elif self.old_versions:
                    await self._patch(path, {})  # the server stores it anew if its bytes are in another version
                return
            except NotFound as error:
                if meaning_of(error) is Meaning.UNKNOWN_PATH:
                    raise
                return
            except Conflict:
                if not attempts_left:
                    raise

    async def _patch(self, path: str, patch: Json) -> None:
        target, body = f"{path}?fieldManager=trimtab-migrate", msgspec.json.encode(patch)
        await self._client.request("PATCH", target, body, content_type=PATCH_TYPES["merge"])


async def _get(client: Client, path: str) -> Json:
    return cast(Json, msgspec.json.decode(await client.request("GET", path)))
