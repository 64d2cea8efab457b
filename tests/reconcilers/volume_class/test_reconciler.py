"""The reconciler on the API server."""

from collections import Counter
from pathlib import Path

from trimtab.controller.access.reconciler_access import ReconcilerAccess
from trimtab.controller.run.run import current_run
from trimtab.informers.store import Store
from trimtab.kubeapi import Unstructured, resource
from trimtab.reconcilers import volume_class as package
from trimtab.reconcilers.volume_class import VolumeClassReconciler
from trimtab.reconcilers.volume_class.kinds import (
    MANAGED_LABEL,
    PROJECT_LABEL,
    PUBLIC_NAME_LABEL,
    AppInstance,
    ClusterVolumeClassInstance,
    ProjectVolumeClassInstance,
)


@resource("internal.acorn.io/v1", kind="AppInstance", external=True)
class StoredApp(Unstructured):
    pass


class Counting(VolumeClassReconciler):
    def __init__(self):
        super().__init__()
        self.runs = Counter()

    async def reconcile(self, app, ctx):
        self.runs[app.metadata.name] += 1
        await super().reconcile(app, ctx)


def app(name, requests, bindings=(), **status):
    return {
        "apiVersion": "internal.acorn.io/v1",
        "kind": "AppInstance",
        "metadata": {"name": name},
        "spec": {"volumes": list(bindings)},
        "status": {"namespace": "running", "appSpec": {"volumes": requests}, **status},
    }


def volume_class(scope, name, size=None, **fields):
    kind = f"{scope}VolumeClassInstance"
    sized = {"size": {"default": size}} if size else {}
    return {"apiVersion": "internal.admin.acorn.io/v1", "kind": kind, "metadata": {"name": name}, **sized, **fields}


def persistent(name, project, public_name=None, size="5Gi"):
    labels = {PROJECT_LABEL: project} | ({PUBLIC_NAME_LABEL: public_name, MANAGED_LABEL: "true"} if public_name else {})
    spec = {
        "capacity": {"storage": size},
        "accessModes": ["ReadWriteMany"],
        "csi": {"driver": "storage.example.com", "volumeHandle": name},
    }
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": name, "labels": labels}, "spec": spec}


def config(name, text):
    metadata = {"name": name, "namespace": "acorn-system"}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"config": text}}


async def start(kube, *manifests, **options):
    await kube.install_crds(AppInstance, ProjectVolumeClassInstance, ClusterVolumeClassInstance)
    await kube.apply(*manifests)
    reconciler = Counting()
    reconciler.manager = await kube.start(reconciler, install_crds=False, **options)
    return reconciler


async def status_of(kube, name, namespace=None):
    await kube.settle()
    return (await kube.client.get(StoredApp, name, namespace=namespace))["status"]


async def outcome(kube, name, namespace=None):
    """The records, and the error's message if there is one."""
    status = await status_of(kube, name, namespace)
    (condition,) = (item for item in status["conditions"] if item["type"] == "resolved-offerings")
    assert condition["status"] == str("message" not in condition)
    return status.get("resolvedOfferings", {}).get("volumes"), condition.get("message")


def test_its_permissions():
    granted = ReconcilerAccess(VolumeClassReconciler()).local.permissions
    read = ["AppInstance", "ProjectVolumeClassInstance", "ClusterVolumeClassInstance", "PersistentVolume", "ConfigMap"]
    assert {(p.kind, p.subresource, p.verb) for p in granted} == {
        ("AppInstance", "status", "patch"),
        *((kind, "", verb) for kind in read for verb in ("get", "list", "watch")),
    }
    assert {p.namespace for p in granted if p.kind == "ConfigMap"} == {"acorn-system"}


async def test_the_example(kube):
    await start(kube, Path(package.__file__).parent / "examples", namespaces=["blog"])
    records = {
        "cache": {"class": "standard", "size": "10G", "accessModes": ["readWriteOnce"]},
        "data": {"class": "standard", "size": "25G", "accessModes": ["readWriteOnce"]},
        "uploads": {"class": "shared", "size": "50Gi", "accessModes": ["readWriteMany"]},
    }
    assert await outcome(kube, "journal", "blog") == (records, None)


