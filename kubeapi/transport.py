"""HTTP to one API server, at the end of the chain: credentials, deadlines and Retry-After.

Redirects are never followed.
"""

import asyncio
import contextlib
import functools
import importlib.metadata
import math
import os
import random
import ssl
from collections.abc import AsyncIterator, Awaitable
from dataclasses import dataclass, field
from urllib.parse import quote, urlsplit

import aiohttp
import msgspec
from multidict import MultiDict, MultiMapping
from yarl import URL

from trimtab.kubeapi.auth.credentials import CredentialCache, Credentials
from trimtab.kubeapi.chain import JSON, REQUEST_TIMEOUT, Link, Request, Response, Stream, pass_through
from trimtab.kubeapi.errors import Throttled, TimedOut, Unreachable
from trimtab.kubeapi.pools import SOCKETS, STREAMS, NotUpgraded, Pool, Pools, on_connected
from trimtab.kubeapi.refusals import Meaning, error_from_status, meaning_of
from trimtab.kubeapi.writes import WriteResult

_CONNECT_TIMEOUT = 10.0
_MAX_RETRIES = 10
_MAX_RETRY_AFTER = 300
_MAX_REFUSAL_BYTES = 8 * 2**20
_MAX_FRAME_BYTES = 65 * 2**20
_USER_AGENT = ("User-Agent", f"trimtab/{importlib.metadata.version('trimtab')}")
_NETWORK_ERRORS = (aiohttp.ClientError, OSError)  # TimeoutError is an OSError

_Opened = aiohttp.ClientResponse | aiohttp.ClientWebSocketResponse


