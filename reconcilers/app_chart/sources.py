"""Which ConfigMaps and Secrets make up an App's values, and in what order."""

from enum import Enum, auto
from typing import NamedTuple

from trimtab.kubeapi import Key
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Secret
from trimtab.reconcilers.app_chart.kinds import App, Catalog, Config, Reference
from trimtab.reconcilers.app_chart.settings import Settings

ValuesObject = ConfigMap | Secret
ValuesKind = type[ConfigMap] | type[Secret]
VALUES_KINDS: tuple[ValuesKind, ...] = (ConfigMap, Secret)

_DEFAULT_PRIORITY = 25


class Origin(Enum):
    """Who names a source, which decides what its absence means."""

    CATALOG = auto()  # a merge failure
    EXTRA = auto()  # a merge failure
    APP = auto()  # a failed check
    CONVENTION = auto()  # nothing


class Source(NamedTuple):
    kind: ValuesKind
    key: Key
    origin: Origin

    def __str__(self) -> str:
        return f"{self.kind.__name__} {self.key}"


def sources_of(kind: ValuesKind, app: App, catalog: Catalog, settings: Settings) -> list[Source]:
    """From the lowest priority to the highest."""

    def named_in(config: Config) -> Reference:
        return config.secret if kind is Secret else config.config_map

    user, user_origin = named_in(app.spec.user_config), Origin.APP
    may_use_convention = settings.may_read(app.metadata.namespace, settings.chart_namespace)
    if not user.name and app.spec.kube_config.in_cluster and may_use_convention:
        name = app.metadata.name + ("-user-secrets" if kind is Secret else "-user-values")
        user, user_origin = Reference(name=name, namespace=settings.chart_namespace), Origin.CONVENTION
    extras = [extra for extra in app.spec.extra_configs if (extra.kind == "secret") == (kind is Secret)]
    ranked: list[tuple[int, Reference, Origin]] = [
        *((extra.priority or _DEFAULT_PRIORITY, extra, Origin.EXTRA) for extra in extras),
        (0, named_in(catalog.spec.config), Origin.CATALOG),
        (50, named_in(app.spec.config), Origin.APP),
        (100, user, user_origin),
    ]
    ranked.sort(key=lambda entry: entry[0])  # stable, so extra configs stay ahead of the fixed source of their priority
    return [Source(kind, Key(ref.namespace, ref.name), origin) for _, ref, origin in ranked if ref.name]


def kubeconfig_source(app: App) -> Source | None:
    config = app.spec.kube_config
    if config.in_cluster or not config.secret.name:
        return None
    return Source(Secret, Key(config.secret.namespace, config.secret.name), Origin.APP)
