"""Objects that have left a reconciler's selector and still have its finalizer, so that their deletion needs it."""

from trimtab.controller.access.bound_watches import BoundWatch
from trimtab.controller.access.reconciler_access import ReconcilerAccess
from trimtab.informers.informer import Informer
from trimtab.kubeapi.errors import NotFound
from trimtab.kubeapi.resources import Key
from trimtab.kubeapi.stored import Stored, lifecycle_of


class Leavers:
    """No selector can ask for a finalizer, so this watches the metadata of the whole kind, within the shard."""

    def __init__(self, declared: ReconcilerAccess, bound: BoundWatch) -> None:
        self.bound = bound
        self._declared = declared

    def get(self, key: Key) -> Stored | None:
        informer = self.bound.informer_for(key.namespace)
        header = informer.store.get(*key) if informer else None
        return header if header and self.has_left(header) else None

    def has_left(self, stored: Stored) -> bool:
        return not self.is_selected(stored) and self.has_our_finalizer(stored)

    def is_selected(self, stored: Stored) -> bool:
        return self._declared.primary.selector.matches(stored.labels)

    def has_our_finalizer(self, stored: Stored) -> bool:
        if b'"finalizers"' not in stored.raw:
            return False
        return any(name in self._declared.finalizers for name in lifecycle_of(stored).finalizers or ())

    async def whole(self, informer: Informer, key: Key, uid: str) -> Stored | None:
        """From the server, so that another instance's claim on it is seen."""
        try:
            live = await informer.fetch(key)
        except NotFound:
            return None
        return live if live.uid == uid and self.has_left(live) and self.bound.selector.matches(live.labels) else None