async def test_which_class_is_the_default(kube):
    waiting = app("waiting", {"v": {}}, namespace="")
    defaults = [volume_class("Cluster", name, "1G", default=True) for name in ("b", "a")]
    await start(kube, *defaults, waiting, app("none", {}), app("named", {"v": {"class": "a"}}), app("plain", {"v": {}}))
    assert await status_of(kube, "waiting") == waiting["status"]
    assert await outcome(kube, "none") == (None, None)
    records, message = await outcome(kube, "named")
    assert (records, "a, b" in message) == (None, True)

    await kube.apply(volume_class("Project", "a", "2G", default=True, inactive=True))
    assert await outcome(kube, "named") == ({"v": {"class": "a", "size": "2G"}}, None)
    assert await outcome(kube, "plain") == ({"v": {"class": "b", "size": "1G"}}, None)

    await kube.apply(volume_class("Project", "own", "3G", default=True))
    await kube.settle()
    await kube.client.patch(waiting, {"status": {"namespace": "running"}}, status=True)
    assert await outcome(kube, "waiting") == ({"v": {"class": "own", "size": "3G"}}, None)
    assert await outcome(kube, "plain") == ({"v": {"class": "b", "size": "1G"}}, None)


async def test_a_change_runs_only_the_apps_that_read_it_and_nothing_is_scanned(kube, monkeypatch):
    volume = persistent("found-by-index", kube.namespace, "archive")
    apps = [
        app("bound", {"v": {}}, [{"target": "v", "volume": "archive"}]),
        app("late", {"v": {"class": "late"}}),
        app("stated", {"v": {"class": "late", "size": "1G", "accessModes": ["readWriteOnce"]}}),
    ]
    reconciler = await start(kube, volume, *apps)
    assert await outcome(kube, "late") == ({"v": {"class": "late"}}, None)
    reconciler.runs.clear()
    scanning_runs, scan = set(), Store.scan
    monkeypatch.setattr(Store, "scan", lambda *args: scanning_runs.add(current_run.get(None)) or scan(*args))

    await kube.apply(persistent("unrelated", "elsewhere", "archive"), volume_class("Project", "unused"))
    await kube.apply(config("acorn-config", "{}"))
    await kube.client.patch(volume, {"status": {"phase": "Released"}}, status=True)
    await kube.client.patch(apps[0], {"status": {"ready": True}}, status=True)
    await kube.settle()
    assert reconciler.runs == {}

    await kube.apply(volume_class("Cluster", "late", "8", allowedAccessModes=["readOnlyMany"]))
    await kube.client.patch(volume, {"spec": {"capacity": {"storage": "1024Gi"}}})
    assert (await outcome(kube, "late"))[0] == {"v": {"class": "late", "size": "8G", "accessModes": ["readOnlyMany"]}}
    assert (await outcome(kube, "bound"))[0] == {"v": {"size": "1Ti", "accessModes": ["readWriteMany"]}}
    assert reconciler.runs == {"late": 1, "bound": 1}
    assert scanning_runs == {None}  # only `settle` scans


async def test_a_bound_volume_is_found_by_public_name_then_by_name_and_pins_when_unbound(kube):
    named, first, second = (
        persistent("ref", "elsewhere", size="1Gi"),
        persistent("first", kube.namespace, "ref", "2Gi"),
        persistent("second", kube.namespace, "ref", "3Gi"),
    )
    bindings = [{"target": "v", "volume": "overridden"}, {"target": "v", "volume": "ref", "size": "bad"}]
    subject = app("a", {"v": {"class": "requested"}}, [*bindings, {"target": "other", "volume": "ignored"}])
    await start(kube, named, subject, app("odd", {"v": {}}, [{"target": "v", "volume": "a/b, c=!"}]))
    assert 'no volume "a/b, c=!"' in (await outcome(kube, "odd"))[1]
    assert 'no volume "ref"' in (await outcome(kube, "a"))[1]

    def record(size):
        return {"v": {"size": size, "accessModes": ["readWriteMany"]}}

    await kube.client.patch(named, {"metadata": {"labels": {PROJECT_LABEL: kube.namespace}}})
    assert await outcome(kube, "a") == (record("1Gi"), None)
    await kube.apply(first)
    assert await outcome(kube, "a") == (record("2Gi"), None)
    await kube.apply(second)
    records, message = await outcome(kube, "a")
    assert (records, "first, second" in message) == (record("2Gi"), True)
    await kube.client.patch(first, {"metadata": {"labels": {MANAGED_LABEL: None}}})
    assert await outcome(kube, "a") == (record("3Gi"), None)
    await kube.client.patch(subject, {"spec": {"volumes": None}})
    assert await outcome(kube, "a") == ({"v": record("3Gi")["v"] | {"class": "requested"}}, None)


async def test_the_configuration_is_read_only_when_it_is_needed(kube):
    broken = config("acorn-config-dev", "{")
    apps = app("needs", {"v": {}}), app("sized", {"v": {"size": "1G"}}), app("classed", {"v": {"class": "c"}})
    await start(kube, config("acorn-config", '{"profile": "prod"}'), broken, *apps)
    assert "acorn-config-dev" in (await outcome(kube, "needs"))[1]
    assert await outcome(kube, "sized") == ({"v": {"size": "1G"}}, None)
    assert await outcome(kube, "classed") == ({"v": {"class": "c"}}, None)
    await kube.client.delete(broken)
    assert await outcome(kube, "needs") == ({"v": {"size": "2Gi"}}, None)


