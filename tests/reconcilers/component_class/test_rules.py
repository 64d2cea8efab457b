"""One rule against one class, and which rules apply."""

from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trimtab.kubeapi import Quantity, from_dict
from trimtab.reconcilers.component_class.expansion import ComponentClass
from trimtab.reconcilers.component_class.kinds import ComponentResourceConstraint, DeclaredRule
from trimtab.reconcilers.component_class.rules import Rule, RulePool, selected_components


def rule(cpu, memory):
    return Rule(from_dict({"cpu": cpu, "memory": memory}, DeclaredRule))


@pytest.mark.parametrize(
    ("limits", "passing", "failing"),
    [
        ({}, ["1n", "1e99"], []),
        ({"min": "500m", "max": 4}, [0, "0.5", 4], ["499m", "4000000001n"]),
        ({"max": " 2 ", "slots": ["2 "]}, [2], [3]),
        ({"max": 0}, [0], ["1n"]),
        ({"step": "0.1"}, ["0.3", "700m"], ["0.35"]),
        ({"min": 1, "step": 2}, [2, 4], [1, 3]),
        ({"step": 0, "slots": []}, ["0.123"], []),
        ({"step": -2}, [4], [3]),
        ({"slots": [2, "0.5"]}, [0, "500m", "2000m"], ["1m", 1, 3]),
        ({"slots": [1, 2, 3, 4, 8], "min": 2, "max": 6, "step": 2}, [2, 4], [1, 3, 6, 8]),
        ({"slots": [3], "step": 2}, [0], [2, 3, 6]),
    ],
)
def test_cpu(limits, passing, failing):
    assert [cpu for cpu in passing + failing if rule(limits, {}).passes(Quantity(cpu).value, 0)] == passing


@pytest.mark.parametrize(
    ("cpu_limits", "limits", "cpu", "passing", "failing"),
    [
        ({}, {"sizePerCPU": "2Gi", "minPerCPU": "8Gi", "maxPerCPU": 1}, "0.5", [0, "1Gi"], ["1G", "4Gi"]),
        ({}, {"sizePerCPU": "1n"}, "0.5", [], ["1n"]),
        ({}, {"sizePerCPU": 0, "minPerCPU": "1Gi", "maxPerCPU": "2Gi"}, 2, ["2Gi", "4Gi"], ["2047Mi", "4097Mi"]),
        ({}, {"minPerCPU": "1Gi"}, 2, ["1Ei"], ["1Gi"]),
        ({}, {"maxPerCPU": "1Gi"}, 2, [1], ["3Gi"]),
        ({}, {"maxPerCPU": 0}, 2, [0], [1]),
        ({"min": 8, "max": 4}, {}, 0, [0], [1]),
        ({"max": 0}, {}, 0, [0], [1]),
        ({"slots": [0, -1]}, {}, 0, [0], [1]),
        ({}, {"sizePerCPU": "3Gi"}, 0, ["1Gi"], []),
        ({}, {"sizePerCPU": -1}, 0, [], [1]),
        ({"slots": [1, 8]}, {"minPerCPU": "1Gi", "maxPerCPU": "2Gi"}, 0, ["2Gi", "8Gi"], ["4Gi", "17Gi"]),
        ({"min": 1, "step": 2}, {"sizePerCPU": "1Gi"}, 0, ["2Gi"], ["1Gi", "3Gi"]),
        ({"step": "2n", "max": "1E"}, {"sizePerCPU": 1}, 0, ["1E", "2n"], ["3n", "2E"]),
    ],
)
def test_memory(cpu_limits, limits, cpu, passing, failing):
    checked, count = rule(cpu_limits, limits), Quantity(cpu).value
    assert [memory for memory in passing + failing if checked.passes(count, Quantity(memory).value)] == passing


def by_trial(limits, per_cpu, cpu, memory):
    """The conditions one by one, trying every count that can matter for the small numbers below."""

    def cpu_passes(c):
        on_step = not limits.get("step") or c % limits["step"] == 0
        return limits.get("min", c) <= c <= limits.get("max", c) and on_step and c in (limits.get("slots") or [c])

    def memory_passes(c):
        if per_cpu.get("sizePerCPU"):
            return memory == c * per_cpu["sizePerCPU"]
        return c * per_cpu.get("minPerCPU", 0) <= memory and (
            "maxPerCPU" not in per_cpu or memory <= c * per_cpu["maxPerCPU"]
        )

    counts = [cpu] if cpu else [Fraction(n, 12) for n in range(1, 200)]
    return not (cpu or memory) or any(cpu_passes(c) and (not memory or memory_passes(c)) for c in counts)


