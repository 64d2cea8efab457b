"""One pass over an App: the checks, the values, the tarball and the writes, in that order."""

import contextlib
from collections.abc import AsyncIterator
from datetime import timedelta
from weakref import WeakValueDictionary

import anyio

from trimtab.controller import Blocked, CacheUnavailable, Context, Grant, Reconciler, Requeue, Watch
from trimtab.kubeapi import ApiError, DecodeError, Key, KindNotServed, Unreachable
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Namespace, Secret
from trimtab.reconcilers.app_chart import checks, inputs, names, repositories, rivals
from trimtab.reconcilers.app_chart.dependencies import plan_pause
from trimtab.reconcilers.app_chart.index_cache import IndexOf, open_index_cache
from trimtab.reconcilers.app_chart.kinds import App, Catalog, Chart, HelmRelease, Neighbour
from trimtab.reconcilers.app_chart.outcomes import CORDONED, CheckFailed, Outcome, Postponed, status_from
from trimtab.reconcilers.app_chart.repositories import Rotation, Tarball
from trimtab.reconcilers.app_chart.settings import Settings
from trimtab.reconcilers.app_chart.sources import kubeconfig_source
from trimtab.reconcilers.app_chart.target import Target
from trimtab.reconcilers.app_chart.turns import Turns
from trimtab.reconcilers.app_chart.values import Layers, is_quick_to_merge, merged_text

CLEAN_UP_PATIENCE = timedelta(minutes=10)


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
            Watch(Neighbour, indexes={rivals.INDEX: rivals.filed_under}),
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
        self._turns = WeakValueDictionary[Key, Turns]()  # by kubeconfig Secret

    @contextlib.asynccontextmanager
    async def lifespan(self) -> AsyncIterator[None]:
        self._merging = anyio.CapacityLimiter(1)  # more threads would only take more of the GIL from the event loop
        async with open_index_cache(self.settings, self.enqueue) as self._indexes:
            yield

    def ignores(self, app: App) -> bool:
        return app.metadata.annotations.get(names.APP_PAUSED) == "true"

    async def reconcile(self, app: App, ctx: Context) -> Requeue | None:
        try:
            with self._indexes.for_pass(Key(app.metadata.namespace, app.metadata.name), ctx.memo) as index_of:
                return await self._converge(app, ctx, index_of)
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

    async def _converge(self, app: App, ctx: Context, index_of: IndexOf) -> Requeue | None:
        settings = self.settings
        if cordon := checks.cordon(app, ctx.now()):
            raise cordon
        checks.check_claimed_namespace(app)
        catalog = await inputs.read_catalog(ctx, app, settings)
        checks.check_name(app)
        checks.check_target_namespace(app, settings)
        await inputs.check_rivals(ctx, app)
        sources = await inputs.read_sources(ctx, app, catalog, settings)
        target = await self._target(app, ctx)
        existing = await target.read()
        existing.check(app, sources)

        texts = {kind: await self._merge(layers) for kind, layers in sources.items()}
        rotation = repositories.plan_rotation(catalog, existing.chart, ctx.now(), settings.repository_switch_interval)
        tarball = await self._resolve(app, catalog, rotation, index_of)
        if existing.chart and existing.chart.metadata.deletion_timestamp:
            return None

        unready = await inputs.unready_dependencies(ctx, app)
        pause = plan_pause(app, existing.chart, unready, ctx.now(), settings.dependency_wait_timeout)
        chart = await target.write(existing, texts, tarball, rotation.annotations(tarball) | pause.annotations)
        if pause.gives_up:
            ctx.event("DependencyWaitTimedOut", f"Stopped waiting for {', '.join(unready)}", type="Warning")
        app.status = status_from(chart.status)
        return _soonest(rotation.retry_after, pause.retry_after)

    async def _target(self, app: App, ctx: Context) -> Target:
        cluster, kubeconfig = await inputs.connect(ctx, app, self.settings), kubeconfig_source(app)
        turns = self._turns.setdefault(kubeconfig.key, Turns()) if kubeconfig else None
        return Target(cluster, app, self.settings, turns)

    async def _merge(self, layers: Layers) -> bytes:
        if is_quick_to_merge(layers):
            return merged_text(layers)
        return await anyio.to_thread.run_sync(merged_text, layers, limiter=self._merging)

    async def _resolve(self, app: App, catalog: Catalog, rotation: Rotation, index_of: IndexOf) -> Tarball:
        for repository in rotation.order:
            try:
                if repositories.has_index(repository, catalog):
                    return repositories.tarball_from_index(repository, app, await index_of(repository))
                return repositories.tarball_without_index(repository, app, catalog)
            except Outcome as outcome:
                status, message = outcome.status, outcome.message
        raise Outcome(status, message, retry_after=self.settings.index_ttl)

    async def finalize(self, app: App, ctx: Context) -> Requeue | None:
        if checks.cordon(app, ctx.now()):
            return None
        if app.spec.kube_config.in_cluster:
            await (await self._target(app, ctx)).delete()
            return None
        namespace = await ctx.find(Namespace, app.metadata.namespace)
        if namespace and namespace.metadata.deletion_timestamp:
            return None
        try:
            target = await self._target(app, ctx)
        except CheckFailed as failure:
            ctx.log.warning("Releasing the App without cleaning up its cluster", reason=failure.message)
            return None
        return await _clean_up_remote(app, ctx, target)


async def _clean_up_remote(app: App, ctx: Context, target: Target) -> Requeue | None:
    try:
        await target.delete()
    except Postponed as postponed:
        return _soonest(postponed.retry_after)
    except (CacheUnavailable, Unreachable, KindNotServed, ApiError) as error:
        is_syncing = isinstance(error, CacheUnavailable) and error.syncing
        if is_syncing or (isinstance(error, ApiError) and error.code < 500):
            raise
        remaining = CLEAN_UP_PATIENCE - (ctx.now() - (app.metadata.deletion_timestamp or ctx.now()))
        if remaining <= timedelta(0):
            ctx.event("CleanUpSkipped", "The App's cluster is unreachable, so its Chart is left there", type="Warning")
        elif isinstance(error, CacheUnavailable):  # its recovery wakes the App, but the deadline would not
            raise Blocked("ClusterUnreachable", str(error), retry_after=remaining) from None
        else:
            raise
    return None


def _soonest(*delays: timedelta | None) -> Requeue | None:
    given = [delay for delay in delays if delay is not None]
    return Requeue(after=min(given)) if given else None
