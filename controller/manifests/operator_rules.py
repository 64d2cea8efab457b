"""All the rules that one operator needs: for its reconcilers, its webhooks, their certificates and its Leases."""

from collections.abc import Mapping, Sequence
from typing import Any

from trimtab.controller.manifests.rbac import lease_rules, rights_of, rules_by_namespace
from trimtab.controller.reconciler import Reconciler
from trimtab.controller.webhooks.hooks import Hooks
from trimtab.controller.webhooks.installation import Installation
from trimtab.controller.webhooks.manifests import certificate_rules, read_rights
from trimtab.kubeapi.codec import Json


def operator_rules(
    reconcilers: Sequence[Reconciler[Any]],
    hooks: Hooks,
    namespaces: Sequence[str],
    certificates: Installation | None,
    leases: Mapping[str, Sequence[str]],
) -> dict[str, list[Json]]:
    """By namespace, as `leases` is. `certificates` is None unless the operator keeps its own."""
    rules = rules_by_namespace(rights_of(reconcilers, namespaces) | read_rights(hooks, namespaces))
    for namespace, entries in certificate_rules(hooks, certificates).items() if certificates else ():
        rules.setdefault(namespace, []).extend(entries)
    for namespace, names in leases.items():
        rules.setdefault(namespace, []).extend(lease_rules(names))
    return rules
