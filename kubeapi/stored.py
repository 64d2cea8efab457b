"""An object as bytes beside a small header: the form in which the cache holds it.

The server's JSON is split one level deep and joined again, so the cost does not depend on any model.
"""

import functools
import re
import sys
from collections.abc import Mapping
from typing import NamedTuple, TypeVar

import msgspec
from msgspec import Raw

from trimtab.kubeapi.codec import decode, parse
from trimtab.kubeapi.errors import DecodeError
from trimtab.kubeapi.managed_fields import Applier, appliers_in
from trimtab.kubeapi.resources import Key, ObjectT

MAX_DEPTH = 200

T = TypeVar("T")
Parts = dict[str, Raw]

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_TOO_DEEP = b'"\\u0000nested too deeply"'
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)


class Projection(NamedTuple):
    metadata_only: bool = False
    managed_fields: bool = False


class Stored(msgspec.Struct, gc=False):
    namespace: str
    name: str
    uid: str
    version: str
    labels: Mapping[str, str]  # shared between objects
    raw: bytes
    appliers: tuple[Applier, ...] = ()

    def __repr__(self) -> str:
        return f"<Stored {self.key} at {self.version}>"

    @property
    def key(self) -> Key:
        return Key(self.namespace, self.name)

    def decode(self, model: type[ObjectT]) -> ObjectT:
        """A private copy that can be written back."""
        return decode(self._whole(), model)

    def parse(self, model: type[ObjectT]) -> ObjectT:
        """A copy for looking only."""
        return parse(self._whole(), model)

    def _whole(self) -> bytes:
        if b"\\" in self.raw and _TOO_DEEP in self.raw:
            raise DecodeError(f"{self.key} is nested more than {MAX_DEPTH} levels deep: flatten it")
        return self.raw


class _Header(msgspec.Struct, rename="camel", gc=False):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    labels: Raw = Raw(b"null")


class Lifecycle(msgspec.Struct, rename="camel", gc=False):
    uid: str = ""
    deletion_timestamp: str | None = None
    deletion_grace_period_seconds: int | None = None
    finalizers: list[str] | None = None


class _Living(msgspec.Struct, gc=False):
    metadata: Lifecycle


_LIVING = msgspec.json.Decoder(_Living)
_encode = msgspec.json.Encoder().encode
_PARTS = msgspec.json.Decoder(Parts)
_HEADER = msgspec.json.Decoder(_Header)
_LABELS = msgspec.json.Decoder(dict[str, str] | None)


def split(data: bytes | Raw) -> Parts:
    return decode_envelope(_PARTS, data)


def decode_envelope(decoder: "msgspec.json.Decoder[T]", data: bytes | Raw) -> T:
    """Decode a list, event or object. The server stores deeper nesting than Python can read; that spoils one object."""
    try:
        return decoder.decode(data)
    except RecursionError:
        return decoder.decode(_without_depths(bytes(data)))


def _without_depths(data: bytes) -> bytes:
    kept: list[bytes] = []
    depth, start = 0, 0
    for token in _STRING_OR_BRACKET.finditer(data):
        if data[token.start()] in b"[{":
            depth += 1
            if depth == MAX_DEPTH:
                kept += (data[start : token.start()], _TOO_DEEP)
                start = len(data)
        elif data[token.start()] in b"]}":
            if depth == MAX_DEPTH:
                start = token.end()
            depth -= 1
    return b"".join((*kept, data[start:]))


def to_stored(parts: Parts, api_version: str, kind: str, projection: Projection) -> Stored:
    fields = split(parts.get("metadata", b"{}"))
    entries = fields.get("managedFields") if projection.managed_fields else fields.pop("managedFields", None)
    if projection.metadata_only and "annotations" in fields:
        annotations = _LABELS.decode(fields["annotations"]) or {}
        annotations.pop(_LAST_APPLIED, None)  # it holds the whole body
        fields["annotations"] = Raw(_encode(annotations))
    metadata = _encode(fields)
    header = _HEADER.decode(metadata)
    # Items of built-in lists lack their kind, and metadata-only ones have another.
    content: dict[str, object] = {"apiVersion": None, "kind": None, **({} if projection.metadata_only else parts)}
    content["apiVersion"], content["kind"], content["metadata"] = api_version, kind, Raw(metadata)
    raw = bytes(memoryview(_encode(content)))  # the encoder leaves slack in what it returns
    labels = _shared_labels(bytes(header.labels))
    appliers = appliers_in(entries) if entries else ()
    return Stored(sys.intern(header.namespace), header.name, header.uid, header.resource_version, labels, raw, appliers)


def is_being_deleted(stored: Stored) -> bool:
    return b'"deletionTimestamp"' in stored.raw and lifecycle_of(stored).deletion_timestamp is not None


def lifecycle_of(stored: Stored) -> Lifecycle:
    return decode_envelope(_LIVING, stored.raw).metadata


@functools.lru_cache(maxsize=1024)
def _shared_labels(raw: bytes) -> Mapping[str, str]:
    return {sys.intern(key): value for key, value in (_LABELS.decode(raw) or {}).items()}


def version_order(version: str) -> int:
    """A resource version's place among those of its kind, or 0 where the server's versions have no order."""
    return int(version) if version.isascii() and version.isdigit() and version[0] != "0" and len(version) < 100 else 0
