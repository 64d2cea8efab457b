import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trimtab.kubeapi import ConfigError, YamlError, yaml_events
from trimtab.kubeapi.documents import load_documents
from trimtab.kubeapi.yaml_stream import MAX_BYTES, MAX_DEPTH


@pytest.mark.parametrize(
    ("text", "documents"),
    [
        ("", []),
        ("# only a comment\n", []),
        ("---\n---\na: 1\n---\n# nothing\n...\n---\n[]\n", [{"a": 1}, []]),
        ("{1: a, true: b, null: c, 2024-01-02: d}", [{"1": "a", "true": "b", "null": "c", "2024-01-02": "d"}]),
        (
            "[2024-01-02T03:04:05Z, 12:30, =, 1e999]",
            [["2024-01-02T03:04:05Z", "12:30", "=", "1e999"]],
        ),
        ("[1e3, -1.5E-1, 0x10, 010, 1_000, yes, ~, '1', !!str 1]", [[1000, -0.15, 16, 8, 1000, True, None, "1", "1"]]),
        ('{"a": 1}\n\ufeff{\n "b": "\\ud83d\\ude00"\n}{"c": 3}', [{"a": 1}, {"b": "😀"}, {"c": 3}]),
        ("\ufeffa: 1\r\n---\r\n\ufeff# b\r\nb: 2\r\n\ufeff---\r\nc: 3", [{"a": 1}, {"b": 2}, {"c": 3}]),
        ("9" * 5000, ["9" * 5000]),
        (
            "- &a {x: 1, z: 1}\n- &b {<<: *a, z: 2}\n- {<<: *b}",
            [[{"x": 1, "z": 1}, {"x": 1, "z": 2}, {"x": 1, "z": 2}]],
        ),
        ('{\n\t"a":\t[1,\n\t\t"\\/"]\n}', [{"a": [1, "/"]}]),
        (r'["\ud83d\ude00", "\\ud83d\\ude00"]', [["😀", r"\ud83d\ude00"]]),
        ('["a\x85b\x7f \u2028 c"]', [["a\x85b\x7f \u2028 c"]]),
        (r"['\ud83d\ude00']", [[r"\ud83d\ude00"]]),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_documents_are_read_as_kubernetes_reads_them(text, documents):
    assert load_documents(text, "input") == documents


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("text", ["# note\n---\na: |\n  é\n  b\n---\n", '{\n  "a": "é\\nb\\n"\n}\n'])
def test_the_way_a_file_was_saved_makes_no_difference(text, newline, encoding):
    assert load_documents(text.replace("\n", newline).encode(encoding), "input") == [{"a": "é\nb\n"}]


def alias_bomb(levels):
    return "a0: &a0 [hunter2]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 10}]\n" for n in range(levels))


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        ("a: 1\nb: hunter2: c", 2, "mapping values are not allowed"),
        ('a: "hunter2\n\n', 3, "quoted scalar from line 1"),
        ("a:\n  - @hunter2", 2, "cannot start any token"),
        ('{\n\t"hunter2": 1,\n\t"hunter2": 2}', 3, "a key appears twice"),
        ('{\n\t"a": 1\n\t"hunter2": 2}', 3, "did not find expected ','"),
        ("hunter2: 1\nhunter2: 2", 2, "a key appears twice"),
        ('{"hunter2": 1,\n"hunter2": 2}', 2, "a key appears twice"),
        ("a: {{ hunter2 }}", 1, "a key is a list or a mapping"),
        ("a: *hunter2", 1, "an alias has no anchor"),
        ("a: &hunter2 1\n---\nb: *hunter2", 3, "an alias has no anchor"),
        ("a: &hunter2 [*hunter2]", 1, "a node that contains it"),
        ("a: 1\nhunter2: .inf", 2, "JSON has no .inf"),
        ("a: 1\nb: !%ED%A0%80hunter2 c", 2, "a tag is not UTF-8"),
        ("a: !hunter2 b", 1, "a tag is not supported"),
        ("a: !!python/object/apply:str [hunter2]", 1, "a tag is not supported"),
        ("a: !!int hunter2", 1, "not a valid int"),
        ("a: !!bool hunter2", 1, "not a valid bool"),
        ("<<: hunter2", 1, "expected a mapping"),
        (b"a: 1\nb: hunter2\xff", 2, "not UTF-8"),
        ("a: hunter2\ud800", 1, "not UTF-8"),
        ("[" * 101 + "]" * 101, 1, "deeper than 100 levels"),
        ("[" * 100_000, 1, "nesting"),
        (alias_bomb(30), 7, "aliases expand to more than"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_an_error_names_line_and_cause_but_no_content(data, line, cause):
    with pytest.raises(ConfigError, match=f"^secret.yaml, line {line}: .*{cause}") as caught:
        load_documents(data, "secret.yaml")
    assert "hunter2" not in str(caught.value)
    assert "\n" not in str(caught.value)
    assert caught.value.__suppress_context__


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a:\n\t- hunter2", "line 2 is indented with a tab"),
        ("a:\n  b: hunter2\n  \tc: d", "line 3 is indented with a tab"),
        ("a:\xa0hunter2\nb: c", "line 1 has a no-break space"),
        ("a:\n\xa0\xa0b: hunter2", "line 2 has a no-break space"),
        ("a:\n  b:\xa0hunter2", "line 2 has a no-break space"),
        ("a:\n  -\xa0hunter2", "line 2 has a no-break space"),
        ("```yaml\na: hunter2\n```", "line 1 is a Markdown code fence"),
        ('// hunter2\n{\n  "a": 1\n}', "line 1 is a comment"),
    ],
    ids=ascii,
)
def test_a_slip_that_is_hard_to_see_is_named(text, message, encoding):
    with pytest.raises(ConfigError, match=f"^input, {message}") as caught:
        load_documents(text.encode(encoding), "input")
    assert "hunter2" not in str(caught.value)