small = st.integers(-1, 4)


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(
    st.fixed_dictionaries({}, optional={"min": small, "max": small, "step": small, "slots": st.lists(small)}),
    st.fixed_dictionaries({}, optional={"sizePerCPU": small, "minPerCPU": small, "maxPerCPU": small}),
    st.just(0) | st.integers(1, 4),
    st.integers(0, 12),
)
def test_division_agrees_with_trying_every_count(limits, per_cpu, cpu, memory):
    assert rule(limits, per_cpu).passes(Fraction(cpu), Fraction(memory)) == by_trial(limits, per_cpu, cpu, memory)


def constraint(rules, selected=("r",), cluster="db", component="engine"):
    selector = [{"clusterDefRef": cluster, "components": [{"componentDefRef": component, "rules": list(selected)}]}]
    content = {"metadata": {"name": "limits"}, "spec": {"rules": rules, "selector": selector if selected else None}}
    return from_dict(content, ComponentResourceConstraint)


def pool_of(*constraints):
    pool = RulePool("db", "engine")
    for each in constraints:
        pool.add(each)
    return pool


def objection(*constraints, cpu=2, memory="2Gi"):
    return pool_of(*constraints).objection(ComponentClass("pebble", Quantity(cpu), Quantity(memory)))


OPEN = {"name": "r"}
CPU_ONLY = {"name": "r", "memory": {"maxPerCPU": 1}}
MEMORY_ONLY = {"name": "s", "cpu": {"max": 1}}


@pytest.mark.parametrize(
    ("constraints", "conforms"),
    [
        ([], False),
        ([constraint([OPEN], ["unknown", "r"])], True),
        ([constraint([OPEN | {"storage": {"max": "bad"}}])], True),
        ([constraint([OPEN], cluster="other")], False),
        ([constraint([OPEN], component="other")], False),
        ([constraint([OPEN], []), constraint([])], False),
        ([constraint([CPU_ONLY, MEMORY_ONLY], ["r", "s"])], False),
        ([constraint([CPU_ONLY]), constraint([OPEN])], True),
        ([constraint([{"name": "s", "cpu": {"min": "bad"}}, OPEN], ["r", "s"])], True),
    ],
)
def test_which_rules_apply(constraints, conforms):
    message = objection(*constraints)
    assert message is None if conforms else all(word in message for word in ("pebble", "db", "engine"))


@pytest.mark.parametrize(
    "unreadable",
    [{"cpu": {"step": "1e1.5"}}, {"cpu": {"slots": [2, None]}}, {"memory": {"sizePerCPU": "1Gi", "minPerCPU": 0.5}}],
)
def test_an_unreadable_rule_passes_not_even_an_empty_class(unreadable):
    assert "limits/r (passes nothing" in objection(constraint([OPEN | unreadable]), cpu=0, memory=0)


def test_only_a_few_rules_are_named():
    assert objection(*[constraint([CPU_ONLY])] * 50).endswith("limits/r and 45 more")


def test_only_rules_that_are_tried_in_vain_count_against_the_limit(monkeypatch):
    monkeypatch.setattr("trimtab.reconcilers.component_class.rules.MAX_CHECKS", 20)
    classes = [ComponentClass(f"c{n}", Quantity(n), Quantity(0)) for n in range(1, 50)]
    one_fits_all = pool_of(constraint([OPEN | {"cpu": {"max": 0}}] * 10 + [OPEN]))
    assert not any(map(one_fits_all.objection, classes))
    one_each = pool_of(constraint([OPEN | {"cpu": {"slots": [n]}} for n in range(1, 50)]))
    assert '"c7" is not checked' in next(filter(None, map(one_each.objection, classes)))


def test_a_selector_that_no_label_could_match_is_not_indexed():
    assert [len(list(selected_components(constraint([OPEN], cluster="c" * n)))) for n in (63, 64)] == [1, 0]
