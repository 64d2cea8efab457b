"""Telling an apply that is certain to change nothing."""

import hashlib
from typing import Any, NamedTuple

import msgspec

from trimtab.informers.store import Store
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.managed_fields import applied_fields, extract
from trimtab.kubeapi.resources import Key
from trimtab.kubeapi.stored import Stored, split
from trimtab.kubeapi.writes import WriteResult


class Applied(NamedTuple):
    """The last apply of one child that the server has answered."""

    sent: bytes  # a digest
    fields: bytes | None  # those that it holds by the server's account, which knows what is atomic
    effect: bytes  # a digest of their values
    uid: str
    version: str
    key: Key
    stores: tuple[Store, ...]  # those that may hold it

    @classmethod
    def of(cls, result: WriteResult, body: Json, sent: bytes, stores: tuple[Store, ...]) -> "Applied":
        stored, entries = result.stored(), split(result.answer["metadata"]).get("managedFields")
        fields = applied_fields(entries, result.write.field_manager) if entries else None
        return cls(sent, fields, _effect(stored, body, fields), stored.uid, stored.version, stored.key, stores)

    def is_repeated_by(self, body: Json, sent: bytes, existing: Stored, *, has_content: bool) -> bool:
        if (self.sent, self.uid) != (sent, existing.uid):
            return False
        return self.version == existing.version or (has_content and self.effect == _effect(existing, body, self.fields))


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
