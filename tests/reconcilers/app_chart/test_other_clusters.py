"""Apps whose Charts live on a second control plane."""

import contextlib
from datetime import timedelta

import pytest

from tests.reconcilers.app_chart.builders import CO, MANAGED, access, config_map, elsewhere, kubeconfig_of, ref
from trimtab.controller.manager import internals_of
from trimtab.controller.testing import ControlPlane, Environment, FaultProxy
from trimtab.kubeapi import ObjectMeta
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Event, Namespace
from trimtab.reconcilers.app_chart import leaving, names
from trimtab.reconcilers.app_chart.kinds import App, Chart


@pytest.fixture(scope="module")
def second_plane():
    with ControlPlane() as plane:
        yield plane


@pytest.fixture
async def link(second_plane):
    """The way to the second cluster, for the reconciler."""
    async with FaultProxy(second_plane) as proxy:
        yield proxy


@pytest.fixture
async def remote(second_plane):
    async with Environment(second_plane.kubeconfig) as environment:
        await environment.install_crds(Chart)
        yield environment


def open_clusters(site):
    return len(internals_of(site.manager)[1][0].remotes.caches)


async def test_a_remote_app_from_its_creation_to_its_deletion(second_plane, link, remote, kube, site):
    config = kubeconfig_of(link)
    context, config["current-context"] = config["current-context"], "none"
    await kube.apply(access(config, "value"), config_map("conf", "a: 1"))
    await site.start(workload_cluster_id="c1")
    options = {"labels": {"giantswarm.io/cluster": "c1"}, "config": {"configMap": site.ref("conf")}}
    web = await site.add_app("c1-web", **elsewhere(site, context={"name": context}), **options)
    chart = await remote.wait_for(Chart, "web", namespace=site.charts)
    assert (chart.spec.name, chart.spec.namespace) == ("web", "kube-system")
    assert chart.metadata.annotations[CO + "app-name"] == "c1-web"
    assert (await site.written(remote.client), await site.written()) == (["web", "c1-web-chart-values"], [])

    await remote.client.patch(chart, {"status": {"release": {"status": "deployed"}}}, status=True)
    await site.outcome("deployed", "c1-web")
    await kube.apply(access(kubeconfig_of(second_plane)))
    await kube.settle()
    await kube.wait_until(lambda: all(request.ended for request in link.requests))
    assert open_clusters(site) == 1
    await remote.client.delete(await remote.client.get(ConfigMap, "c1-web-chart-values", namespace=site.charts))
    await remote.wait_for(ConfigMap, "c1-web-chart-values", namespace=site.charts)

    await kube.client.delete(web)
    await kube.wait_until_gone(App, "c1-web")
    await kube.settle()
    assert (await site.written(remote.client), open_clusters(site)) == ([], 0)


async def test_an_unusable_kubeconfig_is_an_outcome_and_does_not_hold_up_deletion(link, kube, site):
    with_file, plain_http = kubeconfig_of(link), kubeconfig_of(link)
    with_file["users"][0]["user"]["tokenFile"] = "hunter2"
    plain_http["clusters"][0]["cluster"]["server"] = link.url.replace("https://", "http://me:hunter2@")
    await kube.apply(access(with_file, name="file"), access(plain_http, name="http"), access({}, "other", "keyless"))
    await site.start()
    causes = {"file": "tokenFile", "http": "server", "keyless": "kubeConfig", "missing": "does not exist"}
    apps = [await site.add_app(name, **elsewhere(site, name)) for name in causes]
    apps.append(await site.add_app("unset", kubeConfig={"inCluster": False}))
    apps.append(await site.add_app("prying", kubeConfig={"inCluster": False, "secret": ref("access", site.other)}))
    for name, cause in causes.items():
        message = await site.outcome("resource-not-found", name)
        assert (f"{site.home}/{name}" in message, cause in message, "hunter2" in message) == (True, True, False)
    assert "spec.kubeConfig.secret" in await site.outcome("resource-not-found", "unset")
    assert "may not be read" in await site.outcome("resource-not-found", "prying")
    for app in apps:
        await kube.client.delete(app)
        await kube.wait_until_gone(App, app.metadata.name)
    assert (link.requests, await site.written()) == ([], [])


