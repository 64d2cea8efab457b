"""One shared watch: its reflector, its store, and those who read it."""

from collections.abc import Callable

from trimtab.informers.bodies import Bodies
from trimtab.informers.copies import Copies
from trimtab.informers.health import State
from trimtab.informers.pacing import Pacing
from trimtab.informers.reflector import Reflector
from trimtab.informers.spec import WatchSpec
from trimtab.informers.store import Store
from trimtab.informers.tracking import Change, Subscribers, Topic
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import KindNotServed, NotFound
from trimtab.kubeapi.resources import Key
from trimtab.kubeapi.stored import Projection, Stored
from trimtab.kubeapi.writes import WriteResult


class Informer:
    def __init__(
        self, connection: Connection, spec: WatchSpec, on_health: Callable[[], None], pacing: Pacing, copies: Copies
    ) -> None:
        self.spec = spec
        self.handlers: list[Callable[[Change], None]] = []
        self.store = Store(self._changed)
        self.subscribers = Subscribers(spec.kind, self._abandoned, self.store.labels)
        self.bodies = Bodies(self.subscribers, self.fetch)
        self.copies = copies
        self.reflector = Reflector(connection, spec, self.store, self._health_changed, pacing)
        self.health = self.reflector.health
        self.started = False
        self._connection = connection
        self._on_health = on_health
        self._last_seen = self._standing()
        self._lists_seen = 0

    @property
    def is_readable(self) -> bool:
        """Whether the store may be acted on: it is filled, its watch works, and nothing says that it may be stale."""
        return self.health.is_readable

    @property
    def is_absent(self) -> bool:
        """Whether the kind is known not to be served, so that there are no objects."""
        return self.health.is_absent

    @property
    def problem(self) -> str:
        """Why it is not readable."""
        if self.health.needs_check and self.health.state is not State.SYNCING and not self.health.is_failing:
            return f"the cache of {self.spec} is being checked against the API server"
        return self.health.problem or f"the cache of {self.spec} is still being filled"

    async def fetch(self, key: Key) -> Stored:
        """The whole object from the server, in the version that is watched."""
        if self.reflector.collection is None:
            raise KindNotServed(f"{self.spec.kind} is no longer served")
        projection = Projection(managed_fields=self.spec.projection.managed_fields)
        return await self._connection.get(self.reflector.collection.resource, key, projection)

    async def take_write(self, result: WriteResult) -> None:
        """Show at once what one of this process's writes, to this kind and namespace, has done."""
        spec, collection, merger = self.spec, self.reflector.collection, self.reflector.merger
        if collection is None or spec.name not in ("", result.key.name):
            return
        if result.gone:
            merger.deleted(result.key, result.uid)
            return
        if result.returned_object and collection.resource.api_version == result.write.resource.api_version:
            stored = result.stored(spec.projection)
        else:
            try:  # only the server can convert between versions, or tell what a subresource changed
                stored = await self._connection.get(collection.resource, result.key, spec.projection)
            except NotFound:
                merger.deleted(result.key, result.uid)
                return
            except KindNotServed:
                return  # the reflector is about to list another version
        merger.written(stored, inside=spec.selector.matches(stored.labels))

    def has_passed(self, stored: Stored) -> bool:
        """Whether this state of an object belongs in the store, and the watch has got beyond it."""
        return self.spec.selector.matches(stored.labels) and self.reflector.merger.has_passed(stored.version)

    async def has_caught_up(self) -> bool:
        """Whether the store has just what the server has now. It costs a list."""
        collection = self.reflector.collection
        if collection is None or self.health.state is not State.SYNCED:
            return self.health.state is not State.SYNCING
        if self.health.needs_check and not self.health.is_failing:
            return False
        pages = collection.identities(self._connection.transport)
        live = {Key(found.namespace, found.name): found.resource_version async for page, _ in pages for found in page}
        return live == {stored.key: stored.version for stored in self.store.scan()}

    def _changed(self, change: Change) -> None:
        old, new = change.old, change.new
        if old:
            self.copies.forget(old.uid)
        if old and (new is None or new.uid != old.uid):
            self.bodies.drop(change.namespace, change.name)
        for handler in self.handlers:
            handler(change)
        self.subscribers.notify(change)

    def _abandoned(self, topic: Topic) -> None:
        if topic.by == "name":
            self.bodies.drop(topic.namespace, topic.value or "")

    def _standing(self) -> tuple[State, bool, bool, bool]:
        return self.health.state, self.health.is_failing, self.is_readable, self.is_absent

    def _health_changed(self) -> None:
        if self._lists_seen != self.health.lists:
            self._lists_seen = self.health.lists
            self.bodies.clear()  # after an etcd restore, a higher version is not a newer one
        if self._last_seen != (standing := self._standing()):
            self._last_seen = standing
            self.subscribers.notify_state()
        self._on_health()
