"""The retry policy, and the budget that outages share, in virtual time."""

from datetime import timedelta

import pytest

from tests.support.processes import metric
from tests.support.virtual_time import drain, new_queue
from trimtab.controller import Backoff, Blocked, CacheUnavailable, Requeue
from trimtab.controller.scheduling.outages import BURST, HINT_INTERVAL, Outages
from trimtab.controller.scheduling.retries import RetryState, next_retry
from trimtab.controller.scheduling.workqueue import Priority
from trimtab.kubeapi import ApiError, ConfigError, Conflict, Forbidden, NotFound, Unreachable
from trimtab.metrics.collectors import MAX_BLOCKED_REASONS, ControllerMetrics, Metrics

BUG, DOWN, STALE = KeyError("bug"), Unreachable("down"), Conflict("stale")
OVER_QUOTA = Forbidden('pods "a" is forbidden: exceeded quota: full')


def play(results, **options):
    state = RetryState()
    for result in results:
        state, delay = next_retry(state, result, **options)
    return state.outcome, delay, state.failures


@pytest.mark.parametrize(
    ("results", "expected"),
    [
        ([BUG, BUG, None], ("success", None, 0)),
        ([BUG, Requeue(after=timedelta(minutes=1))], ("requeue", 60, 0)),
        ([Requeue(after=-5)], ("requeue", 0.005, 0)),
        ([Requeue()] * 30, ("requeue", 1, 0)),
        ([Requeue()] * 30 + [BUG], ("error", 0.005, 1)),
        ([Blocked("Why", "because")], ("blocked", None, 0)),
        ([Blocked("Why", "because", retry_after=9)], ("blocked", 9, 0)),
        ([Blocked("Why", "because", retry_after=0)] * 30, ("blocked", 1, 0)),
        ([BUG, CacheUnavailable("syncing")], ("waiting", None, 1)),
        ([NotFound("from the server, so nothing will wake the key")], ("error", 0.005, 1)),
        ([STALE] * 2, ("conflict", 0.01, 0)),
        ([STALE] * 30, ("error", 1000, 18)),
        ([BUG] * 30 + [STALE], ("conflict", 0.005, 30)),
        ([DOWN] * 30, ("error", 30, 30)),
        ([ApiError("unavailable", code=503)] * 30, ("error", 30, 30)),
        ([DOWN] * 30 + [BUG], ("error", 0.005, 31)),
        ([BUG] * 30 + [DOWN], ("error", 0.005, 31)),
        ([BUG, STALE] * 30 + [BUG], ("error", 1000, 31)),
        ([OVER_QUOTA] * 30, ("error", 1000, 30)),
    ],
)
def test_what_follows_a_series_of_results(results, expected):
    assert play(results) == expected


def test_a_blocked_finalize_is_retried():
    assert play([Blocked("Why", "because")] * 2, finalizing=True) == ("blocked", 0.01, 2)


@pytest.mark.parametrize(("results", "delay"), [([BUG], 60), ([BUG] * 2, 120), ([BUG] * 9, 600), ([DOWN], 30)])
def test_a_reconciler_has_its_own_curve(results, delay):
    assert play(results, backoff=Backoff(first=timedelta(minutes=1), limit=600))[1] == delay


@pytest.mark.parametrize("options", [{"first": 0}, {"first": 2, "limit": 1}])
def test_an_impossible_curve_is_refused(options):
    with pytest.raises(ConfigError, match="first"):
        Backoff(**options)


@pytest.mark.parametrize("after", [None, "soon", float("nan")])
def test_a_time_that_is_none_fails_in_the_authors_code(after):
    with pytest.raises((TypeError, ValueError)):
        Requeue(after=after)


def test_the_outage_budget_spreads_retries_but_keeps_the_longest_delay():
    queue, clock, _ = new_queue()
    outages = Outages(queue, clock)
    delays = [outages.delay_for(f"a{number}", 0.005, Priority.TIMED) for number in range(5000)]
    assert (delays[BURST - 1], delays[BURST + 9], max(delays)) == pytest.approx((0.005, 1, 30))
    assert outages.delay_for("fresh", 0.005, Priority.FRESH) == 0.005
    clock.advance(45)
    assert outages.delay_for("later", 0.005, Priority.TIMED) == 0.005


def test_a_recovery_retries_the_others_but_not_again_and_again():
    queue, clock, _ = new_queue()
    outages = Outages(queue, clock)
    outages.delay_for("waiting", 30, Priority.TIMED)
    outages.recovered("first")
    assert drain(queue) == ["waiting"]
    outages.recovered("second")
    assert drain(queue) == []
    clock.advance(HINT_INTERVAL)
    assert drain(queue) == ["waiting"]


def test_a_reason_that_no_object_has_leaves_its_place_to_another():
    metrics = Metrics()
    counts = ControllerMetrics(metrics, "c")
    for number in range(MAX_BLOCKED_REASONS + 1):
        counts.count_blocked(f"R{number}", 1)
    counts.count_blocked("R0", -1)
    counts.count_blocked("New", 1)
    found = [metric(metrics.exposition(), "trimtab_blocked_objects", reason=r) for r in ("R0", "New", "Other")]
    assert found == [None, 1, 1]
    counts.count_blocked(f"R{MAX_BLOCKED_REASONS}", -1)
    assert metric(metrics.exposition(), "trimtab_blocked_objects", reason="Other") == 0
