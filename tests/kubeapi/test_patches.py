import copy

import pytest

from trimtab.kubeapi.patches import FieldDiff, apply_merge_patch, changes, merge_patch, same_json


@pytest.mark.parametrize(
    ("stored", "desired", "patch"),
    [
        ({"a": 1}, {"a": 1.0}, {}),
        ({"a": 1, "b": 2}, {"a": 3, "b": 2, "c": 4}, {"a": 3, "c": 4}),
        ({"a": 1}, {}, {"a": None}),
        ({"a": {"b": 1, "c": 2}}, {"a": {"b": 1}}, {"a": {"c": None}}),
        ({"a": {"b": 1}}, {"a": {}}, {"a": {"b": None}}),
        ({}, {"a": {}}, {"a": {}}),
        ({"a": [1, 2]}, {"a": [1]}, {"a": [1]}),
        ({"a": [1]}, {"a": {"b": 1}}, {"a": {"b": 1}}),
        ({"a": {"b": 1}}, {"a": "b"}, {"a": "b"}),
        ({"a": 1}, {"a": True}, {"a": True}),
        ({"a": [{"b": 0}]}, {"a": [{"b": False}]}, {"a": [{"b": False}]}),
    ],
)
def test_the_smallest_patch_leads_to_the_desired_state(stored, desired, patch):
    before = copy.deepcopy(stored)
    assert merge_patch(stored, desired) == patch
    assert same_json(apply_merge_patch(stored, patch), desired)
    assert stored == before


@pytest.mark.parametrize(
    ("stored", "desired", "patch"), [({"a": None}, {}, {}), ({}, {"a": None}, {}), ({"a": 0}, {"a": None}, {"a": None})]
)
def test_null_is_absent(stored, desired, patch):
    assert merge_patch(stored, desired) == patch


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ({"a": {"b": 1, "c": 1}}, {"a": {"b": 2, "c": 1}}, [("a.b", 1, 2)]),
        (None, {"a": {"b": 1}}, [("a.b", None, 1)]),
        ({"a": [{"b": 1}]}, {"a": [{"b": 2}]}, [("a[0].b", 1, 2)]),
        ({"a": [1]}, {"a": [1, 2]}, [("a", [1], [1, 2])]),
        ({}, {"a": {}}, [("a", None, {})]),
        ({"metadata": {"resourceVersion": "1"}}, {"metadata": {"resourceVersion": "2", "generation": 2}}, []),
    ],
)
def test_changes(old, new, expected):
    assert changes(old, new) == expected


def test_changes_hide_a_secrets_content():
    old = {"apiVersion": "v1", "kind": "Secret", "data": {"a": "b2xk"}}
    new = old | {"data": {"a": "bmV3"}, "stringData": {"b": "new"}, "metadata": {"annotations": {"c": "new"}}}
    assert changes(old, new | {"immutable": True}) == [
        FieldDiff("data.a", "(hidden)", "(hidden)"),
        FieldDiff("immutable", None, True),
        FieldDiff("metadata.annotations.c", None, "(hidden)"),
        FieldDiff("stringData.b", None, "(hidden)"),
    ]
    assert FieldDiff("data.a", "(hidden)", None) in changes(old, None)
