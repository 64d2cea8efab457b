"""RBAC from the reconcilers' declarations: all that they may do in their own cluster, and nothing more.

`remote_kinds` are left out, since another cluster's kubeconfig brings its own permissions.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from trimtab.controller.access.cluster_access import ClusterAccess
from trimtab.controller.access.reconciler_access import ReconcilerAccess
from trimtab.controller.manifests.crds import BUILT_IN_GROUPS
from trimtab.controller.reconciler import Reconciler
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.resources import Key, Object, kind_of

_GROUP = "rbac.authorization.k8s.io"
_IRREGULAR = {("", "Endpoints"): "endpoints"}  # the one built-in kind whose plural is not the usual guess
_USUAL_ORDER = ("get", "list", "watch", "create", "update", "patch", "delete")


class Right(NamedTuple):
    namespace: str  # empty for the whole cluster
    group: str
    resource: str  # with its subresource
    verb: str
    name: str = ""  # empty for all


def rights_of(reconcilers: Iterable[Reconciler[Any]], namespaces: Sequence[str] = ()) -> set[Right]:
    return {right for reconciler in reconcilers for right in rights_in(ReconcilerAccess(reconciler, namespaces).local)}


def rights_in(access: ClusterAccess) -> Iterator[Right]:
    for granted, plural in access.permissions.items():
        resource = f"{_IRREGULAR.get((granted.group, granted.kind), plural)}/{granted.subresource}".rstrip("/")
        yield Right(granted.namespace, granted.group, resource, granted.verb, granted.name)


def guessed_plurals(models: Iterable[type[Object]]) -> str | None:
    """A warning about other projects' kinds whose plural nobody gave. A wrong one shows only once RBAC applies."""
    authors = (model for model in models if not model.__module__.startswith("trimtab."))
    kinds = (kind for kind in map(kind_of, authors) if kind.external and kind.group not in BUILT_IN_GROUPS)
    if guesses := sorted({f"{kind.plural} for {kind.name}" for kind in kinds if kind.is_plural_guessed}):
        return (
            f"The roles guess these plurals: {', '.join(guesses)}. "
            "Look them up with `kubectl api-resources`, and give each as @resource(…, plural=…)"
        )
    return None


def rules_by_namespace(rights: set[Right]) -> dict[str, list[Json]]:
    """The cluster's rules are under "". A namespace's leave out what those already allow."""
    verbs: defaultdict[tuple[str, str, str, str], set[str]] = defaultdict(set)
    for right in rights:
        if not any(wider != right and wider in rights for wider in _covering(right)):
            verbs[right.namespace, right.group, right.resource, right.name].add(right.verb)
    # A rule allows every pair of its resources and its names. So it has several of the one or of the other.
    merged: dict[tuple[str, str, str, tuple[str, ...]], Json] = {}
    rules: dict[str, list[Json]] = {}
    for (namespace, group, resource, name), allowed in sorted(verbs.items()):
        shared = tuple(sorted(allowed, key=_verb_order))
        if (key := (namespace, group, resource if name else "", shared)) not in merged:
            subjects = {"resources": [resource], "resourceNames": []} if name else {"resources": []}
            merged[key] = {"apiGroups": [group], **subjects, "verbs": list(shared)}
            rules.setdefault(namespace, []).append(merged[key])
        merged[key]["resourceNames" if name else "resources"].append(name or resource)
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
        right._replace(namespace=namespace, verb=verb, name=name)
        for namespace in ("", right.namespace)
        for verb in ("*", right.verb)
        for name in ("", right.name)
    )


def _verb_order(verb: str) -> tuple[int, str]:
    return (_USUAL_ORDER.index(verb) if verb in _USUAL_ORDER else len(_USUAL_ORDER)), verb
