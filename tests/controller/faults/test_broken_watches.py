"""Watches that go silent, are cut, expire or talk nonsense."""

import asyncio
import base64
import json
import time

import pytest
from structlog.testing import capture_logs

from tests.controller.faults.scene import (
    cached,
    error_event,
    lists_begun,
    requests,
    set_count,
    show_count,
    shows,
    start,
    warnings,
)
from tests.support.widgets import Widget, config_map, copier, reconciler, widget
from trimtab.controller.testing.fault_actions import status_body
from trimtab.kubeapi import ObjectMeta
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Secret


@pytest.fixture(autouse=True)
async def widgets(fault_proxy, kube):
    await kube.install_crds(Widget)
    await kube.apply(widget("a"), widget("b"))


async def test_connections_that_silently_carry_nothing_are_replaced(fault_proxy, kube):
    manager = await start(kube, fault_proxy)
    with capture_logs() as logs:
        assert fault_proxy.freeze().hits >= 2  # the watch, and the idle ones that a write would take
        await set_count(kube, "a", 1)
        await kube.wait_for(Widget, "a", lambda obj: obj.status.value == "1", timeout=25)  # under a request's timeout
    assert any("every connection is replaced" in warning for warning in warnings(logs))
    assert lists_begun(manager) == 1


async def test_the_watches_that_a_replacement_aborts_resume_and_cause_no_other(fault_proxy, kube):
    await kube.apply(config_map("source", value="old"), widget("a", source="source"))
    await start(kube, fault_proxy, copier(), watch_timeout=6)
    with capture_logs() as logs:
        fault_proxy.freeze()
        await kube.apply(config_map("source", value="new"), widget("b", source="source"))
        for name in ("a", "b"):
            await kube.wait_for(Widget, name, lambda obj: obj.status.value == "new")
    assert sum("every connection is replaced" in warning for warning in warnings(logs)) == 1


async def test_a_blocked_event_loop_is_not_taken_for_a_dead_connection(fault_proxy, kube, monkeypatch):
    def is_well_under_way(watch):
        return watch.status and 0.2 < time.monotonic() - watch.started < 0.8

    with monkeypatch.context() as patch:
        patch.setattr("trimtab.informers.reflector._GRACE", 0.5)
        await start(kube, fault_proxy)
        await kube.wait_until(lambda: is_well_under_way(requests(fault_proxy, "watch")[-1]))
    with capture_logs() as logs:
        time.sleep(2.6)  # noqa: ASYNC251 (that is the fault)
        await set_count(kube, "a", 1)
        await shows(kube, "a", 1)
    assert not any("every connection" in warning for warning in warnings(logs))


@pytest.mark.parametrize("form", ["status", "event"])
async def test_an_expired_watch_misses_neither_a_deletion_nor_a_change(fault_proxy, kube, form):
    await kube.apply(config_map("going", value="here"), config_map("changing", value="old"))
    await kube.apply(widget("a", source="going"), widget("b", source="changing"))

    async def copy_or_miss(obj, ctx):
        source = await ctx.find(ConfigMap, obj.spec.source)
        obj.status.value = source.data["value"] if source else "missing"

    await start(kube, fault_proxy, reconciler(copy_or_miss, reads=(ConfigMap,)), watch_timeout=15)
    held = fault_proxy.hold_events(resource="configmaps")
    await kube.client.delete(config_map("going"))
    await kube.client.patch(config_map("changing"), {"data": {"value": "new"}})
    await held.wait(2)
    if form == "status":
        fault_proxy.respond(410, verb="watch", resource="configmaps", times=1)
        fault_proxy.cut(resource="configmaps")
    else:
        fault_proxy.inject_event(error_event(410), resource="configmaps")
    await shows(kube, "a", "missing")
    await shows(kube, "b", "new")


async def test_a_version_that_is_too_large_is_given_up(fault_proxy, kube):
    manager = await start(kube, fault_proxy, watch_timeout=600)
    body = status_body(504) | {"details": {"causes": [{"reason": "ResourceVersionTooLarge"}], "retryAfterSeconds": 1}}

    headers = {"Retry-After": "1"}
    stale_lists = fault_proxy.respond(
        504, body=body, headers=headers, verb="list", where=lambda r: "resourceVersion" in r.query
    )
    refusal = fault_proxy.respond(504, body=body, headers=headers, verb="watch", times=1)
    fault_proxy.hold_events()
    await set_count(kube, "a", 1)
    fault_proxy.cut(verb="watch")
    await shows(kube, "a", 1)
    assert (refusal.hits, stale_lists.hits, lists_begun(manager)) == (1, 0, 2)


async def test_a_list_that_expires_between_its_pages_starts_over(fault_proxy, kube, monkeypatch):
    monkeypatch.setattr("trimtab.informers.reflector.PAGE_SIZE", 1)

    async def delete_what_was_listed(record):
        await kube.client.delete(widget("a"))

    fault_proxy.intercept(delete_what_was_listed, where=lambda record: "continue" in record.query, times=1)
    expiry = fault_proxy.respond(410, where=lambda record: "continue" in record.query)
    made = reconciler(show_count)
    manager = await start(kube, fault_proxy, made)
    assert (expiry.hits, cached(manager), made.runs) == (1, {"b"}, {"b": 1})


