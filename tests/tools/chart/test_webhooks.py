"""The chart of an operator with webhooks and two versions. `make e2e` sends calls through its Service."""

import pytest

from tests.support.processes import free_address
from tests.tools.chart.helm import Release, as_pod, of_kind, render, service_account_token
from tests.tools.chart.operators import chart_command
from trimtab.controller.testing import ControlPlane, Environment

CRD = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/scheduledjobs.batch.example.com"
CONFIGURATIONS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")


@pytest.fixture(scope="module")
def chart(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs") / "chart"
    assert chart_command("examples.scheduled_job", "--name=jobs", "--output", folder).exit_code == 0
    return folder


def test_two_renderings_are_equal_and_hold_no_certificate(chart):
    documents = render(chart=chart)
    assert documents == render(chart=chart)
    assert len(of_kind(documents, *CONFIGURATIONS)) == 2
    assert "caBundle" not in str(documents)


def test_it_may_write_only_its_own_configurations_crd_and_secret(chart):
    guarded = {"secrets", "customresourcedefinitions", *(f"{kind.lower()}s" for kind in CONFIGURATIONS)}
    rules = [rule for role in of_kind(render(chart=chart), "Role", "ClusterRole") for rule in role["rules"]]
    named = {name: rule.get("resourceNames") for rule in rules for name in guarded.intersection(rule["resources"])}
    assert (named.keys(), [len(names) for names in named.values()]) == (guarded, [1, 1, 1, 1])


def test_cert_manager_can_take_over(chart):
    documents = render({"webhooks": {"certManager": {"enabled": True}}}, chart=chart)
    assert len(of_kind(documents, "Certificate", "Issuer")) == 2
    for injected in of_kind(documents, "CustomResourceDefinition", *CONFIGURATIONS):
        assert "cert-manager.io/inject-ca-from" in injected["metadata"]["annotations"]
    assert "'secrets'" not in str(of_kind(documents, "Role", "ClusterRole"))


@pytest.mark.slow
async def test_its_pod_publishes_the_bundle_with_the_charts_roles_and_an_upgrade_keeps_it(chart, tmp_path):
    with ControlPlane() as plane:
        async with Environment(plane.kubeconfig) as kube:
            release = Release(plane, kube.namespace, chart, "jobs")
            documents = release.install()
            (deployment,) = of_kind(documents, "Deployment")
            token = await service_account_token(kube.client, kube.namespace, "jobs")
            async with as_pod(
                deployment, documents, plane, token, tmp_path, flags=[f"--webhook-bind-address={free_address()}"]
            ) as pod:
                await kube.wait_until(pod.is_ready)
                assert "forbidden" not in "".join(pod.output).lower()
            assert b'"caBundle"' in await kube.client.request("GET", CRD)
            release.install({"logLevel": "debug"})
            assert b'"caBundle"' in await kube.client.request("GET", CRD)
