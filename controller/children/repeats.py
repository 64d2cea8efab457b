"""Telling an apply that is certain to change nothing."""

import hashlib
from typing import Any

import msgspec

from trimtab.informers.store import Store
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.managed_fields import applied_fields, extract
from trimtab.kubeapi.resources import Key
from trimtab.kubeapi.stored import Stored, split
from trimtab.kubeapi.writes import WriteResult


class Applied(msgspec.Struct, frozen=True):
    """The last apply of one child that the server has answered."""

    sent: bytes  # a digest
    fields: bytes | None  # those that it holds by the server's account, which knows what is atomic
    # A digest of their values. While the cache has the answer anyway, it stands in: most children never change.
    effect: bytes | Stored
    uid: str
    version: str
    key: Key
    stores: tuple[Store, ...]  # those that may hold it

    @classmethod
    def of(cls, result: WriteResult, body: Json, sent: bytes, stores: tuple[Store, ...]) -> "Applied":
        stored, entries = result.stored(), split(result.answer["metadata"]).get("managedFields")
        fields = applied_fields(entries, result.write.field_manager) if entries else None
        cached = stores[0].get(stored.namespace, stored.name) if stores else None
        effect = cached if cached and cached.raw == stored.raw else _effect(stored, body, fields)
        return cls(sent, fields, effect, stored.uid, stored.version, result.key, stores)

    def repeated_by(self, body: Json, sent: bytes, existing: Stored, *, has_content: bool) -> "Applied | None":
        """What to remember in place of this, or None if the apply may change something."""
        if (self.sent, self.uid) != (sent, existing.uid):
            return None
        if self.version == existing.version:
            return self
        if not has_content:
            return None
        effect = _effect(self.effect, body, self.fields) if isinstance(self.effect, Stored) else self.effect
        is_same = effect == _effect(existing, body, self.fields)
        return msgspec.structs.replace(self, effect=effect, version=existing.version) if is_same else None


def still_cached(applied: dict[Any, Applied]) -> dict[Any, Applied]:
    return {target: last for target, last in applied.items() if any(store.get(*last.key) for store in last.stores)}


def digest(value: Any) -> bytes:
    return hashlib.blake2b(msgspec.json.encode(value, order="sorted"), digest_size=16).digest()


def _effect(stored: Stored, body: Json, fields: bytes | None) -> bytes:
    live = msgspec.json.decode(stored.raw, type=Json)
    metadata = live.pop("metadata")
    held = {
        name: {key: (metadata.get(name) or {}).get(key) for key in sent}
        if isinstance(sent, dict)
        else metadata.get(name)
        for name, sent in body["metadata"].items()
    }
    if fields is None:
        return digest([held, {name: part for name, part in live.items() if name != "status"}])
    tree = msgspec.json.decode(fields, type=Json)
    return digest([held, extract(live, tree) if tree else None])
