"""The same end state after a crash or a lost response at any write."""

import pytest

from tests.reconcilers.app_chart.builders import AO, OCI, app, catalog, config_map, ref
from trimtab.controller.testing import Environment, check_convergence
from trimtab.kubeapi import ObjectMeta
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Namespace
from trimtab.reconcilers.app_chart import AppChartReconciler, Settings
from trimtab.reconcilers.app_chart.kinds import App, Chart

HOME = "app-chart-convergence"  # settings are fixed before a play has its own namespace


async def create(kube):
    await kube.apply(catalog(OCI, home=HOME), config_map("conf", "a: 1", HOME))
    await kube.apply(app(home=HOME, annotations={AO + "depends-on": "db"}, config={"configMap": ref("conf", HOME)}))


async def delete(kube):
    await kube.client.delete(await kube.client.get(App, "web", namespace=HOME))


def reconciler():
    return AppChartReconciler(Settings(chart_namespace=HOME, catalog_namespaces=[HOME]))


@pytest.mark.slow
async def test_creating_and_deleting_an_app(control_plane):
    async with Environment(control_plane.kubeconfig) as kube:
        await kube.apply(Namespace(metadata=ObjectMeta(name=HOME)))

    async def check_chart(kube):
        chart = await kube.client.get(Chart, "web", namespace=HOME)
        values = await kube.client.get(ConfigMap, "web-chart-values", namespace=HOME)
        assert chart.spec.config.config_map.resource_version == values.metadata.resource_version
        assert (values.data, "db" in chart.metadata.annotations[AO + "pause-reason"]) == ({"values": "a: 1\n"}, True)

    struck = await check_convergence(control_plane, [reconciler], [create, check_chart, delete], namespaces=[HOME])
    assert len(struck) == 8 * 3 + 1
