"""The reader and the writers against the real kubectl and helm. Neither needs a cluster for this."""

import json
import random
import subprocess

import pytest

from trimtab.controller.testing.assets import tool_path
from trimtab.kubeapi import YamlError, yaml_scalar, yaml_values
from trimtab.kubeapi.yaml_writing import dump_yaml
from trimtab.reconcilers.app_chart.values_yaml import render

WORDS = """y Y n N yes yEs On OFF tRUE True ~ null Null nULL = << 0o400 0O17 0400 089 0x1F 0X_f -0b11 0b-1
0b+1 -0b-1 1_000 _1
1e3 1E+3 1.0 1. .5 -.5 +.5e1 1e999 .inF -.nan 12:30 1:2.5 2024-01-02 2024-01-02T03:04:05Z 0xFFFFFFFFFFFFFFFF
+0xFFFFFFFFFFFFFFFF 0x10000000000000000 -0x8000000000000000 -0x8000000000000001 1.2.3 0x1p2 -0 -0.0""".split()  # noqa: SIM905
_chance = random.Random(1)
TEXTS = WORDS + ["".join(_chance.choices("0011789_+-.ebxo", k=_chance.randint(2, 6))) for _ in range(3000)]
# Go takes underscores in a bare fraction, by an accident of its parser. We read that as text, and write it in quotes.
PLAIN = [text for text in TEXTS if not (text[0] == "." and "_" in text)]
STRUCTURES = """
keys: {y: a, 0x10: b, 1.50: c, 2024-01-02: d, "n": e, 1e3: f}
repeated: {a: 1, a: 2}
base: &base {a: 1, b: 1}
merged: {a: 2, <<: *base, b: 3}
several: {!!merge <<: [{a: 4}, *base], "<<": 5}
anchors: [&a 1, *a, &a 2, *a]
tags: [!!str 1, !!int "0x10", !!float 1, !!bool on, !!null "", !!binary aGk=, !!timestamp 2024-01-02, ! 12]
"""


def kubectl(folder, text):
    (folder / "a.yaml").write_text(f"{text}\napiVersion: a.test/v1\nkind: A\nmetadata: {{name: a}}\n")
    flags = ["--kubeconfig=/dev/null", "--local", "-f", folder / "a.yaml", "--type=merge", "-p={}", "-o=json"]
    read = json.loads(subprocess.check_output([tool_path("kubectl"), "patch", *flags], stderr=subprocess.DEVNULL))
    return {key: value for key, value in read.items() if key not in ("apiVersion", "kind", "metadata")}


def helm(folder, text):
    (folder / "templates").mkdir(exist_ok=True)
    (folder / "Chart.yaml").write_text("{apiVersion: v2, name: a, version: 1.0.0}")
    (folder / "templates" / "a.yaml").write_text("{{ toJson .Values }}")
    (folder / "values.yaml").write_text(text)
    command = [tool_path("helm"), "template", "--kubeconfig=/dev/null", folder]
    return json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL, text=True).splitlines()[-1])


def comparable(value):
    return float(value) if type(value) is int else str(value) if isinstance(value, bool) else value


@pytest.mark.parametrize("tool", [kubectl, helm])
def test_we_read_what_they_read(tmp_path, tool):
    text = STRUCTURES + "plain:\n" + "".join(f"- {text}\n" for text in PLAIN)
    [ours], theirs = yaml_values(text), tool(tmp_path, text)
    rows = zip(PLAIN, ours.pop("plain"), theirs.pop("plain"), strict=True)
    assert [row for row in rows if comparable(row[1]) != comparable(row[2])] == []
    assert ours == theirs


@pytest.mark.parametrize(("tool", "write"), [(kubectl, dump_yaml), (helm, lambda values: render(values).decode())])
def test_they_read_what_we_write(tmp_path, tool, write):
    texts = [*TEXTS, ".inf", "", ".5_0e1", ".5e1_0"]
    assert tool(tmp_path, write({"texts": texts, "y": [1e-7, 1e30, None]})) == {"texts": texts, "y": [1e-7, 1e30, None]}


@pytest.mark.parametrize("tool", [kubectl, helm])
@pytest.mark.parametrize("text", ["a: .inf", "a: !!int 1.0", "a: {<<: 1}"])
def test_we_refuse_what_they_refuse(tmp_path, tool, text):
    with pytest.raises(subprocess.CalledProcessError):
        tool(tmp_path, text)
    with pytest.raises(YamlError):
        yaml_values(text)


def test_a_decimal_integer_keeps_every_digit():
    assert yaml_scalar("9" * 40) == 10**40 - 1
