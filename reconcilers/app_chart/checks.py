"""The checks that need only the App, its Catalog and the settings. Each raises the outcome of its failure."""

from datetime import datetime

from trimtab.kubeapi import Key
from trimtab.reconcilers.app_chart import limits, names
from trimtab.reconcilers.app_chart.kinds import App, Catalog
from trimtab.reconcilers.app_chart.notation import parse_time
from trimtab.reconcilers.app_chart.outcomes import CORDONED, CheckFailed, Outcome
from trimtab.reconcilers.app_chart.repositories import listed_in
from trimtab.reconcilers.app_chart.settings import Settings
from trimtab.reconcilers.app_chart.sources import Origin, Source
from trimtab.reconcilers.app_chart.urls import has_credentials

MAX_NAME_LENGTH = 53  # Helm's limit for a release


def cordon(app: App, now: datetime) -> Outcome | None:
    annotations = app.metadata.annotations
    if not (text := annotations.get(names.CORDON_UNTIL)):
        return None
    if (until := parse_time(text)) is None:
        return Outcome("cordon-failed", f"{names.CORDON_UNTIL} is {text}: write a time such as 2030-01-31T12:00:00Z")
    if until <= now:
        return None
    return Outcome(CORDONED, annotations.get(names.CORDON_REASON, ""), retry_after=until - now)


def check_claimed_namespace(app: App) -> None:
    claimed = app.metadata.annotations.get(names.APP_NAMESPACE)
    if claimed and claimed != app.metadata.namespace:
        raise CheckFailed(f"{names.APP_NAMESPACE} is {claimed}, which is not the App's namespace: remove it")


def catalog_keys(app: App, settings: Settings) -> list[Key]:
    """Where to look for the Catalog, in order."""
    namespaces = [app.spec.catalog_namespace] if app.spec.catalog_namespace else settings.catalog_namespaces
    if app.metadata.namespace in settings.trusted_namespaces:  # or a Catalog elsewhere could replace its chart
        namespaces = sorted(namespaces, key=lambda namespace: namespace not in settings.trusted_namespaces)
    return [Key(namespace, app.spec.catalog) for namespace in namespaces]


def check_name(app: App) -> None:
    if len(app.metadata.name) > MAX_NAME_LENGTH:
        raise CheckFailed(f"the name {app.metadata.name} is longer than {MAX_NAME_LENGTH} characters: shorten it")


def check_target_namespace(app: App, settings: Settings) -> None:
    home, target = app.metadata.namespace, app.spec.namespace
    if app.spec.kube_config.in_cluster and home not in settings.trusted_namespaces and target not in ("", home):
        raise CheckFailed(
            f"spec.namespace is {target}, but an App in {home} may install only there: "
            "change it, or move the App to a trusted namespace"
        )


def check_catalog_credentials(app: App, catalog: Catalog, settings: Settings) -> None:
    home, shelf = app.metadata.namespace, catalog.metadata.namespace
    if not settings.may_use_catalog_secrets(home, shelf) and any(map(has_credentials, listed_in(catalog))):
        raise CheckFailed(
            f"Catalog {shelf}/{catalog.metadata.name} has a login or a query in a repository's URL, "
            f"and may not be read by an App in {home}: move the Catalog to a catalog namespace"
        )


def check_reference(source: Source, app: App, settings: Settings, catalog: Catalog | None = None) -> None:
    """`catalog` is needed for a source that it names."""
    limits.check_reference(*source.key)
    if not source.key.namespace:
        raise CheckFailed(f"{source} has no namespace: add one to the reference")
    reader, home = "an App", app.metadata.namespace
    if catalog and source.origin is Origin.CATALOG:
        reader, shelf = "a Catalog", catalog.metadata.namespace
        if not settings.may_use_catalog_secrets(home, shelf):
            raise CheckFailed(
                f"{source} is named by a Catalog in {shelf}, which an App in {home} may not read: "
                "move the Catalog to a catalog namespace"
            )
        home = shelf
    if not settings.may_read(home, source.key.namespace):
        raise CheckFailed(f"{source} may not be read by {reader} in {home}: move it there, or share its namespace")