async def test_a_cluster_that_hangs_holds_up_only_its_own_apps(link, remote, kube, site):
    await kube.apply(access(kubeconfig_of(link)))
    await site.start()
    await site.add_app(**elsewhere(site))
    await remote.wait_for(Chart, "web", namespace=site.charts)
    with link.hang(verb="create") as hang:
        for number in range(site.reconciler.concurrency + 2):
            await site.add_app(f"stuck-{number}", **elsewhere(site))
        await site.add_app("local")
        await site.chart("local")
        assert 0 < hang.hits <= site.reconciler.concurrency // 4
    await kube.kill(site.manager)


async def test_an_outage_leaves_the_status_alone_and_delays_deletion(link, remote, kube, site, monkeypatch):
    await kube.apply(access(kubeconfig_of(link)))
    await site.start()
    apps = {name: await site.add_app(name, **elsewhere(site)) for name in ("kept", "deleted", "abandoned")}
    chart = await remote.wait_for(Chart, "kept", namespace=site.charts)
    await remote.client.patch(chart, {"status": {"release": {"status": "deployed"}}}, status=True)
    await site.outcome("deployed", "kept")
    await kube.settle()

    with link.respond(503):
        link.cut()
        await kube.wait_until(
            lambda: all(i.health.is_failing for i in internals_of(site.manager)[1][0].remotes.caches[0].informers)
        )
        await kube.client.patch(apps["kept"], {"spec": {"version": "2.0.0"}})
        await kube.client.delete(apps["deleted"])
        await kube.wait_until(lambda: "ClusterUnreachable" in kube._diagnosis())
        with monkeypatch.context() as patch:
            patch.setattr(leaving, "CLEAN_UP_PATIENCE", timedelta(seconds=1))
            await site.annotate(apps["deleted"], {"app-operator.giantswarm.io/paused": "true"})
            await kube.client.delete(apps["abandoned"])
            await kube.wait_until_gone(App, "abandoned")
        await site.annotate(apps["deleted"], {"app-operator.giantswarm.io/paused": None})
        assert (await kube.client.get(App, "kept")).status.release.status == "deployed"
    await remote.wait_for(Chart, "kept", lambda chart: chart.spec.version == "2.0.0", namespace=site.charts)
    await kube.wait_until_gone(App, "deleted")
    assert await site.written(remote.client) == ["abandoned", "kept"]
    await kube.settle()
    events = await kube.client.list(Event)
    assert [event.involved_object.name for event in events if event.reason == "CleanUpSkipped"] == ["abandoned"]


async def test_an_app_in_a_namespace_that_is_being_deleted_is_released(link, remote, kube, site):
    await kube.apply(access(kubeconfig_of(link)))
    await site.start()
    web = await site.add_app(**elsewhere(site))
    await remote.wait_for(Chart, "web", namespace=site.charts)
    await kube.client.delete(await kube.client.get(Namespace, site.home))
    await kube.settle()
    await kube.client.delete(web)
    await kube.wait_until_gone(App, "web")
    assert await site.written(remote.client) == ["web"]


async def point(site, app, kube_config):
    await site.kube.client.patch(app, {"spec": {"kubeConfig": {"secret": None, "context": None} | kube_config}})


@pytest.mark.slow
async def test_an_apps_objects_follow_it_from_cluster_to_cluster(second_plane, remote, kube, site):
    config = kubeconfig_of(second_plane)
    await kube.apply(access(config), access(config, name="again"), config_map("conf", "a: 1"))
    await site.start()
    web, both = await site.add_app(config={"configMap": site.ref("conf")}), ["web", "web-chart-values"]
    await site.chart()

    await point(site, web, elsewhere(site, "not-made-yet")["kubeConfig"])
    await site.outcome("resource-not-found")
    assert await site.written() == both
    await point(site, web, elsewhere(site)["kubeConfig"])
    await kube.wait_until_gone(ConfigMap, "web-chart-values", namespace=site.charts)
    assert (await site.written(), await site.written(remote.client)) == ([], both)

    uid = (await remote.client.get(Chart, "web", namespace=site.charts)).metadata.uid
    await point(site, web, elsewhere(site, "again")["kubeConfig"])
    await kube.wait_for(App, "web", lambda app: '"access"' not in app.metadata.annotations[names.CLUSTERS])
    assert (await remote.client.get(Chart, "web", namespace=site.charts)).metadata.uid == uid

    await kube.kill(site.manager)
    await point(site, web, {"inCluster": True})
    await site.start()
    await kube.wait_for(App, "web", lambda app: names.CLUSTERS not in app.metadata.annotations)
    assert (await site.written(), await site.written(remote.client)) == (both, [])


