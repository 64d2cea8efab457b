"""The queue and the limiters, in virtual time."""

import asyncio

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.processes import metric
from tests.support.virtual_time import drain, new_queue
from trimtab.controller.scheduling.limiters import Backoff, TokenBucket
from trimtab.controller.scheduling.workqueue import BACKLOG_TURN, Priority, ShutDown


def test_adds_while_a_key_is_held_cause_exactly_one_more_run():
    queue, *_ = new_queue()
    queue.add("a")
    key = queue.get_nowait()
    for _ in range(3):
        queue.add("a")
    assert len(queue) == 0
    queue.done(key)
    assert drain(queue) == ["a"]


def test_an_add_before_the_worker_has_begun_causes_no_second_run():
    queue, *_ = new_queue()
    queue.add("a", Priority.BACKLOG)
    key = queue.get_nowait()
    queue.add("a")
    queue.begin(key)
    assert queue.priority_of(key) is Priority.FRESH
    queue.done(key)
    assert drain(queue) == []


def test_a_fresh_change_overtakes_the_backlog_which_still_drains():
    queue, *_ = new_queue()
    for key in ("old1", "old2", "raised"):
        queue.add(key, Priority.BACKLOG)
    queue.add("raised")
    order = []
    for number in range(2 * BACKLOG_TURN):
        queue.add(f"fresh{number}")
        order.append(queue.get_nowait())
    assert order[0] == "raised"
    assert (order.index("old1"), order.index("old2")) == (BACKLOG_TURN - 1, 2 * BACKLOG_TURN - 1)


@pytest.mark.parametrize("priority", Priority)
def test_namespaces_take_turns(priority):
    queue, *_ = new_queue()
    for key in ("a1", "a2", "a3", "b1", "c1", "b2"):
        queue.add(key, priority)
    assert drain(queue) == ["a1", "b1", "c1", "a2", "b2", "a3"]


def test_a_poll_is_behind_fresh_changes_and_takes_turns_with_the_backlog():
    queue, clock, _ = new_queue()
    for number in "123":
        queue.add(f"old{number}", Priority.BACKLOG)
        queue.add_after(f"poll{number}", 1)
    clock.advance(1)
    queue.add("fresh")
    assert drain(queue) == ["fresh", "old1", "poll1", "old2", "poll2", "old3", "poll3"]


def test_a_delayed_key_that_is_brought_forward_keeps_its_priority():
    queue, *_ = new_queue()
    queue.add("old", Priority.BACKLOG)
    queue.add_after("refused", 10, Priority.FRESH)
    queue.add("refused", Priority.BACKLOG)
    assert drain(queue) == ["refused", "old"]


def test_a_key_can_go_to_the_front():
    queue, *_ = new_queue()
    for key in ("a1", "b1", "b2"):
        queue.add(key, Priority.BACKLOG)
    queue.add("b2", Priority.BACKLOG, first=True)
    assert drain(queue) == ["b2", "a1", "b1"]


def test_the_earlier_delay_stays_and_an_add_uses_it_up():
    queue, clock, metrics = new_queue()
    for delay in (10, 5, 20):
        queue.add_after("a", delay)
    queue.add_after("b", 7)
    queue.add("b")
    assert drain(queue) == ["b"]
    clock.advance(5)
    assert drain(queue) == ["a"]
    clock.advance(100)
    assert (drain(queue), queue.delayed) == ([], 0)
    assert metric(metrics.exposition(), "workqueue_retries_total", name="q") == 4
    assert metric(metrics.exposition(), "workqueue_adds_total", name="q") == 2


async def test_a_cancelled_worker_passes_its_key_on_and_shutdown_wakes_the_rest():
    queue, *_ = new_queue()
    first, second, third = (asyncio.create_task(queue.get()) for _ in range(3))
    await asyncio.sleep(0)
    queue.add("a")
    first.cancel()
    assert await second == "a"
    queue.shut_down()
    with pytest.raises(ShutDown):
        await third


KEYS = st.sampled_from(["a1", "a2", "b1", "c1"])
OPERATIONS = st.one_of(
    st.tuples(st.just("add"), KEYS, st.sampled_from(Priority)),
    st.tuples(st.just("after"), KEYS, st.integers(1, 5)),
    st.tuples(st.sampled_from(["get", "get", "done", "discard"]), KEYS, st.none()),
    st.tuples(st.just("advance"), st.none(), st.integers(1, 3)),
)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(OPERATIONS, min_size=10, max_size=60))
def test_the_queue_agrees_with_a_model_of_sets(operations):
    queue, clock, _ = new_queue()
    wanted, held, timers = set(), set(), {}
    for operation, key, argument in operations:
        if operation == "add":
            queue.add(key, argument)
            wanted.add(key)
            timers.pop(key, None)
        elif operation == "after":
            queue.add_after(key, argument)
            if key not in wanted:
                timers[key] = min(timers.get(key, 1e9), clock.now + argument)
        elif operation == "advance":
            clock.advance(argument)
            wanted |= {key for key, due in timers.items() if due <= clock.now}
            timers = {key: due for key, due in timers.items() if due > clock.now}
        elif operation == "discard":
            queue.discard(key)
            wanted.discard(key)
            timers.pop(key, None)
        elif operation == "get" and wanted - held:
            taken = queue.get_nowait()
            assert taken in wanted - held
            wanted.remove(taken)
            held.add(taken)
        elif operation == "done" and key in held:
            queue.done(key)
            held.remove(key)
        assert (len(queue), queue.held, queue.delayed) == (len(wanted - held), len(held), len(timers))
        assert sum(not timer.cancelled for timer in clock.timers) == len(timers)


@pytest.mark.parametrize(("failures", "delay"), [(1, 0.005), (2, 0.01), (11, 5.12), (19, 1000), (10**6, 1000)])
def test_backoff_doubles_up_to_its_cap(failures, delay):
    assert Backoff().delay(failures) == pytest.approx(delay)


def test_a_bucket_allows_its_burst_and_then_its_rate():
    bucket = TokenBucket(rate=10, burst=2)
    assert [bucket.reserve(0) for _ in range(4)] == pytest.approx([0, 0, 0.1, 0.2])
    assert not bucket.allow(0.25)
    assert bucket.allow(0.31)
    assert bucket.is_full(100)
    assert [bucket.allow(100) for _ in range(3)] == [True, True, False]
