"""Matching, parameters, claims and the status, without a server."""

from datetime import UTC, datetime

import pytest

from tests.reconcilers.required_capability.objects import capability, component, parameters, requirement, service
from trimtab.kubeapi import DecodeError, from_dict, to_dict
from trimtab.reconcilers.required_capability import indexes, matching
from trimtab.reconcilers.required_capability.kinds import (
    Capability,
    CapabilitySpec,
    CapabilityStatus,
    Component,
    ComponentStatus,
    Requirement,
)
from trimtab.reconcilers.required_capability.matching import Verdict
from trimtab.reconcilers.required_capability.parameters import MAX_PARAMETERS, Parameters, wanted_by
from trimtab.reconcilers.required_capability.status import set_verdicts

NOW, THEN = "2030-01-02T03:04:05Z", "2020-01-01T00:00:00Z"
OURS = {"Group": "halkyon.io", "Version": "v1beta1", "Kind": "Capability"}


@pytest.mark.parametrize(
    ("actual", "wanted", "expected"),
    [
        (service(version="15"), service(), True),
        (service("DataBase", "POSTGRES"), service("DATABASE", "Postgres"), True),
        (service(version="15"), service(version="15"), True),
        (service(pool="5"), service(pool="6"), True),
        ({}, {"category": None}, True),
        (service(version="15.1"), service(version="15"), False),
        (service(version="V1"), service(version="v1"), False),
        (service(), service(version="15"), False),
        (service(type="mysql"), service(), False),
        (service(), service(category=""), False),
        (service(type="T" * 99), service(type="t" * 99), True),
        (service(type="t" * 99), service(type="t" * 100), False),
        (service("a/b", "c"), service("a", "b/c"), False),
    ],
)
def test_matching(actual, wanted, expected):
    offered = matching.offers(from_dict(actual, CapabilitySpec))
    assert (matching.need(from_dict(wanted, CapabilitySpec)) in offered) is expected


@pytest.mark.parametrize(
    ("auto", "candidates", "words"),
    [
        (True, [], 'category "DataBase", type "postgres", version "15"'),
        (True, ["pg-b", "pg-a"], "pg-a, pg-b"),
        (False, ["pg-b", "pg-a"], "pg-a, pg-b"),
        (False, ["pg-a"], "pg-a"),
    ],
)
def test_no_choice_is_a_failure_that_says_why(auto, candidates, words):
    wanted = from_dict(requirement(auto=auto, category="DataBase", version="15"), Requirement)
    verdict = matching.choose(wanted, candidates)
    assert (verdict.type, words in verdict.message) == ("Failed", True)


def test_empty_and_repeated_names_are_unusable():
    assert matching.unusable_names(Requirement(name=name) for name in ("a", "", "b", "a", "A")) == {"a", ""}


@pytest.mark.parametrize(
    ("reason", "expected"), [("Ready", "Ready"), ("ready", "Pending"), ("Failed", "Pending"), ("", "Pending")]
)
def test_readiness(reason, expected):
    assert matching.readiness(CapabilityStatus(reason=reason, message="m")) == (expected, "m")


def test_what_a_requirement_wants():
    listed = [*parameters(a="1", b="2"), *parameters(a="3"), {"name": "halkyon.c"}, {"value": "nameless"}]
    listed += [{"name": name, "value": "x"} for name in ("Halkyon.d", "halkyon", "halkyon_e", "plain")]
    wanted = wanted_by(from_dict({"spec": {"parameters": listed}}, Requirement))
    assert list(wanted.items()) == [("halkyon.a", "3"), ("halkyon.b", "2"), ("halkyon.c", "")]


A, B = "halkyon.a", "halkyon.b"


@pytest.mark.parametrize(
    ("before", "wanted", "claimed", "after"),
    [
        ([], {A: "1", B: ""}, (), [*parameters(a="1"), {"name": B}]),
        (parameters(a="1"), {A: "1"}, (), parameters(a="1")),
        (parameters(a=""), {A: ""}, (), parameters(a="")),
        (parameters(a="1"), {A: ""}, (), [{"name": A}]),
        (parameters(a="1"), {A: "2", B: "3"}, {A}, parameters(a="1", b="3")),
        (parameters(a="1") + parameters(a="2"), {A: "2"}, (), parameters(a="2") * 2),
        ([{"name": A, "x": 1}, {"y": None}], {A: "2"}, (), [{"name": A, "x": 1, "value": "2"}, {"y": None}]),
    ],
)
def test_pushing(before, wanted, claimed, after):
    spec = from_dict({"parameters": before}, CapabilitySpec)
    (stored := Parameters(spec)).push(wanted, claimed)
    assert stored.changed is (before != after)
    assert to_dict(spec) == {"parameters": after}


def test_only_another_value_in_the_first_entry_is_contested():
    spec = from_dict(
        {"parameters": [*parameters(a="1", b="1"), *parameters(a="2"), {"name": "halkyon.c"}]}, CapabilitySpec
    )
    assert Parameters(spec).contested({A: "2", B: "1", "halkyon.c": "x", "halkyon.d": "x"}) == {A: "1", "halkyon.c": ""}


