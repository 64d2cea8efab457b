"""The other clusters of one controller. Each has its own cache, and lives while some key's last run used it."""

import hashlib
import math

import anyio
import structlog
from anyio.abc import TaskGroup

from trimtab.controller.access import Access
from trimtab.controller.run import Run, current_run
from trimtab.controller.sources import Sources
from trimtab.informers.cache import Cache
from trimtab.informers.informer import Informer
from trimtab.informers.tracking import Subscribers, Topic
from trimtab.kubeapi.auth.untrusted_kubeconfig import untrusted_credentials
from trimtab.kubeapi.connection import Connection


class _Remote:
    def __init__(self, access: Access, cache: Cache) -> None:
        self.sources = Sources(access, cache, self._start)
        self._wanted, self._to_start = anyio.create_memory_object_stream[Informer](math.inf)

    def _start(self, informer: Informer) -> None:
        if not informer.started:
            self._wanted.send_nowait(informer)

    def close(self) -> None:
        self._wanted.close()

    async def run(self, opened_for: str) -> None:
        current_run.set(None)  # this task outlives the run that started it
        structlog.contextvars.bind_contextvars(cluster=f"of {opened_for}")
        cache = self.sources.cache
        async with cache.connection, self._wanted, self._to_start, anyio.create_task_group() as tasks:
            async for informer in self._to_start:
                cache.start([informer], tasks)
            tasks.cancel_scope.cancel()


class RemoteClusters:
    def __init__(self, access: Access, home: Cache, tasks: TaskGroup) -> None:
        self._access = access
        self._home = home
        self._tasks = tasks
        self._remotes: dict[Topic, _Remote] = {}
        self._users = Subscribers("cluster", lambda topic: self._remotes.pop(topic).close())

    @property
    def caches(self) -> list[Cache]:
        return [remote.sources.cache for remote in self._remotes.values()]

    def connect(self, run: Run, kubeconfig: bytes, context: str | None) -> Sources:
        topic = Topic("cluster", context or "", hashlib.sha256(kubeconfig).hexdigest())
        if topic not in self._remotes:
            connection = Connection.from_credentials(untrusted_credentials(kubeconfig, context))
            connection.dry_run = self._home.connection.dry_run
            connection.on_dry_run = self._home.connection.on_dry_run
            connection.transport.before_write = self._home.connection.transport.before_write
            remote = self._remotes[topic] = _Remote(self._access, Cache(connection, self._home.watch_timeout))
            self._tasks.start_soon(remote.run, run.log_fields["object"], name="remote cluster")
        run.state.subscribe(self._users, topic)
        return self._remotes[topic].sources
