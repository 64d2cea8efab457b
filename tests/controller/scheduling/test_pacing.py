"""The pacer, with a clock that only the paced code moves."""

import asyncio

import pytest

from tests.support.widgets import reconciler, widget
from trimtab.controller.scheduling import pacing


@pytest.fixture
def steps(monkeypatch):
    """Each entry stands for 50 ms of CPU."""
    taken = []
    monkeypatch.setattr(pacing, "perf_counter", lambda: len(taken) * 0.05)
    return taken


async def compute(steps, name, count):
    for _ in range(count):
        steps.append(name)
        await asyncio.sleep(0)


async def steps_during_six_turns(steps):
    before = len(steps)
    for _ in range(6):
        await asyncio.sleep(0)
    return len(steps) - before


async def test_the_loop_has_its_turns_between_slices_and_every_task_gets_its_own(steps):
    pacer = pacing.Pacer()

    async def paced(name):
        await pacer.pace(compute(steps, name, 3))

    everything = asyncio.gather(*map(paced, "abcdefgh"))
    while not everything.done():
        assert await steps_during_six_turns(steps) <= 1
    assert "".join(steps) == "abcdefgh" * 3


async def test_a_task_that_is_cancelled_while_it_waits_gets_that_inside_its_code(steps):
    pacer, cleaned = pacing.Pacer(), []

    async def work():
        try:
            await compute(steps, "a", 100)
        finally:
            await asyncio.sleep(0)
            cleaned.append(True)

    async def paced():
        await pacer.pace(work())

    task = asyncio.create_task(paced())
    await steps_during_six_turns(steps)
    task.cancel()
    await asyncio.wait([task])
    assert (task.cancelled(), cleaned) == (True, [True])


async def test_the_tasks_that_a_reconcile_starts_are_paced_too(kube, steps):
    began = asyncio.Event()

    async def reconcile(obj, ctx):
        began.set()
        await asyncio.gather(*(compute(steps, name, 2) for name in "abcdefgh"))

    await kube.start(reconciler(reconcile))
    creating = asyncio.create_task(kube.client.create(widget("w")))
    await began.wait()
    while len(steps) < 16:
        assert await steps_during_six_turns(steps) <= 1
    await creating