@dataclass(slots=True, repr=False)
class Transport:
    credentials: CredentialCache
    links: list[Link] = field(default_factory=list)  # the outermost first
    lane: str = ""
    max_response_bytes: float = math.inf
    pools: Pools = field(default_factory=Pools)

    def send(self, request: Request) -> Awaitable[Response]:
        """Raises ApiError or Unreachable, or what a link raises."""
        return pass_through(self.links, request, self._exchange)

    async def request(
        self,
        method: str,
        target: str,
        body: bytes | None = None,
        *,
        content_type: str = JSON,
        accept: str = JSON,
        timeout: float = REQUEST_TIMEOUT,
    ) -> bytes:
        """`target` is an encoded path and query."""
        request = Request(method, target, body, content_type, accept, timeout, mutates=method not in ("GET", "HEAD"))
        request.sends_secret = body is not None and "/secrets" in target
        return (await self.send(request)).body

    @contextlib.asynccontextmanager
    async def stream(self, target: str, *, accept: str, timeout: float) -> AsyncIterator[Stream]:
        """A response that need not end. `timeout` is for each wait on the server."""
        async with contextlib.AsyncExitStack() as stack:
            response = await self.send(Request("GET", target, accept=accept, timeout=timeout, keep_open=stack))
            assert response.stream is not None
            yield response.stream

    async def reset(self) -> None:
        """Abort every connection. When one has gone silent, the others usually have too."""
        await self.pools.reset()

    async def close(self) -> None:
        await self.pools.close()

    async def _exchange(self, request: Request) -> Response:
        if stack := request.keep_open:
            pool = await stack.enter_async_context(_Loan(self, request, SOCKETS if request.protocols else STREAMS))
            opened = await self._open(pool, request)
            if isinstance(opened, aiohttp.ClientWebSocketResponse):
                stack.push_async_callback(_hang_up, opened)
                return Response(socket=opened)
            await stack.enter_async_context(opened)
            stack.enter_context(pool.reading(opened.content))
            return Response(stream=opened.content, status=opened.status, headers=opened.headers)
        async with _Loan(self, request, self.lane) as pool:
            response = await self._open(pool, request)
            assert isinstance(response, aiohttp.ClientResponse)
            try:
                body = await _read(pool, response, request.timeout, self.max_response_bytes)
            finally:
                response.release()
        result = WriteResult(request.write, body) if request.write else None
        return Response(body, result, None, None, response.status, response.headers)

    async def _open(self, pool: Pool, request: Request) -> _Opened:
        """The first answer that is a success, after any retries that the server asks for."""
        # A read that is put off for long must say so, or a cache would go stale in silence.
        patience = _MAX_RETRIES * _MAX_RETRY_AFTER if request.mutates else request.timeout
        retries, may_reload = 0, True
        while True:
            credentials = await self.credentials.get()
            response = await self._attempt(pool, request, credentials)
            if isinstance(response, aiohttp.ClientWebSocketResponse) or (
                response.status < 300 and not request.protocols
            ):
                return response
            async with response:
                body = await _read(pool, response, request.timeout, _MAX_REFUSAL_BYTES)
            error = error_from_status(body, response.status, sent_secret=request.sends_secret)
            if response.status == 401 and may_reload:
                may_reload = False
                if _differ(credentials, await self.credentials.replace(credentials)):
                    continue
            delay = _retry_after(response)
            if delay is None or meaning_of(error) is Meaning.VERSION_TOO_LARGE:
                raise error
            spread = delay * random.uniform(1, 1.5)  # or all who were put off together would come back together
            if retries == _MAX_RETRIES or delay > patience:
                raise Throttled(error, spread)
            retries, patience = retries + 1, patience - delay
            await asyncio.sleep(spread)

    async def _attempt(self, pool: Pool, request: Request, credentials: Credentials) -> _Opened:
        if pool.session.closed:
            raise ConnectionAbortedError
        headers = [("Accept", request.accept), *request.headers, *credentials.headers, _USER_AGENT]
        if request.body:
            headers.append(("Content-Type", request.content_type))
        # Only once it has a connection, since the wait for one or for a Retry-After can outlast a leader's Lease.
        checking = on_connected.set(functools.partial(self._leaving, request) if request.mutates else None)
        url = _url(credentials.server, request.target + _write_options(request))
        try:
            async with asyncio.timeout(request.timeout):
                if request.protocols:
                    socket = await pool.session.ws_connect(
                        url,
                        protocols=request.protocols,
                        headers=headers,
                        max_msg_size=_MAX_FRAME_BYTES,
                        ssl=credentials.tls,
                        server_hostname=credentials.server_name,
                        proxy=credentials.proxy,
                    )
                    self._answered(request, "101", MultiDict())
                    return socket
                response = await pool.session.request(
                    request.method,
                    url,
                    data=_body(request),
                    headers=headers,
                    timeout=_limits(request.timeout if request.keep_open and not request.may_be_quiet else None),
                    ssl=credentials.tls,
                    server_hostname=credentials.server_name,
                    proxy=credentials.proxy,
                    allow_redirects=False,
                )
        except NotUpgraded as refusal:
            response = refusal.response
        finally:
            on_connected.reset(checking)
        self._answered(request, str(response.status), response.headers)
        return response

    def _leaving(self, request: Request) -> None:
        for link in self.links:
            link.leaving(request)
        if request.write:
            request.write.attempts += 1

    def _answered(self, request: Request, code: str, headers: MultiMapping[str]) -> None:
        for link in self.links:
            link.answered(request, code, headers)

    async def _unreachable(self, request: Request, error: Exception) -> Unreachable:
        self._answered(request, "<error>", MultiDict())
        credentials = await self.credentials.get()
        kind = TimedOut if isinstance(error, TimeoutError) else Unreachable
        return kind(f"no answer from {credentials.alias or credentials.server}: {_cause(error)}")


class _Loan:
    """A pool for the length of one request. It turns what the network raises into `Unreachable`."""

    __slots__ = ("_pool", "_request", "_transport")

    def __init__(self, transport: Transport, request: Request, lane: str) -> None:
        self._transport, self._request, self._pool = transport, request, transport.pools.borrow(lane)

    async def __aenter__(self) -> Pool:
        return self._pool

    async def __aexit__(self, _: object, error: BaseException | None, __: object) -> None:
        transport, pool = self._transport, self._pool
        try:
            if isinstance(error, TimeoutError):
                transport.pools.retire(pool)  # its idle connections may be dead too
            if isinstance(error, _NETWORK_ERRORS):
                raise await transport._unreachable(self._request, error) from None
            # A pool that closes cancels those who wait for a connection or a name, though nobody cancelled their task.
            is_aborted = isinstance(error, asyncio.CancelledError) and pool.session.closed
            if is_aborted and not ((task := asyncio.current_task()) and task.cancelling()):
                raise await transport._unreachable(self._request, ConnectionAbortedError()) from None
        finally:
            await transport.pools.give_back(pool)


