"""What the chart makes of its values, with no cluster."""

import itertools
import json

import pytest
import yaml
from click.testing import CliRunner

from tests.tools.chart.helm import ALL_FIVE, CHART, EXTRAS, Refused, container, flag, helm, of_kind, render
from trimtab.controller import LeaderElection
from trimtab.controller.settings.durations import parse_duration
from trimtab.kubeapi import ConfigError, Selector
from trimtab.tools.cli import main

OWN = {
    "image": {"repository": "team/widgets", "tag": 20260101},
    "reconcilers": ["widget"],
    "rbac": {"clusterRules": [{"apiGroups": ["example.com"], "resources": ["widgets"], "verbs": ["list"]}]},
}


def deployments(values, *args):
    return {document["metadata"]["name"]: document for document in of_kind(render(values, *args), "Deployment")}


@pytest.mark.parametrize("values", [ALL_FIVE, ALL_FIVE | EXTRAS | {"shards": ["a"]}])
def test_helm_lint_passes(values):
    assert "0 chart(s) failed" in helm("lint", "--strict", CHART, values=values)


def test_the_default_upgrades_with_no_gap():
    documents = render()
    (deployment,), (budget,) = of_kind(documents, "Deployment"), of_kind(documents, "PodDisruptionBudget")
    assert deployment["spec"]["replicas"] == 2
    assert deployment["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"] == 0
    assert (budget["spec"]["maxUnavailable"], budget["spec"]["selector"]) == (1, deployment["spec"]["selector"])
    assert container(deployment)["securityContext"]["readOnlyRootFilesystem"] is True
    (shutdown,) = (option for option in main.get_command(None, "run").params if option.name == "shutdown_timeout")
    assert (
        deployment["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] > parse_duration(shutdown.default) + 12
    )


def test_only_our_crd_is_installed_and_only_with_its_reconciler():
    def crds(values):
        return [crd["metadata"]["name"] for crd in of_kind(render(values), "CustomResourceDefinition")]

    assert crds(None) == ["volumeoverlays.trimtab.dev"]
    assert crds({"reconcilers": ["app-chart"]}) == crds({"crds": {"install": False}}) == []


def test_without_a_cluster_to_ask_no_namespace_is_claimed():
    documents = render()
    assert "giantswarm" in {role["metadata"]["namespace"] for role in of_kind(documents, "Role")}
    assert of_kind(documents, "Namespace") == []


def test_new_settings_roll_the_pods():
    first, second = (deployments({"settings": {"app-chart": {"chartNamespace": name}}})["trimtab"] for name in "ab")
    assert first["spec"]["template"] != second["spec"]["template"]


def test_the_lease_and_the_pod_selector_outlast_other_reconcilers_and_shards():
    found = [
        deployments(values)["trimtab"]
        for values in (None, {"reconcilers": ["volume-class"], "namespaces": ["a"]}, {"shards": ["a"]})
    ]
    assert [flag(deployment, "leader-election-id") for deployment in found] == [["trimtab"]] * 3
    assert found[0]["spec"]["selector"] == found[1]["spec"]["selector"] == found[2]["spec"]["selector"]


def test_each_object_of_each_reconciler_has_exactly_one_deployment():
    found = deployments({"shards": ["a", "unassigned", 7], "shardLabel": "example.com/part"})
    everything = flag(deployments(None)["trimtab"], "reconciler")
    choices = [{}, {"part": "a"}, *({"example.com/part": value} for value in ("a", "unassigned", "7", "b", "A", ""))]
    for reconciler, labels in itertools.product(everything, choices):
        takers = [
            name
            for name, deployment in found.items()
            if reconciler in flag(deployment, "reconciler")
            and Selector.of("".join(flag(deployment, "selector"))).matches(labels)
        ]
        assert len(takers) == 1, (reconciler, labels, takers)
    assert flag(found["trimtab-shard-7"], "selector") == ["example.com/part=7"]
    assert [name for name in found if "volume-overlay" in flag(found[name], "reconciler")] == ["trimtab"]
    assert all(flag(deployment, "leader-election-id") == [name] for name, deployment in found.items())
    for one, other in itertools.permutations(found.values(), 2):
        selector, pod = one["spec"]["selector"]["matchLabels"], other["spec"]["template"]["metadata"]["labels"]
        assert not selector.items() <= pod.items()


def test_a_teams_own_reconciler_gets_its_image_and_only_its_rules():
    documents = render(OWN)
    (deployment,), (role,) = of_kind(documents, "Deployment"), of_kind(documents, "ClusterRole")
    assert (container(deployment)["image"], flag(deployment, "reconciler")) == ("team/widgets:20260101", ["widget"])
    assert role["rules"] == OWN["rbac"]["clusterRules"]
    assert [role["metadata"]["name"] for role in of_kind(documents, "Role")] == ["trimtab-leader-election"]


def test_a_teams_own_reconciler_is_sharded_only_if_it_says_so():
    both = OWN | {"reconcilers": ["widget", "volume-class"], "shards": ["a"]}
    assert flag(deployments(both)["trimtab"], "reconciler") == ["widget"]
    assert sorted(deployments(both | {"shardable": ["widget"]})) == ["trimtab-shard-a", "trimtab-unassigned"]


def test_the_chart_takes_the_values_that_the_command_prints():
    printed = CliRunner().invoke(main, ["manifests", "rbac", "--reconciler=volume-class", "--chart-values"]).stdout
    values = yaml.safe_load(printed) | {"reconcilers": ["mine"]}
    rules = {
        role["metadata"].get("namespace"): role["rules"] for role in of_kind(render(values), "ClusterRole", "Role")
    }
    assert rules[None] == values["rbac"]["clusterRules"]
    assert rules["acorn-system"] == values["rbac"]["namespaceRules"]["acorn-system"]


def test_namesake_releases_in_two_namespaces_share_no_object():
    def identities(namespace):
        documents = render(EXTRAS | {"crds": {"install": False}}, namespace=namespace)
        return {(d["kind"], d["metadata"].get("namespace"), d["metadata"]["name"]) for d in documents}

    assert identities("one").isdisjoint(identities("two"))


@pytest.mark.parametrize("text", ["{{ fail .Release.Name }}", 'a"\n---\nkind: Secret\n# \\ é 🎉 \x1b\u2028<b>', "no"])
def test_users_text_stays_text(text):
    pairs = {"note": text}
    values = OWN | {
        "settings": {"widget": {text: [text], "size": 2**25}},
        "extraArgs": [f"--context={text}"],
        "extraEnv": [{"name": "NOTE", "value": text}],
        "podAnnotations": pairs,
        "priorityClassName": text,
        "serviceAccount": {"annotations": pairs},
        "serviceMonitor": {"enabled": True, "labels": pairs},
        "rbac": {"clusterRules": [{"resourceNames": [text], "verbs": ["get"]}]},
    }
    documents = render(values, release="123", namespace="456")
    found = {document["kind"]: document for document in documents}
    pod = found["Deployment"]["spec"]["template"]
    assert json.loads(found["ConfigMap"]["data"]["settings.json"]) == values["settings"]
    assert "Secret" not in found
    assert (found["Service"]["metadata"]["namespace"], pod["metadata"]["labels"]["app.kubernetes.io/instance"]) == (
        "456",
        "123",
    )
    assert {
        *flag(found["Deployment"], "context"),
        container(found["Deployment"])["env"][0]["value"],
        pod["metadata"]["annotations"]["note"],
        pod["spec"]["priorityClassName"],
        found["ServiceAccount"]["metadata"]["annotations"]["note"],
        found["ServiceMonitor"]["metadata"]["labels"]["note"],
        found["ClusterRole"]["rules"][0]["resourceNames"][0],
    } == {text}


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"replicas": 3}, "replicas"),
        ({"replicaCount": "two"}, "replicaCount"),
        ({"image": {"tag": 1.10}}, "image.tag"),
        ({"resources": {"limits": {"memory": "1GB"}}}, "memory"),
        ({"reconcilers": []}, "reconcilers: say which to run.*Choose from app-chart, component-class"),
        ({"reconcilers": ["volume-clas"]}, "reconcilers: volume-clas is not one of app-chart"),
        ({"settings": {"appchart": {}}}, 'settings: "appchart"'),
        ({"settings": {"app-chart": {"chart_namespace": "a"}}}, "chart_namespace"),
        ({"settings": {"app-chart": {"chartNamespace": "a\nb"}}}, "chartNamespace"),
        ({"settings": {"app-chart": {"indexTTL": "0s"}}}, "indexTTL"),
        ({"settings": {"app-chart": {"indexSizeLimit": "1GB"}}}, "indexSizeLimit"),
        ({"settings": {"volume-class": {"size": 1}}}, "volume-class"),
        ({"namespaces": ["a,b"]}, "namespaces"),
        ({"shards": ["a),b in (c"]}, "shards"),
        ({"shards": [1, "1"]}, "shards"),
        ({"shardLabel": "a=b"}, "shardLabel"),
        ({"shards": ["a"], "reconcilers": ["volume-overlay"]}, "shards: none"),
        ({"shardable": ["volume-overlay"]}, "shardable: volume-overlay"),
        ({"leaderElection": {"retryPeriod": "soon"}}, "retryPeriod"),
        ({"extraArgs": ["--leader-election-id=mine"]}, "extraArgs: remove --leader-election-id"),
        ({"extraEnv": [{"name": "TRIMTAB_SELECTOR", "value": "a"}]}, "extraEnv: remove TRIMTAB_SELECTOR"),
        ({"serviceAccount": {"create": False}}, "serviceAccount.name"),
    ],
)
def test_a_wrong_value_is_refused_by_name(values, named):
    with pytest.raises(Refused, match=named):
        render(values)


@pytest.mark.parametrize(
    ("lease", "deadline", "retry", "named"),
    [
        ("1m30s", "89s", "500ms", None),
        ("1.5s", "1201ms", "1s", None),
        ("5s", "6s", "2s", r"renewDeadline \(6s\).*leaseDuration \(5s\)"),
        ("1h", "60m", "2s", "leaseDuration"),
        ("15s", "6s", "5s", r"renewDeadline \(6s\).*retryPeriod \(5s\)"),
        ("15s", "10s", "0s", "retryPeriod"),
    ],
)
def test_the_chart_and_the_process_agree_on_lease_durations(lease, deadline, retry, named):
    values = {"leaderElection": {"leaseDuration": lease, "renewDeadline": deadline, "retryPeriod": retry}}
    seconds = dict(
        zip(
            ("lease_duration", "renew_deadline", "retry_period"),
            map(parse_duration, (lease, deadline, retry)),
            strict=True,
        )
    )
    if named:
        with pytest.raises(ConfigError):
            LeaderElection(id="lease", **seconds)
        with pytest.raises(Refused, match=named):
            render(values)
    else:
        LeaderElection(id="lease", **seconds)
        assert flag(deployments(values)["trimtab"], "leader-election-renew-deadline") == [deadline]
