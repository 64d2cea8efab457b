import json
from datetime import datetime

import pytest

from tests.tools.codegen.generated import GADGETS, STRING, assert_tool_passes, crd, imported, obj, source_for
from trimtab.kubeapi import Condition, ConfigError, DecodeError, LabelSelector, Unstructured, from_dict, to_dict
from trimtab.kubeapi.documents import load_documents
from trimtab.kubeapi.resources import Kind, kind_of
from trimtab.tools.codegen.builder import MAX_DEPTH
from trimtab.tools.codegen.names import attribute_names

*CRDS, GADGET, FREE_FORM = load_documents(GADGETS.read_bytes(), "gadgets.yaml")


@pytest.fixture
def models():
    with imported(source_for(*CRDS)) as module:
        yield module


@pytest.mark.parametrize(
    ("wire_name", "attribute"),
    [
        ("tarballURL", "tarball_url"),
        ("podIPs", "pod_ips"),
        ("nonResourceURLs", "non_resource_urls"),
        ("clusterIPv6", "cluster_ipv6"),
        ("HTTPServer", "http_server"),
        ("s3Bucket", "s3_bucket"),
        ("$ref", "ref"),
        ("x-y", "x_y"),
        ("class", "class_"),
        ("list", "list_"),
        ("__init__", "init"),
        ("3scale", "n3scale"),
        ("名", "unnamed"),
    ],
)
def test_attribute_names(wire_name, attribute):
    assert attribute_names([wire_name]) == {wire_name: attribute}


def test_an_object_reads_into_typed_fields(models):
    gadget = from_dict(GADGET, models.Gadget)
    spec = gadget.spec
    assert (spec.tarball_url, spec.ref, spec.class_, spec.note) == ("https://example.com/a.tgz", "other", "gold", None)
    assert (spec.foo_bar, spec.foo_bar_2, spec.foo_bar_3) == ("camel", "kebab", "snake")
    assert (spec.bytes_, spec.list_, spec.port, spec.gaps) == (b"hi", [1, 2], "50%", ["a", None])
    assert spec.template.metadata.labels == {"a": "b"}
    assert isinstance(spec.datetime_, datetime)
    assert isinstance(spec.selector, LabelSelector)
    assert isinstance(gadget.status.conditions[0], Condition)


def test_an_object_comes_back_as_it_was_spelt(models):
    again = to_dict(from_dict(GADGET, models.Gadget))
    assert json.dumps(again, sort_keys=True) == json.dumps(GADGET, sort_keys=True)


def test_a_new_object_sends_only_what_was_set_under_the_wire_names(models):
    spec = models.GadgetSpec(tarball_url="u", cls_="c", x_y=1).replace(self_="s", replace_=False)
    sent = to_dict(models.Gadget(spec=spec))
    assert sent["spec"] == {"tarballURL": "u", "cls": "c", "x-y": 1, "self": "s", "replace": False}
    assert "status" not in sent


@pytest.mark.parametrize(
    ("spec", "problem"), [({}, "tarballURL"), ({"tarballURL": "u", "mode": "Reckless"}, "spec.mode")]
)
def test_required_fields_and_enums_are_enforced(models, spec, problem):
    with pytest.raises(DecodeError, match=problem):
        from_dict({"spec": spec}, models.Gadget)


def test_an_optional_spec_with_required_fields_may_be_absent():
    with imported(source_for(crd(obj({"spec": obj({"a": STRING}, required=["a"])})))) as module:
        assert from_dict({}, module.Widget).spec is None


def test_each_served_version_is_a_class_and_the_stored_one_has_the_plain_name(models):
    declared = Kind("codegen.example.com/v1", "Gadget", "gadgetry", namespaced=False, external=True, storage=True)
    assert kind_of(models.Gadget) == declared
    assert kind_of(models.GadgetV1beta1).api_version == "codegen.example.com/v1beta1"
    assert kind_of(models.GadgetV1beta1).name == "Gadget"
    assert not hasattr(models, "GadgetV1alpha1")


def test_a_kind_without_a_schema_is_a_mapping(models):
    assert issubclass(models.ModelV1, Unstructured)
    assert kind_of(models.ModelV1).name == "Model"
    assert to_dict(from_dict(FREE_FORM, models.ModelV1)) == FREE_FORM


def test_rival_classes_get_distinct_names_and_repeats_share_one():
    by_name, by_number = obj({"name": STRING}), obj({"number": {"type": "integer"}})
    spec = obj({"a": obj({"ref": by_number}), "b": obj({"ref": by_name}), "ref": by_name})
    crds = [crd(obj({"spec": spec})), crd(obj({"x": STRING}), kind="WidgetA"), crd(obj({"y": STRING}), group="b.io")]
    with imported(source_for(*crds)) as module:
        read = from_dict({"spec": {"a": {"ref": {"number": 1}}, "b": {"ref": {}}, "ref": {}}}, module.Widget).spec
        names = [type(model).__name__ for model in (read.a, read.a.ref, read.b.ref, read.ref)]
        assert names == ["WidgetSpecA", "WidgetARef", "WidgetRef", "WidgetRef"]
        assert kind_of(module.WidgetV1).group == "b.io"


def test_nesting_is_limited():
    def nested(depth):
        return obj({"next": nested(depth - 1)}) if depth else STRING

    with imported(source_for(crd(nested(MAX_DEPTH)))) as module:
        assert from_dict({"next": {"next": {}}}, module.Widget).next.next.next is None
    with pytest.raises(ConfigError, match=f"more than {MAX_DEPTH} levels"):
        source_for(crd(nested(MAX_DEPTH + 1)))


def test_the_output_passes_ruff_and_strict_mypy(tmp_path):
    long = "very" * 30
    wordy = obj({long: obj({f"{long} {long}": {"type": "string", "enum": [f"{long} 1", f"{long} 2"]}})})
    path = tmp_path / "models.py"
    path.write_text(source_for(*CRDS, crd({**wordy, "description": f"{long} “word” " * 20}, kind=long)))
    assert_tool_passes("ruff", "check", "--config", "pyproject.toml", path)
    assert_tool_passes("mypy", "--strict", "--follow-imports=silent", "--cache-dir", tmp_path / "cache", path)
