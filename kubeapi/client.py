"""`Client`: typed requests that go straight to the API server."""

import builtins
from collections.abc import AsyncGenerator, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, cast

import msgspec

from trimtab.kubeapi.api_resource import PODS
from trimtab.kubeapi.chain import JSON, PATCH_TYPES
from trimtab.kubeapi.codec import decode, to_manifest, to_wire
from trimtab.kubeapi.collection import Collection
from trimtab.kubeapi.connection import Connection, model_of
from trimtab.kubeapi.creating import Attempt, create
from trimtab.kubeapi.deleting import delete
from trimtab.kubeapi.official_models import Writable, like, own
from trimtab.kubeapi.pod_exec import ExecResult, run_command
from trimtab.kubeapi.pod_logs import PodLog
from trimtab.kubeapi.refreshing import refresh
from trimtab.kubeapi.resources import Key, Object, ObjectT, key_of, kind_of
from trimtab.kubeapi.selectors import EVERYTHING, SelectorLike, selector_to_list
from trimtab.kubeapi.status import aim_at_status, save_status
from trimtab.kubeapi.stored import Projection
from trimtab.kubeapi.updates import applied_content, desired_status
from trimtab.kubeapi.updating import update
from trimtab.kubeapi.writes import Manifest, WriteResult

if TYPE_CHECKING:
    from kubernetes_asyncio.client import ApiClient


class _AllNamespaces(str):
    """Compared by identity, so that a `*` in someone's spec stays the name of a namespace that does not exist."""


ALL_NAMESPACES: str = _AllNamespaces("*")
"""As the `namespace` of a list: look in all."""

ManifestT = TypeVar("ManifestT", bound=Manifest)
WritableT = TypeVar("WritableT", bound=Writable)
Propagation = Literal["Background", "Foreground", "Orphan"]

_WHOLE = Projection(managed_fields=True)


