"""Reading a collection of objects from the server: a list in pages, and a watch as events."""

import re
from collections.abc import AsyncGenerator, Callable, Iterator
from typing import NamedTuple, TypeVar
from urllib.parse import urlencode

import msgspec

from trimtab.kubeapi.api_resource import ApiResource
from trimtab.kubeapi.chain import JSON, REQUEST_TIMEOUT
from trimtab.kubeapi.errors import Unreachable
from trimtab.kubeapi.refusals import error_from_status
from trimtab.kubeapi.resources import Key
from trimtab.kubeapi.stored import Parts, Projection, Stored, decode_envelope, to_stored
from trimtab.kubeapi.transport import Transport

T = TypeVar("T")

PAGE_SIZE = 500
PAGE_BYTES = 4 * 2**20  # what a page is meant to have
MAX_PAGE_BYTES = 12 * 2**20  # past this it is dropped, and asked for again with fewer objects
MAX_EVENT_BYTES = 64 * 2**20  # also for a page that cannot be made smaller

_FIRST_PAGE_SIZE = 64
_FIELD_SYNTAX = re.compile(r"[\\,=]")
_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1,application/json"


class MalformedAnswer(Exception):
    """A list or a watch stream is not what an API server sends. The message quotes none of it."""


class WatchEvent(NamedTuple):
    type: str
    stored: Stored


class _ListMeta(msgspec.Struct, rename="camel"):
    resource_version: str = ""
    next: str = msgspec.field(name="continue", default="")


class _Page(msgspec.Struct):
    metadata: _ListMeta
    items: list[Parts] | None = None


class Identity(msgspec.Struct, rename="camel", gc=False):
    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""


class _Identified(msgspec.Struct, gc=False):
    metadata: Identity


class _IdentityPage(msgspec.Struct):
    metadata: _ListMeta
    items: list[_Identified] | None = None


class _Event(msgspec.Struct):
    type: str
    object: Parts


_PAGE = msgspec.json.Decoder(_Page)
_IDENTITY_PAGE = msgspec.json.Decoder(_IdentityPage)
_EVENT = msgspec.json.Decoder(_Event)


class Collection(NamedTuple):
    resource: ApiResource
    namespace: str = ""
    labels: str = ""
    fields: str = ""
    projection: Projection = Projection()

    def pages(self, transport: Transport, size: int = PAGE_SIZE) -> AsyncGenerator[tuple[list[Stored], str], None]:
        """Each page of a consistent list, with the list's version. A size of 0 asks for one page."""
        accept = _METADATA.format("List") if self.projection.metadata_only else JSON
        return self._pages(transport, accept, size, self._read_page)

    def identities(self, transport: Transport) -> AsyncGenerator[tuple[list[Identity], str], None]:
        """Like `pages`, at a fraction of the cost."""
        return self._pages(transport, _METADATA.format("List"), PAGE_SIZE, _read_identities)

    async def one(self, transport: Transport, key: Key) -> tuple[Stored | None, str]:
        """One object, if it is in the collection, and the version as of which that holds. It needs no `get` verb."""
        name = _FIELD_SYNTAX.sub(r"\\\g<0>", key.name)
        narrowed = self._replace(namespace=key.namespace, fields=f"metadata.name={name}")
        ((found, version),) = [page async for page in narrowed.pages(transport, 0)]
        return next((stored for stored in found if stored.key == key), None), version

    async def _pages(
        self, transport: Transport, accept: str, size: int, read: Callable[[bytes], tuple[list[T], _ListMeta]]
    ) -> AsyncGenerator[tuple[list[T], str], None]:
        """The server can limit a page only by count. So the count follows the size of the objects so far."""
        token, limit = "", min(size, _FIRST_PAGE_SIZE)
        max_bytes = min(MAX_PAGE_BYTES, transport.max_response_bytes)
        max_undivided = min(MAX_EVENT_BYTES, transport.max_response_bytes)
        while True:
            target = self._target({"limit": limit, "continue": token})
            body = await _read_at_most(transport, target, accept, max_bytes if limit > 1 else max_undivided)
            if body is None and limit <= 1:
                raise Unreachable(f"the list does not come in pages, and has more than {max_undivided / 2**20:g} MiB")
            if body is None:
                limit = max(1, limit // 8)
                continue
            try:
                items, meta = read(body)
            except (msgspec.DecodeError, UnicodeError):
                raise MalformedAnswer("the answer to a list request is not a list") from None
            if items and size:
                limit = max(1, min(size, 8 * limit, PAGE_BYTES * len(items) // len(body)))
            del body
            yield items, meta.resource_version
            if not (token := meta.next):
                return

    def watch_request(self, version: str, seconds: int) -> tuple[str, str]:
        """The target and the Accept header of a watch."""
        query = {"watch": "true", "allowWatchBookmarks": "true", "resourceVersion": version, "timeoutSeconds": seconds}
        return self._target(query), _METADATA.format("") if self.projection.metadata_only else JSON

    def read_event(self, line: bytes) -> WatchEvent:
        """Raises the ApiError that an ERROR event carries."""
        try:
            event = decode_envelope(_EVENT, line)
            if event.type == "ERROR":
                raise error_from_status(msgspec.json.encode(event.object))
            stored = self._stored(event.object)
        except (msgspec.DecodeError, UnicodeError):
            raise MalformedAnswer("the watch sent something that is not an event") from None
        if event.type not in ("ADDED", "MODIFIED", "DELETED", "BOOKMARK") or not stored.version:
            raise MalformedAnswer("the watch sent an event with no known type or no version")
        if not stored.name and event.type != "BOOKMARK":
            raise MalformedAnswer("the watch sent an object with no name")
        return WatchEvent(event.type, stored)

    def _read_page(self, body: bytes) -> tuple[list[Stored], _ListMeta]:
        page = decode_envelope(_PAGE, body)
        return [self._stored(item) for item in page.items or ()], page.metadata

    def _stored(self, parts: Parts) -> Stored:
        return to_stored(parts, self.resource.api_version, self.resource.kind, self.projection)

    def _target(self, query: dict[str, object]) -> str:
        query = {"labelSelector": self.labels, "fieldSelector": self.fields, **query}
        return f"{self.resource.path(self.namespace)}?{urlencode({k: v for k, v in query.items() if v})}"


def _read_identities(body: bytes) -> tuple[list[Identity], _ListMeta]:
    page = decode_envelope(_IDENTITY_PAGE, body)
    return [item.metadata for item in page.items or ()], page.metadata


async def _read_at_most(transport: Transport, target: str, accept: str, max_bytes: float) -> bytes | None:
    chunks, size = [], 0
    async with transport.stream(target, accept=accept, timeout=REQUEST_TIMEOUT) as stream:
        async for chunk in stream.iter_any():
            chunks.append(chunk)
            if (size := size + len(chunk)) > max_bytes:
                return None
    return b"".join(chunks)


class LineSplitter:
    """Whole lines from chunks that may end anywhere, even inside a character."""

    def __init__(self, max_bytes: float = MAX_EVENT_BYTES) -> None:
        self._max_bytes = max_bytes
        self._unfinished = bytearray()

    def feed(self, chunk: bytes) -> Iterator[bytes]:
        *lines, rest = chunk.split(b"\n")
        if lines and self._unfinished:
            lines[0] = bytes(self._unfinished + lines[0])
            self._unfinished.clear()
        self._unfinished += rest
        yield from (line for line in lines if line and not line.isspace())
        if len(self._unfinished) > self._max_bytes:
            raise MalformedAnswer(f"the watch sent an event of more than {self._max_bytes} bytes")
