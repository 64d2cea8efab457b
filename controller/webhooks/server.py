"""The HTTPS server that the API server calls. It runs on every replica, leader or not."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import NamedTuple

from aiohttp import web

from trimtab.controller.parts import Part
from trimtab.controller.webhooks.certificates.tls import ServingCertificate
from trimtab.controller.webhooks.reviews import MalformedReview
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.log import Log
from trimtab.metrics.server import cannot_listen, split_address
from trimtab.metrics.webhooks import WebhookMetrics

MAX_ADMISSION_BYTES = 8 * 2**20  # an object twice, each at most the 3 MiB that the API server takes
MAX_CONVERSION_BYTES = 128 * 2**20  # a whole list
_READ_TIMEOUT = 30.0  # no API server waits longer


class Route(NamedTuple):
    answer: Callable[[bytes], Awaitable[bytes]]
    max_bytes: int


class WebhookServer(Part):
    name = "webhook server"

    def __init__(
        self,
        address: str,
        routes: Mapping[str, Route],
        served: ServingCertificate,
        metrics: WebhookMetrics,
        delay: float,
    ) -> None:
        """After `stop` it goes on answering for `delay` seconds, while the Service still sends it calls."""
        self._address, self._routes, self._served, self._metrics, self._delay = address, routes, served, metrics, delay
        self._runner: web.ServerRunner | None = None
        self._in_flight: set[asyncio.Task[object]] = set()
        self._is_leaving = False

    async def start(self) -> None:
        server = web.Server(self._handle, access_log=None, auto_decompress=False, handler_cancellation=True)
        self._runner = web.ServerRunner(server, shutdown_timeout=0.5)
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, *split_address(self._address), ssl_context=self._served.context).start()
        except ValueError as error:
            raise ConfigError(f"--webhook-bind-address: {error}") from None
        except OSError as error:
            raise ConfigError(f"{cannot_listen(self._address, error)}. Choose another --webhook-bind-address") from None
        Log().info("Serving webhooks", address=self._address, paths=", ".join(self._routes))

    def problems(self) -> Iterable[str]:
        if self._is_leaving:
            yield "the webhook server is shutting down"

    async def stop(self) -> None:
        self._is_leaving = True
        if self._served.is_loaded:
            await asyncio.sleep(self._delay)
        while self._in_flight:
            await asyncio.wait(self._in_flight)

    def interrupt(self, *, graceful: bool) -> None:
        for task in self._in_flight:
            task.cancel()

    async def close(self) -> None:
        if self._runner:
            await self._runner.cleanup()

    async def _handle(self, request: web.BaseRequest) -> web.Response:
        if (route := self._routes.get(request.path)) is None:
            return web.Response(status=404, text="this operator has no such webhook: apply its configurations anew\n")
        task, began = asyncio.create_task(self._respond(request, route), name=request.path), time.perf_counter()
        self._in_flight.add(task)
        try:
            with self._metrics.in_flight.labels(request.path).track_inprogress():
                response = await task
        finally:
            self._in_flight.discard(task)
        self._metrics.latency.labels(request.path).observe(time.perf_counter() - began)
        self._metrics.requests.labels(request.path, response.status).inc()
        if self._is_leaving or response.status != 200:
            response.force_close()  # so that the next call finds another replica, and an unread body goes nowhere
        return response

    async def _respond(self, request: web.BaseRequest, route: Route) -> web.Response:
        if request.method != "POST":
            return web.Response(status=405, text="a review is sent with POST\n", headers={"Allow": "POST"})
        try:
            if (body := await _read(request, route.max_bytes)) is None:
                return web.Response(status=413, text=f"a review may have at most {route.max_bytes // 2**20} MiB\n")
            return web.Response(body=await route.answer(body), content_type="application/json")
        except MalformedReview as error:
            return web.Response(status=400, text=f"{error}\n")


async def _read(request: web.BaseRequest, max_bytes: int) -> bytes | None:
    if (request.content_length or 0) > max_bytes:
        return None
    body = bytearray()
    try:
        async with asyncio.timeout(_READ_TIMEOUT):
            async for chunk in request.content.iter_any():
                body += chunk
                if len(body) > max_bytes:
                    return None
    except (TimeoutError, ConnectionError, web.RequestPayloadError):
        raise MalformedReview("the body did not arrive whole") from None
    return bytes(body)
