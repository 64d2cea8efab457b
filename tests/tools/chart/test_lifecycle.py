"""A generated chart through real Helm on a real API server: install, upgrade, uninstall, and who may do so."""

import json

import pytest
import yaml

from tests.release.surface import RELEASE, released
from tests.tools.chart.helm import CHART, Refused, Release, as_pod, flag, of_kind, service_account_token
from tests.tools.chart.operators import DATABASES, generate
from trimtab.controller.testing import ControlPlane, Environment

pytestmark = pytest.mark.slow

CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
VALUES = {"settings": {"databases": {"dsn": {"secretKeyRef": {"name": "database", "key": "dsn"}}}}}


async def crd_named(kube, name):
    return json.loads(await kube.client.request("GET", f"{CRDS}/{name}"))


async def spec_fields(kube, name):
    crd = await crd_named(kube, name)
    assert "deletionTimestamp" not in crd["metadata"]
    return set(crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"])


async def test_it_runs_its_crd_is_upgraded_and_outlasts_it(control_plane, kube, tmp_path):
    here, group = kube.namespace, f"{kube.namespace}.example.com"
    name, values = f"databases.{group}", VALUES | {"namespaces": [here]}
    release = Release(control_plane, here, generate(tmp_path, group=group), "databases")
    documents = release.install(values)
    (deployment,) = of_kind(documents, "Deployment")
    token = await service_account_token(kube.client, here, "databases")
    secrets = {"database": {"dsn": "user:hunter2@db"}}
    path = f"/apis/{group}/v1/namespaces/{here}/databases"

    async def host():
        return json.loads(await kube.client.request("GET", f"{path}/shop"))["status"]["host"]

    async with as_pod(deployment, documents, control_plane, token, tmp_path, secrets) as pod:
        await kube.wait_until(pod.is_ready)
        await kube.apply({"apiVersion": f"{group}/v1", "kind": "Database", "metadata": {"name": "shop"}})
        assert await kube.wait_until(host) == "db"
        await kube.wait_until(lambda: pod.logged("Connecting"))
    assert "hunter2" not in str(pod.output)

    generate(tmp_path, DATABASES.replace("# more fields", "engine: str | None = None"), group=group)
    release.install(values)
    assert await spec_fields(kube, name) == {"size", "engine"}

    other = Release(control_plane, here, release.chart, "other")
    assert of_kind(other.install(VALUES), "CustomResourceDefinition") == []
    assert f"does NOT upgrade them: {name}" in other.notes
    other.helm("uninstall")

    # As after `kubectl replace`: nothing on the CRD says any longer that Helm must keep it.
    await kube.client.patch(await crd_named(kube, name), {"metadata": {"annotations": None, "labels": None}})
    with pytest.raises(Refused, match=f"would delete the CRD {name}"):
        release.install(values | {"reconcilers": ["auditor"]})
    release.install(values)
    release.install(values | {"reconcilers": ["auditor"]})
    assert of_kind(release.install(VALUES), "CustomResourceDefinition") != []
    release.helm("uninstall")
    assert (await spec_fields(kube, name), await host()) == ({"size", "engine"}, "db")


async def test_the_owner_of_a_namespace_installs_a_release_that_is_confined_to_it(control_plane, kube, tmp_path):
    here, rbac = kube.namespace, "rbac.authorization.k8s.io"
    chart = generate(tmp_path, group=f"{here}.example.com")
    await kube.apply(
        *yaml.safe_load((chart / "files/crds.yaml").read_text())["items"],  # an administrator's part
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "owner"}},
        {
            "apiVersion": f"{rbac}/v1",
            "kind": "RoleBinding",
            "metadata": {"name": "owner"},
            "roleRef": {"apiGroup": rbac, "kind": "ClusterRole", "name": "cluster-admin"},
            "subjects": [{"kind": "ServiceAccount", "name": "owner", "namespace": here}],
        },
    )
    token = await service_account_token(kube.client, here, "owner")
    kubeconfig = control_plane.write_kubeconfig(tmp_path / "kubeconfig", token=token)
    for folder, values in ((chart, VALUES), (CHART, {"reconcilers": ["required-capability"]})):
        release = Release(control_plane, here, folder, folder.name)
        release.kubeconfig = kubeconfig
        for verb in ("install", "upgrade"):
            release.helm(verb, folder, values=values | {"namespaces": [here]})
        assert {document["metadata"]["namespace"] for document in release.manifest()} == {here}
        release.helm("uninstall")


async def test_a_release_of_the_first_chart_is_upgraded_with_its_values_its_leases_and_its_crd(tmp_path):
    monitoring = {"serviceMonitor": {"enabled": False}, "prometheusRule": {"enabled": False}}
    objects = [d for d in released("rendered.yaml") if not d["apiVersion"].startswith("monitoring.")]
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: trimtab, version: 0.1.0}")
    (tmp_path / "values.yaml").write_bytes((RELEASE / "default-values.yaml").read_bytes())
    (tmp_path / "templates/all.yaml").write_text(yaml.safe_dump_all(objects))
    (crd,) = (crd for crd in released("crds.yaml") if crd["spec"]["group"] == "trimtab.dev")
    crd["metadata"]["annotations"] = {"helm.sh/hook": "pre-install,pre-upgrade", "helm.sh/hook-delete-policy": "never"}
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["description"] = "as first released"
    (tmp_path / "templates/crd.yaml").write_text(yaml.safe_dump(crd))

    def leases(documents):
        return {d["metadata"]["name"]: flag(d, "leader-election-id") for d in of_kind(documents, "Deployment")}

    with ControlPlane() as plane:  # its own, since the objects have fixed namespaces
        async with Environment(plane.kubeconfig) as kube:
            for name in {document["metadata"].get("namespace") for document in objects} - {None, "default"}:
                await kube.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
            release = Release(plane, "ops", tmp_path, "blue")
            before = release.install(released("values.yaml") | monitoring)

            notes = release.helm("upgrade", CHART, "--reuse-values")  # so no new value has its default
            assert leases(release.manifest()) == leases(before)
            assert "does NOT upgrade them: volumeoverlays.trimtab.dev" in notes

            release.helm(
                "upgrade", CHART, "--reuse-values", "--set=crds.adopt=true", "--take-ownership", "--force-conflicts"
            )
            assert "as first released" not in str(await crd_named(kube, crd["metadata"]["name"]))
            release.helm("upgrade", CHART, values=released("values.yaml") | monitoring)
            assert of_kind(release.manifest(), "CustomResourceDefinition") != []
            release.helm("uninstall")
            assert "deletionTimestamp" not in (await crd_named(kube, crd["metadata"]["name"]))["metadata"]
