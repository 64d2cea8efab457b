"""The end of a run: what outlasts it, how it is cut short, and what may fail around it."""

import asyncio
import contextlib
import gc
import sys
import threading
import weakref

import anyio
import pytest
import structlog

from tests.support.processes import metric
from tests.support.widgets import Widget, config_map, reconciler, widget
from trimtab.controller import Backoff, LeaderElection
from trimtab.controller.manager import internals_of
from trimtab.kubeapi.builtin.coordination_v1 import Lease
from trimtab.kubeapi.builtin.core_v1 import ConfigMap


async def done(obj, ctx):
    obj.status.value = "done"


async def assert_it_works(kube):
    await kube.client.create(widget("later"))
    await kube.wait_for(Widget, "later", lambda w: w.status.value == "done")


def timeouts(manager):
    return metric(manager.metrics(), "controller_runtime_reconcile_timeouts_total")


async def test_a_ctx_is_refused_after_its_run_and_has_no_effect(fault_proxy, kube):
    kept = []

    async def reconcile(obj, ctx):
        kept.extend((obj, ctx, ctx.api))

    manager = await kube.start(reconciler(reconcile, writes=(ConfigMap,)), kubeconfig=fault_proxy.kubeconfig)
    await kube.client.create(widget("w"))
    await kube.settle()
    obj, ctx, api = kept
    obj.status.value = "late"
    child = config_map("child")
    for use in (
        *(lambda: ctx.find(ConfigMap, "any"), lambda: ctx.list(ConfigMap), lambda: ctx.apply(child)),
        *(lambda: ctx.create(child), lambda: ctx.delete(child), lambda: ctx.update(obj), ctx.save_status),
        *(lambda: ctx.event("Late", "late"), lambda: ctx.memo, lambda: ctx.cluster(b"")),
        *(lambda: api.get(Widget, "w"), lambda: api.create(child)),
    ):
        with pytest.raises(RuntimeError, match=f"Widget {kube.namespace}/w that has ended"):
            await use()
    await kube.settle()
    assert (fault_proxy.writes, metric(manager.metrics(), "trimtab_cache_subscriptions")) == ([], 0)


@pytest.mark.parametrize("cut_short_by", ["timeout", "stop", "kill"])
async def test_the_authors_code_is_cancelled_once_and_its_clean_up_can_await(kube, cut_short_by):
    steps = []

    async def reconcile(obj, ctx):
        if steps:
            return steps.append("again")
        try:
            steps.append("took")
            return await asyncio.Event().wait()
        finally:
            await kube.client.list(Widget)
            steps.append("gave back")

    @contextlib.asynccontextmanager
    async def lifespan(self):
        yield
        await kube.client.list(Widget)
        steps.append("left")

    made = reconciler(reconcile, lifespan=lifespan, timeout=0.05 if cut_short_by == "timeout" else 100)
    manager = await kube.start(made, shutdown_timeout=0)
    await kube.client.create(widget("w"))
    await kube.wait_until(lambda: ("again" if cut_short_by == "timeout" else "took") in steps)
    await (kube.kill if cut_short_by == "kill" else kube.stop)(manager)
    assert steps == ["took", "gave back", *["again"] * (cut_short_by == "timeout"), "left"]


async def test_a_clean_up_that_hangs_is_cancelled_in_its_turn(kube, monkeypatch):
    monkeypatch.setattr("trimtab.controller.scheduling.cancellation.CLEAN_UP_TIME", 0.05)

    async def reconcile(obj, ctx):
        if not ctx.failures:
            try:
                await asyncio.Event().wait()
            finally:
                await asyncio.Event().wait()
        obj.status.value = "done"

    await kube.start(reconciler(reconcile, timeout=0.05))
    await assert_it_works(kube)


async def in_a_gather(function):
    await asyncio.gather(asyncio.to_thread(function))


@pytest.mark.parametrize("in_a_thread", [asyncio.to_thread, in_a_gather])
async def test_a_thread_holds_its_key_and_the_lease_but_no_worker(kube, in_a_thread):
    may_return = threading.Event()

    async def reconcile(obj, ctx):
        if obj.metadata.name == "w":
            await in_a_thread(lambda: may_return.wait(60))
        obj.status.value = "done"

    made = reconciler(reconcile, timeout=0.1, concurrency=1)
    election = LeaderElection(id="lease", namespace=kube.namespace, retry_period=0.05)
    manager = await kube.start(made, leader_election=election, shutdown_timeout=0)
    try:
        await kube.client.create(widget("w"))
        await kube.wait_until(lambda: timeouts(manager))
        await assert_it_works(kube)
        assert made.runs["w"] == 1
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("trimtab.controller.scheduling.workers.CLEAN_UP_TIME", 0)
            manager.stop()
            for _ in range(6):
                held = (await kube.client.get(Lease, "lease")).spec
                assert held.holder_identity
                await kube.wait_for(Lease, "lease", lambda lease, held=held: lease.spec != held)
    finally:
        may_return.set()
    await kube.stop(manager)
    assert (await kube.client.get(Lease, "lease")).spec.holder_identity == ""


