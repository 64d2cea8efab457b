"""Takes an App's objects out of the clusters that it has left, and out of every cluster when it is deleted."""

from collections.abc import Set
from datetime import datetime, timedelta

from trimtab.controller import Blocked, CacheUnavailable, Context
from trimtab.kubeapi import ApiError, KindNotServed, Unreachable
from trimtab.kubeapi.builtin.core_v1 import Namespace
from trimtab.reconcilers.app_chart import inputs, whereabouts
from trimtab.reconcilers.app_chart.kinds import App
from trimtab.reconcilers.app_chart.outcomes import CheckFailed
from trimtab.reconcilers.app_chart.settings import Settings
from trimtab.reconcilers.app_chart.target import Target
from trimtab.reconcilers.app_chart.whereabouts import Place

CLEAN_UP_PATIENCE = timedelta(minutes=10)


class Leaver:
    """For one pass."""

    def __init__(self, app: App, ctx: Context, settings: Settings) -> None:
        self._app = app
        self._ctx = ctx
        self._settings = settings

    async def note_cluster(self) -> None:
        """Before anything is written there, so that a crash cannot leave objects that nothing leads to."""
        await self._record(whereabouts.former(self._app))

    async def leave_former_clusters(self, in_use: Set[str]) -> None:
        """`in_use` are the uids of the objects just written: two kubeconfigs may lead to one cluster."""
        if not self._app.spec.kube_config.in_cluster:
            await self._home().delete_left_behind(in_use)
        places = [whereabouts.left(place, self._ctx.now()) for place in whereabouts.former(self._app)]
        await self._record(places)
        while places:
            await self._leave(places[0], places[0].left_at, in_use)
            del places[0]
            await self._record(places)

    async def leave_all_clusters(self) -> None:
        app, here = self._app, whereabouts.current(self._app)
        await (self._home().delete_left_behind(set(), live=True) if here else self._home().delete())
        if not (places := [*filter(None, [here]), *whereabouts.former(app)]):
            return
        namespace = await self._ctx.find(Namespace, app.metadata.namespace)
        if not (namespace and namespace.metadata.deletion_timestamp):
            for place in places:
                await self._leave(place, app.metadata.deletion_timestamp, set())

    def _home(self) -> Target:
        return Target(self._ctx, whereabouts.pointed_at(self._app, None), self._settings)

    async def _record(self, earlier: list[Place]) -> None:
        before = dict(self._app.metadata.annotations)
        whereabouts.record(self._app, earlier)
        if self._app.metadata.annotations != before:
            await self._ctx.update(self._app)

    async def _leave(self, place: Place, since: datetime | None, in_use: Set[str]) -> None:
        """Returns once the objects are gone or given up. Otherwise it raises what has the pass retried."""
        ctx, app = self._ctx, whereabouts.pointed_at(self._app, place)
        try:
            target = Target(await inputs.connect(ctx, app, self._settings), app, self._settings)
        except CheckFailed as failure:
            ctx.log.warning("Leaving a cluster without cleaning it up", reason=failure.message)
            return
        try:
            if place.is_same(whereabouts.current(self._app)):
                await target.delete()
            else:
                await target.delete_left_behind(in_use, live=True)
        except (CacheUnavailable, Unreachable, KindNotServed, ApiError) as error:
            is_syncing = isinstance(error, CacheUnavailable) and error.syncing
            if is_syncing or (isinstance(error, ApiError) and error.code < 500):
                raise
            remaining = CLEAN_UP_PATIENCE - (ctx.now() - (since or ctx.now()))
            if remaining <= timedelta(0):
                cluster = f"The cluster of Secret {place.namespace}/{place.secret}"
                ctx.event("CleanUpSkipped", f"{cluster} is unreachable, so the Chart is left there", type="Warning")
            elif isinstance(error, CacheUnavailable):  # its recovery wakes the App, but the deadline would not
                raise Blocked("ClusterUnreachable", str(error), retry_after=remaining) from None
            else:
                raise
