"""One API server as a process shares it: the transport, discovery, and the one path that every write takes."""

import contextlib
import functools
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import quote

import msgspec

from trimtab.kubeapi.auth.credentials import CredentialCache, Credentials, CredentialSource
from trimtab.kubeapi.auth.finding import find_credentials
from trimtab.kubeapi.discovery import ApiResource, Discovery
from trimtab.kubeapi.errors import KindNotServed, NotFound, Unreachable
from trimtab.kubeapi.resources import Key, Object
from trimtab.kubeapi.stored import Parts, Projection, Stored, decode_envelope, split, to_stored
from trimtab.kubeapi.transport import JSON, Transport

Verb = Literal["create", "update", "patch", "apply", "delete"]

_NO_SUCH_PATH = ("404 page not found", "the server could not find the requested resource")


@dataclass(slots=True, repr=False)
class Write:
    """A write, and once it is sent, what came of it."""

    verb: Verb
    resource: ApiResource
    key: Key
    model: type[Object]
    subresource: str = ""
    dry_run: bool = False
    before: bytes | None = None  # the object as the writer knew it
    uid: str = ""
    answer: Parts = field(default_factory=dict)
    gone: bool = False  # the write ended the object's life
    _projected: dict[Projection, Stored] = field(default_factory=dict)

    @property
    def returned_object(self) -> bool:
        """Whether the answer is the object itself, and not a Status or a subresource such as Scale."""
        return self.subresource in ("", "status") and "metadata" in self.answer and not _is_status(self.answer)

    def result(self, projection: Projection = Projection()) -> Stored:  # noqa: B008
        if projection not in self._projected:
            self._projected[projection] = to_stored(
                self.answer, self.resource.api_version, self.resource.kind, projection
            )
        return self._projected[projection]


class _Lifecycle(msgspec.Struct, rename="camel"):
    uid: str = ""
    deletion_timestamp: str | None = None
    deletion_grace_period_seconds: int | None = None
    finalizers: list[str] | None = None


_LIFECYCLE = msgspec.json.Decoder(_Lifecycle)


class Connection:
    server: str
    namespace: str

    def __init__(self, credentials: CredentialCache) -> None:
        self.transport = Transport(credentials)
        self.discovery = Discovery(self.transport)
        self.dry_run = False
        self.on_dry_run: Callable[[Write], None] = lambda write: None  # for what would otherwise have been written
        self.after_write: list[Callable[[Write], Awaitable[None]]] = []

    @classmethod
    def from_kubeconfig(cls, path: str | Path | None, context: str | None) -> Self:
        source: CredentialSource | None = None

        async def load() -> Credentials:
            nonlocal source
            source = source or find_credentials(path, context)
            return await source()

        return cls(CredentialCache(load))

    @classmethod
    def from_credentials(cls, credentials: Credentials) -> Self:
        async def load() -> Credentials:
            return credentials

        connection = cls(CredentialCache(load))
        connection.server, connection.namespace = credentials.server, credentials.namespace
        return connection

    async def __aenter__(self) -> Self:
        credentials = await self.transport.credentials.get()
        self.server, self.namespace = credentials.server, credentials.namespace
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.transport.close()

    async def get(self, resource: ApiResource, key: Key, projection: Projection) -> Stored:
        with self._expecting(resource):
            body = await self.transport.request("GET", resource.path(key.namespace, key.name))
        return to_stored(_split_answer(body), resource.api_version, resource.kind, projection)

    async def send(self, write: Write, method: str, body: Any, field_manager: str, content_type: str = JSON) -> Write:
        withheld = self.dry_run and not write.dry_run
        write.dry_run = write.dry_run or self.dry_run
        name = None if write.verb == "create" and not write.subresource else write.key.name
        target = write.resource.path(write.key.namespace, name, write.subresource)
        if method == "DELETE":
            body = {**body, "dryRun": ["All"]} if write.dry_run else body  # with a body, the query is ignored
        else:
            target += _write_query(field_manager, write.verb == "apply", write.dry_run)
        with self._expecting(write.resource, write.subresource):
            answer = await self.transport.request(
                method,
                target,
                msgspec.json.encode(body),
                content_type=content_type,
                sent_secret=write.resource.group_kind == ("", "Secret"),
            )
        write.answer = _split_answer(answer)
        _note_outcome(write)
        if withheld:
            self.on_dry_run(write)
        for observer in self.after_write:
            await observer(write)
        return write

    @contextlib.contextmanager
    def _expecting(self, resource: ApiResource, subresource: str = "") -> Iterator[None]:
        """A version that is no longer served answers 404 too, which must not be taken for the object's absence."""
        try:
            yield
        except NotFound as error:
            if error.message not in _NO_SUCH_PATH or subresource not in ("", "status"):
                raise
            self.discovery.forget(resource.api_version)
            raise KindNotServed(f"the API server no longer serves {resource.kind} in {resource.api_version}") from None


@functools.lru_cache(maxsize=256)
def _write_query(field_manager: str, force: bool, dry_run: bool) -> str:
    query = f"?fieldManager={quote(field_manager, safe='')}&fieldValidation=Strict"
    return query + "&force=true" * force + "&dryRun=All" * dry_run


def _split_answer(body: bytes) -> Parts:
    try:
        return split(body)
    except (msgspec.DecodeError, UnicodeError):
        raise Unreachable("the answer is not an API server's: check what stands between us and it") from None


def _is_status(answer: Parts) -> bool:
    return bytes(answer.get("kind", b"")) == b'"Status"' and bytes(answer.get("apiVersion", b"")) == b'"v1"'


def _note_outcome(write: Write) -> None:
    if not write.returned_object:
        if write.verb == "delete":
            write.gone = True
            write.uid = write.uid or _LIFECYCLE.decode(write.answer.get("details", b"{}")).uid
        return
    result = write.result()
    write.key, write.uid = result.key, result.uid
    if write.verb != "delete" and b'"deletionTimestamp"' not in result.raw:
        return
    # Neither a deletion nor the removal of the last finalizer says outright that the object is gone.
    life = decode_envelope(_LIFECYCLE, bytes(write.answer["metadata"]))
    if life.deletion_timestamp is None:
        write.gone = write.verb == "delete"
    elif write.resource.group_kind != ("", "Namespace"):  # a Namespace has further finalizers in its spec
        write.gone = not life.finalizers and not life.deletion_grace_period_seconds
