"""Where a kind is served. Only the group versions that are asked for are fetched, so a broken API harms no other."""

import math
import time
from collections import defaultdict
from typing import TypeVar

import anyio
import msgspec

from trimtab.kubeapi.api_resource import ApiResource, root_path
from trimtab.kubeapi.errors import KindNotServed, NotFound, Unreachable
from trimtab.kubeapi.resources import API_VERSION
from trimtab.kubeapi.transport import Transport

T = TypeVar("T")

_RECHECK_MISSING = 1.0


class _Entry(msgspec.Struct):
    name: str
    kind: str
    namespaced: bool


class _ResourceList(msgspec.Struct):
    resources: list[_Entry] | None = None


class _Version(msgspec.Struct, rename="camel"):
    group_version: str


class _Group(msgspec.Struct):
    versions: list[_Version] | None = None


_UNKNOWN: tuple[float, dict[str, ApiResource]] = (-math.inf, {})


class Discovery:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self._known: dict[str, tuple[float, dict[str, ApiResource]]] = {}
        self._locks: defaultdict[str, anyio.Lock] = defaultdict(anyio.Lock)

    async def resolve(self, api_version: str, kind: str, *, max_age: float = math.inf) -> ApiResource:
        """`max_age` is in seconds. That a kind is missing is never believed for more than one."""
        asked_at, served = self._known.get(api_version, _UNKNOWN)
        now = time.monotonic()
        if (found := served.get(kind)) is None or now - asked_at >= max_age:
            found = (await self._served(api_version, now - min(max_age, _RECHECK_MISSING))).get(kind)
        if found is None:
            raise KindNotServed(f"the API server does not serve {kind} in {api_version}: install its CRD")
        return found

    async def by_plural(self, api_version: str, plural: str) -> ApiResource | None:
        for not_before in (0, time.monotonic() - _RECHECK_MISSING):
            for resource in (await self._served(api_version, not_before)).values():
                if resource.plural == plural:
                    return resource
        return None

    async def for_status(self, resource: ApiResource) -> ApiResource:
        """The resource, for a write that carries a status.

        A CRD can gain a status subresource at any time. From then on the server drops, without a word, a status that
        is sent to the object itself. The reverse is an error, and so needs no look.
        """
        if resource.has_status or "." not in resource.group_kind[0]:  # the group of a CRD has a dot
            return resource
        return await self.resolve(resource.api_version, resource.kind, max_age=_RECHECK_MISSING)

    async def versions_of(self, group: str, kind: str) -> list[str]:
        """Every API version of a named group that serves the kind now."""
        not_before = time.monotonic()
        listed = (await self._get(f"/apis/{group}", _Group)).versions if group else None
        versions = [entry.group_version for entry in listed or () if API_VERSION.fullmatch(entry.group_version)]
        return [version for version in versions if kind in await self._served(version, not_before)]

    def forget(self, api_version: str) -> None:
        self._known.pop(api_version, None)

    async def _get(self, path: str, model: type[T]) -> T:
        try:
            return msgspec.json.decode(await self._transport.request("GET", path), type=model)
        except NotFound:
            return model()
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise Unreachable(f"the answer to the discovery of {path} is not an API server's") from None

    async def _served(self, api_version: str, not_before: float) -> dict[str, ApiResource]:
        """Those who ask together share one request."""
        async with self._locks[api_version]:
            if self._known.get(api_version, _UNKNOWN)[0] < not_before:
                self._known[api_version] = (time.monotonic(), await self._fetch(api_version))
            return self._known[api_version][1]

    async def _fetch(self, api_version: str) -> dict[str, ApiResource]:
        entries = (await self._get(root_path(api_version), _ResourceList)).resources or ()
        names = {entry.name for entry in entries}
        return {
            entry.kind: ApiResource(
                api_version, entry.kind, entry.name, entry.namespaced, f"{entry.name}/status" in names
            )
            for entry in entries
            if "/" not in entry.name
        }
