"""`ctx.apply`: server-side apply that never takes over someone else's object and never repeats itself."""

import base64
import contextlib
import hashlib
from typing import Any, NamedTuple

import msgspec

from trimtab.controller.access.bound_watches import BoundWatches
from trimtab.controller.outcomes import Blocked
from trimtab.controller.run.reading import require_readable
from trimtab.controller.run.run import Run
from trimtab.controller.run.run_link import depend_on
from trimtab.informers.indexes import controller_of
from trimtab.informers.store import Store
from trimtab.kubeapi.chain import PATCH_TYPES
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.codec import decode
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import Conflict, Invalid, NotFound
from trimtab.kubeapi.patches import apply_merge_patch
from trimtab.kubeapi.refusals import Meaning, meaning_of
from trimtab.kubeapi.resources import Key, Kind, Object
from trimtab.kubeapi.stored import Projection, Stored

Json = dict[str, Any]

# The server ignores the version of an object that an apply creates. No stored object has this one, so sending it
# turns the apply into "create, or fail".
_CREATE_ONLY = "1"
UNWATCHED_RETRY = 30.0  # for an obstacle whose removal no watch would report


class _Applied(NamedTuple):
    sent: bytes  # digests
    effect: bytes
    uid: str
    version: str
    key: Key
    stores: tuple[Store, ...]  # those that may hold it


def still_cached(applied: dict[Any, _Applied]) -> dict[Any, _Applied]:
    return {target: last for target, last in applied.items() if any(store.get(*last.key) for store in last.stores)}


