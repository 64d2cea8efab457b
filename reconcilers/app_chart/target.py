"""Reads, writes and deletes an App's Chart and values objects, in whichever cluster holds them.

Objects are created, or updated on the condition of their version, and never applied: so a pass that has read a stale
cache, or that loses a race for the name, fails and cannot take over another App's object.
"""

import contextlib
from collections.abc import Mapping, Set
from typing import TypeVar

from trimtab.controller import Cluster
from trimtab.kubeapi import AlreadyExists, Conflict, NotFound, ObjectMeta, Resource
from trimtab.kubeapi.builtin.core_v1 import Namespace
from trimtab.reconcilers.app_chart import names
from trimtab.reconcilers.app_chart.chart import set_metadata, set_spec
from trimtab.reconcilers.app_chart.dependencies import lift_dependency_pause
from trimtab.reconcilers.app_chart.kinds import App, Chart
from trimtab.reconcilers.app_chart.ownership import Existing, chart_name, is_claimed, mark, values_name
from trimtab.reconcilers.app_chart.repositories import Tarball
from trimtab.reconcilers.app_chart.settings import Settings
from trimtab.reconcilers.app_chart.sources import VALUES_KINDS, ValuesKind, ValuesObject
from trimtab.reconcilers.app_chart.values import fill

ResourceT = TypeVar("ResourceT", bound=Resource)


class Target:
    def __init__(self, cluster: Cluster, app: App, settings: Settings) -> None:
        self._cluster = cluster
        self._app = app
        self._namespace = settings.chart_namespace
        self._chart_name = chart_name(app, settings)

    async def read(self) -> Existing:
        return await self._read(live=False)

    async def write(
        self,
        existing: Existing,
        texts: Mapping[ValuesKind, bytes],
        tarball: Tarball,
        annotations: Mapping[str, str | None],
    ) -> tuple[Chart, set[str]]:
        """Gives the Chart, and the uids of all that the App now has."""
        app = self._app
        unneeded = [
            obj
            for kind, obj in existing.values.items()
            if kind not in texts and existing.is_ours(obj, app) and not obj.metadata.deletion_timestamp
        ]
        if texts or unneeded:
            await self._confirm_chart_is_free(existing.chart)
        chart = existing.chart or Chart(metadata=self._metadata(self._chart_name))
        values: dict[ValuesKind, ValuesObject] = {}
        try:
            for kind, text in texts.items():
                values[kind] = await self._write_values(kind, existing.values.get(kind), text)
            set_spec(chart, app, tarball, values)
            set_metadata(chart, app, annotations)
            chart = await (self._cluster.update(chart) if existing.chart else self._create(chart))
        except AlreadyExists:
            # Another App got to one of the names first. Values that we left behind would be in its way.
            for kind in () if existing.chart else values.keys() - existing.values.keys():
                await self._cluster.delete(values[kind])
            raise
        for obj in unneeded:
            await self._cluster.delete(obj)
        return chart, {obj.metadata.uid for obj in (chart, *values.values())}

    async def delete(self) -> None:
        existing = await self._read_for_deletion()
        for obj in existing.objects:
            if existing.is_ours(obj, self._app):
                await self._delete(obj)

    async def delete_left_behind(self, in_use: Set[str], *, live: bool = False) -> None:
        """In a cluster that the App no longer names. Nothing is adopted there: it may be another App's."""
        existing = await (self._read_for_deletion() if live else self.read())
        for obj in existing.objects:
            is_ours = obj.metadata.annotations.get(names.APP_NAMESPACE) and existing.is_ours(obj, self._app)
            if is_ours and obj.metadata.uid not in in_use:
                await self._delete(obj)

    async def _read_for_deletion(self) -> Existing:
        # The cache fails at once for a cluster that is known to be down. But it may lack an object whose creation
        # went unanswered, and there is no later pass to catch that, so the server has the last word.
        await self._cluster.find(Chart, self._chart_name, namespace=self._namespace)
        return await self._read(live=True)

    async def _delete(self, obj: Resource) -> None:
        with contextlib.suppress(NotFound):
            if isinstance(obj, Chart):
                lift_dependency_pause(obj)
            if not is_claimed(obj):
                mark(obj, self._app)  # the update then fails if another App has adopted it since
            await self._cluster.update(obj)
            if not obj.metadata.deletion_timestamp:
                await self._cluster.delete(obj)

    async def _read(self, *, live: bool) -> Existing:
        chart = await self._find(Chart, self._chart_name, live=live)
        values: dict[ValuesKind, ValuesObject] = {}
        for kind in VALUES_KINDS:
            if obj := await self._find(kind, values_name(kind, self._app), live=live):
                values[kind] = obj
        return Existing(chart, values)

    async def _find(self, model: type[ResourceT], name: str, *, live: bool) -> ResourceT | None:
        if not live:
            return await self._cluster.find(model, name, namespace=self._namespace)
        try:
            return await self._cluster.api.get(model, name, namespace=self._namespace)
        except NotFound:
            return None

    async def _confirm_chart_is_free(self, cached: Chart | None) -> None:
        """The values are written first, so the Chart's own condition would come too late to protect them."""
        if cached is None or not is_claimed(cached):
            live = await self._find(Chart, self._chart_name, live=True)
            if live and (cached is None or live.metadata.resource_version != cached.metadata.resource_version):
                raise Conflict(f"the cache is behind on Chart {self._namespace}/{self._chart_name}")

    async def _write_values(self, kind: ValuesKind, stored: ValuesObject | None, text: bytes) -> ValuesObject:
        metadata = self._metadata(values_name(kind, self._app))
        if stored:
            if fill(stored, self._app, text):
                return await self._cluster.update(stored)
            metadata.labels, metadata.annotations = stored.metadata.labels, stored.metadata.annotations
            await self._cluster.delete(stored)
        new = kind(metadata=metadata)
        fill(new, self._app, text)
        return await self._create(new)

    async def _create(self, obj: ResourceT) -> ResourceT:
        try:
            return await self._cluster.create(obj, owner=None)
        except NotFound:
            if self._app.spec.kube_config.in_cluster:
                raise
        with contextlib.suppress(AlreadyExists):
            await self._cluster.create(Namespace(metadata=ObjectMeta(name=self._namespace)), owner=None)
        return await self._cluster.create(obj, owner=None)

    def _metadata(self, name: str) -> ObjectMeta:
        return ObjectMeta(name=name, namespace=self._namespace)
