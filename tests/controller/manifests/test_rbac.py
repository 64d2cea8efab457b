"""Rules from declarations: exactly what was declared, and enough on a real server."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.widgets import Widget, config_map, copier, reconciler, widget
from tests.tools.chart.helm import service_account_token
from trimtab.controller import Grant, LeaderElection, Watch
from trimtab.controller.access.reconciler_access import ReconcilerAccess
from trimtab.controller.manifests.rbac import Right, lease_rules, rights_of, roles_for, rules_by_namespace
from trimtab.kubeapi import Client, Forbidden, Key
from trimtab.kubeapi.builtin.apps_v1 import Deployment
from trimtab.kubeapi.builtin.coordination_v1 import Lease
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Namespace, Secret
from trimtab.kubeapi.builtin.rbac_v1 import ClusterRole, RoleBinding
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.resources import kind_of

READ = ["get", "list", "watch"]


def rule(group, resources, verbs):
    return {"apiGroups": [group], "resources": resources, "verbs": verbs}


def rules_of(*reconcilers, namespaces=()):
    return rules_by_namespace(rights_of(reconcilers, namespaces))


def test_a_reader_gets_no_write_but_on_its_own_kind_and_events():
    assert rules_of(copier()) == {
        "": [
            rule("", ["configmaps"], READ),
            rule("", ["events"], ["create", "patch"]),
            rule("test.trimtab.dev", ["widgets"], [*READ, "patch"]),
            rule("test.trimtab.dev", ["widgets/status"], ["patch"]),
        ]
    }


def test_a_narrowed_entry_gets_a_role_with_only_what_the_cluster_role_lacks():
    rules = rules_of(copier(writes=(Watch(ConfigMap, namespace="out"),)))
    assert rules["out"] == [
        rule("", ["configmaps"], ["create", "patch", "delete"]),
        rule("", ["configmaps/finalizers"], ["update"]),
    ]
    assert rule("", ["configmaps"], READ) in rules[""]


def test_with_namespaces_only_cluster_scoped_kinds_are_granted_cluster_wide():
    rules = rules_of(copier(reads=(Namespace, Watch(Secret, namespace="vault"))), namespaces=["a", "b"])
    assert rules[""] == [rule("", ["namespaces"], READ)]
    assert rules["vault"] == [rule("", ["secrets"], READ)]
    assert rules["a"] == rules["b"] == rules_of(copier(reads=()))[""]


def test_subresources_are_granted_and_other_clusters_are_not():
    rules = rules_of(copier(reads=(Grant(Deployment, ["patch"], subresource="scale"),), remote_kinds=(Secret,)))[""]
    assert rule("apps", ["deployments/scale"], ["patch"]) in rules
    assert not any({"secrets", "deployments"} & {*entry["resources"]} for entry in rules)


def test_reconcilers_share_their_rules_in_any_order():
    first, second = copier(), copier(reads=(Secret,))
    assert rules_of(first, second) == rules_of(second, first)
    assert rule("", ["configmaps", "secrets"], READ) in rules_of(first, second)[""]


PLACES, GROUPS, RESOURCES, VERBS = ("", "a", "b"), ("", "apps"), ("x", "x/status", "y"), ("get", "patch", "bind", "*")
NAMES = ("", "edit", "view")


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.sets(st.builds(Right, *map(st.sampled_from, (PLACES, GROUPS, RESOURCES, VERBS, NAMES)))))
def test_merging_neither_adds_nor_drops_a_right(rights):
    def allowed(granted):
        return {
            (place, right.group, right.resource, verb, name)
            for right in granted
            for place in ([right.namespace] if right.namespace else PLACES)
            for verb in (VERBS if right.verb == "*" else [right.verb])
            for name in ([right.name] if right.name else NAMES)
        }

    printed = [
        Right(namespace, entry["apiGroups"][0], resource, verb, name)
        for namespace, entries in rules_by_namespace(rights).items()
        for entry in entries
        for resource in entry["resources"]
        for verb in entry["verbs"]
        for name in entry.get("resourceNames", [""])
    ]
    assert allowed(printed) == allowed(rights)


async def test_the_roles_let_a_leader_work_and_do_no_more(control_plane, kube, tmp_path):
    here, made = kube.namespace, copier()
    rules = rules_of(made, namespaces=[here])
    rules[here] += lease_rules(["ours"])
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "runner"}}
    await kube.apply(account, *roles_for("runner", rules, Key(here, "runner")))
    token = await service_account_token(kube.client, here, "runner")
    kubeconfig = control_plane.write_kubeconfig(tmp_path / "kubeconfig", token=token)

    election = LeaderElection(id="ours", namespace=here, retry_period=0.2)
    await kube.start(made, kubeconfig=kubeconfig, leader_election=election)
    await kube.apply(config_map("source", value="copied"), widget("fed", source="source"), widget("bare", source="no"))
    await kube.wait_for(Widget, "fed", lambda obj: obj.status.value == "copied")
    await kube.wait_until(lambda: kube.events(Widget, "bare"))
    first = await kube.client.get(Lease, "ours")
    await kube.wait_for(Lease, "ours", lambda lease: lease.spec.renew_time != first.spec.renew_time)

    async with Connection.from_kubeconfig(kubeconfig, None) as connection:
        client = Client(connection.branch(namespace=here))
        for attempt in (
            lambda: client.get(Lease, "theirs"),
            lambda: client.list(Lease),
            lambda: client.list(Secret),
            lambda: client.list(ConfigMap, namespace="default"),
            lambda: client.create(config_map("new")),
        ):
            with pytest.raises(Forbidden):
                await attempt()


def test_names_confine_a_permission():
    access = ReconcilerAccess(copier(writes=(Grant(Secret, ["patch"], names=["a", "b"]),))).local
    asked = [access.allows(kind_of(Secret), "patch", "here", name=name) for name in ("a", "b", "c", "", None)]
    assert asked == [True, True, False, False, False]
    assert access.allows(kind_of(ConfigMap), "get", "here", name="any")


def test_whoever_creates_may_make_its_object_and_its_children_owners():
    def owners(**attributes):
        rights = rights_of([copier(**attributes)])
        return {right.resource.removesuffix("/finalizers") for right in rights if right.verb == "update"}

    assert owners() == owners(writes=(Secret,), watch=Watch(Widget, verbs=["patch"])) == set()
    assert owners(writes=(Secret,)) == owners(writes=(Secret,), watch=Watch(Widget, verbs=())) == {"widgets", "secrets"}


def test_events_are_granted_where_it_reconciles_or_writes():
    def places(**attributes):
        rights = rights_of([reconciler(None, Namespace, **attributes)])
        return {right.namespace for right in rights if right.resource == "events"}

    assert places(reads=(Secret,)) == {"default"}
    assert places(writes=(Watch(Secret, namespace="vault"),)) == {"default", "vault"}
    assert "" in places(writes=(Secret,))
    assert places(writes=(Secret,), emits_events=False) == set()


async def test_the_server_lets_it_bind_only_the_role_that_it_names(control_plane, kube, tmp_path):
    here = kube.namespace
    binder = copier(writes=(RoleBinding, Grant(ClusterRole, ["bind"], names=["system:node"])))
    account = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "runner"}}
    await kube.apply(account, *roles_for(here, rules_of(binder, namespaces=[here]), Key(here, "runner")))
    token = await service_account_token(kube.client, here, "runner")

    def binding(role):
        reference = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role}
        metadata = {"generateName": "binding-"}
        return {
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "RoleBinding",
            "metadata": metadata,
            "roleRef": reference,
        }

    async def binds(role):
        try:
            return await client.create(binding(role), dry_run=True)
        except Forbidden:
            return False

    kubeconfig = control_plane.write_kubeconfig(tmp_path / "kubeconfig", token=token)
    async with Client.from_kubeconfig(kubeconfig, namespace=here) as client:
        await kube.wait_until(lambda: binds("system:node"))
        assert not await binds("cluster-admin")
