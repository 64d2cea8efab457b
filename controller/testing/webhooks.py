"""The webhooks that one test has registered."""

import itertools
from collections.abc import Sequence
from typing import Any

from trimtab.controller.manager import Manager
from trimtab.controller.webhooks.hooks import Hooks
from trimtab.controller.webhooks.registration import Registration
from trimtab.kubeapi.client import Client


class Registrations:
    def __init__(self, client: Client, prefix: str) -> None:
        self._client = client
        self._names = (f"{prefix}-{number}" for number in itertools.count(1))
        self._served: dict[Manager, Registration] = {}
        self._unserved: list[Registration] = []  # their managers were killed, or have not started

    async def prepare(self, hooks: Hooks, options: dict[str, Any]) -> Registration:
        await self._remove_unserved()
        registration = Registration(self._client, hooks, next(self._names), options)
        self._unserved.append(registration)
        await registration.add_conversion()
        return registration

    async def complete(self, manager: Manager, registration: Registration, namespaces: str | Sequence[str]) -> None:
        self._unserved.remove(registration)
        self._served[manager] = registration
        await registration.add_admission([namespaces] if isinstance(namespaces, str) else namespaces)

    def abandon(self, manager: Manager) -> None:
        if registration := self._served.pop(manager, None):
            self._unserved.append(registration)

    async def remove(self, manager: Manager) -> None:
        if registration := self._served.pop(manager, None):
            await self._remove(registration)

    async def remove_all(self) -> None:
        for manager in list(self._served):
            self.abandon(manager)
        await self._remove_unserved()

    async def _remove_unserved(self) -> None:
        while self._unserved:
            await self._remove(self._unserved.pop())

    async def _remove(self, registration: Registration) -> None:
        """A CRD has one conversion webhook, which passes to another replica if there is one."""
        for other in self._served.values():
            await other.add_conversion()
        await registration.remove(keeping={crd for other in self._served.values() for crd in other.crds})
