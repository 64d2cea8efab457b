"""A request's path: an ordered chain of links, which every request passes on its way to HTTP.

What cuts across requests is a link: the leadership check, dry run, metrics, warnings, and the cache's view of writes.
"""

import contextlib
import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import aiohttp
from multidict import MultiMapping

from trimtab.kubeapi.api_resource import ApiResource
from trimtab.kubeapi.resources import Key
from trimtab.kubeapi.writes import Write, WriteResult

JSON = "application/json"
PATCH_TYPES = {
    "apply": "application/apply-patch+yaml",
    "merge": "application/merge-patch+json",
    "json": "application/json-patch+json",
    "strategic": "application/strategic-merge-patch+json",
}
REQUEST_TIMEOUT = 30.0


@dataclass(slots=True, repr=False)
class Request:
    method: str
    target: str  # an encoded path and query. A `write` adds its own options as it leaves
    body: bytes | None = None
    content_type: str = JSON
    accept: str = JSON
    timeout: float = REQUEST_TIMEOUT  # for each wait on the server, and not for the whole
    mutates: bool = False  # it may change something, whatever its method
    write: Write | None = None
    reads: tuple[ApiResource, Key] | None = None  # the one object that it asks for
    sends_secret: bool = False
    headers: tuple[tuple[str, str], ...] = ()
    # For a stream. The response stays open until this is closed.
    keep_open: contextlib.AsyncExitStack | None = None
    may_be_quiet: bool = False  # once that stream is open, `timeout` no longer holds
    protocols: tuple[str, ...] = ()  # with these, it asks for a WebSocket
    action: tuple[str, str, Key] | None = None  # the verb, kind and key of what mutates and is no write


class Stream(Protocol):
    def iter_any(self) -> AsyncIterator[bytes]: ...


@dataclass(slots=True, repr=False)
class Response:
    body: bytes = b""
    result: WriteResult | None = None  # for a request with a `write`
    stream: Stream | None = None  # for one with `keep_open`
    socket: aiohttp.ClientWebSocketResponse | None = None  # for one with `protocols`
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


Send = Callable[[Request], Awaitable[Response]]


class Link:
    """One concern. It overrides what it needs."""

    def send(self, request: Request, onward: Send) -> Awaitable[Response]:
        """Around the whole request, retries included. It may change the request, or refuse it by raising."""
        return onward(request)

    def leaving(self, request: Request) -> None:
        """For each attempt that mutates, once it has its connection. To raise is to keep it from leaving."""

    def answered(self, request: Request, code: str, headers: MultiMapping[str]) -> None:
        """For each attempt. The code is `<error>` if no answer came."""


class AfterWrite(Link):
    """Tells an observer of each accepted write, before the writer learns of it."""

    def __init__(self, observer: Callable[[WriteResult], Awaitable[None]]) -> None:
        self._observer = observer

    async def send(self, request: Request, onward: Send) -> Response:
        response = await onward(request)
        if response.result:
            await self._observer(response.result)
        return response


def pass_through(links: Sequence[Link], request: Request, end: Send) -> Awaitable[Response]:
    """The first link is the outermost. A closure that called itself would keep each run alive until a collection."""
    for link in reversed(links):
        if type(link).send is not Link.send:
            end = functools.partial(link.send, onward=end)
    return end(request)
