"""A CRD comes back from its models as it was, or the difference is told."""

import importlib.util
import itertools
import random
import sys

import pytest
import yaml
from click.testing import CliRunner

from tests.tools.codegen.generated import GADGETS, STRING, crd, imported, obj, source_for
from trimtab.controller.manifests.crds import crds_for
from trimtab.controller.manifests.differences import differences
from trimtab.controller.manifests.files import load_manifests
from trimtab.kubeapi import from_dict, set_condition, to_dict
from trimtab.tools.cli import main

NUMBERS = itertools.count()
INTEGER = {"type": "integer"}
PRESERVE = {"x-kubernetes-preserve-unknown-fields": True}
RULES = {"x-kubernetes-validations": [{"rule": 'self != "a"', "message": "no"}, {"rule": "true", "fieldPath": ".a"}]}


def array(items, **more):
    return {"type": "array", "items": items, **more}


def regenerated(source, folder):
    path = folder / f"taken_over_{next(NUMBERS)}.py"
    path.write_text(source.replace("external=True", "external=False"))
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
        models = [member for member in vars(module).values() if hasattr(member, "__kind__")]
        return crds_for(models, stand_ins=False, converted=models, ready_conditions=dict.fromkeys(models))
    finally:
        del sys.modules[path.stem]


def schema_of(version):
    root = version["schema"]["openAPIV3Schema"]
    header = {"apiVersion": STRING, "kind": STRING}
    metadata = {key: value for key, value in root["properties"].get("metadata", {}).items() if key != "description"}
    return root | {"properties": root["properties"] | header | {"metadata": {"type": "object"} | metadata}}


def schema_differences(old, new):
    versions = {version["name"]: version for version in old["spec"]["versions"]}
    pairs = [(schema_of(versions[version["name"]]), schema_of(version)) for version in new["spec"]["versions"]]
    return [found for pair in pairs for found in differences(*pair, ignore=())]


LEAVES = [
    STRING,
    STRING | {"minLength": 1, "maxLength": 5, "pattern": "^[a-z]+$", "default": "a"},
    STRING | {"pattern": r"^(\p{L}+\.?)*$", "format": "hostname"},
    STRING | {"enum": ["b", "a"]},
    STRING | {"format": "date-time"},
    STRING | {"format": "byte", "maxLength": 8},
    STRING | RULES,
    INTEGER | {"format": "int32", "minimum": 0, "exclusiveMinimum": True, "maximum": 9, "multipleOf": 3},
    INTEGER | {"enum": [1, 2], "default": 1},
    {"type": "number", "minimum": -0.5},
    {"type": "boolean", "default": False},
    {"x-kubernetes-int-or-string": True, "pattern": "%$"},
    PRESERVE,
    PRESERVE | {"type": "object"},
    {"type": "object"},
    array(STRING, default=["a"], minItems=1) | {"x-kubernetes-list-type": "set"},
    array(obj({"portName": STRING, "n": INTEGER | {"default": 0}}, required=["portName"]))
    | {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["portName", "n"]},
    obj({"kind": STRING, "spec": PRESERVE}) | {"x-kubernetes-embedded-resource": True},
]
PROSE = ["Short.", 'Says "hi"', "Two\nlines \\ \u2014.\n\n  Indented.", "long " * 60 + "end", " margins\t\n"]


def random_schema(rng, depth):
    shape = rng.choice(["leaf", "object", "object", "list", "map"]) if depth else "leaf"
    if shape == "object":
        names = rng.sample(["a", "someURL", "class", 'odd"one', "spec"], rng.randint(1, 3))
        schema = obj({name: random_schema(rng, depth - 1) for name in names})
        schema |= rng.choice([{}, {"required": names[:1]}, {"required": names}])
        schema |= rng.choice([{}, {}, PRESERVE, RULES, {"x-kubernetes-map-type": "atomic"}, {"default": {}}])
    elif shape == "list":
        schema = array(random_schema(rng, depth - 1)) | rng.choice([{}, {"maxItems": 3}])
    elif shape == "map":
        schema = {"type": "object", "additionalProperties": random_schema(rng, depth - 1), "maxProperties": 2}
    else:
        schema = rng.choice(LEAVES)
    return schema | rng.choice([{}, {}, {"nullable": True}]) | rng.choice([{}, {"description": rng.choice(PROSE)}])


