"""`trimtab manifests chart`, with no cluster."""

import json
import tomllib

import pytest
import yaml
from click.testing import CliRunner

from tests.support.processes import ROOT
from tests.tools.chart.helm import EXTRAS, Refused, container, flag, granted, helm, of_kind, render
from tests.tools.chart.operators import DATABASES, chart_command, generate
from trimtab.tools.chart import files
from trimtab.tools.cli import main

WIDGET = ROOT / "examples" / "widget.py"
SECRET = {"secretKeyRef": {"name": "database", "key": "dsn"}}


@pytest.fixture(scope="module")
def chart(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("databases"))


def with_settings(**settings):
    return {"fullnameOverride": "trimtab", "settings": {"databases": {"dsn": SECRET, **settings}}}


def contents(folder):
    return {str(file.relative_to(folder)): file.read_text() for file in folder.rglob("*") if file.is_file()}


def test_it_is_whole_and_helm_finds_no_fault(chart):
    assert "0 chart(s) failed" in helm("lint", "--strict", chart, values=with_settings() | EXTRAS)
    assert {document["kind"] for document in render(with_settings() | EXTRAS, chart=chart)} == {
        *("CustomResourceDefinition", "ServiceAccount", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"),
        *("ConfigMap", "Deployment", "PodDisruptionBudget", "Service", "NetworkPolicy"),
        *("ServiceMonitor", "PrometheusRule"),
    }


@pytest.mark.parametrize(
    "values",
    [
        with_settings(),
        with_settings(vault={"home": "vault", "keys": ["a", "b"]}),
        with_settings(vault={"keys": ["a"]}) | {"namespaces": ["a", "b"]},
        with_settings() | {"reconcilers": ["auditor"]},
        with_settings() | {"shards": ["a"], "shardable": ["databases"]},
    ],
    ids=["default", "vault", "namespaces", "one", "shards"],
)
def test_it_grants_what_its_deployments_need_and_no_more(chart, values, tmp_path):
    documents = render(values, chart=chart)
    (config := tmp_path / "settings.json").write_text(json.dumps(values["settings"]))
    deployments = of_kind(documents, "Deployment")
    args = [
        f"--{name}={value}"
        for deployment in deployments
        for name in ("reconciler", "namespace", "leader-election-id")
        for value in flag(deployment, name)
    ]
    (source,) = {container(deployment)["args"][1] for deployment in deployments}
    config.write_text(config.read_text().replace(json.dumps(SECRET), '"made up"'))
    printed = CliRunner().invoke(
        main, ["manifests", "rbac", source, *args, f"--config={config}", "--service-account=ops:trimtab"]
    )
    assert printed.exit_code == 0, printed.stderr
    assert granted(documents) == granted(list(yaml.safe_load_all(printed.stdout)))


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({}, "settings.databases.dsn is required"),
        (with_settings(poolSize="many"), "poolSize"),
        (with_settings(poolSize=0), "poolSize"),
        (with_settings(pool=1), "pool"),
        (with_settings(mode="rash"), "mode"),
        (with_settings(patience="a while"), "patience"),
        (with_settings(dsn={"secretKeyRef": {"name": "database"}}), "key"),
        (with_settings(vault={"home": "No Namespace"}), "home"),
        (with_settings(vault={"home": SECRET}), "home"),
        (with_settings(exposes=True), "settings.databases.exposes decides what the operator may do"),
        (with_settings() | {"reconcilers": ["audit"]}, "audit is not one of auditor, databases"),
        (with_settings() | {"extraPorts": [{"name": "api", "containerPort": 8080}]}, "extraPorts: .* is taken"),
        (with_settings() | {"extraContainers": [{"name": "databases", "image": "a"}]}, "extraContainers"),
        (with_settings() | {"extraObjects": [{"kind": "Secret"}]}, "extraObjects"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_value_is_refused_by_name(chart, values, named):
    with pytest.raises(Refused, match=named):
        render(values, chart=chart)


def test_a_setting_that_decides_permissions_is_given_when_the_chart_is_made_and_no_other_is_kept(tmp_path):
    chart = generate(tmp_path, DATABASES, "--set=databases.exposes=true", "--set=databases.dsn=postgres://a:hunter2@b")
    assert "hunter2" not in str(contents(chart))
    assert (None, "", "services", None, "create") in granted(render(with_settings(exposes=True), chart=chart))
    with pytest.raises(Refused, match="roles are for true"):
        render(with_settings(), chart=chart)


def test_any_setting_can_come_from_a_secret(chart):
    other = {"secretKeyRef": {"name": "database", "key": "size"}}
    documents = render(with_settings(poolSize=other, headers={"token": SECRET, "plain": "text"}), chart=chart)
    (deployment,), (config,) = of_kind(documents, "Deployment"), of_kind(documents, "ConfigMap")
    variables = {entry["name"]: entry["valueFrom"] for entry in container(deployment)["env"]}
    given = json.loads(config["data"]["settings.json"])["databases"]
    places = (given["dsn"], given["poolSize"], given["headers"]["token"])
    assert [variables[place["fromEnv"]] for place in places] == [SECRET, other, SECRET]
    assert given["headers"]["plain"] == "text"


def test_the_extras_arrive(chart):
    literal = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "a"}, "stringData": {"b": "{{ .c }}"}}
    values = {
        "settings": with_settings()["settings"],
        "nameOverride": "db",
        "sources": ["databases.operator"],
        "envFrom": [{"secretRef": {"name": "cloud"}}],
        "extraPorts": [{"name": "api", "containerPort": 9000}],
        "extraContainers": [{"name": "proxy", "image": "proxy:1"}],
        "extraObjects": [literal, "{apiVersion: v1, kind: LimitRange, metadata: {name: {{ .Release.Name }} } }"],
        "networkPolicy": {"enabled": True},
        "podSecurityContext": {"runAsUser": None, "runAsGroup": None},
    }
    found = {document["kind"]: document for document in render(values, release="blue", chart=chart)}
    pod = found["Deployment"]["spec"]["template"]
    ours, proxy = pod["spec"]["containers"]
    assert (found["Deployment"]["metadata"]["name"], pod["metadata"]["labels"]["app.kubernetes.io/name"]) == (
        "blue-db",
        "db",
    )
    assert (ours["args"][1], *ours["envFrom"], ours["ports"][-1], proxy) == tuple(
        values[key][0] for key in ("sources", "envFrom", "extraPorts", "extraContainers")
    )
    assert found["Service"]["spec"]["ports"][-1]["port"] == 9000
    assert found["NetworkPolicy"]["spec"]["ingress"][-1] == {"ports": [{"port": 9000, "protocol": "TCP"}]}
    assert (found["Secret"], found["LimitRange"]["metadata"]["name"]) == (literal, "blue")
    assert set(pod["spec"]["securityContext"]) == {"runAsNonRoot", "seccompProfile"}


