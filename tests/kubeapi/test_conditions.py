from datetime import UTC, datetime

import pytest

from trimtab.kubeapi import Condition, Model, find_condition, from_dict, remove_condition, set_condition, to_dict

THEN, NOW = "2024-01-01T00:00:00Z", "2025-02-03T04:05:06Z"
CLOCK = datetime(2025, 2, 3, 4, 5, 6, 789, tzinfo=UTC)
READY = {"type": "Ready", "status": "True", "reason": "Up", "message": "", "lastTransitionTime": THEN, "extra": 1}
OTHER = {"type": "Other", "status": "Unknown"}


class Status(Model):
    conditions: list[Condition] = []


@pytest.mark.parametrize(
    ("state", "arguments", "difference"),
    [
        (True, {}, {}),
        (True, {"reason": "Fine"}, {"reason": "Fine"}),
        (True, {"message": "m"}, {"message": "m"}),
        (True, {"observed_generation": 2}, {"observedGeneration": 2}),
        (False, {}, {"status": "False", "lastTransitionTime": NOW}),
        (None, {}, {"status": "Unknown", "lastTransitionTime": NOW}),
    ],
)
def test_the_time_moves_only_with_the_status(state, arguments, difference):
    status = from_dict({"conditions": [READY, OTHER]}, Status)
    changed = set_condition(status.conditions, "Ready", state, now=CLOCK, **{"reason": "Up"} | arguments)
    assert to_dict(status) == {"conditions": [READY | difference, OTHER]}
    assert changed == bool(difference)


def test_a_new_condition_has_every_field_that_the_standard_schema_requires():
    status = Status()
    assert set_condition(status.conditions, "Ready", False, reason="Down", now=CLOCK)
    expected = {"type": "Ready", "status": "False", "reason": "Down", "message": "", "lastTransitionTime": NOW}
    assert to_dict(status) == {"conditions": [expected]}


def test_a_missing_time_is_filled_from_the_clock():
    conditions, before = [Condition(type="Ready", status="True")], datetime.now(UTC).replace(microsecond=0)
    assert set_condition(conditions, "Ready", True, reason="")
    assert before <= conditions[0].last_transition_time <= datetime.now(UTC)


def test_finding_and_removing():
    status = from_dict({"conditions": [READY, OTHER]}, Status)
    assert find_condition(status.conditions, "Other") is status.conditions[1]
    assert [remove_condition(status.conditions, "Other") for _ in range(2)] == [True, False]
    assert find_condition(status.conditions, "Other") is None
    assert to_dict(status) == {"conditions": [READY]}
