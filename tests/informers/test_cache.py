"""A cache with no controller, on the real server."""

import contextlib
import json

import anyio
import pytest

from tests.controller.faults.scene import requests
from tests.support.widgets import Widget, config_map, widget
from trimtab.informers import checking
from trimtab.informers.cache import Cache
from trimtab.informers.spec import WatchSpec
from trimtab.kubeapi import collection
from trimtab.kubeapi.builtin.core_v1 import ConfigMap
from trimtab.kubeapi.connection import Connection


@contextlib.asynccontextmanager
async def watching(proxy, *specs):
    async with Connection.from_kubeconfig(proxy.kubeconfig, None) as connection, anyio.create_task_group() as tasks:
        cache = Cache(connection, watch_timeout=600)
        informers = [cache.informer(spec) for spec in specs]
        cache.start(informers, tasks)
        await until(cache, lambda: all(informer.is_readable or informer.is_absent for informer in informers))
        yield cache, *informers
        tasks.cancel_scope.cancel()


async def until(cache, condition):
    with anyio.fail_after(30):
        await cache.wait_until(condition)


def config_maps(kube):
    return WatchSpec("ConfigMap", ("v1",), namespace=kube.namespace)


def values(informer):
    return {stored.name: stored.decode(ConfigMap).data["value"] for stored in informer.store.scan()}


@pytest.mark.parametrize(("fetches", "lists"), [(20, 1), (1, 2)], ids=["few changes", "many"])
async def test_catching_up_does_not_wait_for_the_watch(fault_proxy, kube, monkeypatch, fetches, lists):
    monkeypatch.setattr(checking, "MAX_FETCHES", fetches)
    await kube.apply(*(config_map(name, value="old") for name in ("same", "changed", "deleted")))
    async with watching(fault_proxy, config_maps(kube)) as (cache, informer):
        with fault_proxy.hold_events():
            await kube.client.patch(config_map("changed"), {"data": {"value": "between"}})
            await kube.client.patch(config_map("changed"), {"data": {"value": "new"}})
            await kube.client.delete(config_map("deleted"))
            await kube.client.create(config_map("added", value="new"))
            fault_proxy.respond(503, verb="list", times=1)
            await cache.catch_up()
            assert informer.is_readable
            assert values(informer) == {"same": "old", "changed": "new", "added": "new"}
            changes = []
            informer.handlers.append(changes.append)
        await kube.client.create(config_map("last", value="new"))
        await kube.wait_until(lambda: changes)
        assert ([change.name for change in changes], informer.health.lists) == (["last"], lists)


async def test_catching_up_costs_one_list_of_metadata_when_nothing_is_behind(fault_proxy, kube):
    await kube.apply(config_map("a", value="x"))
    async with watching(fault_proxy, config_maps(kube)) as (cache, informer):
        fault_proxy.requests.clear()
        await cache.catch_up()
        assert (len(requests(fault_proxy, "list", "configmaps")), informer.health.lists) == (1, 1)


async def test_a_kind_that_cannot_catch_up_holds_up_no_other_and_is_not_read(fault_proxy, kube):
    secrets = WatchSpec("Secret", ("v1",), namespace=kube.namespace)
    missing = WatchSpec("Missing", ("missing.trimtab.test/v1",))
    async with watching(fault_proxy, config_maps(kube), secrets, missing) as (cache, refused, healthy, absent):
        with fault_proxy.hold_events():
            await kube.client.create(config_map("late", value="x"))
            with fault_proxy.respond(403, resource="configmaps"):
                await cache.catch_up()
                assert (refused.is_readable, healthy.is_readable, absent.is_absent) == (False, True, True)
            await until(cache, lambda: refused.is_readable)
            assert values(refused) == {"late": "x"}


async def test_catching_up_finds_a_crd_that_has_just_come(fault_proxy, kube):
    await kube.install_crds(Widget)
    await kube.client.create(widget("a"))
    hidden = fault_proxy.respond(404, where=lambda record: record.path == "/apis/test.trimtab.dev/v1")
    spec = WatchSpec("Widget", ("test.trimtab.dev/v1",), namespace=kube.namespace)
    async with watching(fault_proxy, spec) as (cache, informer):
        with hidden:
            assert informer.is_absent
        await cache.catch_up()
        assert (informer.is_absent, informer.store.count) == (False, 1)


async def test_one_look_for_an_absent_crd_answers_for_every_namespace(fault_proxy, kube, monkeypatch):
    monkeypatch.setattr("trimtab.informers.reflector._CRD_POLL", 1.1)
    specs = [WatchSpec("Missing", ("missing.trimtab.test/v1",), namespace=f"n{n}") for n in range(50)]
    async with watching(fault_proxy, *specs):
        await kube.wait_until(lambda: len(fault_proxy.requests) >= 2)
    first, second, *_ = fault_proxy.requests
    assert second.started - first.started > 0.5


async def test_after_an_outage_a_cache_is_not_read_before_it_is_checked(fault_proxy, kube):
    await kube.apply(config_map("a", value="x"))
    async with watching(fault_proxy, config_maps(kube)) as (cache, informer):
        with fault_proxy.respond(503):
            fault_proxy.cut()
            await until(cache, lambda: not informer.is_readable)
            fault_proxy.requests.clear()
        await until(cache, lambda: informer.is_readable)
        assert requests(fault_proxy, "list", "configmaps")
        assert informer.health.lists == 1


async def test_other_content_under_a_cached_version_is_taken_for_a_restore(fault_proxy, kube):
    await kube.apply(config_map("a", value="restored"))
    async with watching(fault_proxy, config_maps(kube)) as (cache, informer):
        undone = json.loads(informer.store.get(kube.namespace, "a").raw) | {"data": {"value": "undone"}}
        fault_proxy.inject_event({"type": "MODIFIED", "object": undone})
        await kube.wait_until(lambda: values(informer) == {"a": "undone"})
        with fault_proxy.respond(503):
            fault_proxy.cut()
            await until(cache, lambda: not informer.is_readable)
        await until(cache, lambda: informer.is_readable)
        assert values(informer) == {"a": "restored"}


async def test_pages_stay_within_their_bytes_when_large_objects_follow_small_ones(fault_proxy, kube, monkeypatch):
    monkeypatch.setattr(collection, "PAGE_BYTES", 50_000)
    monkeypatch.setattr(collection, "MAX_PAGE_BYTES", 100_000)
    monkeypatch.setattr(collection, "_FIRST_PAGE_SIZE", 4)
    sizes, read_page = [], collection.Collection._read_page
    monkeypatch.setattr(
        collection.Collection, "_read_page", lambda self, body: sizes.append(len(body)) or read_page(self, body)
    )
    await kube.apply(*(config_map(f"a{n}", value="x") for n in range(4)))
    await kube.apply(*(config_map(f"b{n}", value="x" * 20_000) for n in range(12)))
    async with watching(fault_proxy, config_maps(kube)) as (_, informer):
        assert (informer.store.count, informer.health.lists) == (16, 1)
    assert 40_000 < max(sizes) <= 100_000
