"""What an App's three objects are called, and whether an object of such a name is this App's."""

from collections.abc import Collection
from typing import NamedTuple

from trimtab.kubeapi import Resource
from trimtab.kubeapi.builtin.core_v1 import Secret
from trimtab.reconcilers.app_chart import names
from trimtab.reconcilers.app_chart.kinds import App, Chart
from trimtab.reconcilers.app_chart.outcomes import CheckFailed
from trimtab.reconcilers.app_chart.settings import Settings
from trimtab.reconcilers.app_chart.sources import ValuesKind, ValuesObject


def chart_name(app: App, settings: Settings) -> str:
    name, cluster = app.metadata.name, settings.workload_cluster_id
    if app.spec.kube_config.in_cluster or not cluster:
        return name
    return name.removeprefix(f"{cluster}-").removesuffix(f"-{cluster}") or name


def values_name(kind: ValuesKind, app: App) -> str:
    return app.metadata.name + ("-chart-secrets" if kind is Secret else "-chart-values")


def mark(obj: Resource, app: App) -> None:
    obj.metadata.labels[names.MANAGED_BY] = names.MANAGED_BY_VALUE
    obj.metadata.annotations[names.APP_NAME] = app.metadata.name
    obj.metadata.annotations[names.APP_NAMESPACE] = app.metadata.namespace


def is_claimed(obj: Resource) -> bool:
    """Whether it names its App in full, so that no other could adopt it."""
    return all(obj.metadata.annotations.get(key) for key in (names.APP_NAME, names.APP_NAMESPACE))


class Existing(NamedTuple):
    """The objects that have the App's names, whoever they belong to."""

    chart: Chart | None
    values: dict[ValuesKind, ValuesObject]

    @property
    def objects(self) -> list[Resource]:
        return [obj for obj in (self.chart, *self.values.values()) if obj]

    def is_ours(self, obj: Resource, app: App) -> bool:
        annotations = obj.metadata.annotations
        if namespace := annotations.get(names.APP_NAMESPACE):
            return namespace == app.metadata.namespace and annotations.get(names.APP_NAME, "") in (
                "",
                app.metadata.name,
            )
        if obj.metadata.labels.get(names.MANAGED_BY) != names.MANAGED_BY_VALUE:
            return False
        return self.chart is None or obj is self.chart or self.is_ours(self.chart, app)

    def check(self, app: App, needed: Collection[ValuesKind]) -> None:
        for obj in (self.chart, *(self.values.get(kind) for kind in needed)):
            if obj and not self.is_ours(obj, app):
                namespace = obj.metadata.annotations.get(names.APP_NAMESPACE)
                owner = f"belongs to another App, in namespace {namespace}" if namespace else "is not this App's"
                raise CheckFailed(
                    f"{type(obj).__name__} {obj.metadata.namespace}/{obj.metadata.name} exists and {owner}: "
                    "give this App another name"
                )