@pytest.mark.parametrize(
    ("rival", "claims"),
    [
        (component("c", requirement("db", "pg", pool="hunter2")), True),
        (component("c", requirement("db", "pg", category="DATABASE", version="15", pool="hunter2")), True),
        (component("c", requirement("db", "pg", pool="6")), False),
        (component("c", requirement("db", "pg", size="hunter2")), False),
        (component("c", requirement("db", "other", pool="hunter2")), False),
        (component("c", requirement("db", auto=True, pool="hunter2")), False),
        (component("c", requirement("db", "pg", version="14", pool="hunter2")), False),
        (component("c", requirement("", "pg", pool="hunter2")), False),
        (component("c", requirement("db", "pg", pool="hunter2"), requirement("db")), False),
        (component("c", requirement("db", "pg", pool="hunter2"), deletionTimestamp=THEN), False),
    ],
)
def test_who_claims_a_value(rival, claims):
    offered = matching.offers(from_dict(service(version="15"), CapabilitySpec))
    looked_up = indexes.claims_on("pg", offered, "halkyon.pool", "hunter2")
    assert bool(set(looked_up) & set(indexes.by_claim(from_dict(rival, Component)))) is claims
    assert "hunter2" not in str(looked_up)


def test_index_values_are_short_whatever_the_objects_hold():
    long = "x" * 10_000
    needy = from_dict(component("c", requirement("db", long, type=long, **{long: long})), Component)
    offering = from_dict(capability(long, type=long, **{long: long}), Capability)
    assert set(indexes.facts_needed(needy.spec.capabilities.requires[0])) == set(indexes.by_fact(offering))
    assert max(map(len, [*indexes.by_claim(needy), *indexes.by_fact(offering), *indexes.by_offer(offering)])) < 300


@pytest.mark.parametrize(
    ("requirements", "cause"),
    [
        ([{}] * 501, "500 requirements"),
        ([{"spec": {"parameters": [{}] * 1001}}] * 2, "2000 parameters"),
        ([{"junk": [0] * 50_000}], "50,?000"),
    ],
)
def test_a_component_past_a_limit_does_not_fit(requirements, cause):
    with pytest.raises(DecodeError, match=cause):
        from_dict(component("c", *requirements), Component)


def test_a_full_capability_takes_no_new_parameter():
    full = Parameters(from_dict({"parameters": parameters(a="1") * MAX_PARAMETERS}, CapabilitySpec))
    assert (full.has_room_for({A: "2"}), full.has_room_for({B: "2"})) == (True, False)


def ours(name, type, message=None, time=THEN, **more):
    condition = {"type": type, "reason": type, "dependentType": OURS, "dependentName": name, "lastTransitionTime": time}
    return condition | ({"message": message} if message else {}) | more


def updated(status, **verdicts):
    model = from_dict(status, ComponentStatus)
    verdicts = {name: Verdict(*verdict) for name, verdict in verdicts.items()}
    failed = set_verdicts(model, verdicts, datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC))
    return to_dict(model), failed


POD = {"type": "Ready", "dependentType": {"Kind": "Pod"}, "dependentName": "db", "attributes": [{"a": None}]}


def test_conditions_are_kept_replaced_removed_and_appended():
    stored = [ours("gone", "Failed"), ours("b", "Ready", x=1), POD, ours("a", "Ready", x=2), ours("a", "Failed")]
    status, failed = updated(
        {"podName": "p", "conditions": stored},
        d=("Failed", "bad"),
        a=("Ready", ""),
        b=("Pending", "m"),
        c=("Ready", ""),
    )
    assert status == {
        "podName": "p",
        "conditions": [
            ours("b", "Pending", "m", NOW),
            POD,
            ours("a", "Ready", x=2),
            ours("d", "Failed", "bad", NOW),
            ours("c", "Ready", None, NOW),
        ],
        "reason": "Failed",
        "message": "b: m; d: bad",
        "lastUpdate": NOW,
    }
    assert failed == ["d"]


@pytest.mark.parametrize(
    ("others", "reason", "message"),
    [
        ([POD], "Ready", None),
        ([{"type": "Linking", "dependentName": "x"}], "Pending", "x"),
        ([{"type": "Pending", "message": "a"}, {"type": "Failed", "message": "b"}], "Failed", "a; b"),
        (["junk", {"type": 5, "message": 6, "dependentType": []}], "Pending", "6"),
        ([], None, None),
    ],
)
def test_the_summary_counts_other_owners_conditions(others, reason, message):
    status, _ = updated({"conditions": [ours("gone", "Failed"), *others], "reason": "Failed", "message": 7})
    assert (status.get("conditions", []), status.get("reason"), status.get("message")) == (others, reason, message)


@pytest.mark.parametrize("status", [{}, {"reason": "Building", "conditions": [POD | {"type": "Failed"}]}])
def test_a_component_that_is_none_of_our_business_is_left_alone(status):
    assert updated(status) == (status, [])


def test_a_failure_is_new_only_when_its_type_or_message_is():
    status = {"conditions": [ours("a", "Failed", "m")], "reason": "Failed", "message": "a: m", "lastUpdate": THEN}
    assert updated(status, a=("Failed", "m")) == (status, [])
    assert updated(status, a=("Failed", "n"))[1] == ["a"]
    assert updated({"conditions": [ours("a", "Pending", "m")]}, a=("Failed", "m"))[1] == ["a"]
    mended, failed = updated({"conditions": [ours("a", "Failed", "m", reason="Odd")]}, a=("Failed", "m"))
    assert (mended["conditions"], failed) == ([ours("a", "Failed", "m", NOW)], [])
