"""The template subset, and the YAML that a template prints."""

import tracemalloc

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from trimtab.reconcilers.component_class.rendered import MAX_DEPTH, MAX_NODES, RenderedError, sizes_in
from trimtab.reconcilers.component_class.templates import MAX_LENGTH, Template, TemplateError

VARIABLES = {"a": "1", "empty": "", "zero": "0", "_B2": "{{ .a }}", "or": "word", "quoted": '"q"'}
fuzz = settings(max_examples=300, derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    ("source", "printed"),
    [
        ("", ""),
        ('plain } }} { "text', 'plain } }} { "text'),
        ("{{.a}}-{{ .a }}-{{\t\r\n.a\n}}", "1-1-1"),
        ("{{ .a }}}", "1}"),
        ("<{{ .empty }}>", "<>"),
        ("{{ ._B2 }}", "{{ .a }}"),
        ("{{ .or }} {{ or .or }}", "word word"),
        ("{{ .quoted }}", '"q"'),
        ("{{or .a}}", "1"),
        ("{{ or .a .unset }}", "1"),
        ("{{ or .unset .empty 0 1.5 2 }}", "1.5"),
        ("{{ or .zero 7 }}", "0"),
        ('{{ or "0" 7 }}', "0"),
        ("{{ or 0.5 7 }}", "0.5"),
        ("{{ or .unset 0 }}", "0"),
        ("{{ or 0 .empty }}", ""),
        ('{{ or "" "two .a  words" }}', "two .a  words"),
        ('{{ or ".a" }}', ".a"),
        ("{{ or\n.unset\t100 }}", "100"),
    ],
)
def test_prints(source, printed):
    assert Template(source).render(VARIABLES) == printed


@pytest.mark.parametrize(
    "action",
    [
        *("{{}}", "{{ }}", "{{ . }}", "{{ a }}", "{{ .1a }}", "{{ .é }}", "{{ .a.b }}", "{{ .a .a }}", "{{ $x }}"),
        *("{{ 1 }}", '{{ "a" }}', "{{ .a | print }}", "{{ if .a }}", "{{ range .a }}", "{{ and .a 1 }}", "{{{ .a }}"),
        *("{{- .a }}", "{{ .a -}}", "{{/* note */}}", "{{ or }}", "{{ or.a }}", "{{ or (.a) 1 }}", '{{ or .a"b" }}'),
        *("{{ or .a.b }}", "{{ or 01 }}", "{{ or 1.0 }}", "{{ or 1. }}", "{{ or .5 }}", "{{ or -1 }}", "{{ or 1e3 }}"),
        *("{{ or 1.5.a }}", "{{ or \u0663 }}", "{{\u00a0.a }}", "{{ or 'a' }}", "{{ or `a` }}", '{{ or "a\\n" }}'),
        *('{{ or "a\nb" }}', '{{ or "{" }}', '{{ or "a}}b" }}', '{{ or "a }}', '{{ or "a\\"b" }}', "{{ .a {{ .a }}"),
    ],
)
def test_an_action_outside_the_subset_is_quoted_whole(action):
    with pytest.raises(TemplateError) as raised:
        Template("cpu: {{ .a }} " + action + " tail")
    assert action in str(raised.value)


@pytest.mark.parametrize("rest", ["{{", "{{ .a }\nmemory: 1Gi", '{{ or "a\nmemory: 1Gi'])
def test_an_unclosed_action_is_quoted_to_the_end(rest):
    with pytest.raises(TemplateError) as raised:
        Template("cpu: " + rest)
    assert str(raised.value).endswith(rest)


@pytest.mark.parametrize("source", ["{{ .flavour }}", "{{ or .other .empty 0 .flavour }}"])
def test_an_unset_variable_is_never_printed(source):
    with pytest.raises(TemplateError, match="flavour is unset"):
        Template(source).render(VARIABLES)


def test_the_limits_are_inclusive():
    assert len(Template("x" * MAX_LENGTH).render({})) == MAX_LENGTH
    with pytest.raises(TemplateError, match="longer than"):
        Template("x" * (MAX_LENGTH + 1))
    with pytest.raises(TemplateError, match="prints more than"):
        Template("x{{ .a }}").render({"a": "x" * MAX_LENGTH})


def test_a_long_value_printed_often_is_refused_before_it_is_copied():
    template, variables = Template("{{.a}}" * 100), {"a": "x" * 2**20}
    tracemalloc.start()
    try:
        with pytest.raises(TemplateError, match="prints more than"):
            template.render(variables)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("start", ["{{", "{{ or", "{{ or 1.", '{{ or "'])
@pytest.mark.parametrize("unit", ["{", "{{", " ", '"', '\\"', '"" ', " 1.1", " .a", "1", "10", "} "])
def test_the_longest_near_misses_are_refused(start, unit):
    """A pattern that backtracked over the operands would never come back from these."""
    with pytest.raises(TemplateError, match="write only"):
        Template((start + unit * MAX_LENGTH)[: MAX_LENGTH - 3] + "|}}")


