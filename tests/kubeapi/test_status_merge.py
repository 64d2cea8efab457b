"""Two writers' edits to one status."""

import random

import pytest

from trimtab.kubeapi.status_merge import merged


def condition(type, status="True", reason="A"):
    return {"type": type, "status": status, "reason": reason}


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "expected", "clashes"),
    [
        ({}, {"a": 1}, {"b": 2}, {"a": 1, "b": 2}, []),
        ({"a": 1, "b": 1}, {"b": 1}, {"a": 1, "b": 2}, {"b": 2}, []),
        ({"a": 1}, {"a": 2}, {"a": 3}, {"a": 3}, ["status.a"]),
        ({"a": 1}, {"a": True}, {"a": 1, "b": 0}, {"a": True, "b": 0}, []),
        ({}, {"c": [condition("X")]}, {"c": [condition("Y")]}, {"c": [condition("Y"), condition("X")]}, []),
        (
            {"c": [condition("X")]},
            {"c": [condition("X", status="False")]},
            {"c": [condition("X", reason="B")]},
            {"c": [condition("X", reason="B")]},
            ["status.c.X"],
        ),
        (
            {"n": [{"name": "a"}]},
            {"n": [{"name": "a", "x": 1}]},
            {"n": [{"name": "a", "y": 2}]},
            {"n": [{"name": "a", "x": 1, "y": 2}]},
            [],
        ),
        ({"l": [1]}, {"l": [1, 2]}, {"l": [1, 3]}, {"l": [1, 3]}, ["status.l"]),
    ],
)
def test_merged(base, ours, theirs, expected, clashes):
    found = []
    assert (merged(base, ours, theirs, found), found) == (expected, clashes)


def test_edits_to_different_fields_are_all_kept():
    for rng in map(random.Random, range(200)):
        base = {key: rng.choice([1, "a", [1], {"x": 1}]) for key in "abcdef" if rng.random() < 0.7}
        ours, theirs, expected = dict(base), dict(base), dict(base)
        for key in "abcdef":
            value = rng.choice([None, 2, [2], {"y": 2}])
            for side in (rng.choice([ours, theirs]), expected):
                side.pop(key, None) if value is None else side.update({key: value})
        clashes = []
        assert (merged(base, ours, theirs, clashes), clashes) == (expected, [])
