"""What the namespace controller does, for a control plane that has none."""

import asyncio
import contextlib

import msgspec

from trimtab.kubeapi.api_resource import ApiResource, root_path
from trimtab.kubeapi.chain import PATCH_TYPES
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.errors import ApiError, Conflict, NotFound

_POLL = 0.1


async def sweep(client: Client, name: str, uid: str, *, force: bool) -> None:
    """Empty a namespace that is being deleted, and let it go. With `force`, no finalizer is waited for."""
    left = await _namespaced_resources(client)
    while await _terminating(client, name, uid):
        held = await asyncio.gather(*(_empty(client, resource, name, force=force) for resource in left))
        if not (left := [resource for resource, is_held in zip(left, held, strict=True) if is_held]) or force:
            await release(client, name, uid, force=force)
            return
        await asyncio.sleep(_POLL)


async def release(client: Client, name: str, uid: str, *, force: bool) -> None:
    while (namespace := await _terminating(client, name, uid)) and (force or namespace["spec"].get("finalizers")):
        path = f"/api/v1/namespaces/{name}"
        with contextlib.suppress(Conflict, NotFound):
            if force and namespace["metadata"].get("finalizers"):
                await _remove_finalizers(client, path)
                continue
            await client.request("PUT", f"{path}/finalize", msgspec.json.encode({**namespace, "spec": {}}))
            return


async def _terminating(client: Client, name: str, uid: str) -> Json | None:
    with contextlib.suppress(NotFound):
        found = await _get(client, f"/api/v1/namespaces/{name}")
        return found if found["metadata"]["uid"] == uid and "deletionTimestamp" in found["metadata"] else None
    return None


async def _empty(client: Client, resource: ApiResource, namespace: str, *, force: bool) -> bool:
    """Whether something is left. A kind that cannot be reached, as when its conversion is down, counts as empty."""
    with contextlib.suppress(ApiError):
        if not (await _get(client, f"{resource.path(namespace)}?limit=1")).get("items"):
            return False
        await client.request("DELETE", resource.path(namespace), b'{"gracePeriodSeconds":0}')
        left = (await _get(client, resource.path(namespace))).get("items") or []
        for obj in left if force else ():
            await _remove_finalizers(client, resource.path(namespace, obj["metadata"]["name"]))
        return bool(left)
    return False


async def _remove_finalizers(client: Client, path: str) -> None:
    await client.request("PATCH", path, b'{"metadata":{"finalizers":null}}', content_type=PATCH_TYPES["merge"])


async def _namespaced_resources(client: Client) -> list[ApiResource]:
    groups = (await _get(client, "/apis"))["groups"]
    found: dict[tuple[str, str], ApiResource] = {}

    async def add(api_version: str) -> None:
        with contextlib.suppress(ApiError):
            for entry in (await _get(client, root_path(api_version)))["resources"]:
                if entry["namespaced"] and "deletecollection" in entry["verbs"]:
                    resource = ApiResource(api_version, entry["kind"], entry["name"], namespaced=True)
                    found.setdefault(resource.group_kind, resource)

    await asyncio.gather(*map(add, ["v1", *(each["groupVersion"] for group in groups for each in group["versions"])]))
    return list(found.values())


async def _get(client: Client, path: str) -> Json:
    return msgspec.json.decode(await client.request("GET", path), type=Json)