async def test_an_error_changes_no_record_and_nothing_of_another_owner_is_lost(fault_proxy, kube):
    offerings = {"region": "north", "volumeSize": "9", "volumes": {"gone": {"size": "1G"}, "a": {"size": "1G"}}}
    theirs = {"type": "defined", "transitioning": True, "lastTransitionTime": "yesterday"}
    requests = {"a": {"size": "2G", "theirs": 1}, "c": {"size": "worse"}, "b": {"size": "bad"}}
    subject = app("a", requests, resolvedOfferings=offerings, conditions=[theirs], observedGeneration=7)
    subject["metadata"]["finalizers"] = ["example.com/theirs"]
    reconciler = await start(kube, subject, kubeconfig=fault_proxy.kubeconfig)
    records, message = await outcome(kube, "a")
    assert (records, "volume b" in message) == (offerings["volumes"], True)

    await kube.client.delete(subject)
    await kube.settle()
    writes = len(fault_proxy.writes)
    fixed = {"appSpec": {"volumes": {"b": {"size": None, "class": "x"}, "c": None}}}
    expected = (await kube.client.patch(subject, {"status": fixed}, status=True))["status"]
    expected["resolvedOfferings"]["volumes"] |= {"a": {"size": "2G"}, "b": {"class": "x", "size": "9G"}}
    status = await status_of(kube, "a")
    assert status == expected | {"conditions": [theirs, status["conditions"][1]]}
    assert (status["conditions"][1]["success"], status["conditions"][1]["observedGeneration"]) == (True, 2)

    await kube.stop(reconciler.manager)
    restarted = await start(kube, kubeconfig=fault_proxy.kubeconfig)
    await kube.settle()
    assert (restarted.runs, len(fault_proxy.writes)) == ({"a": 1}, writes + 1)
    assert {(write.resource, write.subresource) for write in fault_proxy.writes} == {("appinstances", "status")}


async def test_malformed_objects_fail_what_depends_on_them_and_heal(kube):
    fast, misfit = volume_class("Project", "fast", allowedAccessModes="all"), app("misfit", {"v": "text"})
    await start(kube, fast, misfit, app("user", {"v": {"class": "fast"}}), app("other", {"v": {"size": 3}}))
    assert "allowedAccessModes" in (await outcome(kube, "user"))[1]
    assert await outcome(kube, "other") == ({"v": {"size": "3G"}}, None)
    assert await status_of(kube, "misfit") == misfit["status"]

    await kube.client.patch(fast, {"allowedAccessModes": None, "default": "perhaps"})
    await kube.settle()
    await kube.apply(app("new", {"v": {}}))
    assert "fast does not fit" in (await outcome(kube, "new"))[1]  # it may be the default, so nothing is pinned

    await kube.client.patch(fast, {"default": None})
    await kube.client.patch(misfit, {"status": {"appSpec": {"volumes": {"v": {}}}}}, status=True)
    assert await outcome(kube, "user") == ({"v": {"class": "fast"}}, None)
    assert await outcome(kube, "new") == ({"v": {"size": "10G"}}, None)
    assert await outcome(kube, "misfit") == ({"v": {"size": "10G"}}, None)


async def test_nothing_is_pinned_while_the_classes_are_not_served(fault_proxy, kube):
    fault_proxy.respond(404, resource="clustervolumeclassinstances")
    subject = app("a", {"v": {}})
    reconciler = await start(kube, subject, kubeconfig=fault_proxy.kubeconfig)
    assert await status_of(kube, "a") == subject["status"]
    assert (reconciler.runs, list(reconciler.manager.readiness_problems())) == ({}, [])


async def test_a_refused_write_is_retried_and_never_reported_in_the_condition(fault_proxy, kube):
    struck = fault_proxy.respond(500, verb="patch", resource="appinstances", times=1)
    await start(kube, app("a", {"v": {}}), kubeconfig=fault_proxy.kubeconfig)
    await kube.wait_for(AppInstance, "a", lambda stored: stored.status.conditions and struck.hits)
    assert await outcome(kube, "a") == ({"v": {"size": "10G"}}, None)


async def test_a_class_cannot_be_copied_into_more_records_than_a_status_holds(kube):
    wide = volume_class("Project", "wide", "1G", default=True, allowedAccessModes=["readWriteOnce"] * 900)
    await start(kube, wide, app("few", {"a": {}}), app("many", {f"v{n}": {} for n in range(100)}))
    assert len((await outcome(kube, "few"))[0]["a"]["accessModes"]) == 900
    records, message = await outcome(kube, "many")
    assert (records, "512 KiB" in message) == (None, True)
