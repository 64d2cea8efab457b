"""A cluster whose CRDs come one by one, which the shared control plane cannot be."""

import pytest

from tests.reconcilers.app_chart.builders import AO, CO, OCI, Site, access, config_map, elsewhere, kubeconfig_of
from trimtab.controller.manager import internals_of
from trimtab.controller.testing import ControlPlane, Environment
from trimtab.kubeapi import ObjectMeta, Unstructured, resource
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Namespace
from trimtab.reconcilers.app_chart.kinds import App, Catalog, Chart


@resource("helm.toolkit.fluxcd.io/v2beta1", kind="HelmRelease")
class OldHelmRelease(Unstructured):
    pass


@pytest.fixture
def empty_plane():
    with ControlPlane() as plane:
        yield plane


@pytest.mark.slow
async def test_it_waits_for_giant_swarms_crds_but_not_for_fluxs(empty_plane):
    async with Environment(empty_plane.kubeconfig) as kube:
        site = Site(kube)
        await kube.client.create(Namespace(metadata=ObjectMeta(name=site.charts)))
        await kube.install_crds(App)
        await site.start()
        assert site.manager.readiness_problems() == []
        assert {informer.spec.kind for informer in internals_of(site.manager)[0].cache.informers} == {
            "Catalog",
            "Chart",
        }

        await kube.install_crds(Catalog, Chart)
        await site.add_catalog("shelf", OCI)
        await site.add_app(annotations={AO + "depends-on": "mesh", AO + "depends-on-helmrelease": "true"})
        assert (await site.chart()).metadata.annotations[CO + "paused"] == "true"
        assert site.manager.readiness_problems() == []

        await kube.install_crds(OldHelmRelease)
        ready = [{"type": "Ready", "status": "True"}]
        status = {"observedGeneration": 1, "conditions": ready, "lastAppliedRevision": "2.0.0"}
        await kube.apply(OldHelmRelease(metadata={"name": "mesh"}, status=status))
        await site.chart("web", lambda chart: CO + "paused" not in chart.metadata.annotations)


@pytest.mark.slow
async def test_another_cluster_without_charts_leaves_the_status_alone_until_it_has_them(empty_plane, kube, site):
    await kube.apply(access(kubeconfig_of(empty_plane)), config_map("conf", "a: 1"))
    web = await site.add_app(**elsewhere(site), config={"configMap": site.ref("conf")})
    earlier = {"appVersion": "7", "version": "0.9.0", "release": {"status": "deployed"}}
    web = await kube.client.patch(web, {"status": earlier}, status=True)
    await site.start()
    await kube.wait_until(lambda: "does not serve Chart" in kube._diagnosis())
    await site.add_app("local")
    await site.chart("local")
    await kube.settle()
    assert (await kube.client.get(App, "web")).status == web.status
    assert {event.reason for event in await kube.events(App, "web")} == {"CacheUnavailable"}

    async with Environment(empty_plane.kubeconfig) as remote:
        assert await remote.client.list(ConfigMap, namespace=site.charts) == []
        await remote.install_crds(Chart)
        await remote.wait_for(Chart, "web", namespace=site.charts)
        assert await site.written(remote.client) == ["web", "web-chart-values"]
        await site.outcome("")
    await kube.stop(site.manager)
