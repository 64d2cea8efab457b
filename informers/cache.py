"""The shared cache of one cluster: an informer for each distinct watch, kept in step with this process's writes."""

from collections.abc import Callable, Iterable

import anyio
from anyio.abc import TaskGroup

from trimtab.informers.copies import Copies
from trimtab.informers.informer import Informer
from trimtab.informers.pacing import DEFAULT_WATCH_TIMEOUT, Pacing
from trimtab.informers.spec import WatchSpec
from trimtab.kubeapi.chain import AfterWrite
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.writes import WriteResult

_CATCH_UP_PATIENCE = 3.0  # seconds without news of any informer


class Cache:
    def __init__(self, connection: Connection, watch_timeout: int = DEFAULT_WATCH_TIMEOUT) -> None:
        self.connection = connection
        self.on_health: list[Callable[[], None]] = []
        self.watch_timeout = watch_timeout
        self.copies = Copies()
        self._pacing = Pacing(watch_timeout)
        self._informers: dict[WatchSpec, Informer] = {}
        self._by_place: dict[tuple[str, str, str], list[Informer]] = {}  # by group, kind and namespace
        self._health_changed = anyio.Event()
        connection.add(AfterWrite(self._merge_write))

    @property
    def informers(self) -> list[Informer]:
        return [informer for informer in self._informers.values() if informer.started]

    def informer(self, spec: WatchSpec) -> Informer:
        if spec not in self._informers:
            informer = self._informers[spec] = Informer(self.connection, spec, self._notify, self._pacing, self.copies)
            self._by_place.setdefault((spec.group, spec.kind, spec.namespace), []).append(informer)
        return self._informers[spec]

    def start(self, informers: Iterable[Informer], tasks: TaskGroup) -> None:
        for informer in informers:
            if not informer.started:
                informer.started = True
                self._pacing.watches += 1
                tasks.start_soon(informer.reflector.run, name=f"watch {informer.spec}")

    async def wait_until(self, condition: Callable[[], bool]) -> None:
        """Wait for a condition on the informers' health."""
        while not condition():
            await self._health_changed.wait()

    async def catch_up(self) -> None:
        """From this call on, no informer is readable before it has all that the server had stored at the call.

        It waits for them, but not for one that fails or takes long. That one becomes readable when it has caught up.
        """
        informers = self.informers
        for informer in informers:
            informer.reflector.catch_up()
        for informer in informers:
            while not (informer.is_readable or informer.is_absent or informer.health.is_failing):
                with anyio.move_on_after(_CATCH_UP_PATIENCE) as waiting:
                    await self._health_changed.wait()
                if waiting.cancelled_caught:
                    return

    def _notify(self) -> None:
        self._health_changed.set()
        self._health_changed = anyio.Event()
        for listener in self.on_health:
            listener()

    async def _merge_write(self, result: WriteResult) -> None:
        if result.write.dry_run:
            return
        namespace = result.key.namespace
        for scope in (namespace, "") if namespace else ("",):
            for informer in self._by_place.get((*result.write.resource.group_kind, scope), ()):
                await informer.take_write(result)
