"""`Client`: typed requests that go straight to the API server."""

import builtins
import copy
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self, TypeVar, cast

import msgspec

from trimtab.kubeapi.codec import Document, decode, document_of, refresh, to_manifest, to_wire
from trimtab.kubeapi.collection import Collection
from trimtab.kubeapi.connection import Connection, Verb, Write
from trimtab.kubeapi.discovery import ApiResource
from trimtab.kubeapi.errors import ConfigError, Conflict, Invalid, NotFound
from trimtab.kubeapi.patches import merge_patch
from trimtab.kubeapi.resources import Key, Object, ObjectT, Resource, Unstructured, key_of, kind_of
from trimtab.kubeapi.selectors import Selector, SelectorLike
from trimtab.kubeapi.stored import Projection
from trimtab.kubeapi.transport import JSON


class _AllNamespaces(str):
    """Compared by identity, so that a `*` in someone's spec stays the name of a namespace that does not exist."""


ALL_NAMESPACES: str = _AllNamespaces("*")

Manifest = Resource | dict[str, Any]
ManifestT = TypeVar("ManifestT", bound=Manifest)
Propagation = Literal["Background", "Foreground", "Orphan"]

_WHOLE = Projection(managed_fields=True)
PATCH_TYPES = {
    "apply": "application/apply-patch+yaml",
    "merge": "application/merge-patch+json",
    "json": "application/json-patch+json",
    "strategic": "application/strategic-merge-patch+json",
}


