"""A proxy between a controller and a real API server, which misbehaves on demand.

It speaks HTTP/1.1 over TLS on loopback, and runs in the event loop that entered it. It passes on the caller's
Authorization header and adds none. Only watches are streamed: `exec`, port forwarding and followed logs do not work.
"""

import asyncio
import contextlib
import math
import ssl
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NoReturn, Self, TypeVar, Unpack

import aiohttp
import msgspec
from aiohttp import web
from yarl import URL

from trimtab.controller.testing.control_plane import ControlPlane
from trimtab.controller.testing.credentials import LOOPBACK, write_identity, write_kubeconfig
from trimtab.controller.testing.fault_actions import (
    Action,
    CutMidEvent,
    Delay,
    Hang,
    Inject,
    Intercept,
    LoseResponse,
    Respond,
    canned_response,
)
from trimtab.controller.testing.faults import WRITE_VERBS, Fault, Match, RequestRecord, describe_request
from trimtab.controller.testing.watch_relay import WatchRelay, is_bookmark

MAX_RECORDS = 50_000

_NOT_FORWARDED = {"host", "connection", "keep-alive", "content-length", "transfer-encoding", "accept-encoding"}
_ActionT = TypeVar("_ActionT", bound=Action)


class _Abort(Exception):
    """Ends an exchange by dropping the client's connection."""


@dataclass(eq=False)
class _Exchange:
    request: web.BaseRequest
    record: RequestRecord
    relay: WatchRelay | None = None


