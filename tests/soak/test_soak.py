"""Random creates, edits and deletes under random faults. `make soak` plays more rounds; SOAK_SEED picks others."""

import asyncio
import contextlib
import gc
import json
import logging
import os
import random
import tracemalloc

import pytest
import structlog

from tests.support.processes import metric
from tests.support.widgets import Widget, config_map, widget
from trimtab.controller import Reconciler, Requeue, Watch
from trimtab.controller.manager import internals_of
from trimtab.kubeapi import AlreadyExists, Conflict, NotFound, ObjectMeta, to_dict
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Secret

ROUNDS = int(os.environ.get("SOAK_ROUNDS", "2"))
SEED = int(os.environ.get("SOAK_SEED", "1"))
STEPS = 150
SOURCES = [f"source-{number}" for number in range(4)]
GROWTH_LIMIT = 200_000  # bytes


class Soaked(Reconciler[Widget]):
    reads = (Watch(ConfigMap, lazy=True),)
    writes = (Secret,)
    finalizer = "example.com/soak"
    emits_events = False

    async def reconcile(self, obj, ctx):
        source = await ctx.find(ConfigMap, obj.spec.source)
        value = f"{source.data['value'] if source else 'none'}/{obj.spec.count}"
        await ctx.apply(Secret(metadata=ObjectMeta(name=obj.metadata.name), string_data={"value": value}))
        obj.status.value, obj.status.observed_generation = value, obj.metadata.generation
        return Requeue(after=3600)

    async def finalize(self, obj, ctx):
        # No garbage collector runs, and after a lost response the cache may not have the child yet.
        with contextlib.suppress(NotFound):
            await ctx.delete(await ctx.api.get(Secret, obj.metadata.name))


async def delete_widget(client, name):
    """At a known version. Otherwise the server can delete it past a finalizer that is just being added."""
    while True:
        found = await client.get(Widget, name)
        path = f"/apis/{to_dict(found)['apiVersion']}/namespaces/{found.metadata.namespace}/widgets/{name}"
        options = {"preconditions": {"resourceVersion": found.metadata.resource_version}}
        with contextlib.suppress(Conflict):
            return await client.request("DELETE", path, json.dumps(options).encode())


async def edit(client, chance, names):
    name, source, count = chance.choice(names), chance.choice(SOURCES), chance.randrange(1000)
    child = Secret(metadata=ObjectMeta(name=name))
    actions = [
        lambda: client.create(widget(name, source=source)),
        lambda: client.create(widget(name, source=source)),
        lambda: client.patch(widget(name), {"spec": {"source": source, "count": count}}),
        lambda: delete_widget(client, name),
        lambda: client.apply(config_map(source, value=str(count))),
        lambda: client.delete(config_map(source)),
        lambda: client.patch(child, {"stringData": {"value": "drift"}}),
        lambda: client.delete(child),
    ]
    with contextlib.suppress(NotFound, AlreadyExists):
        await chance.choice(actions)()


def strike(proxy, chance):
    expired = {"type": "ERROR", "object": {"kind": "Status", "code": 410, "reason": "Expired"}}
    resource = chance.choice(["widgets", "configmaps", "secrets"])
    chance.choice(
        [
            proxy.cut,
            proxy.clear,
            proxy.clear,
            lambda: proxy.freeze(resource=resource, verb="watch"),
            lambda: proxy.cut_mid_event(resource=resource),
            lambda: proxy.delay_events(chance.random() / 2, resource=resource),
            lambda: proxy.lose_response(verb=["patch", "delete"], times=3),
            lambda: proxy.respond(chance.choice([401, 403, 429, 500, 503]), times=3),
            lambda: proxy.inject_event(expired, resource=resource),
        ]
    )()


async def check_objects(client):
    sources = {source.metadata.name: source.data["value"] for source in await client.list(ConfigMap)}
    widgets = await client.list(Widget)
    wanted = {w.metadata.name: f"{sources.get(w.spec.source, 'none')}/{w.spec.count}" for w in widgets}
    assert not [w.metadata.name for w in widgets if w.metadata.deletion_timestamp]
    assert {w.metadata.name: w.status.value for w in widgets} == wanted
    assert {child.metadata.name: child.data["value"].decode() for child in await client.list(Secret)} == wanted
    return widgets


def leftovers(manager):
    shared, (controller,) = internals_of(manager)
    informers = shared.cache.informers
    return {
        "states": len(controller.states),
        "timers": controller.queue.delayed,
        "subscriptions": sum(len(informer.subscribers) for informer in informers),
        "bodies": sum(len(informer.bodies) for informer in informers),
        "cached": sum(informer.store.count for informer in informers),
        "overlay": sum(len(informer.reflector.merger) for informer in informers),
    }


def own_tasks():
    """Those of the proxy and of aiohttp come and go with connections, and are unnamed."""
    return sorted(task.get_name() for task in asyncio.all_tasks() if not task.get_name().startswith("Task-"))


def own_memory():
    gc.collect()
    ours = [tracemalloc.Filter(True, f"*/{package}/*") for package in ("controller", "informers", "kubeapi", "metrics")]
    snapshot = tracemalloc.take_snapshot().filter_traces([*ours, tracemalloc.Filter(False, "*/testing/*")])
    return sum(trace.size for trace in snapshot.traces)


@pytest.fixture
def quiet_and_traced(monkeypatch):
    monkeypatch.setattr("trimtab.controller.observe.history.MAX_OBJECTS", 10)
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory(), processors=[lambda *_: ""])
    logging.disable()  # pytest keeps every record, and through its traceback all that the failed run held
    tracemalloc.start()
    yield
    tracemalloc.stop()
    logging.disable(logging.NOTSET)
    structlog.reset_defaults()


@pytest.mark.slow
@pytest.mark.timeout(120 * ROUNDS)
@pytest.mark.usefixtures("quiet_and_traced")
async def test_everything_is_right_and_nothing_is_left(fault_proxy, kube):
    chance = random.Random(SEED)
    manager = await kube.start(Soaked, kubeconfig=fault_proxy.kubeconfig, watch_timeout=1)
    await kube.settle()
    tasks, memory = own_tasks(), []
    for number in range(ROUNDS):
        names = [f"w{number}-{index}" for index in range(15)]
        for step in range(STEPS):
            await edit(kube.client, chance, names)
            if step % 10 == 0:
                strike(fault_proxy, chance)
        fault_proxy.clear()
        await kube.wait_until(lambda: not manager.readiness_problems())
        await kube.wait_until(lambda: not metric(manager.metrics(), "trimtab_failing_objects"), timeout=60)
        await kube.settle(timeout=60)  # which includes that the cache equals the server
        for obj in (*await check_objects(kube.client), *await kube.client.list(ConfigMap)):
            await kube.client.delete(obj)
        await kube.settle(timeout=60)
        assert await check_objects(kube.client) == []
        fault_proxy.requests.clear()
        memory.append(own_memory())

    # A 404 is remembered until the watch has passed it, and watches this short get no bookmarks.
    await kube.client.delete(await kube.client.create(config_map("last")))
    await kube.wait_until(lambda: not any(leftovers(manager).values()))
    assert own_tasks() == tasks
    assert own_memory() < memory[0] + GROWTH_LIMIT
    runs = metric(manager.metrics(), "controller_runtime_reconcile_total")
    errors = metric(manager.metrics(), "trimtab_watch_errors_total")
    print(f"{ROUNDS * STEPS} edits, {runs:.0f} runs, {errors:.0f} watch errors; bytes held after each round: {memory}")