async def test_one_of_anyios_threads_is_waited_for_as_anyio_promises(kube):
    may_return, steps = threading.Event(), []

    async def reconcile(obj, ctx):
        if not ctx.failures:
            steps.append(await anyio.to_thread.run_sync(may_return.wait, 60))
            await asyncio.Event().wait()
        obj.status.value = "done"

    manager = await kube.start(reconciler(reconcile, timeout=0.05))
    await kube.client.create(widget("w"))
    (controller,) = internals_of(manager)[1]
    await kube.wait_until(lambda: any(job.cancellation.has_begun for job in controller.workers._jobs))
    may_return.set()
    await kube.wait_for(Widget, "w", lambda w: w.status.value == "done")
    assert (steps, timeouts(manager)) == ([True], 1)


class Unprintable(Exception):
    def __str__(self):
        raise ValueError


async def exits():
    sys.exit(1)


async def cancels_itself():
    asyncio.current_task().cancel()
    await asyncio.sleep(1)


async def raises(error):
    raise error


@pytest.mark.parametrize(
    "misdeed",
    [
        exits,
        lambda: asyncio.gather(exits()),
        cancels_itself,
        lambda: raises(Unprintable()),
        lambda: raises(BaseException()),
        lambda: raises(BaseExceptionGroup("", [asyncio.CancelledError()])),
    ],
)
async def test_whatever_a_reconcile_raises_is_one_failure(kube, misdeed):
    async def reconcile(obj, ctx):
        if not ctx.failures:
            await misdeed()
        obj.status.value = "done"

    manager = await kube.start(reconciler(reconcile))
    await assert_it_works(kube)
    assert metric(manager.metrics(), "controller_runtime_reconcile_errors_total") == 1


async def test_a_broken_log_or_book_keeping_loses_no_retry_and_logging_hears_of_failures(kube, caplog):
    def broken(*_):
        raise OSError("the log is gone")

    async def reconcile(obj, ctx):
        if ctx.failures < 2:
            raise ValueError("bent")
        obj.status.value = "done"

    before = structlog.get_config()
    structlog.configure(processors=[broken], wrapper_class=structlog.BoundLogger)
    try:
        manager = await kube.start(reconciler(reconcile))
        internals_of(manager)[0].observers.append(broken)
        await assert_it_works(kube)
        await kube.stop(manager)
    finally:
        structlog.configure(**before)
    assert [str(r.exc_info[1]) for r in caplog.records if r.message.startswith("Reconcile failed")] == ["bent"] * 2


async def test_a_namesake_inherits_nothing_even_from_a_run_that_is_still_going(kube):
    proceed, seen = asyncio.Event(), []

    async def reconcile(obj, ctx):
        seen.append((obj.spec.count, ctx.failures, dict(ctx.memo)))
        if obj.spec.count == 0:
            ctx.memo["old"] = True
            await ctx.find(ConfigMap, "old")
            await proceed.wait()
            raise ValueError

    manager = await kube.start(reconciler(reconcile, reads=(ConfigMap,), failure_backoff=Backoff(first=600)))
    old = await kube.client.create(widget("w"))
    await kube.wait_until(lambda: seen)
    await manager.client.delete(old)
    namesake = widget("w", count=1)
    namesake.metadata.namespace = kube.namespace
    await manager.client.create(namesake)
    proceed.set()
    await kube.settle()
    assert seen == [(0, 0, {}), (1, 0, {})]
    assert metric(manager.metrics(), "trimtab_cache_subscriptions") == 0
    assert (metric(manager.metrics(), "trimtab_failing_objects"), internals_of(manager)[1][0].queue.delayed) == (0, 0)


async def test_leaving_a_block_on_the_managers_client_closes_nothing(kube):
    manager = await kube.start(reconciler(done))
    async with manager.client as client:
        await client.list(ConfigMap)
    await assert_it_works(kube)


async def test_a_run_is_freed_without_the_garbage_collector(kube):
    """Garbage that waits for a collection costs CPU and memory. A connection may hold the run that opened it."""
    contexts = []

    async def reconcile(obj, ctx):
        obj.status.value = "written"
        contexts.append(weakref.ref(ctx._run))

    await kube.start(reconciler(reconcile))
    gc.disable()
    try:
        await kube.apply(*(widget(f"w{number}") for number in range(20)))
        await kube.settle()
        assert (len(contexts), sum(context() is not None for context in contexts) < 20) == (20, True)
    finally:
        gc.enable()
