"""Binds a manager's pages to their addresses. Endpoints with the same address share a server."""

import contextlib
from collections.abc import Iterable
from typing import NamedTuple

from trimtab.controller.observe.addresses import DEFAULT_WHY_ADDRESS
from trimtab.controller.parts import Part
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.log import Log
from trimtab.metrics.server import Routes, cannot_listen, serve


class Endpoint(NamedTuple):
    name: str
    address: str  # "0" is off
    routes: Routes


class Endpoints(Part):
    name = "endpoints"

    def __init__(self, endpoints: Iterable[Endpoint]) -> None:
        self._stack = contextlib.AsyncExitStack()
        self._servers: dict[str, Endpoint] = {}
        for endpoint in endpoints:
            if endpoint.address != "0":
                first = self._servers.get(endpoint.address, endpoint)
                self._servers[endpoint.address] = first._replace(routes={**first.routes, **endpoint.routes})

    async def start(self) -> None:
        for name, address, routes in self._servers.values():
            flag = f"--{name}-bind-address"
            try:
                await self._stack.enter_async_context(serve(address, routes))
            except ValueError as error:
                raise ConfigError(f"{flag}: {error}") from None
            except OSError as error:
                problem = f"{cannot_listen(address, error)}. Choose another {flag}, or 0 to turn it off"
                if (name, address) != ("why", DEFAULT_WHY_ADDRESS):
                    raise ConfigError(problem) from None
                # Nobody asked for it, so a second controller on this machine should start all the same.
                Log().warning("`trimtab why` cannot reach this process", error=problem)

    async def close(self) -> None:
        await self._stack.aclose()
