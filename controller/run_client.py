"""The client of one run. It records each write, and counts it as a read of what it returns."""

import contextlib
from collections.abc import Iterator
from typing import Any

from trimtab.controller.run import Run
from trimtab.controller.sources import Source, Sources
from trimtab.informers.informer import Informer
from trimtab.informers.tracking import Change, Topic
from trimtab.kubeapi.client import PATCH_TYPES, Client
from trimtab.kubeapi.codec import document_of
from trimtab.kubeapi.connection import Write
from trimtab.kubeapi.discovery import ApiResource
from trimtab.kubeapi.resources import Key, Kind, Object
from trimtab.kubeapi.stored import Projection, Stored, version_order
from trimtab.kubeapi.transport import JSON


class RunClient(Client):
    def __init__(self, run: Run, sources: Sources) -> None:
        super().__init__(sources.cache.connection, run.record.controller, run.stored.namespace)
        self._run = run
        self._sources = sources
        self._silenced: dict[str, str] = {}  # by uid, the version before a write whose echo must not wake this key

    async def __aexit__(self, *_: object) -> None:
        """The connection is the manager's, and stays open."""

    async def save_status(self, obj: Object, *, last: bool = False) -> bool:
        """If this is the `last` use of the object, it is not brought up to date."""
        with self._silence(obj):
            return await self._save_status(obj) is not None if last else await self.update_status(obj)

    async def set_finalizers(self, obj: Object, finalizers: list[str]) -> bytes:
        """Conditional on the version, since the list is replaced whole. It sends none of the author's edits."""
        with self._silence(obj) as metadata:
            patch = {"metadata": {"finalizers": finalizers or None, "resourceVersion": metadata["resourceVersion"]}}
            write = await self._send(await self._prepare("patch", obj), "PATCH", patch, PATCH_TYPES["merge"])
        return write.result(Projection(managed_fields="managedFields" in metadata)).raw

    async def apply_as(self, model: type[Object], body: dict[str, Any]) -> Stored:
        """Apply a manifest, and be woken by the changes that the model can see."""
        write = await self._prepare("apply", body)
        write.model = model
        return (await self._send(write, "PATCH", body, PATCH_TYPES["apply"])).result()

    async def create_as(self, model: type[Object], body: dict[str, Any]) -> Stored:
        write = await self._prepare("create", body)
        write.model = model
        return (await self._send(write, "POST", body)).result()

    @contextlib.contextmanager
    def _silence(self, obj: Object) -> Iterator[dict[str, Any]]:
        metadata = origin_metadata(obj)
        uid = metadata.get("uid", "")
        self._silenced[uid] = metadata.get("resourceVersion", "")
        try:
            yield metadata
        finally:
            self._silenced.pop(uid, None)

    async def _send(self, write: Write, method: str, body: Any, content_type: str = JSON) -> Write:
        state, uid = self._run.state, write.uid
        # Only the first attempt is conditional on that version. A status that is sent again carries someone's change.
        before = self._silenced.pop(uid, None)
        is_own = uid == self._run.stored.uid
        watching = [] if is_own else list(self._sources.for_write(_kind_of(write.resource), write.key.namespace))
        for source, informer in watching:
            if write.before is None and source.wake_model(write.model) and (cached := informer.store.get(*write.key)):
                write.before = cached.raw
        if before is not None:
            state.expect_echo(uid)
        await super()._send(write, method, body, content_type)
        self._run.note_write(write)
        if before is not None and write.returned_object:
            state.record_echo(uid, before, write.result().version)
        for source, informer in watching:
            self._subscribe(write, source, informer)
        return write

    def _subscribe(self, write: Write, source: Source, informer: Informer) -> None:
        self.depend_on(write.key, write.model, source, informer)
        if write.dry_run or write.gone or not write.returned_object:
            return
        result, current = write.result(informer.spec.projection), informer.store.get(*write.key)
        if source.view.watch.lazy:
            informer.bodies.offer(write.result(Projection(managed_fields=source.view.watch.managed_fields)))
        # The watch may have brought someone's later change before the response came.
        overtaken = (
            version_order(current.version) > version_order(result.version) if current else informer.has_passed(result)
        )
        if overtaken:
            self._run.state.notice(
                informer.spec.kind, Change(*write.key, result, current), source.wake_model(write.model)
            )

    def depend_on(self, key: Key, model: type[Object], source: Source, informer: Informer) -> None:
        if self._sources.start:
            self._sources.start(informer)
        self._run.state.subscribe(informer.subscribers, Topic("name", *key), source.wake_model(model))


def _kind_of(resource: ApiResource) -> Kind:
    return Kind(resource.api_version, resource.kind, resource.plural)


def origin_metadata(obj: Object) -> dict[str, Any]:
    """The metadata as it was read or last written, without the author's edits."""
    document = document_of(obj)
    metadata: dict[str, Any] = document.content.get("metadata", {}) if document else {}
    return metadata