@pytest.mark.parametrize("seed", range(4))
def test_any_schema_comes_back_whole(tmp_path, seed):
    rng = random.Random(seed)
    for _ in range(12):
        root = obj({"spec": random_schema(rng, 5), "status": random_schema(rng, 2)})
        root["properties"]["metadata"] = rng.choice([{"type": "object"}, obj({"name": STRING | {"maxLength": 9}})])
        original = crd(root | rng.choice([{}, RULES, PRESERVE, {"required": ["spec"], "description": PROSE[3]}]))
        (back,) = regenerated(source_for(original), tmp_path)
        assert schema_differences(original, back) == []


def test_conditions_selectors_and_awkward_names_come_back(tmp_path):
    original = load_manifests([GADGETS])[0]
    (back,) = regenerated(source_for(original), tmp_path)
    assert schema_differences(original, back) == []


def test_the_rest_of_a_crd_comes_back(tmp_path):
    replicas = obj({"replicas": INTEGER, "selector": STRING})
    original = crd(obj({"spec": replicas, "status": replicas}), kind="Scale", plural="scales")
    original["spec"]["names"] |= {"singular": "scale", "shortNames": ["sc", "a"], "categories": ["web", "all"]}
    paths = {"specReplicasPath": ".spec.replicas", "statusReplicasPath": ".status.replicas"}
    original["spec"]["versions"][0] |= {
        "deprecated": True,
        "deprecationWarning": "use v2",
        "subresources": {"status": {}, "scale": paths | {"labelSelectorPath": ".status.selector"}},
        "selectableFields": [{"jsonPath": ".spec.selector"}],
        "additionalPrinterColumns": [
            {"name": "AGE", "type": "date", "jsonPath": ".metadata.creationTimestamp"},
            {"name": "Size", "type": "integer", "jsonPath": ".spec.replicas", "priority": 1, "description": "Pods."},
        ],
    }
    result = run_models(original, tmp_path)
    (back,) = regenerated(result.stdout, tmp_path)
    assert (schema_differences(original, back), result.stderr) == ([], "")
    back["spec"]["versions"][0]["schema"] = original["spec"]["versions"][0]["schema"]
    assert back == original


def run_models(document, folder, *options):
    (folder / "crd.yaml").write_text(yaml.safe_dump(document))
    return CliRunner().invoke(main, ["models", str(folder / "crd.yaml"), *options], catch_exceptions=False)


def test_what_does_not_come_back_is_told(tmp_path):
    original = load_manifests([GADGETS])[0]
    original["metadata"]["labels"] = {"team\x1b[2J": "a"}
    original["spec"] |= {"conversion": {"strategy": "Webhook"}}
    original["spec"]["names"]["singular"] = "gizmo"
    told = run_models(original, tmp_path, "--version", "v1").stderr
    words = ["gizmo", "team\\x1b", "conversion", "v1alpha1", "v1beta1", "status subresource", "Ready", "default status"]
    assert [word for word in words if word not in told] == []


def test_a_required_list_is_sent_with_its_status_even_while_it_is_empty():
    status = obj({"phase": STRING, "members": array(STRING)}, required=["members"])
    with imported(source_for(crd(obj({"status": status})))) as module:
        widget = from_dict({}, module.Widget)
        assert "status" not in to_dict(widget)
        widget.status.phase = "Ready"
        assert to_dict(widget)["status"] == {"phase": "Ready", "members": []}


def test_an_absent_list_that_has_a_default_is_not_an_empty_one():
    with imported(source_for(crd(obj({"allow": array(STRING, default=["all"])})))) as module:
        assert [from_dict(given, module.Widget).allow for given in ({}, {"allow": []})] == [None, []]


def test_set_condition_takes_another_projects_conditions():
    condition = obj(dict.fromkeys(["type", "status", "reason", "severity"], STRING), required=["type", "status"])
    with imported(source_for(crd(obj({"conditions": array(condition)})))) as module:
        widget = from_dict({"conditions": [{"type": "A", "status": "False", "severity": "Info"}]}, module.Widget)
        changed = [set_condition(widget.conditions, name, True, reason="Up", observed_generation=1) for name in "AAB"]
        assert changed == [True, False, True]
        assert to_dict(widget)["conditions"] == [
            {"type": "A", "status": "True", "reason": "Up", "severity": "Info"},
            {"type": "B", "status": "True", "reason": "Up"},
        ]
