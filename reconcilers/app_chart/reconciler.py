"""One pass over an App: the checks, the values, the tarball and the writes, in that order."""

import contextlib
from collections.abc import AsyncIterator
from datetime import timedelta

from trimtab.controller import Blocked, Context, Grant, Reconciler, Requeue, Watch
from trimtab.kubeapi import DecodeError, Key
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Namespace, Secret
from trimtab.reconcilers.app_chart import checks, inputs, limits, names, repositories, rivals, whereabouts
from trimtab.reconcilers.app_chart.dependencies import plan_pause
from trimtab.reconcilers.app_chart.index_cache import open_index_cache
from trimtab.reconcilers.app_chart.kinds import App, Catalog, Chart, HelmRelease, Rival
from trimtab.reconcilers.app_chart.leaving import Leaver
from trimtab.reconcilers.app_chart.merger import Merger
from trimtab.reconcilers.app_chart.outcomes import CORDONED, Outcome, Postponed, status_from
from trimtab.reconcilers.app_chart.resolving import Resolver
from trimtab.reconcilers.app_chart.settings import Settings
from trimtab.reconcilers.app_chart.shares import Shares
from trimtab.reconcilers.app_chart.target import Target


class AppChartReconciler(Reconciler[App]):
    supports_dry_run = True
    name = names.FIELD_MANAGER
    settings: Settings
    watch = Watch(App, verbs=("patch",))  # an App owns nothing, so it needs no right to `apps/finalizers`
    finalizer = names.FINALIZER
    obsolete_finalizers = names.OBSOLETE_FINALIZERS
    concurrency = 32  # so that slow index hosts and a few hung clusters, at their limits, still leave some workers

    def __init__(self, settings: Settings | None = None) -> None:
        super().__init__(settings)
        home = self.settings.chart_namespace
        self.selector = self.settings.selector
        self.reads = (
            Watch(Rival, indexes={rivals.INDEX: rivals.filed_under}),
            Watch(Catalog, prerequisite=True),
            Watch(HelmRelease, versions=("v2", "v2beta2", "v2beta1"), optional=True),
            Watch(Namespace, metadata_only=True),
            Watch(ConfigMap, lazy=True),
            Watch(Secret, lazy=True),
        )
        self.writes = (
            Watch(Chart, namespace=home, managed_fields=True, prerequisite=True),
            Grant(ConfigMap, ("create", "patch", "delete"), namespace=home),
            Grant(Secret, ("create", "patch", "delete"), namespace=home),
        )
        self.remote_kinds = (
            Watch(Chart, namespace=home, managed_fields=True),
            Watch(ConfigMap, namespace=home, lazy=True),
            Watch(Secret, namespace=home, lazy=True),
            Grant(Namespace, ("create",)),
        )

    @contextlib.asynccontextmanager
    async def lifespan(self) -> AsyncIterator[None]:
        self._merger = Merger(self.enqueue)
        # The runtime bounds the workers of one server, but a tenant can name any number of servers.
        self._abroad = Shares(max(1, self.concurrency // 2), self.enqueue)
        async with open_index_cache(self.settings, self.enqueue) as self._indexes:
            yield

    def ignores(self, app: App) -> bool:
        return app.metadata.annotations.get(names.APP_PAUSED) == "true"

    async def reconcile(self, app: App, ctx: Context) -> Requeue | None:
        try:
            return await self._converge(app, ctx, Resolver(self._indexes, app, ctx.memo))
        except Outcome as outcome:
            before, app.status = app.status, outcome.as_status()
            if outcome.status == CORDONED:
                return _soonest(outcome.retry_after)
            is_new = before.release != app.status.release
            raise Blocked(outcome.reason, outcome.message, retry_after=outcome.retry_after, emit_event=is_new) from None
        except Postponed as postponed:
            return _soonest(postponed.retry_after)
        except DecodeError as error:
            raise Blocked("InvalidObject", str(error)) from None

    async def _converge(self, app: App, ctx: Context, resolver: Resolver) -> Requeue | None:
        settings = self.settings
        if cordon := checks.cordon(app, ctx.now()):
            raise cordon
        limits.check_app(app)
        checks.check_claimed_namespace(app)
        catalog = await inputs.read_catalog(ctx, app, settings)
        checks.check_name(app)
        checks.check_target_namespace(app, settings)
        await inputs.check_rivals(ctx, app)
        sources = await inputs.read_sources(ctx, app, catalog, settings)
        target = Target(await inputs.connect(ctx, app, settings), app, settings)
        with self._share(app):
            existing = await target.read()
        existing.check(app, sources)

        texts = {kind: await self._merger.merge(layers, _key(app), ctx.memo) for kind, layers in sources.items()}
        del sources  # they may be large, and the rest of the pass may wait for slow servers
        rotation = repositories.plan_rotation(catalog, existing.chart, ctx.now(), settings.repository_switch_interval)
        tarball = await resolver.resolve(catalog, rotation.order, settings.index_ttl)
        if existing.chart and existing.chart.metadata.deletion_timestamp:
            return None

        unready = await inputs.unready_dependencies(ctx, app)
        pause = plan_pause(app, existing.chart, unready, ctx.now(), settings.dependency_wait_timeout)
        leaver = Leaver(app, ctx, settings)
        with self._share(app):
            await leaver.note_cluster()
            chart, uids = await target.write(
                existing, texts, tarball, rotation.annotations(tarball) | pause.annotations
            )
            if pause.gives_up:
                ctx.event("DependencyWaitTimedOut", f"Stopped waiting for {', '.join(unready)}", type="Warning")
            app.status = status_from(chart)
            await leaver.leave_former_clusters(uids)
        return _soonest(rotation.retry_after, pause.retry_after)

    async def finalize(self, app: App, ctx: Context) -> Requeue | None:
        if checks.cordon(app, ctx.now()):
            return None
        try:
            with self._share(app):
                await Leaver(app, ctx, self.settings).leave_all_clusters()
        except Postponed as postponed:
            return _soonest(postponed.retry_after)
        return None

    def _share(self, app: App) -> contextlib.AbstractContextManager[None]:
        is_abroad = whereabouts.current(app) or whereabouts.former(app)
        return self._abroad.take(_key(app)) if is_abroad else contextlib.nullcontext()


def _key(app: App) -> Key:
    return Key(app.metadata.namespace, app.metadata.name)


def _soonest(*delays: timedelta | None) -> Requeue | None:
    given = [delay for delay in delays if delay is not None]
    return Requeue(after=min(given)) if given else None