class FaultProxy:
    """`async with FaultProxy(plane) as proxy`, or `FaultProxy(url=…, ca_file=…, token=…)`. Use `proxy.kubeconfig`.

    A fault takes the keywords of `Match`, skips the first `after` matches and strikes `times` times (None: always).
    `requests` has the latest requests, oldest first: at most 50,000, and half of them go when it is full.
    """

    url: str
    ca_file: Path
    kubeconfig: Path

    def __init__(
        self, plane: ControlPlane | None = None, *, url: str = "", ca_file: Path | None = None, token: str = ""
    ) -> None:
        if (plane is None) == (not url):
            raise TypeError("FaultProxy needs either a started ControlPlane, or url, ca_file and token")
        self._upstream_url = plane.url if plane else url.rstrip("/")
        self._upstream_tls = ssl.create_default_context(cafile=plane.ca_file if plane else ca_file)
        self.token = token or (plane.token if plane else "")
        self.requests: list[RequestRecord] = []
        self._faults: dict[Fault, Action] = {}
        self._exchanges: list[_Exchange] = []
        self._frozen: set[object] = set()
        self._tasks: set[asyncio.Task[Any]] = set()
        self._first_failure: Exception | None = None

    async def __aenter__(self) -> Self:
        async with contextlib.AsyncExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="trimtab-proxy-")))
            identity = write_identity(folder, "proxy")
            tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            tls.load_cert_chain(identity.certificate_file, identity.key_file)
            self._session = await stack.enter_async_context(
                aiohttp.ClientSession(
                    connector=aiohttp.TCPConnector(ssl=self._upstream_tls, limit=0),
                    timeout=aiohttp.ClientTimeout(),
                    skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
                    auto_decompress=False,
                )
            )
            self._server = web.Server(self._handle, handler_cancellation=True, access_log=None, keepalive_timeout=86400)
            listener = await asyncio.get_running_loop().create_server(self._server, LOOPBACK, 0, ssl=tls, backlog=1024)
            stack.push_async_callback(self._end_exchanges)
            stack.callback(listener.close)
            self.url = f"https://{LOOPBACK}:{listener.sockets[0].getsockname()[1]}"
            self.ca_file = identity.ca_file
            self.kubeconfig = self.write_kubeconfig(folder / "kubeconfig")
            self._cleanup = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._cleanup.aclose()
        if self._first_failure:
            raise self._first_failure

    @property
    def writes(self) -> list[RequestRecord]:
        """The requests that create, update, patch or delete, whatever came of them."""
        return [record for record in self.requests if record.verb in WRITE_VERBS]

    def write_kubeconfig(self, path: Path, *, token: str | None = None) -> Path:
        """A kubeconfig that leads through the proxy, by default with the server's own token."""
        return write_kubeconfig(path, url=self.url, ca_file=self.ca_file, token=self.token if token is None else token)

    def freeze(self, **match: Unpack[Match]) -> Fault:
        """Open connections, idle ones too, silently carry nothing from now on. New ones work.

        With a match, only connections that have such a request under way are frozen.
        """
        fault = Fault(match, None, 0, self._forget)
        self._frozen.intersection_update(self._server.connections)
        self._frozen.update(self._struck_connections(fault, idle_too=not match))
        return fault

    def cut(self, **match: Unpack[Match]) -> Fault:
        """Abort the open connections, or with a match those that have such a request under way."""
        fault = Fault(match, None, 0, self._forget)
        for connection in self._struck_connections(fault, idle_too=not match):
            connection.transport.abort()
        return fault

    def cut_mid_event(self, *, times: int | None = 1, after: int = 0, **match: Unpack[Match]) -> Fault:
        """Abort a matching watch, open or future, halfway through its next event. It counts events."""
        return self._add(CutMidEvent(), match, times, after)

    def hang(self, *, times: int | None = None, after: int = 0, **match: Unpack[Match]) -> Fault:
        """Matching requests are neither forwarded nor ever answered."""
        return self._add(Hang(), match, times, after)

    def respond(
        self,
        status: int,
        *,
        body: Mapping[str, Any] | str | bytes | None = None,
        headers: Mapping[str, str] | None = None,
        reason: str | None = None,
        times: int | None = None,
        after: int = 0,
        **match: Unpack[Match],
    ) -> Fault:
        """Answer matching requests in the server's place. The default body is a Status, with `reason` if given."""
        return self._add(canned_response(status, body, headers or {}, reason), match, times, after)

    def lose_response(self, *, times: int | None = None, after: int = 0, **match: Unpack[Match]) -> Fault:
        """Forward matching requests, await the answer, and abort the connection instead of passing it on."""
        return self._add(LoseResponse(), match, times, after)

    def intercept(
        self,
        callback: Callable[[RequestRecord], Awaitable[object]],
        *,
        when: Literal["before", "after"] = "before",
        abort: bool = False,
        times: int | None = None,
        after: int = 0,
        **match: Unpack[Match],
    ) -> Fault:
        """Await `callback(record)` before a matching request is forwarded, or after the server has answered it.

        With `abort` the exchange ends there, as in a crash. The callback runs to its end even if the client goes
        away. What it raises is raised again when the proxy closes.
        """
        if when not in ("before", "after"):
            raise ValueError(f"`when` is 'before' or 'after', not {when!r}")
        return self._add(Intercept(callback, when, abort), match, times, after)

    def delay_events(
        self, seconds: float, *, times: int | None = None, after: int = 0, **match: Unpack[Match]
    ) -> Fault:
        """Events of matching watches, open or future, arrive that much later, in order. It counts events."""
        return self._add(Delay(seconds), match, times, after)

    def hold_events(self, *, times: int | None = None, after: int = 0, **match: Unpack[Match]) -> Fault:
        """Events of matching watches, open or future, wait until the fault is removed. It counts events."""
        return self._add(Delay(math.inf), match, times, after)

    def inject_event(
        self, event: Mapping[str, Any] | bytes, *, times: int | None = 1, after: int = 0, **match: Unpack[Match]
    ) -> Fault:
        """Send an event, or raw bytes, on matching watches, open or future, ahead of held events. It counts watches.

        An ERROR event ends the watch, as the server's does, and so drops the events that are held.
        """
        if isinstance(event, bytes):
            action = Inject(event, ends_watch=False)
        else:
            action = Inject(msgspec.json.encode(event) + b"\n", ends_watch=event.get("type") == "ERROR")
        fault = self._add(action, match, times, after)
        for exchange in self._exchanges:
            if exchange.relay and exchange.request.protocol not in self._frozen and fault.strikes(exchange.record):
                exchange.relay.inject(action.line, ends_watch=action.ends_watch)
        return fault

    def clear(self) -> None:
        """Remove every fault. `requests` stays."""
        for fault in list(self._faults):
            fault.remove()

    def _add(self, action: Action, match: Match, times: int | None, after: int) -> Fault:
        fault = Fault(match, times, after, self._forget)
        self._faults[fault] = action
        return fault

    def _forget(self, fault: Fault) -> None:
        self._faults.pop(fault, None)
        for exchange in self._exchanges:
            if exchange.relay:
                exchange.relay.wake()

    def _striking(self, record: RequestRecord, *kinds: type[_ActionT]) -> Iterator[tuple[Fault, _ActionT]]:
        """Lazily, so that a fault which another has forestalled counts no hit."""
        for fault, action in list(self._faults.items()):
            if isinstance(action, kinds) and fault.strikes(record):
                yield fault, action

    def _struck_connections(self, fault: Fault, *, idle_too: bool) -> list[Any]:
        busy = {exchange.request.protocol: exchange.record for exchange in self._exchanges}
        idle = RequestRecord("", "", {}, "")
        candidates = [c for c in self._server.connections if c.transport and c not in self._frozen]
        return [c for c in candidates if (idle_too or c in busy) and fault.strikes(busy.get(c, idle))]

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        record = describe_request(request.method, request.path, request.query, request.headers.get("User-Agent", ""))
        exchange = _Exchange(request, record)
        if len(self.requests) >= MAX_RECORDS:
            del self.requests[: MAX_RECORDS // 2]
        self.requests.append(record)
        self._exchanges.append(exchange)
        self._track(asyncio.current_task())
        try:
            try:
                response = await self._answer(exchange)
            except (_Abort, aiohttp.ClientError, OSError):
                response = None  # when the server cannot be reached, neither can the client reach it
            except Exception as error:
                self._first_failure, response = self._first_failure or error, None
            await self._stall_if_frozen(exchange)
            if response is None and request.transport:
                request.transport.abort()
            return web.Response() if response is None else response
        finally:
            record.ended = time.monotonic()
            self._exchanges.remove(exchange)

    async def _answer(self, exchange: _Exchange) -> web.StreamResponse:
        request, record = exchange.request, exchange.record
        body = await request.content.read()
        record.learn_name(body)
        await self._stall_if_frozen(exchange)
        await self._run_intercepts(exchange, "before")
        action: Action | None = next((a for _, a in self._striking(record, Hang, Respond, LoseResponse)), None)
        if isinstance(action, Hang):
            await _forever()
        if isinstance(action, Respond):
            record.status = action.status
            return web.Response(status=action.status, body=action.body, headers=action.headers)
        url = URL(f"{self._upstream_url}/{request.rel_url.raw_path_qs.removeprefix('/')}", encoded=True)
        async with self._session.request(
            request.method, url, headers=_end_to_end(request.headers), data=body or None, allow_redirects=False
        ) as upstream:
            record.status = upstream.status
            is_stream = record.verb == "watch" and upstream.status == 200
            content = b"" if is_stream else await upstream.read()
            if upstream.ok:
                record.learn_name(content)
            await self._run_intercepts(exchange, "after")
            if isinstance(action, LoseResponse):
                raise _Abort
            if is_stream:
                return await self._stream(exchange, upstream)
            return web.Response(status=upstream.status, body=content, headers=_end_to_end(upstream.headers))

    async def _stream(self, exchange: _Exchange, upstream: aiohttp.ClientResponse) -> web.StreamResponse:
        record, response = exchange.record, web.StreamResponse(headers=_end_to_end(upstream.headers))

        async def send(line: bytes) -> None:
            await self._stall_if_frozen(exchange)
            if not is_bookmark(line) and any(self._striking(record, CutMidEvent)):
                await response.write(line[: len(line) // 2])
                raise _Abort
            await response.write(line)

        relay = exchange.relay = WatchRelay(
            upstream, lambda: [(f, a.seconds) for f, a in self._striking(record, Delay)]
        )
        for _, action in self._striking(record, Inject):
            relay.inject(action.line, ends_watch=action.ends_watch)
        await response.prepare(exchange.request)
        await relay.run(send)
        return response

    async def _run_intercepts(self, exchange: _Exchange, when: str) -> None:
        for fault, action in list(self._faults.items()):
            if isinstance(action, Intercept) and action.when == when and fault.strikes(exchange.record):
                # A callback that stops the client would otherwise be cancelled along with this exchange.
                call = asyncio.create_task(self._call(action, exchange.record))
                self._track(call)
                if not await asyncio.shield(call) or action.abort:
                    raise _Abort
        await self._stall_if_frozen(exchange)

    async def _call(self, action: Intercept, record: RequestRecord) -> bool:
        try:
            await action.callback(record)
        except Exception as error:
            self._first_failure = self._first_failure or error
            return False
        return True

    async def _stall_if_frozen(self, exchange: _Exchange) -> None:
        if exchange.request.protocol in self._frozen:
            await _forever()

    def _track(self, task: asyncio.Task[Any] | None) -> None:
        if task and task not in self._tasks:
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def _end_exchanges(self) -> None:
        for connection in self._server.connections:
            if connection.transport:
                connection.transport.abort()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await self._server.shutdown(timeout=1)


async def _forever() -> NoReturn:
    while True:
        await asyncio.Event().wait()


def _end_to_end(headers: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers.items() if name.lower() not in _NOT_FORWARDED]
