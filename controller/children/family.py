"""`Family`: what the code that keeps children knows of one run in one cluster."""

import msgspec

from trimtab.controller.access.bound_watches import BoundWatch, BoundWatches
from trimtab.controller.observe.events import Subject
from trimtab.controller.run.reading import require_readable
from trimtab.controller.run.run import Run
from trimtab.controller.run.run_link import depend_on
from trimtab.informers.informer import Informer
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import NotFound
from trimtab.kubeapi.resources import Key, Kind, Object
from trimtab.kubeapi.stored import Projection, Stored

UNWATCHED_RETRY = 30.0  # for an obstacle whose removal no watch would report


class Family(msgspec.Struct, frozen=True):
    run: Run
    parent: Subject  # the reconciled object
    managers: tuple[str, ...]  # the reconciler's name, and then its obsolete field managers
    watches: BoundWatches
    connection: Connection
    primary: BoundWatch
    home: Connection  # to the reconciled object's cluster

    def cached(self, kind: Kind, key: Key) -> tuple[Stored, BoundWatch, Informer] | None:
        for bound, informer in self.watches.for_write(kind, key.namespace):
            require_readable(self.run, self.watches, bound, informer)
            if stored := informer.store.get(*key):
                return stored, bound, informer
        return None

    def would_cache(self, kind: Kind, namespace: str, labels: dict[str, str]) -> bool:
        return any(bound.selector.matches(labels) for bound, _ in self.watches.for_write(kind, namespace))

    def depend_on(self, kind: Kind, key: Key, model: type[Object] | None) -> None:
        for bound, informer in self.watches.for_write(kind, key.namespace):
            depend_on(self.run, self.watches, key, model, bound, informer)

    async def live(self, kind: Kind, key: Key) -> Stored | None:
        """With its managedFields."""
        resource = await self.connection.discovery.resolve(kind.api_version, kind.name)
        try:
            return await self.connection.get(resource, key, Projection(managed_fields=True))
        except NotFound:
            return None
