"""HTTP to one API server: credentials, deadlines, Retry-After, and pools that can be thrown away.

Watches have a pool of their own, so that no number of them can hold up a request. Redirects are never followed.
"""

import asyncio
import contextlib
import importlib.metadata
import os
import ssl
from collections.abc import AsyncIterator, Callable
from typing import Any

import aiohttp
import anyio
from aiohttp.connector import Connection
from yarl import URL

from trimtab.kubeapi.auth.credentials import CredentialCache, Credentials
from trimtab.kubeapi.errors import ApiError, Unreachable, error_from_status

JSON = "application/json"
REQUEST_TIMEOUT = 30.0
_CONNECT_TIMEOUT = 10.0
_MAX_CONNECTIONS = 128
_MAX_RETRIES = 10
_MAX_RETRY_AFTER = 300
_USER_AGENT = f"trimtab/{importlib.metadata.version('trimtab')}"
_NETWORK_ERRORS = (aiohttp.ClientError, OSError)  # TimeoutError is an OSError


class TimedOut(Unreachable):
    """Nothing came in time, though the connection seemed open."""


class Throttled(ApiError):
    """The server asks for a longer wait than the request had left."""

    def __init__(self, error: ApiError, retry_after: int) -> None:
        super().__init__(error.message, code=error.code, reason=error.reason, causes=error.causes)
        self.retry_after = retry_after


class _Connector(aiohttp.TCPConnector):
    before_write: Callable[[], None]

    async def connect(self, req: aiohttp.ClientRequest, *args: Any, **options: Any) -> Connection:
        if self.closed:  # aiohttp sends an aborted read again, and would first shake hands for nothing
            raise aiohttp.ClientConnectionError
        connection = await super().connect(req, *args, **options)
        if req.method != "GET":
            # Only now, since waiting for a connection or a Retry-After can outlast a leader's lease.
            try:
                self.before_write()
            except BaseException:
                connection.release()
                raise
        return connection


class _Pool:
    def __init__(self, limit: int, before_write: Callable[[], None]) -> None:
        connector = _Connector(limit=limit)
        connector.before_write = before_write
        self.session = aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept-Encoding",),
            auto_decompress=False,
        )
        self.users = 0


class Transport:
    def __init__(self, credentials: CredentialCache) -> None:
        self.credentials = credentials
        self.before_write: Callable[[], None] = lambda: None  # may raise, to stop a write from leaving
        self.on_response: Callable[[str, str], None] = lambda method, code: None
        self._pools: dict[bool, _Pool] = {}  # by whether it is for watches
        self._retired: set[_Pool] = set()
        self._closed = False

    async def request(
        self,
        method: str,
        target: str,
        body: bytes | None = None,
        *,
        content_type: str = JSON,
        accept: str = JSON,
        timeout: float = REQUEST_TIMEOUT,
        sent_secret: bool = False,
    ) -> bytes:
        """`target` is an encoded path and query. Raises ApiError or Unreachable."""
        headers = [("Accept", accept), ("Content-Type", content_type)] if body else [("Accept", accept)]
        limits = aiohttp.ClientTimeout(total=timeout, sock_connect=_CONNECT_TIMEOUT)
        # A read that is put off for long must say so, or a cache would go stale in silence.
        patience = timeout if method == "GET" else _MAX_RETRIES * _MAX_RETRY_AFTER
        async with (
            self._borrow(method, for_watches=False) as pool,
            await self._send(pool, method, target, body, headers, limits, patience, sent_secret) as response,
        ):
            return await response.read()

    @contextlib.asynccontextmanager
    async def stream(self, target: str, *, accept: str, timeout: float) -> AsyncIterator[aiohttp.StreamReader]:
        """A response that need not end. `timeout` is for each wait on the server."""
        limits = aiohttp.ClientTimeout(connect=_CONNECT_TIMEOUT, sock_read=timeout)
        async with (
            self._borrow("GET", for_watches=True) as pool,
            await self._send(pool, "GET", target, None, [("Accept", accept)], limits, timeout) as response,
        ):
            yield response.content

    @contextlib.asynccontextmanager
    async def _borrow(self, method: str, *, for_watches: bool) -> AsyncIterator[_Pool]:
        pool = self._pool(for_watches)
        pool.users += 1
        try:
            yield pool
        except _NETWORK_ERRORS as error:
            if isinstance(error, TimeoutError) and self._pools.get(for_watches) is pool:
                self._retired.add(self._pools.pop(for_watches))  # its idle connections may be dead too
            raise await self._unreachable(method, error) from None
        except asyncio.CancelledError:
            # A pool that closes cancels those who wait for a connection or a name, though nobody cancelled their task.
            if not pool.session.closed or ((task := asyncio.current_task()) and task.cancelling()):
                raise
            raise await self._unreachable(method, ConnectionAbortedError()) from None
        finally:
            pool.users -= 1
            if not pool.users and pool in self._retired:
                self._retired.remove(pool)
                await _close(pool)

    async def reset(self) -> None:
        """Abort every connection, in use or idle. When one has gone silent, the others usually have too."""
        pools = [*self._pools.values(), *self._retired]
        self._pools.clear()
        self._retired.clear()
        for pool in pools:
            await _close(pool)

    async def close(self) -> None:
        self._closed = True
        await self.reset()

    def _pool(self, for_watches: bool) -> _Pool:
        if self._closed:
            raise Unreachable("the client is closed: use it inside its `async with` block")
        if for_watches not in self._pools:
            self._pools[for_watches] = _Pool(0 if for_watches else _MAX_CONNECTIONS, lambda: self.before_write())
        return self._pools[for_watches]

    async def _send(
        self,
        pool: _Pool,
        method: str,
        target: str,
        body: bytes | None,
        headers: list[tuple[str, str]],
        limits: aiohttp.ClientTimeout,
        patience: float,
        sent_secret: bool = False,
    ) -> aiohttp.ClientResponse:
        retries, may_reload = 0, True
        while True:
            credentials = await self.credentials.get()
            if pool.session.closed:
                raise ConnectionAbortedError
            response = await pool.session.request(
                method,
                URL(credentials.server + target, encoded=True),
                data=body,
                headers=[*headers, *credentials.headers, ("User-Agent", _USER_AGENT)],
                timeout=limits,
                ssl=credentials.tls,
                server_hostname=credentials.server_name,
                proxy=credentials.proxy,
                allow_redirects=False,
            )
            self.on_response(method, str(response.status))
            if response.status < 300:
                return response
            async with response:
                error = error_from_status(await response.read(), response.status, sent_secret=sent_secret)
            if response.status == 401 and may_reload:
                may_reload = False
                if _differ(credentials, await self.credentials.replace(credentials)):
                    continue
            delay = _retry_after(response)
            if delay is None or "ResourceVersionTooLarge" in error.causes:
                raise error
            if retries == _MAX_RETRIES or delay > patience:
                raise Throttled(error, delay)
            retries, patience = retries + 1, patience - delay
            await anyio.sleep(delay)

    async def _unreachable(self, method: str, error: Exception) -> Unreachable:
        self.on_response(method, "<error>")
        credentials = await self.credentials.get()
        kind = TimedOut if isinstance(error, TimeoutError) else Unreachable
        return kind(f"no answer from {credentials.alias or credentials.server}: {_cause(error)}")


async def _close(pool: _Pool) -> None:
    with anyio.CancelScope(shield=True):
        await pool.session.close()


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
