"""RBAC from the reconcilers' declarations: all that they may do in their own cluster, and nothing more.

`remote_kinds` are left out, since another cluster's kubeconfig brings its own permissions.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from trimtab.controller.access import Declared
from trimtab.controller.reconciler import Reconciler
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.resources import Key

_GROUP = "rbac.authorization.k8s.io"
_USUAL_ORDER = ("get", "list", "watch", "create", "update", "patch", "delete")


class Right(NamedTuple):
    namespace: str  # empty for the whole cluster
    group: str
    resource: str  # with its subresource
    verb: str


def rights_of(reconcilers: Iterable[Reconciler[Any]], namespaces: Sequence[str] = ()) -> set[Right]:
    return {
        Right(granted.namespace, granted.group, f"{plural}/{granted.subresource}".rstrip("/"), granted.verb)
        for reconciler in reconcilers
        for granted, plural in Declared(reconciler, namespaces).local.permissions.items()
    }


def rules_by_namespace(rights: set[Right]) -> dict[str, list[Json]]:
    """The cluster's rules are under "". A namespace's leave out what those already allow."""
    verbs: defaultdict[tuple[str, str, str], set[str]] = defaultdict(set)
    for right in rights:
        if not any(wider != right and wider in rights for wider in _covering(right)):
            verbs[right.namespace, right.group, right.resource].add(right.verb)
    resources: defaultdict[tuple[str, str, tuple[str, ...]], list[str]] = defaultdict(list)
    for (namespace, group, resource), allowed in sorted(verbs.items()):
        resources[namespace, group, tuple(sorted(allowed, key=_verb_order))].append(resource)
    rules: dict[str, list[Json]] = {}
    for (namespace, group, shared), names in resources.items():
        rules.setdefault(namespace, []).append({"apiGroups": [group], "resources": names, "verbs": list(shared)})
    return rules


def lease_rules(names: Sequence[str]) -> list[Json]:
    """RBAC cannot narrow `create` to a name. It can `list` and `watch`, which select the Lease by its name."""
    leases = {"apiGroups": ["coordination.k8s.io"], "resources": ["leases"]}
    return [
        {**leases, "resourceNames": sorted(set(names)), "verbs": ["get", "list", "watch", "update"]},
        {**leases, "verbs": ["create"]},
    ]


def roles_for(name: str, rules: Mapping[str, list[Json]], service_account: Key | None = None) -> list[Json]:
    """A ClusterRole and a Role for each namespace, each followed by its binding if there is an account."""
    manifests: list[Json] = []
    for namespace in sorted(rules):
        kind = "Role" if namespace else "ClusterRole"
        metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
        manifests.append({"apiVersion": f"{_GROUP}/v1", "kind": kind, "metadata": metadata, "rules": rules[namespace]})
        if service_account:
            manifests.append(
                {
                    "apiVersion": f"{_GROUP}/v1",
                    "kind": f"{kind}Binding",
                    "metadata": metadata,
                    "roleRef": {"apiGroup": _GROUP, "kind": kind, "name": name},
                    "subjects": [{"kind": "ServiceAccount", **service_account._asdict()}],
                }
            )
    return manifests


def chart_values(rules: Mapping[str, list[Json]]) -> Json:
    """The same rules, as values of the Helm chart."""
    narrowed = {namespace: entries for namespace, entries in rules.items() if namespace}
    return {"rbac": {"clusterRules": rules.get("", []), "namespaceRules": narrowed}}


def _covering(right: Right) -> Iterable[Right]:
    return (
        right._replace(namespace=namespace, verb=verb)
        for namespace in ("", right.namespace)
        for verb in ("*", right.verb)
    )


def _verb_order(verb: str) -> tuple[int, str]:
    return (_USUAL_ORDER.index(verb) if verb in _USUAL_ORDER else len(_USUAL_ORDER)), verb
