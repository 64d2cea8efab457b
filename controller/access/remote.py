"""The other clusters of one controller. Each has its own cache, and lives while some key's last run used it."""

import contextvars
import hashlib
import math

import anyio
import structlog

from trimtab.controller.access.bound_watches import BoundWatches
from trimtab.controller.access.cluster_access import ClusterAccess
from trimtab.controller.access.server_shares import ServerShare, ServerShares
from trimtab.controller.run.run import Run
from trimtab.controller.shared import Shared
from trimtab.informers.cache import Cache
from trimtab.informers.informer import Informer
from trimtab.informers.tracking import Subscribers, Topic
from trimtab.kubeapi.auth.untrusted_kubeconfig import untrusted_credentials
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.log import Log

MAX_RESPONSE_BYTES = 16 * 2**20


class Remote:
    def __init__(self, access: ClusterAccess, cache: Cache, share: ServerShare) -> None:
        self.watches = BoundWatches(access, cache, self._start)
        self.share = share
        self._wanted, self._to_start = anyio.create_memory_object_stream[Informer](math.inf)

    def _start(self, informer: Informer) -> None:
        if not informer.started:
            self._wanted.send_nowait(informer)

    def close(self) -> None:
        self._wanted.close()

    async def run(self, opened_for: str) -> None:
        structlog.contextvars.bind_contextvars(cluster=f"of {opened_for}")
        cache = self.watches.cache
        try:
            async with cache.connection, self._wanted, self._to_start, anyio.create_task_group() as tasks:
                async for informer in self._to_start:
                    cache.start([informer], tasks)
                tasks.cancel_scope.cancel()
        except Exception as error:  # what a tenant's server brings about must not end the manager
            Log().error("The cache of another cluster failed", error)


class RemoteClusters:
    def __init__(self, access: ClusterAccess, workers: int, shared: Shared) -> None:
        self._access = access
        self._shared = shared
        self._shares = ServerShares(workers)
        self._remotes: dict[Topic, Remote] = {}
        self._users = Subscribers("cluster", lambda topic: self._remotes.pop(topic).close())
        self._outside_runs = contextvars.copy_context()

    @property
    def caches(self) -> list[Cache]:
        return [remote.watches.cache for remote in self._remotes.values()]

    def connect(self, run: Run, kubeconfig: bytes, context: str | None) -> Remote:
        state, shared = run.state, self._shared
        topic = Topic("cluster", context or "", hashlib.sha256(kubeconfig).hexdigest())
        if topic not in self._remotes:
            connection = Connection.from_credentials(untrusted_credentials(kubeconfig, context))
            connection.transport.max_response_bytes = MAX_RESPONSE_BYTES
            share = self._shares.of(connection.server)
            remote = self._remotes[topic] = Remote(self._access, Cache(connection, shared.cache.watch_timeout), share)
            connection.add(share, *shared.remote_links)
            self._outside_runs.run(lambda: shared.tasks.start_soon(remote.run, run.log_fields["object"]))
        state.subscribe(self._users, topic)
        run.clusters.append(self._remotes[topic].watches)
        return self._remotes[topic]
