import io
import json
import subprocess
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from trimtab.controller.manifests.files import dump_manifests, load_manifests
from trimtab.controller.testing.assets import tool_path
from trimtab.kubeapi import ConfigError
from trimtab.kubeapi.documents import load_documents


def config_map(name, **rest):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, **rest}


A, B = config_map("a"), config_map("b")
GENERATED = {"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "a-"}}
ALLOW_LIST = {"apiVersion": "example.com/v1", "kind": "AllowList", "metadata": {"name": "a"}, "items": ["x"]}


@pytest.mark.parametrize(
    ("text", "objects"),
    [
        ("", []),
        (yaml.safe_dump_all([A, None, B]), [A, B]),
        ("\ufeff" + yaml.safe_dump_all([A, B]).replace("\n", "\r\n"), [A, B]),
        (json.dumps(GENERATED), [GENERATED]),
        (json.dumps({"apiVersion": "v1", "kind": "List", "items": [A, B]}), [A, B]),
        (json.dumps({"apiVersion": "v1", "kind": "List", "items": None}), []),
        (json.dumps({"apiVersion": "v1", "kind": "ConfigMapList", "items": [{"metadata": {"name": "a"}}]}), [A]),
        (json.dumps(ALLOW_LIST), [ALLOW_LIST]),
    ],
)
def test_a_file_is_read(tmp_path, text, objects):
    (tmp_path / "any.txt").write_bytes(text.encode())
    assert load_manifests([tmp_path / "any.txt"]) == objects


def test_folders_are_sorted_and_arguments_are_not(tmp_path, monkeypatch):
    for name in ("z.yml", "m/n/b.json", "a.YAML", "notes.txt", ".git/c.yaml", ".swap.yaml"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(json.dumps(config_map(name)))
    (tmp_path / "m/loop").symlink_to(tmp_path)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(json.dumps(config_map("piped")).encode())))
    names = [obj["metadata"]["name"] for obj in load_manifests([tmp_path, Path("-")])]
    assert names == ["a.YAML", "m/n/b.json", "z.yml", "piped"]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ("hunter2", "document 2 is not a mapping"),
        ("[hunter2]", "document 2 is not a mapping"),
        ("{kind: Pod}", "document 2 has no valid apiVersion"),
        ("{apiVersion: a/b/hunter2, kind: Pod}", "document 2 has no valid apiVersion"),
        ("{apiVersion: v1}", "document 2 has no kind"),
        ("{apiVersion: v1, kind: Pod}", "document 2 has no name"),
        ("{apiVersion: v1, kind: Pod, metadata: hunter2}", "document 2 has no name"),
        ("{apiVersion: v1, kind: Pod, metadata: {name: 12}}", "document 2: metadata.name is not a string"),
        ("{apiVersion: v1, kind: Pod, metadata: {name: a, namespace: no}}", "document 2: metadata.namespace is not"),
        ("{apiVersion: v1, kind: List, items: {a: b}}", "document 2: items is not a list"),
        ("{apiVersion: v1, kind: List, items: [{apiVersion: v1}]}", "document 2, item 1 has no kind"),
        ("a: b: hunter2", "line 3: "),
    ],
)
def test_a_bad_document_is_named(tmp_path, document, message):
    file = tmp_path / "bad.yaml"
    file.write_text(f"{json.dumps(A)}\n---\n{document}\n")
    with pytest.raises(ConfigError) as caught:
        load_manifests([tmp_path])
    assert str(caught.value).startswith(f"{file}, {message}")
    assert "hunter2" not in str(caught.value)
    assert "\n" not in str(caught.value)


def test_a_missing_file_or_empty_folder_is_named(tmp_path):
    with pytest.raises(ConfigError, match=r"cannot read .*absent\.yaml: No such file"):
        load_manifests([tmp_path / "absent.yaml"])
    with pytest.raises(ConfigError, match=r"has no \.yaml, \.yml or \.json file"):
        load_manifests([tmp_path])


def test_shared_parts_are_written_out():
    data = {"script": "one\ntwo\n"}
    document = "---\nb:\n  script: |\n    one\n    two\na:\n  script: |\n    one\n    two\n"
    assert dump_manifests([{"b": data, "a": data}] * 2) == document * 2
    assert dump_manifests([]) == ""


def test_go_reads_what_was_dumped(control_plane):
    words = "y N yes Off true null ~ 1e3 0o17 089 0x1F 0b1 1_000 +.5e3 -_1 .inf 1. 12:30 2024-01-01 = << *a &a !a #a -"
    texts = [*words.split(), "", " a", "a: b", "a\n---\nb\n", " a\n\n", "a\x85b\u2028\x1b[2J", "é😀"]
    obj = config_map("a", data={f"k{n}": text for n, text in enumerate(texts)} | {"y": "key", "1e3": "key"})
    command = [
        tool_path("kubectl"),
        "--kubeconfig",
        control_plane.kubeconfig,
        "label",
        "--local",
        "-f-",
        "-ojson",
        "a=b",
    ]
    output = subprocess.run(command, input=dump_manifests([obj]).encode(), capture_output=True, check=True).stdout
    assert json.loads(output)["data"] == obj["data"]


TEXTS = st.text() | st.text("yn0189eox_.:+- \n#", max_size=5)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=8)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.dictionaries(TEXTS, VALUES, max_size=3), max_size=2))
def test_what_is_dumped_loads_the_same(objects):
    assert load_documents(dump_manifests(objects), "dumped") == objects


def test_kustomizes_own_files_in_a_folder_are_no_objects(tmp_path):
    named = "apiVersion: {}\nkind: Thing\nmetadata: {{name: {}}}\n".format
    files = {
        "kustomization.yaml": "resources: [bases/a.yaml]\npatches: [{path: ./ops.yaml}]\nconfigurations: [c.yaml]\n",
        "ops.yaml": "- {op: remove, path: /spec}",
        "c.yaml": "varReference: []",
        "patches/unused.yaml": named("v1", "a"),
        "bases/a.yaml": named("v1", "a"),
        "flux/kustomization.yaml": named("kustomize.toolkit.fluxcd.io/v1", "flux"),
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert [obj["metadata"]["name"] for obj in load_manifests([tmp_path])] == ["a", "flux"]