def _url(server: str, target: str) -> URL:
    """From its parts, since to parse it again costs as much as to encode the request."""
    (scheme, authority, prefix), (path, _, query) = _parts_of(server), target.partition("?")
    return URL.build(scheme=scheme, authority=authority, path=prefix + path, query_string=query, encoded=True)


@functools.lru_cache(maxsize=64)
def _parts_of(server: str) -> tuple[str, str, str]:
    return urlsplit(server)[:3]


@functools.lru_cache(maxsize=64)
def _limits(read: float | None) -> aiohttp.ClientTimeout:
    return aiohttp.ClientTimeout(sock_connect=_CONNECT_TIMEOUT, sock_read=read)


async def _hang_up(socket: aiohttp.ClientWebSocketResponse) -> None:
    """Without waiting for a peer that may be stuck."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(0.2):
            await socket.close()


def _body(request: Request) -> bytes | None:
    if request.write and request.write.dry_run and request.method == "DELETE":
        return msgspec.json.encode({**msgspec.json.decode(request.body or b"{}"), "dryRun": ["All"]})
    return request.body


def _write_options(request: Request) -> str:
    write = request.write
    if write and write.query is not None:
        has_manager = "fieldManager=" in write.query or request.method == "DELETE"
        manager = "" if has_manager else f"fieldManager={quote(write.field_manager, safe='')}"
        dry_run = "dryRun=All" * (write.dry_run and "dryRun=" not in write.query)
        return "?" + "&".join(filter(None, (write.query, manager, dry_run)))
    if write is None or request.method == "DELETE":  # the server ignores the query of a deletion that has a body
        return ""
    return _write_query(write.field_manager, write.verb == "apply", write.dry_run)


@functools.lru_cache(maxsize=256)
def _write_query(field_manager: str, force: bool, dry_run: bool) -> str:
    query = f"?fieldManager={quote(field_manager, safe='')}&fieldValidation=Strict"
    return query + "&force=true" * force + "&dryRun=All" * dry_run


async def _read(pool: Pool, response: aiohttp.ClientResponse, timeout: float, max_bytes: float) -> bytes:
    """The body, for as long as it keeps flowing."""
    content, chunks, size = response.content, [], 0
    while not content.at_eof():
        if content.is_eof():
            chunk = content.read_nowait()
        else:
            with pool.reading(content):
                async with asyncio.timeout(timeout):
                    chunk = await content.readany()
        chunks.append(chunk)
        if (size := size + len(chunk)) > max_bytes:
            raise Unreachable(f"the server's answer has more than {max_bytes / 2**20:.0f} MiB, which is the limit")
    return b"".join(chunks)


def _differ(old: Credentials, new: Credentials) -> bool:
    return old.headers != new.headers or old.tls is not new.tls


def _retry_after(response: aiohttp.ClientResponse) -> int | None:
    value = response.headers.get("Retry-After", "")
    if (response.status == 429 or response.status >= 500) and value.isascii() and value.isdigit() and len(value) < 10:
        return min(int(value), _MAX_RETRY_AFTER)
    return None


def _cause(error: Exception) -> str:
    """Not the exception's own text, which can hold a proxy's password or the request's headers."""
    inner = getattr(error, "certificate_error", error)
    if isinstance(inner, ssl.SSLCertVerificationError):
        # The rest of the message is a name from the kubeconfig, which may be a Secret.
        return f"its certificate is not trusted ({inner.verify_message.partition(',')[0]})"
    if isinstance(error, TimeoutError):
        return "timed out"
    if isinstance(error, aiohttp.ClientConnectorDNSError):
        return "its name does not resolve"
    if isinstance(error, aiohttp.ClientSSLError) or isinstance(error.__cause__, ssl.SSLError):
        return "the TLS handshake failed"
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return f"the proxy answered {error.status}"
    if isinstance(error, OSError) and error.errno:
        return os.strerror(error.errno).lower()
    return f"the connection was lost ({type(error).__name__})"