class Client:
    """`async with Client.from_kubeconfig() as client`. A namespace that is not given is `client.namespace`.

    Objects are models under `@resource`, or dicts with `apiVersion` and `kind`. Writes use strict field validation.
    """

    def __init__(
        self,
        connection: Connection,
        field_manager: str = "trimtab",
        namespace: str | None = None,
    ) -> None:
        self._connection = connection
        self._field_manager = field_manager
        self._namespace = namespace

    @classmethod
    def from_kubeconfig(
        cls,
        path: str | Path | None = None,
        *,
        context: str | None = None,
        namespace: str | None = None,
        field_manager: str = "trimtab",
    ) -> Self:
        """With no path: `KUBECONFIG`, else the Pod's service account, else `~/.kube/config`."""
        return cls(Connection.from_kubeconfig(path, context), field_manager, namespace)

    async def __aenter__(self) -> Self:
        await self._connection.__aenter__()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._connection.__aexit__()

    @property
    def namespace(self) -> str:
        return self._connection.namespace if self._namespace is None else self._namespace

    async def get(self, model: type[ObjectT], name: str, *, namespace: str | None = None) -> ObjectT:
        resource = await self._resource_of(model)
        key = Key(self._namespace_for(resource, namespace), name)
        return (await self._connection.get(resource, key, _WHOLE)).decode(model)

    async def list(
        self,
        model: type[ObjectT],
        *,
        namespace: str | None = None,
        labels: SelectorLike | None = None,
        fields: str = "",
    ) -> builtins.list[ObjectT]:
        """Sorted by namespace and name. `fields` is a field selector."""
        resource = await self._resource_of(model)
        scope = "" if namespace is ALL_NAMESPACES else self._namespace_for(resource, namespace)
        collection = Collection(resource, scope, str(Selector.of(labels)), fields, _WHOLE)
        found = [stored async for page, _ in collection.pages(self._connection.transport) for stored in page]
        return [stored.decode(model) for stored in sorted(found, key=lambda stored: stored.key)]

    async def create(self, obj: ManifestT, *, dry_run: bool = False) -> ManifestT:
        """Returns the object as the server stored it."""
        write = await self._prepare("create", obj, dry_run=dry_run)
        return _returned(obj, await self._send(write, "POST", to_manifest(obj)))

    async def apply(self, obj: ManifestT, *, status: bool = False, dry_run: bool = False) -> ManifestT:
        """A forced server-side apply, of the object or of its status. Fields that are no longer sent are removed."""
        write = await self._prepare("apply", obj, dry_run=dry_run)
        write.subresource = "status" if status and write.resource.has_status else ""
        return _returned(obj, await self._send(write, "PATCH", to_manifest(obj), PATCH_TYPES["apply"]))

    async def patch(
        self,
        obj: ManifestT,
        patch: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        *,
        type: Literal["merge", "json", "strategic"] = "merge",
        status: bool = False,
        dry_run: bool = False,
    ) -> ManifestT:
        """Patch the object that `obj` names, or its status, and return the result. `obj` stays as it is."""
        write = await self._prepare("patch", obj, dry_run=dry_run)
        write.subresource = "status" if status and write.resource.has_status else ""
        return _returned(obj, await self._send(write, "PATCH", to_wire(patch), PATCH_TYPES[type]))

    async def update(self, obj: ManifestT, *, dry_run: bool = False) -> ManifestT:
        """Send what changed since the object was read, if it is still at that version, and bring it up to date.

        Edits to the status stay pending. A dry run leaves `obj` alone and returns what the server would store.
        """
        document = _origin(obj)
        write = await self._prepare("update", obj, dry_run=dry_run)
        patch = merge_patch(document.content, to_manifest(obj))
        patch.pop("apiVersion", None)  # a model may stand for several versions
        if write.resource.has_status:
            patch.pop("status", None)
        _drop_unstorable(patch, document.content, write.resource)
        if not patch:
            return copy.deepcopy(obj) if dry_run else obj
        await self._send(write, "PATCH", _conditional(patch, document), PATCH_TYPES["merge"])
        if dry_run:
            return _returned(obj, write)
        refresh(cast(Object, obj), _result_like(document, write), status=not write.resource.has_status, rest=True)
        return obj

    async def update_status(self, obj: Object) -> bool:
        """Save the status if it was edited, and say whether it was. Other edits stay pending.

        A change to the rest of the object is no conflict, as long as its uid and its stored status are the same.
        """
        saved = await self._save_status(obj)
        if saved is not None:
            refresh(obj, saved, status=True, rest=False)
        return saved is not None

    async def _save_status(self, obj: Object) -> bytes | None:
        document = _origin(obj)
        stored = document.content.get("status")
        status = to_wire(obj.get("status") if isinstance(obj, dict) else getattr(obj, "status", stored), stored)
        patch = merge_patch({"status": stored}, {"status": status})
        if not patch or not (stored or status):
            return None
        write = await self._prepare("update", obj)
        write.subresource = "status" if write.resource.has_status else ""
        try:
            await self._send(write, "PATCH", _conditional(patch, document), PATCH_TYPES["merge"])
            return _result_like(document, write)
        except Conflict as error:
            conflict = error
        steps = [
            {"op": "test", "path": "/metadata/uid", "value": write.uid},
            {"op": "test", "path": "/status", "value": stored},
            {"op": "add", "path": "/status", "value": status or {}},
        ]
        try:
            await self._send(write, "PATCH", steps, PATCH_TYPES["json"])
        except Invalid as error:
            if error.causes:
                raise
            raise conflict from None  # a failed test is a 422 with no cause
        # The object keeps its old version, since it has not seen the change that conflicted.
        return msgspec.json.encode({**document.content, "status": write.answer.get("status")})

    async def delete(self, obj: Manifest, *, propagation: Propagation = "Background", dry_run: bool = False) -> bool:
        """Delete this very object, by its uid if it has one. False if it is gone already."""
        write = await self._prepare("delete", obj, dry_run=dry_run)
        options = {"propagationPolicy": propagation, "preconditions": {"uid": write.uid} if write.uid else {}}
        try:
            await self._send(write, "DELETE", options)
        except NotFound:
            return False
        except Conflict as error:
            if "Precondition failed" not in error.message and "does not match the UID" not in error.message:
                raise
            return False
        return True

    async def subresource(
        self,
        obj: Manifest,
        name: str,
        *,
        method: Literal["GET", "POST", "PUT", "PATCH"] = "GET",
        body: Manifest | None = None,
    ) -> dict[str, Any]:
        """A JSON subresource, such as `scale`, `eviction` or `token`. PATCH sends a merge patch."""
        write = await self._prepare("create" if method == "POST" else "patch", obj)
        write.subresource = name
        if method == "GET":
            answer = await self.request("GET", write.resource.path(*write.key, name))
        else:
            content_type = PATCH_TYPES["merge"] if method == "PATCH" else JSON
            answer = msgspec.json.encode(
                (await self._send(write, method, to_manifest(body or {}), content_type)).answer
            )
        return msgspec.json.decode(answer, type=dict[str, Any])

    async def request(self, method: str, path: str, body: bytes | None = None, *, content_type: str = JSON) -> bytes:
        """Any other request, such as for a Pod's log. `path` is sent as it is: encode what you put in it."""
        if not path.startswith("/"):
            raise ValueError(f"a request's path must start with '/', unlike {path[:80]!r}")
        if method != "GET" and self._connection.dry_run:
            raise ConfigError(f"a raw {method} request cannot be a dry run: use one of the client's typed methods")
        return await self._connection.transport.request(
            method, path, body, content_type=content_type, accept=f"{JSON},*/*", sent_secret="/secrets" in path
        )

    async def _resource_of(self, subject: type[Any] | Manifest) -> ApiResource:
        kind = kind_of(subject)
        document = document_of(subject)
        api_version = document.content.get("apiVersion", kind.api_version) if document else kind.api_version
        return await self._connection.discovery.resolve(api_version, kind.name)

    def _namespace_for(self, resource: ApiResource, namespace: str | None) -> str:
        if not resource.namespaced:
            return ""
        if not (namespace := self.namespace if namespace is None else namespace):
            raise ValueError(f"{resource.kind} is namespaced, and there is no namespace to default to: name one")
        return namespace

    async def _prepare(self, verb: Verb, obj: Manifest, *, dry_run: bool = False) -> Write:
        resource = await self._resource_of(obj)
        namespace, name = key_of(obj)
        key = Key(self._namespace_for(resource, namespace or None), name)
        uid = obj.metadata.uid if isinstance(obj, Resource) else (obj.get("metadata") or {}).get("uid", "")
        document = document_of(obj) if verb != "create" else None
        return Write(verb, resource, key, model_of(obj), "", dry_run, document.raw if document else None, uid)

    async def _send(self, write: Write, method: str, body: Any, content_type: str = JSON) -> Write:
        return await self._connection.send(write, method, body, self._field_manager, content_type)


