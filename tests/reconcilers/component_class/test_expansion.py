"""From a spec to its classes and its status."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trimtab.reconcilers.component_class.expansion import (
    MAX_LISTED,
    MAX_RENDERED,
    InvalidClass,
    accepted_status,
    expand,
)

TEMPLATE = "cpu: {{ .c }}\nmemory: {{ or .m 1 }}Gi"


def group(*classes, template=TEMPLATE, naming="c{{ .c }}"):
    return {"template": template, "vars": ["c", "m"], "series": [{"namingTemplate": naming, "classes": list(classes)}]}


def listed(*groups):
    return [(name, str(cpu), str(memory)) for name, cpu, memory in expand({"groups": list(groups)})]


@pytest.mark.parametrize(
    ("declared", "expected"),
    [
        (group({"args": ["2", "4", "extra"]}), ("c2", "2", "4Gi")),
        (group({"args": ["0.5"]}), ("c0.5", "500m", "1Gi")),
        (group({"args": ["010", ""]}), ("c010", "10", "1Gi")),
        (group({"args": ["1"], "name": "own"}, naming="{{ broken"), ("own", "1", "1Gi")),
        (group({"args": ["1"], "cpu": "bad", "memory": 9}, template="name: other"), ("c1", "0", "0")),
        (group({"args": [""]}, naming=""), ("", "0", "1Gi")),
        (group({"args": [], "name": "a", "cpu": 2}, template="{{ broken", naming="{{ broken"), ("a", "2", "0")),
        (group({"name": None, "args": None, "cpu": None}), ("", "0", "0")),
    ],
)
def test_one_class(declared, expected):
    assert listed(declared) == [expected]


@pytest.mark.parametrize(
    ("written", "canonical"),
    [
        *(("0.5Gi", "512Mi"), ("1024Gi", "1Ti"), ("1.5Ki", "1536"), ("120e2", "12e3"), ("2000m", "2"), (1000, "1k")),
        *(("1073741824", "1073741824"), ("0.6Gi", "644245094400m"), ("1.125", "1125m"), ("0.1n", "1n"), ("-0", "0")),
    ],
)
def test_sizes_are_canonical_in_both_forms(written, canonical):
    classes = listed(group({"name": "static", "cpu": written}, {"args": [str(written)]}))
    assert [cpu for _, cpu, _ in classes] == [canonical, canonical]


def test_the_order_is_groups_series_classes_and_names_are_case_sensitive():
    two_series = {"series": [{"classes": [{"name": "z"}, {"name": "a"}]}, {"classes": [{"name": "A"}]}]}
    assert [name for name, _, _ in listed(two_series, group({"args": ["1"]}))] == ["z", "a", "A", "c1"]


@pytest.mark.parametrize("spec", [None, {}, {"groups": None}, {"groups": [{}, group(template="{{ broken")]}])
def test_no_classes(spec):
    assert list(expand(spec)) == []


@pytest.mark.parametrize(
    ("groups", "words"),
    [
        ([group({"args": ["1"]}, template="{{ .c | print }}")], ["classes[0]: template", "{{ .c | print }}"]),
        ([group({"args": ["1"]}, naming="{{ .m }}")], ["namingTemplate", ".m is unset"]),
        ([group({"args": ["1"]}, template='- "a\\b"\n- {{ .c }}')], ['- "a\\b"\n- 1']),
        ([group({"args": ["lots"]})], ["cpu", "lots"]),
        ([group({"args": ["1", "-2"]})], ["memory", "-2Gi"]),
        ([group({"args": ["''"]})], ["cpu", 'not ""']),
        *(
            ([group({"cpu": bad})], ["cpu", str(bad)])
            for bad in (-1, 0.5, True, [1], "1e100", "1e1.5", "1 k", "9" * 200)
        ),
        ([group({"name": "c1"}), group({"args": ["1"]})], ['"c1"', "groups[0]", "groups[1]"]),
        ([group({}, {})], ['name ""']),
        ([group({"cpu": "first"}, {"cpu": "second"})], ["first"]),
        ([group({"args": [1]})], ["spec.groups[0].series[0].classes[0].args[0]"]),
        ("text", ["spec.groups"]),
    ],
)
def test_a_fault_is_named(groups, words):
    with pytest.raises(InvalidClass) as raised:
        list(expand({"groups": groups}))
    assert [word for word in words if word not in str(raised.value)] == []


def count_until_refused(declared, cause):
    classes = []
    with pytest.raises(InvalidClass, match=cause):
        classes.extend(expand({"groups": [declared]}))
    return len(classes)


def test_templates_count_for_every_class_even_if_they_print_little():
    template = "{{ or 1" + " 1" * 8000 + " }}: x"
    classes = [{"name": str(n), "args": ["1"]} for n in range(2000)]
    done = count_until_refused(group(*classes, template=template), "templates come to more than")
    assert done == MAX_RENDERED // (len(template) + len("1: x"))


def test_the_list_is_kept_small_enough_to_store():
    classes = [{"args": [str(n)]} for n in range(1000)]
    done = count_until_refused(group(*classes, template="", naming="é" * 5000 + "{{ .c }}"), "list of classes passes")
    assert done == MAX_LISTED // 10_040


def test_thousands_of_ordinary_classes_are_within_the_limits():
    assert len(listed(group(*({"args": [str(n), "4"]} for n in range(3000))))) == 3000


junk = st.sampled_from([None, True, -1, 2, 0.5, "", "1", "x: [", "\n", "{{", "{{ .c }}", TEMPLATE, [], ["1"], {}])
junk_classes = st.dictionaries(st.sampled_from(["name", "args", "cpu", "memory"]), junk | st.lists(st.text()))


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(junk_classes, max_size=2), st.just(TEMPLATE) | junk, st.just("c{{ .c }}") | junk)
def test_any_spec_expands_or_is_an_invalid_class(classes, template, naming):
    try:
        expanded = list(expand({"groups": [group(*classes, template=template, naming=naming)]}))
    except InvalidClass:
        return
    assert len({entry.name for entry in expanded}) == len(classes)
    assert all(entry.cpu.value >= 0 and entry.memory.value >= 0 for entry in expanded)


def test_the_status_has_exactly_our_fields_and_keeps_the_others():
    classes = list(expand({"groups": [group({"name": "a", "cpu": "0.5"}, {"memory": "1Gi"})]}))
    stored = {"classes": [{"args": ["1"]}], "observedGeneration": "damaged", "theirs": 1}
    assert accepted_status(stored, 3, classes) == {
        "classes": [{"name": "a", "cpu": "500m", "memory": "0"}, {"cpu": "0", "memory": "1Gi"}],
        "observedGeneration": 3,
        "theirs": 1,
    }
    assert accepted_status(stored, 4, []) == {"observedGeneration": 4, "theirs": 1}
    assert accepted_status("damaged", 1, []) == {"observedGeneration": 1}


def test_spaces_round_a_size_are_ignored():
    (expanded,) = expand({"groups": [group({"args": ["2 "]}, template='cpu: " {{ .c }}"', naming="")]})
    assert str(expanded.cpu) == "2"


def test_a_huge_spec_is_refused_before_its_first_class():
    assert count_until_refused(group(*[{}] * 50_000), "more than 50000") == 0
