"""The alerts and the dashboard, in a real Prometheus that scrapes the Deployment's own process."""

import json
import re

import pytest

from tests.support.processes import ROOT
from tests.tools.chart.helm import EXTRAS, as_pod, container, of_kind, render
from tests.tools.chart.prometheus import prometheus
from trimtab.controller.manifests.files import load_manifests
from trimtab.kubeapi.builtin.coordination_v1 import Lease
from trimtab.metrics.collectors import Metrics
from trimtab.reconcilers.required_capability.kinds import Capability, Component

MANUAL = ROOT / "docs" / "operations.md"


def rules_in(documents):
    (group,) = of_kind(documents, "PrometheusRule")[0]["spec"]["groups"]
    return group["rules"]


def hurried(rule):
    """The same rule, with seconds for its minutes."""
    return rule | {"for": "1s", "expr": re.sub(r"\[\d+m\]", "[3s]", rule["expr"])}


def metrics_in(expression):
    return set(re.findall(r"([a-z_]+)\{", expression))


def test_the_service_monitor_reaches_the_metrics_port_of_every_deployment():
    documents = render(EXTRAS | {"shards": ["a"]})
    (monitor,), (service,), (policy,) = (of_kind(documents, k) for k in ("ServiceMonitor", "Service", "NetworkPolicy"))
    assert monitor["spec"]["selector"]["matchLabels"].items() <= service["metadata"]["labels"].items()
    (port,) = (port for port in service["spec"]["ports"] if port["name"] == monitor["spec"]["endpoints"][0]["port"])
    assert policy["spec"]["ingress"] == [{"ports": [{"port": port["targetPort"], "protocol": "TCP"}]}]
    for deployment in of_kind(documents, "Deployment"):
        assert service["spec"]["selector"].items() <= deployment["spec"]["template"]["metadata"]["labels"].items()
        numbers = {entry["name"]: entry["containerPort"] for entry in container(deployment)["ports"]}
        assert f"--metrics-bind-address=:{numbers[port['targetPort']]}" in container(deployment)["args"]
        probed = numbers[container(deployment)["readinessProbe"]["httpGet"]["port"]]
        assert f"--health-probe-bind-address=:{probed}" in container(deployment)["args"]


def test_each_lease_has_an_alert_unless_none_is_taken():
    def watched(values):
        return [rule["labels"]["lease"] for rule in rules_in(render(EXTRAS | values)) if "lease" in rule["labels"]]

    assert watched({"shards": ["a"]}) == ["trimtab", "trimtab-shard-a", "trimtab-unassigned"]
    assert watched({"extraArgs": ["--dry-run"]}) == []


def test_the_alert_for_no_leader_says_whose_it_is():
    (rule,) = (rule for rule in rules_in(render(EXTRAS, namespace="team-a")) if rule["alert"] == "TrimtabNoLeader")
    assert (rule["labels"]["namespace"], rule["labels"]["job"]) == ("team-a", "trimtab")


def test_the_manual_has_each_alert_and_each_metric():
    exposition = Metrics().registry.collect()
    metrics = [family.name + ("_total" if family.type == "counter" else "") for family in exposition]
    alerts = [rule["alert"] for rule in rules_in(render(EXTRAS))]
    assert [name for name in (*metrics, *alerts) if f"`{name}`" not in MANUAL.read_text()] == []


@pytest.mark.slow
async def test_queries_are_valid_and_alerts_follow_faults(control_plane, fault_proxy, kube, tmp_path):
    here = kube.namespace
    values = EXTRAS | {
        "reconcilers": ["volume-overlay", "required-capability"],
        "namespaces": [here],
        "leaderElection": {"leaseDuration": "3m", "renewDeadline": "2m"},
    }
    documents = render(values, namespace=here)
    rules = rules_in(documents)
    (dashboard,) = (json.loads(text) for entry in of_kind(documents, "ConfigMap") for text in entry["data"].values())
    panels = [target["expr"].replace("$__rate_interval", "1m") for p in dashboard["panels"] for target in p["targets"]]
    await kube.apply(*of_kind(documents, "CustomResourceDefinition"))
    deployment, overlay = load_manifests([ROOT / "tests" / "e2e" / "overlay.yaml"])
    await kube.install_crds(Component, Capability)
    # Blocked throughout, which no alert may take for a failure.
    blocked = {
        "apiVersion": "halkyon.io/v1beta1",
        "kind": "Component",
        "metadata": {"name": "unfit"},
        "spec": {"capabilities": 1},
    }
    await kube.apply(deployment, blocked)

    pod = as_pod(of_kind(documents, "Deployment")[0], documents, fault_proxy, control_plane.token, tmp_path)
    # The Prometheus Operator names the job after the Service.
    labels = {"job": of_kind(documents, "Service")[0]["metadata"]["name"], "namespace": here, "pod": "trimtab-0"}
    path = of_kind(documents, "ServiceMonitor")[0]["spec"]["endpoints"][0]["path"]
    groups = [{"name": "shipped", "rules": rules}, {"name": "hurried", "rules": list(map(hurried, rules))}]

    with prometheus(tmp_path, groups, pod.address, path, labels) as server:

        async def fires(name, **labels):
            wanted = {"alertname": name, **labels}.items()
            return any(wanted <= alert.items() for alert in await server.alerts("firing"))

        async def is_quiet():
            return not await server.alerts("firing")

        await kube.wait_until(lambda: fires("TrimtabNoLeader", lease="trimtab"))
        async with pod:
            await kube.wait_for(Lease, "trimtab")
            for expression in panels:
                await kube.wait_until(lambda expression=expression: server.query(expression))
            await kube.wait_until(is_quiet)
            families = {entry["metric"] for entry in await server.api("targets/metadata")}
            exposed = families | set(await server.api("label/__name__/values"))
            for expression in (*panels, *(rule["expr"] for rule in rules)):
                assert set() < metrics_in(expression) <= exposed, expression

            with fault_proxy.respond(500, verb="patch", resource="deployments"):
                await kube.apply(overlay)
                await kube.wait_until(lambda: fires("TrimtabReconcilesFailing"))
                assert not await fires("TrimtabWatchStale")
            await kube.wait_until(is_quiet)

            with fault_proxy.respond(503, verb=["list", "watch"], resource="statefulsets"):
                fault_proxy.cut(verb="watch", resource="statefulsets")
                await kube.wait_until(lambda: fires("TrimtabWatchStale", kind="StatefulSet"))
                await kube.wait_until(lambda: fires("TrimtabNotReady"))
                assert not await fires("TrimtabWatchStale", kind="Deployment")
            await kube.wait_until(is_quiet)

        assert [(rule["name"], rule["health"]) for rule in await server.rules() if rule["health"] != "ok"] == []
        assert len(await server.rules()) == 2 * len(rules)