async def test_an_app_that_is_deleted_in_mid_move_leaves_nothing_but_what_is_not_its_own(remote, link, kube, site):
    await kube.apply(access(kubeconfig_of(link)))
    await kube.client.create(Chart(metadata=ObjectMeta(name="far", namespace=site.charts, labels=MANAGED)))
    await site.start()
    apps = [await site.add_app("near"), await site.add_app("far", **elsewhere(site))]
    await site.chart("near")
    await remote.wait_for(Chart, "far", namespace=site.charts)
    for app in apps:
        await point(site, app, elsewhere(site, "not-made-yet")["kubeConfig"])
        await kube.client.delete(app)
        await kube.wait_until_gone(App, app.metadata.name)
    assert (await site.written(), await site.written(remote.client)) == (["far"], [])


@pytest.mark.slow
async def test_a_former_cluster_that_is_down_is_given_up_in_time(link, remote, kube, site, monkeypatch):
    monkeypatch.setattr(leaving, "CLEAN_UP_PATIENCE", timedelta(seconds=1))
    await kube.apply(access(kubeconfig_of(link)))
    await site.start(trusted_namespaces=[site.home])
    web = await site.add_app(**elsewhere(site))
    await remote.wait_for(Chart, "web", namespace=site.charts)
    await kube.settle()
    with link.respond(503):
        link.cut()
        await kube.wait_until(
            lambda: all(i.health.is_failing for i in internals_of(site.manager)[1][0].remotes.caches[0].informers)
        )
        await point(site, web, {"inCluster": True})
        await site.chart()
        await kube.wait_for(App, "web", lambda app: names.CLUSTERS not in app.metadata.annotations)
    await kube.settle()
    assert "CleanUpSkipped" in [event.reason for event in await kube.events(App, "web")]


async def test_a_context_that_the_kubeconfig_lacks_is_refused_unless_it_has_only_one(second_plane, remote, kube, site):
    one, two = kubeconfig_of(second_plane), kubeconfig_of(second_plane)
    two["contexts"].append(two["contexts"][0] | {"name": "another"})
    await kube.apply(access(one, name="one"), access(two, name="two"))
    await site.start()
    for name in ("one", "two"):
        await site.add_app(name, **elsewhere(site, name, context={"name": "staging"}))
    assert "context" in await site.outcome("resource-not-found", "two")
    await remote.wait_for(Chart, "one", namespace=site.charts)
    assert await site.written(remote.client) == ["one"]


@pytest.mark.slow
async def test_a_tenant_with_many_clusters_that_hang_leaves_workers_for_the_others(second_plane, remote, kube, site):
    await site.start()
    count = site.reconciler.concurrency + 3
    async with contextlib.AsyncExitStack() as servers:
        links = [await servers.enter_async_context(FaultProxy(second_plane)) for _ in range(5)]
        await kube.apply(*(access(kubeconfig_of(link), name=f"k{n}") for n, link in enumerate(links)))
        with contextlib.ExitStack() as faults:
            hangs = [faults.enter_context(link.hang(verb="create")) for link in links]
            for n in range(count):
                await site.add_app(f"stuck-{n}", **elsewhere(site, f"k{n % 5}"))
            await kube.wait_until(lambda: sum(hang.hits for hang in hangs) >= site.reconciler.concurrency // 2)
            await site.add_app("local", site.other)
            await site.chart("local")
            assert sum(hang.hits for hang in hangs) == site.reconciler.concurrency // 2
            await kube.kill(site.manager)