class Client:
    """`async with Client.from_kubeconfig() as client`. A namespace that is not given is `client.namespace`.

    Objects are models under `@resource`, or dicts with `apiVersion` and `kind`; `create`, `apply` and `delete` also
    take kubernetes-asyncio's models. Writes use strict field validation, and are stored unless `dry_run` is set.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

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
        connection = Connection.from_kubeconfig(path, context)
        connection.field_manager, connection.own_namespace = field_manager, namespace
        return cls(connection)

    async def __aenter__(self) -> Self:
        await self._connection.__aenter__()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._connection.__aexit__()

    @property
    def namespace(self) -> str:
        """The one that is used where none is given."""
        return self._connection.namespace

    async def get(self, model: type[ObjectT], name: str, *, namespace: str | None = None) -> ObjectT:
        """From the server. Raises NotFound."""
        resource = await self._connection.resource_of(model)
        key = Key(self._connection.namespace_for(resource, namespace), name)
        return (await self._connection.get(resource, key, _WHOLE)).decode(model)

    async def list(
        self,
        model: type[ObjectT],
        *,
        namespace: str | None = None,
        labels: SelectorLike | None = EVERYTHING,
        fields: str = "",
    ) -> builtins.list[ObjectT]:
        """Sorted by namespace and name. `fields` is a field selector. By default all; `labels=None` matches nothing."""
        if (selector := selector_to_list(labels)) is None:
            return []
        resource = await self._connection.resource_of(model)
        scope = "" if namespace is ALL_NAMESPACES else self._connection.namespace_for(resource, namespace)
        collection = Collection(resource, scope, str(selector), fields, _WHOLE)
        found = [stored async for page, _ in collection.pages(self._connection.transport) for stored in page]
        return [stored.decode(model) for stored in sorted(found, key=lambda stored: stored.key)]

    async def create(self, obj: WritableT, *, dry_run: bool = False) -> WritableT:
        """Returns the object as the server stored it. With `generateName`, a lost response makes no second one."""
        write = await self._connection.prepare("create", manifest := own(obj), dry_run=dry_run)
        made = await create(self._connection, write, to_manifest(manifest), Attempt())
        return like(obj, decode(made.raw, write.model))

    async def apply(self, obj: WritableT, *, status: bool = False, dry_run: bool = False) -> WritableT:
        """A forced server-side apply, of the object or of its status. Fields that are no longer sent are removed."""
        write = await self._connection.prepare("apply", manifest := own(obj), dry_run=dry_run)
        if status:
            await aim_at_status(self._connection, write)
        result = await self._connection.send(write, "PATCH", applied_content(manifest), PATCH_TYPES["apply"])
        return like(obj, _returned(manifest, result))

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
        write = await self._connection.prepare("patch", obj, dry_run=dry_run)
        if status:
            await aim_at_status(self._connection, write)
        return _returned(obj, await self._connection.send(write, "PATCH", to_wire(patch), PATCH_TYPES[type]))

    async def update(self, obj: ManifestT, *, dry_run: bool = False) -> ManifestT:
        """Send what changed since the object was read, if it is still at that version, and bring it up to date.

        Edits to the status stay pending. A dry run leaves `obj` alone and returns what the server would store.
        """
        return await update(self._connection, obj, dry_run=dry_run)

    async def update_status(self, obj: Object) -> bool:
        """Save the status if it was edited, and say whether it was. Other edits stay pending.

        Others' changes since it was read are kept. It raises Conflict only if one is to a part that was edited too.
        """
        saved = await save_status(self._connection, obj, desired_status(obj))
        if saved is not None:
            refresh(obj, saved, status=True, rest=False)
        return saved is not None

    async def delete(self, obj: Writable, *, propagation: Propagation = "Background", dry_run: bool = False) -> bool:
        """Delete this very object, by its uid if it has one. False if it is gone already."""
        write = await self._connection.prepare("delete", own(obj), dry_run=dry_run)
        return await delete(self._connection, write, propagation)

    async def subresource(
        self,
        obj: Manifest,
        name: str,
        *,
        method: Literal["GET", "POST", "PUT", "PATCH"] = "GET",
        body: Manifest | None = None,
    ) -> dict[str, Any]:
        """A JSON subresource, such as `scale`, `eviction` or `token`. PATCH sends a merge patch."""
        write = await self._connection.prepare("create" if method == "POST" else "patch", obj)
        write.subresource = name
        if method == "GET":
            answer = await self.request("GET", write.resource.path(*write.key, name))
        else:
            content_type = PATCH_TYPES["merge"] if method == "PATCH" else JSON
            answer = msgspec.json.encode(
                (await self._connection.send(write, method, to_manifest(body or {}), content_type)).answer
            )
        return msgspec.json.decode(answer, type=dict[str, Any])

    async def request(self, method: str, path: str, body: bytes | None = None, *, content_type: str = JSON) -> bytes:
        """Any other request, such as for a Pod's log. `path` is sent as it is: encode what you put in it."""
        if not path.startswith("/"):
            raise ValueError(f"a request's path must start with '/', unlike {path[:80]!r}")
        return await self._connection.transport.request(
            method, path, body, content_type=content_type, accept=f"{JSON},*/*"
        )

    async def exec(
        self,
        pod: Writable | str,
        command: Sequence[str],
        *,
        container: str | None = None,
        stdin: bytes | str | None = None,
        timeout: float | timedelta = 60,
        namespace: str | None = None,
    ) -> ExecResult:
        """Run a command in a Pod, given as an object or a name. It passes through no shell, and is never sent twice.

        It raises ExecError if the command cannot start or writes over 64 MiB, and Unreachable if the connection is cut.

        Args:
            container: By default the only one or, of a Pod that is given as an object, the one that kubectl picks.
            stdin: Sent whole, and then ended. By default there is none. Unlike arguments, it is in no audit log.
            timeout: After which it raises TimeoutError; by default 60 s. The command itself may go on.
            namespace: Of a Pod that is given by name. By default the client's.
        """
        key, container = self._container_of(pod, namespace, container)
        data = stdin.encode() if isinstance(stdin, str) else stdin
        seconds = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
        return await run_command(self._connection.transport, key, command, container, data, seconds)

    def logs(
        self,
        pod: Writable | str,
        *,
        container: str | None = None,
        follow: bool = False,
        since: datetime | timedelta | float | None = None,
        tail: int | None = None,
        namespace: str | None = None,
    ) -> AsyncGenerator[str, None]:
        """A container's log, for `async for`: each line once, without its end. It raises Unreachable if it is cut.

        Args:
            container: As for `exec`.
            follow: Go on until the container ends, through quiet spells and lost connections. Off by default.
            since: A time, or how long ago. By default from the beginning.
            tail: Only so many of the last lines. By default all.
            namespace: As for `exec`.
        """
        log = PodLog(self._connection, *self._container_of(pod, namespace, container), since, tail)
        return log.followed() if follow else log.lines()

    def api_client(self) -> "ApiClient":
        """kubernetes-asyncio's `ApiClient`, as in `CoreV1Api(client.api_client())`. It needs no closing.

        Its requests go as this client's do: on its credentials, past the leadership check, and into the metrics.
        """
        from trimtab.kubeapi.official_client import api_client_on  # which takes 0.4 s and 37 MiB

        return cast("ApiClient", api_client_on(self._connection))

    def _container_of(
        self, pod: Writable | str, namespace: str | None, container: str | None
    ) -> tuple[Key, str | None]:
        if isinstance(pod, str):
            return Key(self._connection.namespace_for(PODS, namespace), pod), container
        content = to_manifest(manifest := own(pod))
        if (kind := kind_of(manifest).name) != "Pod":
            raise TypeError(f"a {kind} has no containers of its own: pass one of its Pods")
        home, name = key_of(manifest)
        annotated = (content["metadata"].get("annotations") or {}).get("kubectl.kubernetes.io/default-container")
        first = next((each["name"] for each in (content.get("spec") or {}).get("containers") or ()), None)
        return Key(self._connection.namespace_for(PODS, home or namespace), name), container or annotated or first


def _returned(obj: ManifestT, result: WriteResult) -> ManifestT:
    return cast(ManifestT, decode(result.stored().raw, model_of(obj)))
