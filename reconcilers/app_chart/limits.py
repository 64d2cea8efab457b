"""How much one App or Catalog may ask for. Each limit is far above real use, and is checked before the work."""

from trimtab.reconcilers.app_chart import names
from trimtab.reconcilers.app_chart.kinds import App, Catalog, Rival
from trimtab.reconcilers.app_chart.outcomes import CheckFailed

MAX_NAME = 253  # Kubernetes' longest
MAX_URL = 8192  # what common servers take
MAX_EXTRA_CONFIGS = 256
MAX_NAMESPACE_KEYS = 1000
MAX_DEPENDENCIES = 1000
MAX_REPOSITORIES = 100
MAX_SOURCE_BYTES = 4 * 2**20  # of all the sources of one kind


def namespace_keys(app: App | Rival) -> int:
    config = app.spec.namespace_config
    return len(config.labels or ()) + len(config.annotations or ())


def check_app(app: App) -> None:
    spec = app.spec
    texts = {"catalog": spec.catalog, "catalogNamespace": spec.catalog_namespace, "name": spec.name}
    texts |= {"namespace": spec.namespace, "version": spec.version}
    texts["kubeConfig.context.name"] = spec.kube_config.context.name
    for field, text in texts.items():
        _check(f"spec.{field}", len(text), MAX_NAME, "characters")
    _check("spec.extraConfigs", len(spec.extra_configs), MAX_EXTRA_CONFIGS, "entries")
    _check("spec.namespaceConfig", namespace_keys(app), MAX_NAMESPACE_KEYS, "labels and annotations")
    _check(
        names.DEPENDS_ON, app.metadata.annotations.get(names.DEPENDS_ON, "").count(",") + 1, MAX_DEPENDENCIES, "names"
    )


def check_catalog(catalog: Catalog) -> None:
    name, listed = f"Catalog {catalog.metadata.namespace}/{catalog.metadata.name}", catalog.spec.repositories
    _check(f"spec.repositories of {name}", len(listed), MAX_REPOSITORIES, "entries")
    _check(f"a URL of {name}", max(len(entry.url) for entry in listed or [catalog.spec.storage]), MAX_URL, "characters")


def check_reference(namespace: str, name: str) -> None:
    _check("the name or namespace of a ConfigMap or Secret", max(len(namespace), len(name)), MAX_NAME, "characters")


def _check(subject: str, amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise CheckFailed(f"{subject} has more than {limit} {unit}: shorten it")