def model_of(obj: Manifest) -> type[Object]:
    return type(obj) if isinstance(obj, Resource | Unstructured) else Unstructured


def _returned(obj: ManifestT, write: Write) -> ManifestT:
    return cast(ManifestT, decode(write.result().raw, model_of(obj)))


def _origin(obj: Manifest) -> Document:
    document = document_of(obj)
    if document is None or not document.content.get("metadata", {}).get("resourceVersion"):
        raise ValueError(f"{kind_of(obj).name} {key_of(obj)} was not read from the server: create or apply it instead")
    return document


def _drop_unstorable(patch: dict[str, Any], stored: dict[str, Any], resource: ApiResource) -> None:
    """The server stores no empty `labels`, `finalizers` or built-in `data`, so sending one is a write for ever."""
    metadata, is_built_in = patch.get("metadata") or {}, "." not in resource.group_kind[0]
    for part, old in [(metadata, stored["metadata"]), *[(patch, stored)] * is_built_in]:
        for name in [name for name, value in part.items() if value in ({}, []) and name not in old]:
            del part[name]
    if not metadata:
        patch.pop("metadata", None)


def _conditional(patch: dict[str, Any], document: Document) -> dict[str, Any]:
    version = document.content["metadata"]["resourceVersion"]
    return {**patch, "metadata": {**patch.get("metadata", {}), "resourceVersion": version}}


def _result_like(document: Document, write: Write) -> bytes:
    return write.result(Projection(managed_fields="managedFields" in document.content["metadata"])).raw
