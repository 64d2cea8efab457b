"""The Lease of a process that names none. Its name is fixed, so that it never changes between two releases.

Two operators in one namespace would then share it, and one would wait for ever. So the holder says what it works on.
"""

import hashlib
from typing import NamedTuple

import msgspec

from trimtab.kubeapi.builtin.coordination_v1 import Lease
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.errors import ConfigError, Forbidden, NotFound

DEFAULT_ID = "trimtab"
_ANNOTATION = "trimtab.dev/work"


class Work(NamedTuple):
    reconcilers: list[str]
    namespaces: list[str]  # empty for all
    selector: str

    def note_on(self, lease: Lease) -> None:
        lease.metadata.annotations[_ANNOTATION] = msgspec.json.encode(self).decode()

    def require_shared_with(self, held: Lease) -> None:
        try:
            theirs = msgspec.json.decode(held.metadata.annotations.get(_ANNOTATION, ""), type=Work)
        except msgspec.DecodeError:
            return
        apart = self.namespaces and theirs.namespaces and set(self.namespaces).isdisjoint(theirs.namespaces)
        if apart or self.selector != theirs.selector or set(self.reconcilers).isdisjoint(theirs.reconcilers):
            raise ConfigError(
                f"the Lease {DEFAULT_ID} is held by a process with other reconcilers, namespaces or another selector: "
                "give this one a --leader-election-id of its own or, if it replaces that one, "
                f"pass --leader-election-id {DEFAULT_ID}"
            )

    async def require_no_earlier_lease(self, client: Client) -> None:
        """0.1.0 derived the name from the work. Its Pods and ours must not each elect a leader."""
        name = "trimtab-" + hashlib.sha256(repr(tuple(self)).encode()).hexdigest()[:10]
        try:
            await client.get(Lease, name)
        except (NotFound, Forbidden):
            return
        raise ConfigError(f"this operator already has the Lease {name}: pass --leader-election-id {name}")
