"""Fails the start when nothing answers at the server's address, which is more often a mistake than an outage."""

import contextlib

from trimtab.controller.parts import Part
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import ApiError, ConfigError, Unreachable


class FirstContact(Part):
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    async def start(self) -> None:
        try:
            with contextlib.suppress(ApiError):  # it is there; the informers will retry, and say what is wrong
                await self._connection.transport.request("GET", "/version", timeout=10)
        except Unreachable as error:
            raise ConfigError(f"{error}. Check that the cluster is up, and --kubeconfig and --context") from None
