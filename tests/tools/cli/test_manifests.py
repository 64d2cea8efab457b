import pytest
import yaml
from click.testing import CliRunner

from tests.support.processes import ROOT
from trimtab.tools.cli import main

WIDGET = str(ROOT / "examples" / "widget.py")


def manifests(*args):
    result = CliRunner().invoke(main, ["manifests", *map(str, args)], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return list(yaml.safe_load_all(result.stdout)), result.stderr


def names(documents):
    return [document["metadata"]["name"] for document in documents]


def places(documents):
    return [(document["kind"], document["metadata"].get("namespace")) for document in documents]


def namespaces_with(documents, resource):
    return [d["metadata"].get("namespace") for d in documents if any(resource in r["resources"] for r in d["rules"])]


def test_crds_of_a_file():
    documents, said = manifests("crds", WIDGET)
    assert (names(documents), said) == (["widgets.example.com"], "")


def test_third_parties_crds_are_left_out_and_named():
    documents, said = manifests("crds", "--reconciler", "volume-overlay,required-capability")
    assert names(documents) == ["volumeoverlays.trimtab.dev"]
    assert "--stand-ins" in said
    assert "capabilities.halkyon.io, components.halkyon.io" in said


def test_stand_ins_come_with_a_warning():
    documents, said = manifests("crds", "--reconciler", "required-capability", "--stand-ins")
    assert names(documents) == ["capabilities.halkyon.io", "components.halkyon.io"]
    assert "never apply them over the real CRDs" in said


def test_empty_output_is_explained(tmp_path):
    source = tmp_path / "only_built_in.py"
    source.write_text(
        "from trimtab.controller import Reconciler\n"
        "from trimtab.kubeapi.builtin.core_v1 import ConfigMap\n"
        "class Idle(Reconciler[ConfigMap]):\n"
        "    async def reconcile(self, obj, ctx): ...\n"
    )
    assert manifests("crds", source) == ([], "The reconcilers use only built-in kinds, so they need no CRD.\n")


def test_rbac_is_one_cluster_role_by_default():
    documents, _ = manifests("rbac", WIDGET)
    assert (places(documents), names(documents)) == ([("ClusterRole", None)], ["trimtab"])


def test_namespaces_give_bound_roles():
    documents, _ = manifests("rbac", WIDGET, "-n", "b,a", "--name", "widgets", "--service-account", "ops:runner")
    assert places(documents) == [("Role", "a"), ("RoleBinding", "a"), ("Role", "b"), ("RoleBinding", "b")]
    assert set(names(documents)) == {"widgets", documents[1]["roleRef"]["name"]}
    assert documents[1]["subjects"] == [{"kind": "ServiceAccount", "namespace": "ops", "name": "runner"}]


def test_a_setting_moves_its_role():
    for args, expected in (((), "giantswarm"), (("--set", "app-chart.chart-namespace=charts"), "charts")):
        documents, _ = manifests("rbac", "--reconciler", "app-chart", *args)
        assert namespaces_with(documents, "charts") == [expected]


@pytest.mark.parametrize(
    ("args", "leases"),
    [
        (("--leader-elect", "--leader-election-id=widgets", "--service-account=ops:runner"), ["widgets"]),
        (("--leader-elect", "--service-account=ops:runner"), ["trimtab"]),
        (("--leader-election-namespace=ops", "--leader-election-id=b", "--leader-election-id=a"), ["a", "b"]),
    ],
)
def test_the_lease_is_the_one_that_run_takes(args, leases):
    (role,) = (document for document in manifests("rbac", WIDGET, *args)[0] if document["kind"] == "Role")
    assert role["metadata"]["namespace"] == "ops"
    assert [rule.get("resourceNames") for rule in role["rules"]] == [leases, None]


def test_chart_values_hold_the_same_rules():
    roles, _ = manifests("rbac", "--reconciler", "volume-class")
    (values,), _ = manifests("rbac", "--reconciler", "volume-class", "--chart-values")
    assert values == {
        "rbac": {"clusterRules": roles[0]["rules"], "namespaceRules": {"acorn-system": roles[1]["rules"]}}
    }


@pytest.mark.parametrize(
    ("args", "named"),
    [
        (["--name", "a/b"], "--name"),
        (["--service-account", "runner"], "NAMESPACE:NAME"),
        (["--service-account", "ops:x\nkind: y"], "--service-account"),
        (["--namespace", "Not_One"], "Not_One"),
        (["--leader-elect"], "--leader-election-namespace"),
        (["--leader-election-namespace", "ops", "--leader-election-id", "A B"], "leader-election-id"),
        (["--leader-election-namespace", "a.b", "--leader-election-id", "a"], "leader-election-namespace"),
        (["--chart-values", "--leader-elect"], "--chart-values"),
        (["--reconciler", "nonesuch"], "nonesuch"),
    ],
)
def test_bad_input_is_one_line_and_no_output(args, named):
    result = CliRunner().invoke(main, ["manifests", "rbac", WIDGET, *args], catch_exceptions=False)
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert named in result.stderr


DATABASES = """
from trimtab.controller import Grant, Reconciler
from trimtab.kubeapi import Model, Resource, resource

@resource("example.com/v1")
class Database(Resource): ...

@resource("example.com/v1")
class Backup(Resource): ...

@resource("security.openshift.io/v1", external=True)
class SecurityContextConstraints(Resource): ...

@resource("other.example.com/v1", external=True, plural="things")
class Thing(Resource): ...

@resource("v1", external=True)
class Endpoints(Resource): ...

class Pool(Model):
    size: int

class Settings(Model):
    dsn: str
    pool: Pool
    home: str = "here"

    def __post_init__(self):
        if "://" not in self.dsn:
            raise ValueError("dsn is no URL")

class Databases(Reconciler[Database]):
    settings: Settings
    reads = (Thing, Endpoints, SecurityContextConstraints)

    def __init__(self, settings):
        super().__init__(settings)
        self.writes = (Grant(Backup, ["delete"], namespace=settings.home),)
"""
RECONCILE = "\n    async def reconcile(self, obj, ctx): ...\n"


def test_crds_need_no_settings(tmp_path):
    (source := tmp_path / "databases_a.py").write_text(DATABASES + RECONCILE)
    assert names(manifests("crds", source)[0]) == ["backups.example.com", "databases.example.com"]


def test_crds_say_what_an_init_that_needs_its_settings_may_hide(tmp_path):
    (source := tmp_path / "databases_b.py").write_text(DATABASES + "        settings.dsn.split('://')[1]" + RECONCILE)
    documents, said = manifests("crds", source)
    assert (names(documents), "databases cannot be built" in said) == (["databases.example.com"], True)


def test_set_adds_to_the_variable_and_wins(tmp_path, monkeypatch):
    (source := tmp_path / "databases_c.py").write_text(DATABASES + RECONCILE)
    monkeypatch.setenv("TRIMTAB_SET", "databases.dsn=postgres://db\ndatabases.home=there\n")
    documents, _ = manifests("rbac", source, "--set=databases.pool.size=1", "--set=databases.home=yonder")
    assert namespaces_with(documents, "backups") == ["yonder"]


def test_only_a_guessed_plural_of_another_projects_kind_is_owned_up_to(tmp_path):
    (source := tmp_path / "databases_d.py").write_text(DATABASES + RECONCILE)
    documents, said = manifests("rbac", source, "--set=databases.pool.size=1", "--set=databases.dsn=a://b")
    assert "plurals: securitycontextconstraintses for SecurityContextConstraints. " in said
    assert namespaces_with(documents, "endpoints") == [None]
