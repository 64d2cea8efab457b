"""Reading, merging and writing values."""

import json
import re

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.reconcilers.app_chart.builders import config_map, secret
from trimtab.kubeapi import Key
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Secret
from trimtab.reconcilers.app_chart.outcomes import Outcome
from trimtab.reconcilers.app_chart.sources import Origin, Source
from trimtab.reconcilers.app_chart.values import is_quick_to_merge, merged_text


def layers(*objects, kind=ConfigMap):
    objects = [config_map("c", obj) if isinstance(obj, str) else obj for obj in objects]
    return [(Source(kind, Key("team", f"source-{n}"), Origin.EXTRA), obj) for n, obj in enumerate(objects)]


def merged(*objects, kind=ConfigMap):
    return merged_text(layers(*objects, kind=kind)).decode()


def failure(*objects, kind=ConfigMap):
    with pytest.raises(Outcome) as raised:
        merged(*objects, kind=kind)
    return raised.value


SCALARS = {
    **dict.fromkeys(["y", "Y", "yes", "On", "TRUE", "!!bool yes"], "true"),
    **dict.fromkeys(["n", "No", "off", "false"], "false"),
    **dict.fromkeys(["", "~", "Null"], "null"),
    **dict.fromkeys(["1e3", "1_000", "+1000", "1000.0", "0x3E8", "01750", "0o1750", "!!int '1000'"], "1000"),
    "-0": "0",
    "089": "89",
    "-0b11": "-3",
    "1.10": "1.1",
    ".5": "0.5",
    "1e-7": "1.0e-07",
    "1e30": "1.0e+30",
    "0b-1": "-1",
    "'0b-1'": '"0b-1"',
    ".5_0e1": '".5_0e1"',
    "0x" + "F" * 17: '"0x' + "F" * 17 + '"',
    "9007199254740993": "9007199254740993",
    "7" * 5000: "7" * 5000,
    "yEs": "yEs",
    "1.2.3": "1.2.3",
    "1e999": "1e999",
    "2025-03-04": '"2025-03-04"',
    "12:30": '"12:30"',
    "'y'": '"y"',
    "'1e3'": '"1e3"',
    "!!str 5": '"5"',
    "''": '""',
    "'plain'": "plain",
    "'a: b'": "'a: b'",
    "!!binary aGk=": "hi",
    "grüße": "grüße",
    "🔥 " * 60 + "end": "🔥 " * 60 + "end",
    '"🔥\\ntwo"': "|-\n  🔥\n  two",
    "word " * 60 + "end": "word " * 60 + "end",
    '"one\\ntwo\\n"': "|\n  one\n  two",
    '"one\\n\\n"': '"one\\n\\n"',
}


@pytest.mark.parametrize(("written", "canonical"), SCALARS.items(), ids=lambda text: text[:20])
def test_scalars_are_read_as_helm_reads_them(written, canonical):
    assert merged(f"a: {written}") == f"a: {canonical}\n"


