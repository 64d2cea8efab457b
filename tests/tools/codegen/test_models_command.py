import json

import pytest
import yaml
from click.testing import CliRunner

from tests.tools.codegen.generated import GADGETS, STRING, crd, imported, obj
from trimtab.kubeapi import from_dict, to_dict
from trimtab.kubeapi.documents import load_documents
from trimtab.kubeapi.resources import kind_of
from trimtab.tools.cli import main

WIDGET = crd(obj({"spec": obj({"a": STRING})}))


def run(*arguments):
    return CliRunner().invoke(main, ["models", *map(str, arguments)], catch_exceptions=False)


def printed_kinds(*arguments):
    result = run(*arguments)
    assert result.exit_code == 0
    with imported(result.stdout) as module:
        return {name: kind_of(member).version for name, member in vars(module).items() if hasattr(member, "__kind__")}


def assert_refused(result, *words):
    assert (result.exit_code, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    assert line.isprintable()
    assert [word for word in words if word not in line] == []


def with_spec(**changes):
    return {**WIDGET, "spec": WIDGET["spec"] | changes}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], {"Gadget": "v1", "GadgetV1beta1": "v1beta1", "ModelV1": "v1"}),
        ([GADGETS], {"Gadget": "v1", "GadgetV1beta1": "v1beta1", "ModelV1": "v1"}),
        (["--version", "v1beta1"], {"Gadget": "v1beta1"}),
        (["--version", "v1", "--kind", "gadget"], {"Gadget": "v1"}),
    ],
)
def test_choosing_kinds_and_versions(options, expected):
    assert printed_kinds(GADGETS, *options) == expected


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: b"\xef\xbb\xbf---\r\n---\r\n" + text.replace(b"\n", b"\r\n"),
        lambda text: json.dumps({"apiVersion": "v1", "kind": "List", "items": load_documents(text, "")}).encode(),
    ],
    ids=["windows", "json-list"],
)
def test_the_way_a_file_was_saved_does_not_matter(tmp_path, resave):
    path = tmp_path / "crds.yaml"
    path.write_bytes(resave(GADGETS.read_bytes()))
    assert run(path).stdout == run(GADGETS).stdout != ""


@pytest.mark.parametrize(
    ("document", "words"),
    [
        ({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}, ["bad.yaml", "no CustomResourceDef"]),
        ("just words", ["bad.yaml"]),
        ({**WIDGET, "apiVersion": "apiextensions.k8s.io/v1beta1"}, ["widgets.example.com", "v1beta1"]),
        (with_spec(scope="namespaced"), ["widgets.example.com", "spec.scope", "Namespaced or Cluster"]),
        (with_spec(names={"kind": "Widget"}), ["plural", "spec.names"]),
        (with_spec(group='a"\x1b[2J\n'), ["no API version", "spec.group"]),
        (with_spec(versions=[{"name": "v1", "served": False}]), ["serves no version"]),
        (crd(obj({"spec": obj({"size": {"type": "int"}})})), ["Widget.spec.size", "'int'", "integer"]),
        (crd(obj({"spec": obj({"size": "integer"})})), ["widgets.example.com", "Expected `object`"]),
        (crd(obj({"spec": {"$ref": "#/definitions/spec"}})), ["#/definitions/spec", "not defined"]),
    ],
)
def test_a_bad_file_gets_one_line(tmp_path, document, words):
    path = tmp_path / "bad.yaml"
    path.write_text(yaml.safe_dump(document))
    assert_refused(run(path), *words)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], ["--from-cluster"]),
        ([GADGETS, "--from-cluster", "v1"], ["either"]),
        ([GADGETS.with_name("absent.yaml")], ["absent.yaml"]),
        ([GADGETS, "--kind", "Gizmo"], ["Gizmo", "Gadget, Model"]),
        ([GADGETS, "--version", "v1alpha1"], ["v1alpha1", "v1, v1beta1"]),
    ],
)
def test_bad_arguments_get_one_line(arguments, words):
    assert_refused(run(*arguments), *words)


def test_a_clusters_recursive_schema(control_plane):
    result = run("--from-cluster", "apiextensions.k8s.io/v1", "--kubeconfig", control_plane.kubeconfig)
    with imported(result.stdout) as module:
        read = from_dict(WIDGET, module.CustomResourceDefinition)
        assert read.spec.versions[0].schema.open_apiv3_schema.properties["spec"].properties["a"].type == "string"
        assert to_dict(read) == WIDGET


def test_one_kind_of_a_cluster(control_plane):
    arguments = ["--from-cluster", "v1", "--kind", "Secret", "--kubeconfig", control_plane.kubeconfig]
    assert printed_kinds(*arguments) == {"Secret": "v1"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent.example.com/v1"], ["absent.example.com/v1", "kubectl api-versions"]),
        (["apps"], ["apps", "kubectl api-versions"]),
        (["../../api/v1/secrets"], ["GROUP/VERSION"]),
        (["v1", "--context", "elsewhere"], ["elsewhere"]),
    ],
)
def test_what_a_cluster_lacks_gets_one_line(control_plane, arguments, words):
    assert_refused(run("--kubeconfig", control_plane.kubeconfig, "--from-cluster", *arguments), *words)
