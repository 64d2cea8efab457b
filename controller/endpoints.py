"""Binds a manager's pages to their addresses. Endpoints with the same address share a server."""

import contextlib
import os
from collections.abc import AsyncIterator, Iterable
from typing import NamedTuple

import structlog

from trimtab.controller.addresses import DEFAULT_WHY_ADDRESS
from trimtab.kubeapi.errors import ConfigError
from trimtab.metrics.server import Routes, serve


class Endpoint(NamedTuple):
    name: str
    address: str  # "0" is off
    routes: Routes


@contextlib.asynccontextmanager
async def serve_endpoints(endpoints: Iterable[Endpoint]) -> AsyncIterator[None]:
    servers: dict[str, Endpoint] = {}
    for endpoint in endpoints:
        if endpoint.address != "0":
            first = servers.get(endpoint.address, endpoint)
            servers[endpoint.address] = first._replace(routes={**first.routes, **endpoint.routes})
    async with contextlib.AsyncExitStack() as stack:
        for name, address, routes in servers.values():
            flag = f"--{name}-bind-address"
            try:
                await stack.enter_async_context(serve(address, routes))
            except ValueError as error:
                raise ConfigError(f"{flag}: {error}") from None
            except OSError as error:
                cause = os.strerror(error.errno).lower() if error.errno and error.errno > 0 else "no such host"
                problem = f"cannot listen on {address}: {cause}. Choose another {flag}, or 0 to turn it off"
                if (name, address) != ("why", DEFAULT_WHY_ADDRESS):
                    raise ConfigError(problem) from None
                # Nobody asked for it, so a second controller on this machine should start all the same.
                structlog.get_logger().warning("`trimtab why` cannot reach this process", error=problem)
        yield
