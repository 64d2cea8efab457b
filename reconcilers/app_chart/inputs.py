"""Reads what an App refers to, all of which is in the App's own cluster."""

from collections import Counter
from typing import TypeVar

from trimtab.controller import Cluster, Context
from trimtab.kubeapi import ConfigError, DecodeError, Key, Resource, context_names
from trimtab.kubeapi.builtin.core_v1 import Secret
from trimtab.reconcilers.app_chart import checks, limits, names, rivals
from trimtab.reconcilers.app_chart.dependencies import dependency_names, is_app_ready, is_helm_release_ready
from trimtab.reconcilers.app_chart.kinds import App, Catalog, HelmRelease, Neighbour, Rival
from trimtab.reconcilers.app_chart.outcomes import CheckFailed
from trimtab.reconcilers.app_chart.settings import Settings
from trimtab.reconcilers.app_chart.sources import (
    VALUES_KINDS,
    Origin,
    Source,
    ValuesKind,
    ValuesObject,
    kubeconfig_source,
    sources_of,
)
from trimtab.reconcilers.app_chart.values import Layers, size_of

ResourceT = TypeVar("ResourceT", bound=Resource)


async def read_catalog(ctx: Context, app: App, settings: Settings) -> Catalog:
    keys = checks.catalog_keys(app, settings)
    for key in keys:
        if catalog := await _find(ctx, Catalog, key):
            limits.check_catalog(catalog)
            return catalog
    places = " or ".join(key.namespace for key in keys) or "any catalog namespace"
    raise CheckFailed(f"there is no Catalog {app.spec.catalog} in {places}: create it, or set spec.catalogNamespace")


async def check_rivals(ctx: Context, app: App) -> None:
    async def filed_under(value: str) -> list[Rival]:
        return await ctx.list(Rival, index=(rivals.INDEX, value), skip_invalid=True)

    for value in rivals.lookups_for_any_difference(app):
        if await filed_under(value):
            break
    else:
        return
    for value in rivals.lookups(app):
        rivals.check_rivals(app, await filed_under(value))


async def read_sources(ctx: Context, app: App, catalog: Catalog, settings: Settings) -> dict[ValuesKind, Layers]:
    """For each kind whose values object is needed. Nothing is read until every reference is known to be permitted."""
    checks.check_catalog_credentials(app, catalog, settings)
    sources = [source for kind in VALUES_KINDS for source in sources_of(kind, app, catalog, settings)]
    for source in filter(None, (*sources, kubeconfig_source(app))):
        checks.check_reference(source, app, settings, catalog)
    layers: dict[ValuesKind, list[tuple[Source, ValuesObject | None]]] = {}
    sizes = Counter[ValuesKind]()
    for source in sources:
        if sizes[source.kind] > limits.MAX_SOURCE_BYTES:
            continue  # the merge refuses them
        obj: ValuesObject | None = await _find(ctx, source.kind, source.key)
        if obj is None and source.origin is Origin.APP:
            raise _missing(source)
        if obj or source.origin is not Origin.CONVENTION:
            layers.setdefault(source.kind, []).append((source, obj))
            sizes[source.kind] += size_of(obj)
    return dict(layers)


async def connect(ctx: Context, app: App, settings: Settings) -> Cluster:
    """The cluster that is to hold the App's Chart."""
    if app.spec.kube_config.in_cluster:
        return ctx
    if (source := kubeconfig_source(app)) is None:
        raise CheckFailed("spec.kubeConfig.secret names no Secret: name one, or set spec.kubeConfig.inCluster")
    checks.check_reference(source, app, settings)
    if (secret := await _find(ctx, Secret, source.key)) is None:
        raise _missing(source)
    if not (kubeconfig := secret.data.get("kubeConfig") or secret.data.get("value")):
        raise CheckFailed(f"{source} has neither the key kubeConfig nor value: put the kubeconfig under one")
    try:
        return _cluster(ctx, kubeconfig, app.spec.kube_config.context.name)
    except ConfigError as error:
        raise CheckFailed(f"{source} cannot be used: {error}") from None


def _cluster(ctx: Context, kubeconfig: bytes, context: str) -> Cluster:
    try:
        return ctx.cluster(kubeconfig, context=context or None)
    except ConfigError:
        # app-operator ignores the name, so many Apps have a wrong one. With one context, no other can be meant.
        if not context or len(known := context_names(kubeconfig)) != 1:
            raise
    return ctx.cluster(kubeconfig, context=known[0])


async def unready_dependencies(ctx: Context, app: App) -> list[str]:
    with_helm_releases = bool(app.metadata.annotations.get(names.DEPENDS_ON_HELM_RELEASE))
    return [name for name in dependency_names(app) if not await _is_ready(ctx, name, with_helm_releases)]


async def _is_ready(ctx: Context, name: str, with_helm_releases: bool) -> bool:
    try:
        if with_helm_releases and (release := await ctx.find(HelmRelease, name)):
            return is_helm_release_ready(release)
        other = await ctx.find(Neighbour, name)
    except DecodeError:
        return False
    return other is not None and is_app_ready(other)


async def _find(ctx: Context, model: type[ResourceT], key: Key) -> ResourceT | None:
    try:
        return await ctx.find(model, key.name, namespace=key.namespace)
    except ConfigError:
        raise CheckFailed(
            f"{model.__name__} {key} is outside the namespaces that app-chart watches: "
            "correct the reference, or add the namespace to --namespace"
        ) from None


def _missing(source: Source) -> CheckFailed:
    return CheckFailed(f"{source} does not exist: create it, or remove the reference")
