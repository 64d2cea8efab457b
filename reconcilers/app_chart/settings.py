"""The reconciler's settings, and what they let an object in one namespace do in another."""

import re
from datetime import timedelta

from trimtab.kubeapi import Model, Quantity, Selector, SelectorError, field
from trimtab.reconcilers.app_chart import names

_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


class Settings(Model):
    chart_namespace: str = "giantswarm"
    workload_cluster_id: str = ""
    app_selector: str | None = None
    catalog_namespaces: list[str] = field(default_factory=lambda: ["default", "giantswarm"])
    trusted_namespaces: list[str] = field(default_factory=lambda: ["giantswarm"])
    shared_namespaces: list[str] = []
    dependency_wait_timeout: timedelta = timedelta(minutes=30)
    repository_switch_interval: timedelta = timedelta(seconds=60)
    index_ttl: timedelta = field(default=timedelta(seconds=30), name="indexTTL")
    index_timeout: timedelta = timedelta(seconds=10)
    index_size_limit: Quantity = field(default_factory=lambda: Quantity("32Mi"))
    index_hosts: list[str] = field(default_factory=lambda: ["*"])

    def __post_init__(self) -> None:
        amounts = {
            "dependencyWaitTimeout": self.dependency_wait_timeout.total_seconds(),
            "repositorySwitchInterval": self.repository_switch_interval.total_seconds(),
            "indexTTL": self.index_ttl.total_seconds(),
            "indexTimeout": self.index_timeout.total_seconds(),
            "indexSizeLimit": self.index_size_limit_bytes,
        }
        for name, amount in amounts.items():
            if amount <= 0:
                raise ValueError(f"{name} must be above zero")
        namespaces = {
            "chartNamespace": [self.chart_namespace],
            "catalogNamespaces": self.catalog_namespaces,
            "trustedNamespaces": self.trusted_namespaces,
            "sharedNamespaces": [name for name in self.shared_namespaces if name != "*"],
        }
        for name, listed in namespaces.items():
            if not all(map(_NAMESPACE.fullmatch, listed)):
                raise ValueError(f"{name} takes names of namespaces: lower-case letters, digits and '-'")
        try:
            Selector.of(self.selector)
        except SelectorError as error:
            raise ValueError(f"{'appSelector' if self.app_selector else 'workloadClusterId'}: {error}") from None

    @property
    def selector(self) -> str:
        if self.app_selector is None and self.workload_cluster_id:
            return f"{names.CLUSTER}={self.workload_cluster_id},{names.APP_OPERATOR_VERSION}!=0.0.0"
        return self.app_selector or ""

    @property
    def index_size_limit_bytes(self) -> int:
        return int(self.index_size_limit.value)

    def may_read(self, reader: str, namespace: str) -> bool:
        shared = self.shared_namespaces
        return reader == namespace or reader in self.trusted_namespaces or namespace in shared or "*" in shared

    def may_use_catalog_secrets(self, reader: str, namespace: str) -> bool:
        """Whether an App may have the sources and the logins of a Catalog in `namespace`."""
        return namespace in self.catalog_namespaces or self.may_read(reader, namespace)