@pytest.mark.parametrize(
    ("documents", "expected"),
    [
        ([""], "{}\n"),
        (["# nothing\n", "---\n", "null", ConfigMap()], "{}\n"),
        (["{b: [{d: 1, c: [2]}, []], a: {}}"], "a: {}\nb:\n- c:\n  - 2\n  d: 1\n- []\n"),
        (["{1: a, on: b, 1.50: c}"], '"1": a\n"1.5": c\n"true": b\n'),
        (["{a: 1, a: 2}"], "a: 2\n"),
        (["{a: {b: 1, c: 1}, l: [1]}", "{a: {c: 2}, l: [2]}"], "a:\n  b: 1\n  c: 2\nl:\n- 2\n"),
        (
            ["{a: 1, b: 1, c: 1, d: [1], e: {f: 1}}", "{a: no, b: 0, c: '', d: [], e: ~}"],
            'a: false\nb: 0\nc: ""\nd: []\ne: null\n',
        ),
        (["{a: {b: 1}, c: 1}", "{a: {}, c: {d: 1}}"], "a:\n  b: 1\nc:\n  d: 1\n"),
        (["{a: &x {k: 1}, b: *x}", "{a: {k: 2}}"], "a:\n  k: 2\nb:\n  k: 1\n"),
        (["{a: {k: 3, <<: [{k: 1, l: 1}, {l: 2, m: 2}]}, '<<': 1}"], '"<<": 1\na:\n  k: 1\n  l: 1\n  m: 2\n'),
        (["{a: &x [&x 1], b: *x}"], "a:\n- 1\nb: 1\n"),
        (["\ufeff---\r\n# note\r\na:\r\n  b: 1\r\n---\r\n"], "a:\n  b: 1\n"),
        (['{\n\t"a": {"b":1}\n}'], "a:\n  b: 1\n"),
    ],
)
def test_merging(documents, expected):
    assert merged(*documents) == expected


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (None, "does not exist"),
        (ConfigMap(data={"a": "", "b": ""}), "2 keys"),
        ("a: 1\nb: [", "line 3"),
        ("[a]", "not a mapping"),
        ("text", "not a mapping"),
        ("a: 1\n---\nb: 2", "several"),
        ("a: !!python/name:len ''", "tag"),
        ("a: !!set {b}", "tag"),
        ("a: !!int b", "tag"),
        ("a: -.INF", ".inf"),
        ("a: {{ b }}", "key"),
        ("a: {<<: 1}", "merge key"),
        ("a: &a [*a]", "contains it"),
        (BOMB, "aliases expand"),
        ("a: " + "[" * 100_000, "nesting"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_source_is_named_with_its_cause(bad, cause):
    outcome = failure("a: 1", bad, "also: [bad")
    assert outcome.status == "configmap-merge-failed"
    assert "team/source-1:" in outcome.message
    assert cause in outcome.message


def test_the_limit_is_on_the_result():
    half = "x" * 600_000
    assert len(merged(f"a: {half}", f"a: {half}")) == 600_004
    assert "1 MiB" in failure(f"a: {half}", f"b: {half}").message
    assert "1 MiB" in failure("a: " + "{a: " * 90 + str([1] * 10_000) + "}" * 90).message


@pytest.mark.parametrize(
    "text",
    ["a: [hunter2", "a: *hunter2", "a: !hunter2 b", "hunter2", "a: !!int hunter2", 'a: "\\hunter2"', "a: hunter2\0"],
)
def test_no_failure_quotes_a_secret(text):
    outcome = failure(secret("s", text), kind=Secret)
    assert outcome.status == "secret-merge-failed"
    assert "hunter2" not in repr(outcome)
    assert outcome.__suppress_context__


@pytest.mark.parametrize("content", [b"a: \xff", "a: 1".encode("utf-16")])
def test_a_secret_must_be_utf_8(content):
    assert "UTF-8" in failure(Secret(data={"k": content}), kind=Secret).message


def test_only_small_sources_without_anchors_are_merged_on_the_event_loop():
    assert is_quick_to_merge(layers("a: 1", None))
    assert not is_quick_to_merge(layers("a: &a 1"))
    assert not is_quick_to_merge(layers(*["a: 1"] * 1000))


texts = st.text("ab01yn:#-.~e '\"\\\n\t\r\x85é🔥<=", max_size=6) | st.sampled_from(
    ["no", "null", "<<", "---", "...", "=", "0x1"]
)
leaves = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
documents = st.dictionaries(
    texts, st.recursive(leaves, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=8), max_size=4
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(documents)
def test_the_text_means_what_was_read_and_is_canonical(document):
    text = merged(json.dumps(document))
    assert yaml.load(text, yaml.CSafeLoader) == document
    assert merged(text) == text
    assert text.endswith("\n")
    assert not re.search(r"^(---|\.\.\.)$|\n\n\Z", text, re.MULTILINE)
