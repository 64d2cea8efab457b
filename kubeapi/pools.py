"""The connections to one API server, in lanes that cannot hold up each other, and that can be thrown away."""

import asyncio
import contextlib
import socket
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import Context, ContextVar
from typing import Any

import aiohttp
import anyio
from aiohttp.abc import AbstractResolver, ResolveResult
from aiohttp.connector import Connection

from trimtab.kubeapi.errors import Unreachable

STREAMS, SOCKETS = "(streams)", "(sockets)"
MAX_CONNECTIONS = 128  # in each lane but those two

if sys.platform == "darwin":
    _KEEP_IDLE = socket.TCP_KEEPALIVE
else:
    _KEEP_IDLE = socket.TCP_KEEPIDLE

# Set by each attempt. aiohttp has no other way to reach the moment between getting a connection and using it.
on_connected: ContextVar[Callable[[], None] | None] = ContextVar("on_connected", default=None)


class _Connector(aiohttp.TCPConnector):
    async def connect(self, req: aiohttp.ClientRequest, *args: Any, **options: Any) -> Connection:
        if self.closed:  # aiohttp sends an aborted read again, and would first shake hands for nothing
            raise aiohttp.ClientConnectionError
        connection = await super().connect(req, *args, **options)
        if check := on_connected.get():
            try:
                check()
            except BaseException:
                connection.release()
                raise
        return connection


class _Resolver(AbstractResolver):
    """With threads of its own: authors' blocking calls can fill the loop's, and a Lease must not wait behind them."""

    def __init__(self) -> None:
        self._threads = ThreadPoolExecutor(2, "trimtab-resolver")

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        lookup = self._threads.submit(socket.getaddrinfo, host, port, family, socket.SOCK_STREAM)
        flags = socket.AI_NUMERICHOST | socket.AI_NUMERICSERV
        return [
            ResolveResult(hostname=host, host=str(address[0]), port=port, family=found, proto=proto, flags=flags)
            for found, _, proto, _, address in await asyncio.wrap_future(lookup)
        ]

    async def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)


def _socket(address: aiohttp.AddrInfoType) -> socket.socket:
    """With keep-alive, which finds a dead connection in 16 s however long its watch was to last."""
    made = socket.socket(*address[:3])
    made.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for option, value in ((_KEEP_IDLE, 10), (socket.TCP_KEEPINTVL, 2), (socket.TCP_KEEPCNT, 3)):
        made.setsockopt(socket.IPPROTO_TCP, option, value)
    return made


class NotUpgraded(Exception):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self.response = response


async def _upgrade_once(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """Left alone, aiohttp drops a refusal's body, follows redirects, and repeats a GET that may have had effects."""
    try:
        response = await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        if isinstance(error, aiohttp.ClientConnectorError):
            raise
        raise aiohttp.ClientConnectionError from None
    if response.status != 101:
        raise NotUpgraded(response)
    return response


class Pool:
    def __init__(self, lane: str, resolver: _Resolver) -> None:
        self.lane = lane
        self.users = 0
        self._bodies: set[aiohttp.StreamReader] = set()
        limit = 0 if lane in (STREAMS, SOCKETS) else MAX_CONNECTIONS
        self.session = aiohttp.ClientSession(
            connector=_Connector(limit=limit, resolver=resolver, socket_factory=_socket, force_close=lane == SOCKETS),
            middlewares=(_upgrade_once,) if lane == SOCKETS else (),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("Accept-Encoding",),
            auto_decompress=False,
            timeout=aiohttp.ClientTimeout(),
        )

    @contextlib.contextmanager
    def reading(self, body: aiohttp.StreamReader) -> Iterator[None]:
        """Fail the body if the pool closes. aiohttp would leave its reader waiting, as if the server were silent."""
        if self.session.closed:
            _abort(body)
        self._bodies.add(body)
        try:
            yield
        finally:
            self._bodies.discard(body)

    async def close(self) -> None:
        for body in self._bodies:
            _abort(body)
        with anyio.CancelScope(shield=True):
            await self.session.close()


def _abort(body: aiohttp.StreamReader) -> None:
    if not body.is_eof():
        body.set_exception(ConnectionAbortedError())


class Pools:
    def __init__(self) -> None:
        self._current: dict[str, Pool] = {}
        self._retired: set[Pool] = set()
        self._resolver = _Resolver()
        self._closed = False

    def borrow(self, lane: str) -> Pool:
        if self._closed:
            raise Unreachable("the client is closed: use it inside its `async with` block")
        if lane not in self._current:
            self._current[lane] = Context().run(Pool, lane, self._resolver)  # it outlives the run that needs it first
        pool = self._current[lane]
        pool.users += 1
        return pool

    async def give_back(self, pool: Pool) -> None:
        pool.users -= 1
        if not pool.users and pool in self._retired:
            self._retired.remove(pool)
            await pool.close()

    def retire(self, pool: Pool) -> None:
        """Give out none of its connections again. Those in use may finish."""
        if self._current.get(pool.lane) is pool:
            self._retired.add(self._current.pop(pool.lane))

    async def reset(self) -> None:
        """Abort every connection, in use or idle."""
        pools = [*self._current.values(), *self._retired]
        self._current.clear()
        self._retired.clear()
        for pool in pools:
            await pool.close()

    def refuse_requests(self) -> None:
        self._closed = True

    async def close(self) -> None:
        self.refuse_requests()
        await self.reset()
        await self._resolver.close()
