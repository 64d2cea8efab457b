"""Loads objects that were exported from another cluster, as `trimtab capture` prints them.

The server assigns uids and generations, so all that refers to those has to follow.
"""

import contextlib
import re
from collections.abc import Sequence
from typing import Any

import msgspec

from trimtab.kubeapi.builtin.core_v1 import Namespace
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.errors import KindNotServed, NotFound
from trimtab.kubeapi.resources import key_of, kind_named, unstructured_model

_UID = re.compile(rb"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ALLOCATED = ("clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy")


def is_exported(manifest: Json) -> bool:
    return bool((manifest.get("metadata") or {}).get("uid"))


async def is_from_elsewhere(client: Client, manifest: Json) -> bool:
    """Not an object that was read from this very cluster."""
    if not is_exported(manifest):
        return False
    identity = {name: manifest[name] for name in ("apiVersion", "kind")} | manifest["metadata"]
    return not await _exists(client, identity, key_of(manifest).namespace)


async def _exists(client: Client, reference: Json, namespace: str) -> bool:
    model = unstructured_model(kind_named(reference["apiVersion"], reference["kind"]))
    try:
        found = await client.get(model, reference["name"], namespace=namespace or None)
    except (NotFound, KindNotServed):
        return False
    return bool(found["metadata"]["uid"] == reference["uid"])


class Restoration:
    def __init__(self, client: Client, exported: Sequence[Json]) -> None:
        self.made: list[tuple[Json, Json]] = []  # each exported object, and what has been stored for it
        self._client = client
        self._exported = {manifest["metadata"]["uid"]: manifest for manifest in exported}
        self._new_uids: dict[bytes, bytes] = {}

    def owners_first(self, manifests: Sequence[Json]) -> list[Json]:
        """And so for every other mention of a uid, as far as those form no circle."""
        ordered: dict[int, Json] = {}
        begun: set[int] = set()

        def visit(manifest: Json, depth: int) -> None:
            if id(manifest) not in begun:
                begun.add(id(manifest))
                if self._restores(manifest) and depth < 100:
                    said = msgspec.json.encode([manifest["metadata"], manifest.get("spec")])
                    for found in _UID.finditer(said):
                        if other := self._exported.get(found[0].decode()):
                            visit(other, depth + 1)
                ordered[id(manifest)] = manifest

        for manifest in manifests:
            visit(manifest, 0)
        return list(ordered.values())

    async def prepared(self, manifest: Json) -> Json:
        if not self._restores(manifest):
            return manifest
        obj: Json = self._with_new_uids(manifest)
        metadata, spec = obj["metadata"], obj.get("spec") or {}
        if (obj["apiVersion"], obj["kind"]) == ("v1", "Service") and spec.get("clusterIP") != "None":
            obj["spec"] = {name: value for name, value in spec.items() if name not in _ALLOCATED}
        if (obj["apiVersion"], obj["kind"]) == ("batch/v1", "Job"):
            spec["manualSelector"] = True  # its selector has its old uid
        if (obj["apiVersion"], obj["kind"]) == ("v1", "Pod"):
            for name in ("ephemeralContainers", "priorityClassName", "priority", "preemptionPolicy"):
                spec.pop(name, None)
        if "deletionTimestamp" in metadata and obj["kind"] != "Namespace" and not metadata.get("finalizers"):
            metadata["finalizers"] = ["trimtab.dev/captured-in-deletion"]  # as a Pod is, in its grace period
        owners = metadata.get("ownerReferences") or []
        if owners and not any([await self._exists(owner, key_of(obj).namespace) for owner in owners]):
            owners.append(await self._anchor())
        if "status" in obj and "generation" in metadata:
            obj["status"] = _at_generation(obj["status"], metadata["generation"], 1)
        return obj

    def note(self, manifest: Json, stored: Json) -> Json:
        if self._restores(manifest):
            self._new_uids[manifest["metadata"]["uid"].encode()] = stored["metadata"]["uid"].encode()
            self.made.append((manifest, stored))
        return stored

    async def finish(self, manifest: Json, stored: Json) -> None:
        """Once all have their uids. Who holds which field decides what an apply removes, and what `prune` may."""
        old = self._with_new_uids(manifest)
        with contextlib.suppress(NotFound):
            if old.get("status"):
                status = _at_generation(
                    old["status"], old["metadata"].get("generation"), stored["metadata"].get("generation")
                )
                await self._client.patch(stored, {"status": status}, status=True)
            if entries := old["metadata"].get("managedFields"):
                await self._client.patch(stored, {"metadata": {"managedFields": entries}})
            if "deletionTimestamp" in old["metadata"] and old["kind"] != "Namespace":
                await self._client.delete(stored)

    def _with_new_uids(self, manifest: Json) -> Json:
        text = _UID.sub(lambda found: self._new_uids.get(found[0], found[0]), msgspec.json.encode(manifest))
        return msgspec.json.decode(text, type=Json)

    async def _exists(self, owner: Json, namespace: str) -> bool:
        return owner["uid"].encode() in self._new_uids.values() or await _exists(self._client, owner, namespace)

    def _restores(self, manifest: Json) -> bool:
        return manifest["metadata"].get("uid") in self._exported

    async def _anchor(self) -> Json:
        """A second owner that is always there. The first stays, since the reconciler may look at it."""
        uid = (await self._client.get(Namespace, "default")).metadata.uid
        return {"apiVersion": "v1", "kind": "Namespace", "name": "default", "uid": uid}


def _at_generation(value: Any, old: int | None, new: int | None) -> Any:
    if isinstance(value, list):
        return [_at_generation(item, old, new) for item in value]
    if not isinstance(value, dict) or old is None or new is None:
        return value
    moved = {key: _at_generation(item, old, new) for key, item in value.items()}
    if isinstance(observed := moved.get("observedGeneration"), int):
        moved["observedGeneration"] = new if observed == old else min(observed, new - 1)
    return moved
