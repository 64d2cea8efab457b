"""Aggregated ClusterRoles, which no controller fills on the private control plane."""

from collections.abc import Sequence

from trimtab.kubeapi.codec import Json, from_dict
from trimtab.kubeapi.meta import LabelSelector
from trimtab.kubeapi.selectors import Selector

CLUSTER_ROLES = "/apis/rbac.authorization.k8s.io/v1/clusterroles"


def aggregated_rules(roles: Sequence[Json]) -> dict[str, list[Json]]:
    """By name, the rules of each aggregated role that does not have the right ones."""

    def rules_of(role: Json, above: frozenset[str]) -> list[Json]:
        if not role.get("aggregationRule"):
            return role.get("rules") or []
        above |= {role["metadata"]["name"]}
        listed = role["aggregationRule"].get("clusterRoleSelectors") or ()
        rules: list[Json] = []
        for selector in (Selector.of(from_dict(entry, LabelSelector)) for entry in listed):
            for other in roles:
                if other["metadata"]["name"] not in above and selector.matches(other["metadata"].get("labels") or {}):
                    rules += [rule for rule in rules_of(other, above) if rule not in rules]
        return rules

    wanted = ((role, rules_of(role, frozenset())) for role in roles)
    return {role["metadata"]["name"]: rules for role, rules in wanted if rules != (role.get("rules") or [])}