def test_long_names_stay_valid_and_apart(chart):
    values = {"settings": with_settings()["settings"]}
    names = {
        of_kind(render(values, release="r" * 52 + end, chart=chart), "Service")[0]["metadata"]["name"] for end in "ab"
    }
    assert [len(name) for name in names] == [63, 63]


def test_it_is_made_again_round_what_the_author_wrote(tmp_path):
    args = (WIDGET, "--name=widgets", "--output", tmp_path)
    assert (chart_command(*args, "--check").exit_code, contents(tmp_path)) == (1, {})
    assert "The image must have" in chart_command(*args).stderr
    fresh = contents(tmp_path)
    mine = {"values.yaml": fresh["values.yaml"] + "# mine\n", "templates/mine.yaml": "# mine\n"}
    stale = {"templates/gone.yaml": fresh["templates/rbac.yaml"], "files/crds.yaml": "old"}
    for path, text in (mine | stale).items():
        (tmp_path / path).write_text(text)
    assert "templates/gone.yaml, files/crds.yaml" in chart_command(*args, "--check").stderr
    assert chart_command(*args).exit_code == 0
    assert contents(tmp_path) == fresh | mine

    for path, text in fresh.items():  # as git checks them out on Windows
        (tmp_path / path).write_text(text, newline="\r\n")
    assert chart_command(*args, "--check").exit_code == 0


@pytest.mark.parametrize(
    ("args", "named"),
    [
        ((WIDGET, "--name=widgets"), "values.yaml exists and was not generated"),
        ((WIDGET, "--name=Widgets\n"), "cannot name a chart"),
        (("--name=widgets",), "say what to run"),
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(args, named, tmp_path):
    (tmp_path / "values.yaml").write_text("mine")
    result = chart_command(*args, "--output", tmp_path)
    assert (result.exit_code, result.stderr.count("\n"), contents(tmp_path)) == (1, 1, {"values.yaml": "mine"})
    assert named in result.stderr


def test_the_wheel_has_the_whole_skeleton():
    package = ROOT.joinpath(*files.__package__.split(".")[1:])
    patterns = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["package-data"]
    shipped = {file for pattern in patterns[files.__package__] for file in package.glob(pattern)}
    assert shipped == {file for file in (package / "skeleton").rglob("*") if file.is_file()}