def soup(*tokens):
    return st.lists(st.sampled_from(tokens) | st.text(max_size=2), max_size=14).map("".join)


@fuzz
@given(soup("{{", "}}", "{{ or ", "{{ .a }}", " ", ".a", ".unset", ".empty", '"', "0", "1.5", "\\", "\n", "|", "-"))
def test_any_text_renders_or_is_a_template_error(source):
    try:
        printed = Template(source).render(VARIABLES)
    except TemplateError:
        printed = None
    assert "{{" in source or printed == source


# Each operand, with what it prints (None if it is unset) and whether it is empty.
OPERANDS = [
    *((".a", "1", False), (".zero", "0", False), (".empty", "", True), (".unset", None, True), ("0", "0", True)),
    *(("0.25", "0.25", False), ("10", "10", False), ('""', "", True), ('"0"', "0", False), ('" 1 .a"', " 1 .a", False)),
]


@fuzz
@given(st.lists(st.sampled_from(OPERANDS), min_size=1, max_size=5), st.text(" \t\r\n", min_size=1, max_size=2))
def test_or_prints_the_first_operand_that_is_not_empty_else_the_last(operands, space):
    template = Template("<{{or" + "".join(space + written for written, _, _ in operands) + "}}>")
    expected = next((value for _, value, empty in operands if not empty), operands[-1][1])
    if expected is None:
        with pytest.raises(TemplateError, match="unset"):
            template.render(VARIABLES)
    else:
        assert template.render(VARIABLES) == f"<{expected}>"


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        *((empty, {}) for empty in ("", " \n", "# nothing", "---\n", "null", "{}", "name: ignored\n[a]: {cpu: 1}")),
        ("cpu: 010\nmemory: 0.10000000000000000001", {"cpu": "010", "memory": "0.10000000000000000001"}),
        ("CPU: '1e3'\nMemory: \"2Gi\"", {"cpu": "1e3", "memory": "2Gi"}),
        ("cpu:\nmemory: ~", {"cpu": None, "memory": None}),
        ("cpu: 'null'\nmemory: ''", {"cpu": "null", "memory": ""}),
        ("\ufeff---\r\ncpu: 1 # cores\r\nmemory: 2Gi\r\n---\r\n", {"cpu": "1", "memory": "2Gi"}),
        ('{"cpu": 1, "memory": "2Gi"}', {"cpu": "1", "memory": "2Gi"}),
        ("n: &n 4\ncpu: *n\nCPU: 4", {"cpu": "4"}),
        ("cpu: 3\n<<: [{cpu: 1, memory: 1Gi}, {memory: 2Gi}]", {"cpu": "3", "memory": "1Gi"}),
        ("other: !!python/object/apply:int [1]\ncpu: !!str 2", {"cpu": "2"}),
        ("wide: [" + "a," * (MAX_NODES - 3) + "]", {}),
        ("deep: " + "[" * (MAX_DEPTH - 1) + "]" * (MAX_DEPTH - 1), {}),
    ],
)
def test_sizes_are_read_as_text(text, sizes):
    assert sizes_in(text) == sizes


BOMB = "a0: &a0 {cpu: 1}\n" + "".join(f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n},' * 9}]}}\n" for n in range(30))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((text, "a mapping is needed") for text in ("cpu:1", "- cpu: 1", '""', "<<: 1")),
        ("cpu: [1", "line"),
        ("cpu: \x00", "not UTF-8"),
        ("cpu: [1]", "cpu is not a quantity"),
        ("memory: 1\nMEMORY: 2", "memory is given twice"),
        ("cpu: 1\n---\ncpu: 2", "several documents"),
        ("a: &x 1\nb: &x 2", "defined twice"),
        ("cpu: *x", "no anchor"),
        ("&x {<<: *x}", "contains it"),
        ("deep: " + "[" * MAX_DEPTH + "]" * MAX_DEPTH, "deeper than"),
        ("[" * MAX_LENGTH, "nesting"),
        ("wide: [" + "a," * (MAX_NODES - 2) + "]", "keys and values"),
        (BOMB + "<<: *a30", "aliases expand"),
    ],
    ids=lambda value: value[:20],
)
def test_text_that_gives_no_sizes_is_refused_with_the_cause(text, cause):
    with pytest.raises(RenderedError, match=cause):
        sizes_in(text)


@fuzz
@given(
    soup("cpu: ", "Memory: ", "\n", "  ", "- ", "? ", "<<: ", "&a ", "*a", "!", "!!null ", "%", "---", *"[]{},'\"|1")
)
@example("cpu: !%ED%A0%80 1")
@example('cpu: "\\ud800"')
@example("%YAML 9.9\n---\ncpu: 1")
@example("!!merge [a]: !!null {b: 1}")
def test_any_text_gives_sizes_or_a_rendered_error(text):
    try:
        sizes = sizes_in(text)
    except RenderedError:
        return
    assert set(sizes) <= {"cpu", "memory"}
    assert all(size is None or isinstance(size, str) for size in sizes.values())
