"""A cluster-scoped Team keeps a Namespace, a quota, and a RoleBinding for each of its members."""

import hashlib
from typing import Annotated, Literal

from trimtab.controller import Context, Grant, Reconciler, Watch
from trimtab.kubeapi import Condition, ListMap, Meta, Model, ObjectMeta, Quantity, Resource, Rule, field, resource
from trimtab.kubeapi.builtin.core_v1 import Namespace, ResourceQuota, ResourceQuotaSpec
from trimtab.kubeapi.builtin.rbac_v1 import ClusterRole, RoleBinding, RoleRef, Subject

LABEL = "example.com/team"
RBAC = "rbac.authorization.k8s.io"


class Member(Model):
    name: Annotated[str, Meta(min_length=1, max_length=253)]
    role: Literal["view", "edit", "admin"] = "edit"


class TeamSpec(Model):
    members: Annotated[list[Member], ListMap("name"), Meta(max_length=500)] = []
    quota: dict[str, Quantity] = {}
    """Such as `requests.cpu`. With none, the team has no quota."""


class TeamStatus(Model):
    namespace: str | None = None
    observed_generation: int | None = None
    conditions: list[Condition] = []


@resource(
    "example.com/v1",
    scope="Cluster",
    rules=[Rule("self.metadata.name.matches('^[-a-z0-9]{1,58}$')", "the name must fit into a Namespace's")],
)
class Team(Resource):
    spec: TeamSpec = field(default_factory=TeamSpec)
    status: TeamStatus = field(default_factory=TeamStatus)


class TeamReconciler(Reconciler[Team]):
    writes = (
        Watch(Namespace, selector=LABEL),
        Watch(ResourceQuota, selector=LABEL),
        Watch(RoleBinding, selector=LABEL),
        Grant(ClusterRole, ["bind"], names=["view", "edit", "admin"]),
    )

    async def reconcile(self, team: Team, ctx: Context) -> None:
        home, labels = f"team-{team.metadata.name}", {LABEL: team.metadata.name}
        namespace = await ctx.apply(Namespace(metadata=ObjectMeta(name=home, labels=labels)))
        ctx.require_ready(namespace)  # one that is being deleted takes nothing new
        team.status.namespace = home

        if team.spec.quota:
            hard = {name: str(amount) for name, amount in team.spec.quota.items()}
            metadata = ObjectMeta(name="team", namespace=home, labels=labels)
            await ctx.apply(ResourceQuota(metadata=metadata, spec=ResourceQuotaSpec(hard=hard)))
        for member in team.spec.members:
            await ctx.apply(binding_for(member, home, labels))
        await ctx.prune(ResourceQuota, RoleBinding)


def binding_for(member: Member, namespace: str, labels: dict[str, str]) -> RoleBinding:
    """A binding's role cannot be changed, so it is in the name: a new role makes a new one, and the old is pruned."""
    name = f"{member.role}-{hashlib.sha256(member.name.encode()).hexdigest()[:16]}"
    return RoleBinding(
        metadata=ObjectMeta(name=name, namespace=namespace, labels=labels),
        role_ref=RoleRef(api_group=RBAC, kind="ClusterRole", name=member.role),
        subjects=[Subject(api_group=RBAC, kind="User", name=member.name)],
    )