class Applier:
    def __init__(
        self, run: Run, watches: BoundWatches, connection: Connection, kind: Kind, model: type[Object], body: Json
    ) -> None:
        self._run, self._watches, self._connection = run, watches, connection
        self._kind, self._model, self._body = kind, model, _without_string_data(body) if kind.is_secret else body
        self._key = Key(body["metadata"].get("namespace", ""), body["metadata"]["name"])
        self._target = (id(watches), kind.group, kind.name, self._key)
        self._last: _Applied | None = run.applied.get(self._target) or (run.state.applied or {}).get(self._target)
        self._sent = _digest(self._body)
        self._has_body = True

    async def apply(self, owner_uid: str | None, adopt: bool) -> Object:
        existing = await self._existing()
        if existing is None:
            try:
                return await self._send({"resourceVersion": _CREATE_ONLY})
            except Conflict:  # the cache is behind, or the object has lost the labels that would bring it in
                existing = await self._live()
        await self._claim(existing, owner_uid, adopt)
        if self._last and self._is_repeat(self._last, existing):
            self._run.applied[self._target] = self._last._replace(version=existing.version)
            self._depend()
            if self._has_body:
                return existing.decode(self._model)
            return decode(msgspec.json.encode(apply_merge_patch(self._body, _content(existing))), self._model)
        try:
            return await self._send({"uid": existing.uid})
        except Invalid as error:
            if meaning_of(error) is not Meaning.OTHER_UID:
                raise
            raise Conflict(f"{self._kind.name} {self._key} has been replaced since it was cached") from None

    async def _existing(self) -> Stored | None:
        is_watched = False
        for bound, informer in self._watches.for_write(self._kind, self._key.namespace):
            require_readable(self._run, self._watches, bound, informer)
            if stored := informer.store.get(*self._key):
                self._has_body = not bound.watch.metadata_only or bound.watch.lazy
                return await informer.bodies.get(stored) if bound.watch.lazy else stored
            is_watched |= bound.selector.matches(self._body["metadata"].get("labels") or {})
        with contextlib.suppress(Conflict):
            return None if is_watched else await self._live()
        return None

    async def _live(self) -> Stored:
        connection = self._connection
        resource = await connection.discovery.resolve(self._kind.api_version, self._kind.name)
        try:
            return await connection.get(resource, self._key, Projection(managed_fields=True))
        except NotFound:
            raise Conflict(f"{self._kind.name} {self._key} was deleted while it was being applied") from None

    async def _claim(self, existing: Stored, owner_uid: str | None, adopt: bool) -> None:
        controller = controller_of(existing)
        if controller and controller.uid == owner_uid:
            return
        if adopt:
            if controller and owner_uid:
                await self._release(existing, controller.uid)
            return
        if owner_uid is None and await self._was_applied_by_us(existing):
            return
        self._depend()
        holder = f"is controlled by {controller.kind} {controller.name}" if controller else "was made by someone else"
        watching = self._watches.for_write(self._kind, self._key.namespace)
        cached = [informer.store.get(*self._key) for _, informer in watching]
        will_wake = any(stored and stored.version == existing.version for stored in cached)
        message = f"{self._kind.name} {self._key} exists and {holder}. Delete it, or use another name"
        raise Blocked("NotOwned", message, retry_after=None if will_wake else UNWATCHED_RETRY)

    async def _was_applied_by_us(self, existing: Stored) -> bool:
        if self._last and self._last.uid == existing.uid:
            return True
        metadata = _content(existing)["metadata"]
        entries = metadata.get("managedFields") or _content(await self._live())["metadata"].get("managedFields", ())
        return any(entry.get("manager") == self._run.record.controller for entry in entries)

    async def _release(self, existing: Stored, uid: str) -> None:
        """The server allows one controller, so the present one's reference goes first."""
        kept = [owner for owner in _content(existing)["metadata"]["ownerReferences"] if owner["uid"] != uid]
        await Client(self._connection).patch(
            self._body, {"metadata": {"ownerReferences": kept, "resourceVersion": existing.version}}
        )
        self._last = None

    def _is_repeat(self, last: _Applied, existing: Stored) -> bool:
        if (last.sent, last.uid) != (self._sent, existing.uid):
            return False
        return last.version == existing.version or (self._has_body and last.effect == self._effect(_content(existing)))

    def _effect(self, live: Json) -> bytes:
        """What the server has made of the fields that are sent, with its defaults and its spelling."""
        return _digest(_project(live, self._body))

    async def _send(self, precondition: Json) -> Object:
        body = {**self._body, "metadata": {**self._body["metadata"], **precondition}}
        write = await self._connection.prepare("apply", body)
        write.model = self._model  # so that what this model can see wakes the run
        result = (await self._connection.send(write, "PATCH", body, PATCH_TYPES["apply"])).stored()
        stores = tuple(informer.store for _, informer in self._watches.for_write(self._kind, self._key.namespace))
        self._run.applied[self._target] = _Applied(
            self._sent, self._effect(_content(result)), result.uid, result.version, self._key, stores
        )
        return result.decode(self._model)

    def _depend(self) -> None:
        for bound, informer in self._watches.for_write(self._kind, self._key.namespace):
            depend_on(self._run, self._watches, self._key, self._model, bound, informer)


def _content(stored: Stored) -> Json:
    return msgspec.json.decode(stored.raw, type=Json)


def _digest(value: Any) -> bytes:
    return hashlib.blake2b(msgspec.json.encode(value, order="sorted"), digest_size=16).digest()


def _project(live: Any, sent: Any) -> Any:
    if isinstance(live, dict) and isinstance(sent, dict):
        return {key: _project(live.get(key), value) for key, value in sent.items()}
    if isinstance(live, list) and isinstance(sent, list) and len(live) == len(sent):
        return list(map(_project, live, sent))
    return live


def _without_string_data(secret: Json) -> Json:
    """The server does not store `stringData`, so it could neither prune its keys nor show their drift."""
    encoded = {
        key: base64.b64encode(text.encode()).decode() for key, text in (secret.pop("stringData", None) or {}).items()
    }
    return {**secret, "data": {**(secret.get("data") or {}), **encoded}} if encoded else secret
