"""The harness's own client: it creates the objects and reads the server's request counters.

It uses nothing of Trimtab's client, so that a fault or a change in the subject cannot move the yardstick.
"""

import asyncio
import ssl
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any, Self

import aiohttp
import msgspec
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.bench import Server
from benchmarks.results import BenchmarkError
from trimtab.kubeapi.resources import kind_of

Object = dict[str, Any]

_CREATORS = 16
_ATTEMPTS = 300
_WRITE_VERBS = ("POST", "PUT", "PATCH", "APPLY", "DELETE")


def collection_path(obj: Object, *, all_namespaces: bool = False) -> str:
    kind, namespace = kind_of(obj), obj["metadata"].get("namespace")
    scope = f"/namespaces/{namespace}" if namespace and not all_namespaces else ""
    return f"/{'apis' if kind.group else 'api'}/{kind.api_version}{scope}/{kind.plural}"


def new_object(api_version: str, kind: str, name: str, namespace: str | None = None, **fields: Any) -> Object:
    metadata = {"name": name, **({"namespace": namespace} if namespace else {}), **fields.pop("metadata", {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


def count_requests(exposition: str) -> Counter[str]:
    """`apiserver_request_total` by verb and resource, such as `PATCH widgets/status`."""
    lines = [line for line in exposition.splitlines() if line.startswith("apiserver_request_total{")]
    counts: Counter[str] = Counter()
    for family in text_string_to_metric_families("\n".join(lines)):
        for sample in family.samples:
            labels = sample.labels
            verb = "DRY-RUN" if labels.get("dry_run") else labels["verb"]
            resource = "/".join(filter(None, (labels["resource"], labels["subresource"])))
            # The server counts a watch when it ends, which is too late to say whose it was.
            if resource and verb != "WATCH":
                counts[f"{verb} {resource}"] += int(sample.value)
    return counts


def count_writes(requests: Mapping[str, int]) -> int:
    return sum(count for name, count in requests.items() if name.partition(" ")[0] in _WRITE_VERBS)


class Cluster:
    def __init__(self, server: Server) -> None:
        self._own_patches: Counter[str] = Counter()
        self._session = aiohttp.ClientSession(
            server.url,
            connector=aiohttp.TCPConnector(ssl=ssl.create_default_context(cafile=server.ca_file)),
            headers={"Authorization": f"Bearer {server.token}", "Accept-Encoding": "identity"},
            timeout=aiohttp.ClientTimeout(total=None),
        )

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def open(self, method: str, path: str, body: Object | None = None) -> aiohttp.ClientResponse:
        """Waits out a CRD that is not served yet (404), and a watch cache that is still filling (429, 503)."""
        headers = {"Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json"}
        data = None if body is None else msgspec.json.encode(body)
        for _ in range(_ATTEMPTS):
            response = await self._session.request(method, path, data=data, headers=headers)
            if response.ok:
                return response
            text = await response.text()
            if response.status not in (404, 429, 503):
                break
            await asyncio.sleep(0.2)
        raise BenchmarkError(f"{method} {path} was answered with {response.status}: {text[:500]}")

    async def send(self, method: str, path: str, body: Object | None = None) -> bytes:
        return await (await self.open(method, path, body)).read()

    async def create(self, objects: Iterable[Object]) -> None:
        """Create the objects, several at a time, each with its status if it has one."""
        remaining = iter(objects)

        async def creator() -> None:
            for obj in remaining:
                await self.send("POST", collection_path(obj), obj)
                if "status" in obj and obj["kind"] != "CustomResourceDefinition":
                    path = f"{collection_path(obj)}/{obj['metadata']['name']}/status"
                    await self.send("PATCH", path, {"status": obj["status"]})

        async with asyncio.TaskGroup() as group:
            for _ in range(_CREATORS):
                group.create_task(creator())

    async def patch(self, collection: str, name: str, patch: Object) -> None:
        await self.send("PATCH", f"{collection}/{name}", patch)
        self._own_patches[f"PATCH {collection.rpartition('/')[2]}"] += 1

    async def current_version(self, collection: str) -> str:
        return str(msgspec.json.decode(await self.send("GET", f"{collection}?limit=1"))["metadata"]["resourceVersion"])

    async def watch(self, collection: str, version: str) -> aiohttp.ClientResponse:
        return await self.open("GET", f"{collection}?watch=true&resourceVersion={version}")

    async def warm(self, *collections: str) -> None:
        """Have the server fill its watch caches now, so that no subject waits for that."""
        for collection in collections:
            (await self.watch(collection, await self.current_version(collection))).close()

    async def requests(self, resources: Collection[str]) -> Counter[str]:
        """The server's counts for these resources and Events, without this client's patches. Subtract two readings."""
        counts = count_requests((await self.send("GET", "/metrics")).decode()) - self._own_patches
        wanted = {*resources, "events"}
        return Counter({name: n for name, n in counts.items() if name.split()[1].partition("/")[0] in wanted})
