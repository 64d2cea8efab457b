"""What runs beside the runs: lifespans, `while_leading` and `object_gone`."""

import asyncio
import contextlib
import contextvars

import pytest

from tests.support.widgets import Widget, config_map, reconciler, widget
from trimtab.controller import LeaderElection, Manager
from trimtab.kubeapi.builtin.core_v1 import ConfigMap


async def nothing(obj, ctx):
    pass


async def test_while_leading_runs_only_on_the_leader_and_again_after_a_failure(kube):
    steps = []

    def replica(label):
        async def while_leading(self, client):
            steps.append(label)
            if len(steps) == 1:
                raise ValueError
            made = config_map(label)
            made.metadata.namespace = kube.namespace
            try:
                await client.create(made)
                await asyncio.Event().wait()
            finally:
                await client.list(ConfigMap)
                steps.append(f"{label} ended")

        return reconciler(nothing, while_leading=while_leading)

    election = LeaderElection(id="lease", namespace=kube.namespace)
    first = await kube.start(replica("first"), leader_election=election)
    await kube.wait_for(ConfigMap, "first")
    second = await kube.start(replica("second"), leader_election=election)
    await kube.wait_until(lambda: not second.readiness_problems())
    await kube.stop(first)
    await kube.wait_for(ConfigMap, "second")
    assert steps == ["first", "first", "first ended", "second"]


async def test_object_gone_comes_after_the_last_run_and_before_a_namesakes_first(kube):
    proceed, steps = asyncio.Event(), []

    async def reconcile(obj, ctx):
        steps.append("began")
        await proceed.wait()
        steps.append("ended")

    async def object_gone(self, key):
        steps.append(str(key))
        raise ValueError

    manager = await kube.start(reconciler(reconcile, object_gone=object_gone))
    old = await kube.client.create(widget("w"))
    await kube.wait_until(lambda: steps)
    await manager.client.delete(old)
    await kube.client.create(widget("w"))
    proceed.set()
    await kube.settle()
    assert steps == ["began", "ended", f"{kube.namespace}/w", "began", "ended"]


async def test_runs_see_their_lifespans_variables_and_not_each_others(kube):
    variable, seen = contextvars.ContextVar("variable"), []

    @contextlib.asynccontextmanager
    async def lifespan(self):
        variable.set("lifespan")
        yield

    async def reconcile(obj, ctx):
        seen.append(variable.get())
        variable.set("run")

    await kube.start(reconciler(reconcile, lifespan=lifespan, concurrency=1))
    await kube.apply(widget("a"), widget("b"))
    await kube.settle()
    assert seen == ["lifespan"] * 2


async def test_a_lifespan_that_breaks_ends_the_manager_and_settle_says_so(kube):
    may_break = asyncio.Event()

    async def pool():
        await may_break.wait()
        raise ValueError("the pool broke")

    @contextlib.asynccontextmanager
    async def lifespan(self):
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(pool())
            yield

    manager = await kube.start(reconciler(nothing, lifespan=lifespan))
    may_break.set()
    await kube.wait_until(manager.readiness_problems)
    with pytest.raises(AssertionError, match="the pool broke"):
        await kube.settle()
    with pytest.raises(ValueError, match="the pool broke"):
        await kube.stop(manager)


@pytest.mark.parametrize("stuck", ["opening", "closing"])
async def test_a_lifespan_that_is_stuck_does_not_defeat_a_stop(kube, stuck, monkeypatch):
    monkeypatch.setattr("trimtab.controller.background.CLEAN_UP_TIME", 0.05)
    reached = asyncio.Event()

    @contextlib.asynccontextmanager
    async def lifespan(self):
        reached.set()
        if stuck == "opening":
            await asyncio.Event().wait()
        yield
        await asyncio.Event().wait()

    await kube.install_crds(Widget)
    manager = Manager([reconciler(nothing, lifespan=lifespan)], kubeconfig=kube.kubeconfig, namespaces=[kube.namespace])
    running = asyncio.create_task(manager.run())
    await reached.wait()
    manager.stop()
    assert await asyncio.wait_for(running, 30) is None
