"""One shared watch: its reflector, its store, and those who read it."""

from collections.abc import Callable

from trimtab.informers.bodies import Bodies
from trimtab.informers.reflector import Reflector, State, WatchSpec
from trimtab.informers.store import Store
from trimtab.informers.tracking import Change, Subscribers, Topic
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import KindNotServed
from trimtab.kubeapi.resources import Key
from trimtab.kubeapi.stored import Projection, Stored


class Informer:
    def __init__(
        self, connection: Connection, spec: WatchSpec, on_health: Callable[[], None], watch_timeout: int
    ) -> None:
        self.spec = spec
        self.handlers: list[Callable[[Change], None]] = []
        self.subscribers = Subscribers(spec.kind, self._abandoned)
        self.bodies = Bodies(self.subscribers, self.fetch)
        self.store = Store(self._changed)
        self.reflector = Reflector(connection, spec, self.store, self._health_changed, watch_timeout)
        self.health = self.reflector.health
        self.started = False
        self._connection = connection
        self._on_health = on_health
        self._last_seen = (State.SYNCING, False, 0)

    async def fetch(self, key: Key) -> Stored:
        """The whole object from the server, in the version that is watched."""
        if self.reflector.collection is None:
            raise KindNotServed(f"{self.spec.kind} is no longer served")
        projection = Projection(managed_fields=self.spec.projection.managed_fields)
        return await self._connection.get(self.reflector.collection.resource, key, projection)

    def has_passed(self, stored: Stored) -> bool:
        """Whether this state of an object belongs in the store, and the watch has got beyond it."""
        return self.spec.selector.matches(stored.labels) and self.reflector.overlay.has_passed(stored.version)

    async def has_caught_up(self) -> bool:
        """Whether the store has just what the server has now. It costs a list."""
        collection = self.reflector.collection
        if collection is None or self.health.state is not State.SYNCED:
            return self.health.state is not State.SYNCING
        pages = collection._replace(projection=Projection(metadata_only=True)).pages(self._connection.transport)
        live = {stored.key: stored.version async for page, _ in pages for stored in page}
        return live == {stored.key: stored.version for stored in self.store.scan()}

    def _changed(self, change: Change) -> None:
        old, new = change.old, change.new
        if old and (new is None or new.uid != old.uid):
            self.bodies.drop(change.namespace, change.name)
        for handler in self.handlers:
            handler(change)
        self.subscribers.notify(change)

    def _abandoned(self, topic: Topic) -> None:
        if topic.by == "name":
            self.bodies.drop(topic.namespace, topic.value or "")

    def _health_changed(self) -> None:
        seen = (self.health.state, self.health.is_failing, self.health.lists)
        if seen[2] != self._last_seen[2]:
            self.bodies.clear()  # after an etcd restore, a higher version is not a newer one
        if seen[:2] != self._last_seen[:2]:
            self.subscribers.notify_state()
        self._last_seen = seen
        self._on_health()
