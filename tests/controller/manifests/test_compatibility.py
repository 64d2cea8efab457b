import pytest
from click.testing import CliRunner

from tests.tools.codegen.generated import STRING, crd, obj
from trimtab.controller.manifests.compatibility import incompatibilities
from trimtab.tools.cli import main

INTEGER = {"type": "integer"}
PRESERVE = {"x-kubernetes-preserve-unknown-fields": True}
NAMED = {"type": "array", "items": obj({"a": STRING, "b": STRING})}


def keyed(*keys):
    return NAMED | {"x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": list(keys)}


def ruled(rule):
    return STRING | {"x-kubernetes-validations": [{"rule": rule}]}


def between(old, new):
    return list(incompatibilities(crd(obj({"spec": old})), crd(obj({"spec": new}))))


@pytest.mark.parametrize(
    ("wide", "narrow", "problem"),
    [
        (obj({"a": STRING, "b": STRING}), obj({"a": STRING}), "spec.b would be dropped"),
        (NAMED, NAMED | {"items": obj({"a": STRING})}, "spec[*].b would be dropped"),
        (obj({"a": STRING}), obj({"a": STRING}, required=["a"]), "spec.a is now required"),
        ({"type": "object"} | PRESERVE, {"type": "object"}, "spec would lose the fields"),
        ({"type": "object"} | PRESERVE, obj({"a": STRING}) | PRESERVE, "spec.a was anything and is now string"),
        ({"type": "object", "additionalProperties": STRING}, obj({"a": STRING}), "spec would lose the fields"),
        ({"type": "number"}, INTEGER, "spec was number and is now integer"),
        ({"x-kubernetes-int-or-string": True}, STRING, "spec was integer or string"),
        (STRING | {"nullable": True}, STRING, "spec can no longer be null"),
        (STRING, STRING | {"enum": ["a"]}, "spec now takes only"),
        (STRING | {"enum": ["a", "b"]}, STRING | {"enum": ["a"]}, "spec no longer takes ['b']"),
        (STRING, STRING | {"pattern": "a"}, "spec must now match a"),
        (STRING | {"maxLength": 5}, STRING | {"maxLength": 4}, "spec has a stricter maxLength"),
        (NAMED, NAMED | {"minItems": 1}, "spec has a stricter minItems"),
        (INTEGER | {"format": "int64"}, INTEGER | {"format": "int32"}, "spec must now have the format int32"),
        (INTEGER, INTEGER | {"maximum": 9}, "spec has a stricter maximum"),
        (INTEGER | {"minimum": 0}, INTEGER | {"minimum": 0, "exclusiveMinimum": True}, "spec has a stricter minimum"),
        (INTEGER | {"multipleOf": 2}, INTEGER | {"multipleOf": 4}, "spec must now be a multiple of 4"),
        (STRING, ruled("self != ''"), "spec has a new rule"),
        (keyed("a", "b"), keyed("a"), "spec must now have no two items with the same a"),
        (NAMED, NAMED | {"x-kubernetes-list-type": "set"}, "spec must now have no duplicates"),
        (STRING, STRING | {"not": {"enum": ["a"]}}, "spec has a new or changed not"),
    ],
)
def test_narrowing_is_named_and_widening_is_not(wide, narrow, problem):
    (found,) = between(wide, narrow)
    assert found.startswith(f"v1: {problem}")
    assert between(narrow, wide) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (STRING, STRING | {"description": "New.", "default": "a"}),
        (STRING, ruled("self == oldSelf")),
        (STRING | {"enum": ["ab"]}, STRING | {"enum": ["ab"], "maxLength": 2}),
        (INTEGER | {"minimum": 0, "exclusiveMinimum": True}, INTEGER | {"minimum": 1}),
        (obj({"a": STRING}), obj({"a": STRING | {"default": "x"}}, required=["a"])),
        (obj({"a": STRING}), obj({"a": STRING, "b": obj({"c": STRING}, required=["c"])})),
    ],
)
def test_what_keeps_every_stored_object_is_compatible(old, new):
    assert between(old, new) == []


def test_a_version_may_go_only_when_nothing_is_stored_in_it():
    old, new = crd(obj({"a": STRING})), crd(obj({"a": STRING}))
    old["spec"]["versions"].append({"name": "v0", "served": True, "storage": False})
    assert list(incompatibilities(old, new)) == []
    (found,) = incompatibilities(old | {"status": {"storedVersions": ["v0", "v1"]}}, new)
    assert found.startswith("v0 is gone")


OPERATOR = """
from trimtab.controller import Reconciler
from trimtab.kubeapi import Resource, resource

@resource("example.com/v1", {options})
class Site(Resource):
    {fields}

class SiteReconciler(Reconciler[Site]):
    async def reconcile(self, site, ctx):
        pass
"""


def test_the_command_names_each_field_and_prints_no_crd(tmp_path):
    def crds(name, fields, *arguments, options=""):
        (tmp_path / f"{name}.py").write_text(OPERATOR.format(fields=fields, options=options))
        return CliRunner().invoke(main, ["manifests", "crds", str(tmp_path / f"{name}.py"), *arguments])

    released = tmp_path / "released.yaml"
    released.write_text(crds("site_one", "host: str; size: int = 1").stdout)
    check = ("--compatible-with", str(released))
    wider = crds("site_two", "host: str = ''; size: int = 1; more: bool = False", *check)
    assert (wider.exit_code, "more" in wider.stdout) == (0, True)
    narrower = crds("site_three", "size: str = ''", *check, options="plural='places'")
    assert (narrower.exit_code, narrower.stdout) == (1, "")
    assert all(words in narrower.stderr for words in ("host would be dropped", "size was integer", "plural was sites"))
    assert "holds no CRD" in crds("site_four", "pass", *check, options="kind='Other'").stderr
    released.write_text("{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}}")
    assert "malformed" in crds("site_five", "pass", *check).stderr
