"""kubernetes-asyncio's `ApiClient`, with our request chain in place of its HTTP session."""

import asyncio
import contextlib
import copy
import functools
import http
import json
from collections.abc import AsyncIterator, Mapping
from typing import Any, Self
from urllib.parse import parse_qs

from kubernetes_asyncio.client import ApiClient, Configuration
from kubernetes_asyncio.client.rest import RESTClientObject
from multidict import CIMultiDict

from trimtab.kubeapi.api_resource import parse_path
from trimtab.kubeapi.chain import JSON, PATCH_TYPES, Request
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import ApiError
from trimtab.kubeapi.resources import Unstructured
from trimtab.kubeapi.writes import Verb, Write

_VERBS: dict[str, Verb] = {"POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}
_CONNECTING = ("exec", "attach", "portforward", "proxy")  # they have effects whatever the method, and no dry run


def bare_api_client() -> Any:
    """Its own constructor would load the system's certificates and open a session, which must then be closed."""
    client: Any = ApiClient.__new__(ApiClient)
    client.configuration, client.pool_threads = _configuration(), 1
    client.default_headers, client.cookie, client.client_side_validation = {}, None, True
    return client


@functools.cache
def _configuration() -> Any:
    return Configuration()


def api_client_on(connection: Connection) -> Any:
    client, rest = bare_api_client(), RESTClientObject.__new__(RESTClientObject)
    vars(rest).update(proxy=None, proxy_headers=None, server_hostname=None, pool_manager=_Session(connection))
    client.rest_client, client.configuration = rest, copy.copy(client.configuration)
    client.configuration.host = connection.server
    return client


class _Session:
    """As much of an aiohttp session as the generated code uses."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def close(self) -> None:
        """The connections are the `Client`'s."""

    async def request(
        self, method: str, url: str, timeout: Any, headers: dict[str, str], data: Any = None
    ) -> "_Answer":
        try:
            return await self._send(method, url, timeout, headers, data.encode() if isinstance(data, str) else data)
        except ApiError as error:  # also from our discovery, since its callers catch only `ApiException`
            return _Answer(error.code, {"Content-Type": JSON}, _whole(_status_of(error)))

    async def _send(
        self, method: str, url: str, timeout: Any, headers: dict[str, str], body: bytes | None
    ) -> "_Answer":
        request = await self._request(method, url, headers, body)
        try:
            async with asyncio.timeout(timeout.total):
                response = await self._connection.transport.send(request)
        except BaseException:
            if request.keep_open:
                await request.keep_open.aclose()
            raise
        chunks = response.stream.iter_any() if response.stream else _whole(response.body)
        return _Answer(response.status, response.headers, chunks, request.keep_open)

    async def _request(self, method: str, url: str, headers: dict[str, str], body: bytes | None) -> Request:
        if not (url := url.removeprefix(self._connection.server)).startswith("/"):
            raise ValueError("this ApiClient calls only its own cluster: leave out the host")
        path, _, query = url.partition("?")
        options, named = parse_qs(query), parse_path(path)
        content_type, accept = headers.pop("Content-Type", JSON), headers.pop("Accept", JSON)
        if method == "PATCH" and content_type == PATCH_TYPES["json"] and body and body.startswith(b"{"):
            content_type = PATCH_TYPES["merge"]  # it mislabels a mapping for a custom object
        connects = bool(named and named.subresource.partition("/")[0] in _CONNECTING)
        request = Request(method, url, body, content_type, accept, mutates=connects or method not in ("GET", "HEAD"))
        request.headers = tuple(item for item in headers.items() if item[0].lower() != "user-agent")
        request.sends_secret = body is not None and bool(named and named.plural == "secrets")
        if any(options.get(name, [""])[0].lower() == "true" for name in ("watch", "follow")):
            request.keep_open, request.may_be_quiet = contextlib.AsyncExitStack(), True
        if named is None or connects:
            return request
        resource = await self._connection.discovery.by_plural(named.api_version, named.plural)
        if resource and method == "GET" and named.key.name and not named.subresource:
            request.reads = (resource, named.key)
        if resource and method in _VERBS and (named.key.name or method == "POST"):
            manager = options.get("fieldManager", [self._connection.field_manager])[0]
            verb = "apply" if content_type == PATCH_TYPES["apply"] else _VERBS[method]
            write = request.write = Write(verb, resource, named.key, Unstructured, manager, named.subresource)
            write.dry_run = "dryRun" in options or (method == "DELETE" and "dryRun" in json.loads(body or "{}"))
            request.target, write.query = path, query
        return request


def _status_of(error: ApiError) -> bytes:
    causes = [{"reason": cause.reason, "field": cause.field, "message": cause.message} for cause in error.causes]
    status = {"kind": "Status", "apiVersion": "v1", "status": "Failure", "message": error.message}
    return json.dumps(status | {"reason": error.reason, "code": error.code, "details": {"causes": causes}}).encode()


async def _whole(body: bytes) -> AsyncIterator[bytes]:
    yield body


class _Content:
    def __init__(self, chunks: AsyncIterator[bytes]) -> None:
        self._chunks, self._buffer = aiter(chunks), bytearray()

    async def readany(self) -> bytes:
        return self._take(len(self._buffer)) if self._buffer else await anext(self._chunks, b"")

    async def read(self, count: int = -1) -> bytes:
        while (count < 0 or not self._buffer) and await self._fill():
            pass
        return self._take(len(self._buffer) if count < 0 else count)

    async def readline(self) -> bytes:
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            if not await self._fill():
                return self._take(searched)
        return self._take(end + 1)

    async def iter_any(self) -> AsyncIterator[bytes]:
        while chunk := await self.readany():
            yield chunk

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while line := await self.readline():
            yield line

    async def _fill(self) -> bool:
        self._buffer += (chunk := await anext(self._chunks, b""))
        return bool(chunk)

    def _take(self, count: int) -> bytes:
        taken = bytes(self._buffer[:count])
        del self._buffer[:count]
        return taken


class _Answer:
    """As much of an aiohttp response as the generated code, its `Watch` and `_preload_content=False` need."""

    _closing: set[asyncio.Task[None]] = set()

    def __init__(
        self,
        status: int,
        headers: Mapping[str, str],
        chunks: AsyncIterator[bytes],
        stack: contextlib.AsyncExitStack | None = None,
    ) -> None:
        self.status, self.headers, self.content, self._stack = status, CIMultiDict(headers), _Content(chunks), stack
        self.reason = next((known.phrase for known in http.HTTPStatus if known == status), "")
        self._body: bytes | None = None

    async def read(self) -> bytes:
        try:
            self._body = await self.content.read() if self._body is None else self._body
        finally:
            self.close()
        return self._body

    async def text(self) -> str:
        return (await self.read()).decode()

    async def json(self) -> Any:
        return json.loads(await self.read())

    def close(self) -> None:
        if stack := self._stack:
            self._stack = None
            self._closing.add(task := asyncio.create_task(stack.aclose()))
            task.add_done_callback(self._closing.discard)

    release = close

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()
