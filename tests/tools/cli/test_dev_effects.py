from itertools import pairwise

import pytest

from trimtab.tools.dev.effects import MAX_LINES, MAX_VALUE, Effect

A, B, C = (letter * 20 for letter in "abc")


def ready(status, time):
    return {"status": {"conditions": [{"type": "Ready", "status": status, "reason": "Why", "lastProbeTime": time}]}}


@pytest.mark.parametrize(
    ("states", "lines"),
    [
        ([{"a": 1}, {"a": 2}, {"a": 3}], ["a: 1 -> 3"]),
        ([{"a": 1, "b": 1}, {"a": 2}, {"a": 1}], ["b: 1 -> (removed)"]),
        ([{"a": [1]}, {"a": [1, 2]}], ["a: [1] -> [1, 2]"]),
        ([{"a": [A, B]}, {"a": [C]}, {"a": [B, C, 1]}], [f'a: - "{A}"', f'a: + "{C}"', "a: + 1"]),
        ([{}, ready("False", 1), ready("True", 2)], ["status.conditions.Ready: True (Why)"]),
        ([{}, {"status": {"conditions": [1]}}], ["status.conditions: [1]"]),
        ([{}, {"a": "x" * 1000}], ['a: "' + "x" * (MAX_VALUE - 4) + "..."]),
        ([{}, {f"{n:02}": 0 for n in range(MAX_LINES + 5)}], [*(f"{n:02}: 0" for n in range(MAX_LINES)), "and 5 more"]),
    ],
)
def test_writes_are_shown_by_their_net_effect(states, lines):
    effect = Effect()
    for before, after in pairwise(states):
        effect.changed(before, after)
    assert (effect.verb, effect.lines()) == ("changed", lines)


def test_a_write_that_changes_only_the_version_is_no_change():
    effect = Effect()
    effect.changed({"metadata": {"resourceVersion": "1"}}, {"metadata": {"resourceVersion": "2"}})
    assert (effect.verb, effect.lines()) == ("", [])