def test_no_break_spaces_and_tabs_in_text_are_kept():
    text = "a: 10\xa0km\nb: '\xa0c:\xa0d'\ne: |\n  \xa0f\n  \tg\n"
    assert load_documents(text, "input") == [{"a": "10\xa0km", "b": "\xa0c:\xa0d", "e": "\xa0f\n\tg\n"}]


@pytest.mark.parametrize(
    ("text", "limit", "needed"),
    [
        ("a: é", "max_bytes", 5),
        ("a: [[b]]", "max_depth", 3),
        ("- &a [[b]]\n- [*a]", "max_depth", 4),
        ("- &a [bc]\n- *a\n- *a", "max_expanded", 8),
    ],
)
def test_limits_are_exact(text, limit, needed):
    assert list(yaml_events(text, **{limit: needed}))
    with pytest.raises(YamlError, match=f"than {needed - 1} "):
        list(yaml_events(text, **{limit: needed - 1}))


def test_events_take_json_that_is_not_yaml_and_measure_it_as_given():
    text = '["\\ud83d\\ude00", "\x7f\x7f\x7f"]'
    values = [event.value for event in yaml_events(text, max_bytes=len(text)) if hasattr(event, "value")]
    assert values == json.loads(text)


def test_the_default_limits_apply_to_documents():
    deepest = "[" * MAX_DEPTH + "]" * MAX_DEPTH
    assert load_documents(deepest, "input") == [json.loads(deepest)]
    with pytest.raises(ConfigError, match="larger than"):
        load_documents(bytes(MAX_BYTES + 1), "input")


TEXTS = st.text() | st.text('\\ud83"😀\x7f\x85\u2028\ufeff\uffff ')
SCALARS = st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.none() | TEXTS
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=8)


@settings(derandomize=True, deadline=None)
@given(st.lists(VALUES, max_size=3), st.booleans(), st.sampled_from([None, 2, "\t"]), st.sampled_from(["", "\ufeff"]))
def test_any_json_is_read_as_json(value, ensure_ascii, indent, bom):
    assert load_documents(bom + json.dumps(value, ensure_ascii=ensure_ascii, indent=indent), "input") == [value]


PIECES = [
    *"[]{},\n\"'#|?-a1",
    ": ",
    "- ",
    "&a ",
    "*a",
    "<<: ",
    "---\n",
    "!!int ",
    "!!float ",
    "!!map ",
    "0x",
    "_",
    "\\",
]


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join) | st.binary())
def test_any_input_gives_json_or_a_config_error(data):
    try:
        documents = load_documents(data, "input")
    except ConfigError:
        return
    assert json.loads(json.dumps(documents, allow_nan=False)) == documents