async def test_large_events_arrive_even_when_split_inside_a_character(fault_proxy, kube):
    async def measure(obj, ctx):
        secret = await ctx.find(Secret, "large")
        obj.status.value = secret and str(len(secret.metadata.annotations.get("text", "")) or len(secret.data["key"]))

    await start(kube, fault_proxy, reconciler(measure, reads=(Secret,)), watch_timeout=15)
    data = {"key": base64.b64encode(bytes(2**20)).decode()}
    stored = await kube.client.create(
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "large"}, "data": data}
    )
    size = len((await kube.client.get(Secret, "large")).data["key"])
    assert size >= 2**20
    await shows(kube, "a", size)

    stored["metadata"]["annotations"] = {"text": "€" * 2**21}  # more than the server would store
    line = json.dumps({"type": "MODIFIED", "object": stored}, ensure_ascii=False).encode() + b"\n"
    middle = line.index("€".encode(), len(line) // 2) + 1
    for part in line[:middle], line[middle:]:
        await fault_proxy.inject_event(part, resource="secrets").wait()
    await shows(kube, "a", 2**21)


async def test_a_watch_that_is_cut_inside_an_event_resumes_from_the_last_whole_one(fault_proxy, kube):
    await kube.apply(widget("a", source="second"))
    manager = await start(kube, fault_proxy, copier(), watch_timeout=15)
    fault_proxy.cut_mid_event(resource="configmaps", after=1)
    first = await kube.client.create(config_map("first"))
    await kube.wait_until(lambda: cached(manager, "ConfigMap"))
    await kube.client.create(config_map("second", value="whole"))
    await shows(kube, "a", "whole")
    (resumed,) = requests(fault_proxy, "watch", "configmaps")
    assert resumed.query["resourceVersion"] == first.metadata.resource_version
    assert lists_begun(manager, "ConfigMap") == 1


async def test_a_failing_cache_of_another_kind_is_not_read(fault_proxy, kube):
    await kube.apply(config_map("source", value="old"))
    manager = await start(kube, fault_proxy, made := copier(), watch_timeout=15)
    with fault_proxy.respond(503, resource="configmaps"):
        fault_proxy.cut(resource="configmaps")
        await kube.wait_until(manager.readiness_problems)
        await kube.client.patch(config_map("source"), {"data": {"value": "new"}})
        await kube.client.create(widget("late", source="source"))
        await kube.wait_until(lambda: made.runs.get("late"))
    await shows(kube, "late", "new")
    assert len([patch for patch in requests(fault_proxy, "patch") if patch.name == "late"]) == 1


async def test_a_namesake_and_a_deleted_child_are_noticed_after_a_gap(fault_proxy, kube):
    async def own_a_child(obj, ctx):
        await ctx.apply(ConfigMap(metadata=ObjectMeta(name=obj.metadata.name)), adopt=True)
        obj.status.value = obj.metadata.uid

    await start(kube, fault_proxy, reconciler(own_a_child, writes=(ConfigMap,)), watch_timeout=15)
    fault_proxy.hold_events()
    await kube.client.delete(widget("a"))
    namesake = await kube.client.create(widget("a"))
    await kube.client.delete(config_map("b"))
    fault_proxy.inject_event(error_event(410), times=2)
    await shows(kube, "a", namesake.metadata.uid)
    await kube.wait_for(ConfigMap, "b")


@pytest.mark.parametrize("line", [error_event(500), b"<html>\n"], ids=["error", "nonsense"])
async def test_a_watch_that_opens_only_to_fail_is_not_healthy(fault_proxy, kube, line):
    manager = await start(kube, fault_proxy)
    began = time.monotonic()
    with fault_proxy.inject_event(line, times=None) as fault:
        await kube.wait_until(manager.readiness_problems)
        await fault.wait(4)
        assert time.monotonic() - began > 1  # it backs off
    await set_count(kube, "a", 1)
    await shows(kube, "a", 1)
    await kube.wait_until(lambda: not manager.readiness_problems())


async def test_an_outage_causes_neither_a_storm_nor_a_relist(fault_proxy, kube):
    await kube.apply(config_map("source", value="old"), *(widget(f"w{n}", source="source") for n in range(20)))
    made = copier()
    manager = await start(kube, fault_proxy, made)
    began = time.monotonic()
    with fault_proxy.intercept(lambda record: asyncio.sleep(0), abort=True) as outage:
        fault_proxy.cut()
        await kube.client.patch(config_map("source"), {"data": {"value": "new"}})
        await outage.wait(12)
        assert manager.readiness_problems()
    assert time.monotonic() - began > 1  # aiohttp sends a read twice; still, two watches may not ask faster than this
    for n in range(20):
        await shows(kube, f"w{n}", "new")
    assert (lists_begun(manager), lists_begun(manager, "ConfigMap")) == (1, 1)
    assert len(requests(fault_proxy, "patch")) == 20
