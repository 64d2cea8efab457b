"""Apps in their own cluster, on the real API server."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.reconcilers.app_chart.builders import AO, CO, MANAGED, OCI, config_map, ref, secret
from trimtab.controller.manager import internals_of
from trimtab.kubeapi import ObjectMeta, to_dict
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Secret
from trimtab.reconcilers import app_chart
from trimtab.reconcilers.app_chart.kinds import App, Chart

FINALIZER = "operatorkit.giantswarm.io/app-operator-app"


async def add_configured_app(kube, site, **options):
    await kube.apply(config_map("conf", "a: 1"), secret("keys", "b: 2"))
    return await site.add_app(config={"configMap": site.ref("conf"), "secret": site.ref("keys")}, **options)


async def test_an_app_from_its_creation_to_its_deletion(fault_proxy, kube, site):
    await site.start(fault_proxy)
    web = await add_configured_app(kube, site)
    chart, values, secrets = await site.chart(), await site.values(ConfigMap), await site.values(Secret)
    assert (values.data, secrets.data, secrets.type) == ({"values": "a: 1\n"}, {"values": b"b: 2\n"}, "Opaque")
    assert chart.spec.config.secret.resource_version == secrets.metadata.resource_version
    assert not any(obj.metadata.owner_references for obj in (chart, values, secrets))

    await site.report("web", "failed", reason="a hook failed")
    assert await site.outcome("failed") == "a hook failed"
    await kube.apply(config_map("conf", "a: 2"))
    await kube.settle()
    chart, values = await site.chart(), await site.values(ConfigMap)
    assert (values.data, chart.metadata.generation) == ({"values": "a: 2\n"}, 2)
    assert chart.spec.config.config_map.resource_version == values.metadata.resource_version

    await kube.stop(site.manager)
    writes = len(fault_proxy.writes)
    await site.start(fault_proxy)
    assert (site.reconciler.runs["web"], len(fault_proxy.writes)) == (1, writes)

    await kube.client.patch(web, {"spec": {"config": {"secret": None}}})
    await kube.settle()
    assert [(write.verb, write.resource) for write in fault_proxy.writes[writes:]] == [
        ("patch", "charts"),
        ("delete", "secrets"),
    ]
    await kube.client.delete(web)
    await kube.wait_until_gone(App, "web")
    assert await site.written() == []


async def test_drift_is_undone_and_what_others_wrote_stays(kube, site):
    await site.start()
    web = await add_configured_app(kube, site, labels={"team": "a"}, annotations={CO + "force": "1"})
    theirs = {"labels": {"audit": "1", "team": "drift"}, "annotations": {CO + "sum": "1"}, "finalizers": ["a.io/b"]}
    await kube.client.patch(await site.chart(), {"metadata": theirs, "spec": {"version": "9", "future": 1}})
    await kube.client.patch(await site.values(ConfigMap), {"data": {"x": "1"}, "binaryData": {"y": "AA=="}})
    await kube.client.patch(await site.values(Secret), {"data": {"values": "AA=="}, "immutable": True})
    await kube.settle()
    await kube.client.patch(web, {"metadata": {"labels": None, "annotations": None}})
    await kube.settle()
    chart, values = await site.chart(), await site.values(ConfigMap)
    assert chart.metadata.labels == {"audit": "1", CO + "version": "1.0.0", **MANAGED}
    assert set(chart.metadata.annotations) == {CO + "sum", CO + "app-name", CO + "app-namespace"}
    assert (chart.spec.version, to_dict(chart)["spec"]["future"]) == ("1.0.0", 1)
    assert (values.data, values.binary_data) == ({"values": "a: 1\n"}, {})
    assert (await site.values(Secret)).data == {"values": b"b: 2\n"}

    await kube.client.delete(chart)
    await site.chart("web", lambda chart: chart.metadata.deletion_timestamp)
    await kube.settle()
    await kube.apply(config_map("conf", "a: 2"))
    await kube.settle()
    assert (await site.values(ConfigMap)).data == {"values": "a: 1\n"}
    await kube.client.patch(chart, {"metadata": {"finalizers": None}})
    await site.chart("web", lambda new: new.metadata.uid != chart.metadata.uid)
    assert (await site.values(ConfigMap)).data == {"values": "a: 2\n"}


async def test_values_that_a_finalizer_holds_are_deleted_only_once(fault_proxy, kube, site):
    await site.start(fault_proxy)
    web = await add_configured_app(kube, site)
    await kube.client.patch(await site.values(Secret), {"metadata": {"finalizers": ["a.io/b"]}})
    await kube.client.patch(web, {"spec": {"config": {"secret": None}}})
    await kube.settle()
    await site.annotate(web, {"poke": "1"})
    await kube.settle()
    assert [write.resource for write in fault_proxy.writes if write.verb == "delete"] == ["secrets"]


async def test_a_failing_pass_changes_nothing_and_heals(kube, site):
    await site.start()
    web = await add_configured_app(kube, site)
    await site.chart()
    await kube.apply(secret("keys", "b: [hunter2"))
    assert "hunter2" not in await site.outcome("secret-merge-failed")
    await kube.apply(config_map("conf", "a: 2"))
    await kube.client.patch(web, {"spec": {"version": "2.0.0"}})
    await kube.settle()
    assert ((await site.chart()).spec.version, (await site.values(ConfigMap)).data) == ("1.0.0", {"values": "a: 1\n"})
    (event,) = await kube.events(App, "web")
    assert (event.type, event.message, event.count) == ("Warning", await site.outcome("secret-merge-failed"), 1)
    await kube.apply(secret("keys", "b: &anchored 3"))
    await site.chart("web", lambda chart: chart.spec.version == "2.0.0")
    assert await site.outcome("") is None


async def test_only_bodies_in_use_are_fetched_and_kept(fault_proxy, kube, site):
    await kube.apply(secret("unused", "x: 1"), config_map("unused", "x: 1"), secret("theirs", "x: 1", site.other))
    await site.start(fault_proxy)
    web = await add_configured_app(kube, site)
    await site.add_app("prying", userConfig={"secret": ref("theirs", site.other)})
    assert f"{site.other}/theirs" in await site.outcome("resource-not-found", "prying")
    await site.annotate(web, {"poke": "1"})
    await kube.settle()
    bodies = [r for r in fault_proxy.requests if r.verb == "get" and r.resource in ("configmaps", "secrets")]
    assert sorted(request.name for request in bodies) == ["conf", "keys"]
    informers = internals_of(site.manager)[0].cache.informers
    assert not any(b'"data"' in stored.raw for informer in informers for stored in informer.store.scan())
    assert sum(len(informer.bodies) for informer in informers) == 4
    await kube.client.delete(web)
    await kube.settle()
    assert sum(len(informer.bodies) for informer in informers) == 0


async def test_user_values_by_convention_are_used_and_not_written_to_the_app(kube, site):
    await site.start(shared_namespaces=[site.charts])
    web = await site.add_app()
    await site.chart()
    await kube.apply(config_map("web-user-values", "a: 1", site.charts))
    assert (await site.values(ConfigMap)).data == {"values": "a: 1\n"}
    assert (await kube.client.get(App, "web")).spec == web.spec


async def test_a_change_to_one_app_runs_only_those_that_it_concerns(kube, site):
    await site.start()
    agreed = {"namespaceConfig": {"labels": {"tier": "gold"}}}
    db = await site.add_app("db", **agreed)
    await site.add_app("agreeing", **agreed)
    await site.add_app("plain")
    await site.add_app("dependent", annotations={AO + "depends-on": "db"})
    await kube.settle()
    site.reconciler.runs.clear()
    await kube.client.patch(db, {"spec": {"version": "2.0.0"}})
    await site.add_app("new", **agreed)
    await kube.settle()
    assert set(site.reconciler.runs) == {"db", "dependent", "new"}

    rival = await site.add_app("rival", namespaceConfig={"labels": {"tier": "tin"}})
    assert "App rival gives the label tier" in await site.outcome("resource-not-found", "db")
    assert "label tier" in await site.outcome("resource-not-found", "rival")
    await kube.client.patch(rival, {"spec": agreed})
    for name in ("db", "rival"):
        await site.outcome("", name)
    assert "plain" not in site.reconciler.runs


async def test_the_status_of_a_rival_wakes_no_other_app(kube, site):
    await site.start()
    await site.add_app("db", namespaceConfig={"labels": {"tier": "gold"}})
    rival = await site.add_app("rival", namespaceConfig={"labels": {"tier": "tin"}})
    await site.outcome("resource-not-found", "db")
    await kube.settle()
    site.reconciler.runs.clear()
    await kube.client.patch(rival, {"status": {"appVersion": "7"}}, status=True)
    await kube.settle()
    assert set(site.reconciler.runs) == {"rival"}


async def test_dependencies_outside_the_selector_count_and_are_not_written(kube, site):
    await site.start(app_selector="shard=a")
    db = await site.add_app("db")
    await site.add_app(labels={"shard": "a"}, annotations={AO + "depends-on": "db"})
    chart = await site.chart()
    assert (chart.metadata.annotations[CO + "paused"], chart.metadata.generation) == ("true", 1)
    await kube.client.patch(db, {"status": {"version": "1.0.0", "release": {"status": "deployed"}}}, status=True)
    await site.chart("web", lambda chart: CO + "paused" not in chart.metadata.annotations)
    assert (await site.written(), (await kube.client.get(App, "db")).metadata.finalizers) == (["web"], [])


async def test_timers_end_a_wait_a_cordon_and_a_failing_repositorys_turn(kube, site):
    second = timedelta(seconds=1)
    await site.add_catalog("mirrored", OCI, f"{OCI}-b", f"{OCI}-c")
    await site.start(dependency_wait_timeout=second, repository_switch_interval=second)
    await site.add_app("waiting", annotations={AO + "depends-on": "db,mesh"})
    await site.add_app("cordoned", annotations={AO + "cordon-until": (datetime.now(UTC) + second).isoformat()})
    await site.add_app("pulling", catalog="mirrored")
    await site.report("pulling", "chart-pull-failed")
    await site.chart("pulling", lambda chart: chart.spec.tarball_url.startswith(f"{OCI}-c/"))
    await site.chart("cordoned")
    chart = await site.chart("waiting", lambda chart: CO + "paused" not in chart.metadata.annotations)
    assert AO + "pause-ts" in chart.metadata.annotations
    await kube.settle()
    (event,) = await kube.events(App, "waiting")
    assert (event.type, event.count, "db, mesh" in event.message) == ("Warning", 1, True)
    assert await kube.events(App, "cordoned") == []


async def test_misfits_affect_only_what_depends_on_them(kube, site):
    await site.start()
    odd_catalog = to_dict(await site.add_catalog("odd", OCI))
    await kube.client.patch(odd_catalog, {"spec": {"storage": 5}})
    await kube.client.patch(to_dict(await site.add_app("odd", catalog="none")), {"spec": {"version": 5}})
    await kube.apply(
        {
            "apiVersion": "helm.toolkit.fluxcd.io/v2",
            "kind": "HelmRelease",
            "metadata": {"name": "mesh"},
            "spec": {"chart": 5},
        }
    )
    await kube.settle()
    await site.add_app("shelved", catalog="odd")
    await site.add_app("starry", catalogNamespace="*")
    annotations = {AO + "depends-on": "odd,mesh", AO + "depends-on-helmrelease": "x"}
    await site.add_app(annotations=annotations, namespaceConfig={"labels": {"a": "b"}})
    assert "odd, mesh" in (await site.chart()).metadata.annotations[AO + "pause-reason"]
    await site.outcome("resource-not-found", "starry")
    await kube.settle()
    assert "storage" in (await kube.events(App, "shelved"))[0].message
    await kube.client.patch(odd_catalog, {"spec": {"storage": None}})
    await site.chart("shelved")


async def test_deletion_lifts_our_pause_and_does_not_wait_for_the_chart(kube, site):
    await kube.apply(config_map("web-chart-values", "theirs: 1", site.charts))
    await site.start()
    web = await site.add_app(annotations={AO + "depends-on": "db"})
    await kube.client.patch(await site.chart(), {"metadata": {"finalizers": ["a.io/b"]}})
    await kube.client.patch(web, {"metadata": {"finalizers": ["operatorkit.giantswarm.io/app", "a.io/b"]}})
    await kube.wait_for(App, "web", lambda app: app.metadata.finalizers == ["a.io/b", FINALIZER])
    await kube.client.delete(web)
    await kube.wait_for(App, "web", lambda app: app.metadata.finalizers == ["a.io/b"])
    chart = await site.chart()
    assert chart.metadata.deletion_timestamp
    assert not {CO + "paused", AO + "pause-reason"} & set(chart.metadata.annotations)
    assert (await site.values(ConfigMap)).data == {"values": "theirs: 1"}


async def test_deleting_a_paused_app_waits_and_a_cordoned_one_leaves_its_chart(kube, site):
    await site.start()
    paused, cordoned = await site.add_app("paused"), await site.add_app("cordoned")
    await kube.settle()
    await site.annotate(paused, {AO + "paused": "true"})
    await site.annotate(cordoned, {AO + "cordon-until": "2999-01-01T00:00:00Z"})
    assert await site.outcome("cordoned", "cordoned") is None
    for app in (paused, cordoned):
        await kube.client.delete(app)
    await kube.settle()
    assert [app.metadata.name for app in await kube.client.list(App)] == ["paused"]
    assert await site.written() == ["cordoned", "paused"]
    await site.annotate(paused, {AO + "paused": None})
    await kube.wait_until_gone(App, "paused")
    assert await site.written() == ["cordoned"]


async def test_deletion_finds_a_chart_that_the_cache_has_not_seen(fault_proxy, kube, site):
    await site.start(fault_proxy)
    with fault_proxy.hold_events(resource="charts"), fault_proxy.lose_response(verb="create", resource="charts"):
        web = await site.add_app()
        await site.chart()
        await kube.client.delete(web)
        await kube.wait_until_gone(App, "web")
        assert await site.written() == []


async def test_what_the_original_left_is_adopted(kube, site):
    metadata = {"namespace": site.charts, "labels": MANAGED}
    await kube.apply(
        Chart(metadata=ObjectMeta(name="web", **metadata)),
        ConfigMap(metadata=ObjectMeta(name="web-chart-values", **metadata)),
        Secret(metadata=ObjectMeta(name="web-chart-secrets", **metadata), type="example.com/other"),
    )
    before = await site.chart()
    await site.start()
    await kube.apply(secret("keys", "b: 2"))
    await site.add_app(config={"secret": site.ref("keys")})
    await kube.settle()
    after = await site.chart()
    assert (after.metadata.uid, after.metadata.annotations[CO + "app-namespace"]) == (before.metadata.uid, site.home)
    assert (await site.written(), (await site.values(Secret)).type) == (["web", "web-chart-secrets"], "Opaque")


def first_chart(site):
    return Chart(metadata=ObjectMeta(name="web", namespace=site.charts, annotations={CO + "app-namespace": site.other}))


@pytest.mark.parametrize("cache_is_behind", [True, False])
async def test_the_loser_of_a_name_leaves_nothing_and_takes_over_later(fault_proxy, kube, site, cache_is_behind):
    await site.start(fault_proxy)
    if cache_is_behind:
        with fault_proxy.hold_events(resource="charts"):
            await kube.client.create(first_chart(site))
            await add_configured_app(kube, site)
            await kube.wait_until(lambda: site.reconciler.runs["web"] > 3)
        assert {write.resource for write in fault_proxy.writes} <= {"apps", "events"}
    else:
        fault_proxy.intercept(
            lambda _: kube.client.create(first_chart(site)), verb="create", resource="charts", times=1
        )
        await add_configured_app(kube, site)
    first = await site.chart()
    await kube.settle()
    assert site.other in await site.outcome("resource-not-found")
    assert (await site.written(), (await site.chart()).spec) == (["web"], first_chart(site).spec)
    await kube.client.delete(first)
    await site.chart("web", lambda chart: chart.spec.namespace == site.home)


async def test_of_two_apps_that_start_together_one_gets_everything(kube, site):
    for home in (site.home, site.other):
        await kube.apply(config_map("conf", f"owner: {home}", home))
        await site.add_app(home=home, config={"configMap": ref("conf", home)})
    await site.start()
    chart = await site.chart()
    (loser,) = {site.home, site.other} - {chart.spec.namespace}
    assert chart.spec.namespace in await site.outcome("resource-not-found", home=loser)
    await kube.client.delete(await kube.client.get(App, "web", namespace=loser))
    await kube.wait_until_gone(App, "web", namespace=loser)
    assert (await site.chart()).metadata.resource_version == chart.metadata.resource_version
    assert (await site.values(ConfigMap)).data == {"values": f"owner: {chart.spec.namespace}\n"}


async def test_the_examples(kube):
    await kube.start(app_chart.AppChartReconciler, namespaces=["default", "giantswarm", "shop"])
    await kube.apply(Path(app_chart.__file__).parent / "examples")
    await kube.settle()
    charts = await kube.client.list(Chart, namespace="giantswarm")
    assert {c.metadata.name: CO + "paused" in c.metadata.annotations for c in charts} == {
        "checkout": True,
        "storefront": False,
    }
    assert (await kube.client.get(App, "billing", namespace="shop")).status.release.status == "resource-not-found"
