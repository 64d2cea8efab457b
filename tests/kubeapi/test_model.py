import copy
import pickle

import pytest

from trimtab.kubeapi import Key, Model, ObjectMeta, Resource, Unstructured, field, from_dict, resource, to_dict
from trimtab.kubeapi.resources import Kind, key_of, kind_of, plural_of


class Port(Model):
    target_port: int
    weight: int = 0
    tags: list[str] = []


class NamedPort(Port):
    name: str  # required after optional, which only keyword-only fields allow
    tarball_url: str | None = field(default=None, name="tarballURL")


@resource("example.com/v1")
class NetworkPolicy(Resource):
    ports: list[Port] = []


@pytest.mark.parametrize("cls", [Port, NamedPort, NetworkPolicy])
def test_fields_are_keyword_only_in_every_subclass(cls):
    with pytest.raises(TypeError, match="positional"):
        cls(1)


def test_wire_names_are_camel_case_unless_given():
    port = NamedPort(name="a", target_port=1, tarball_url="u")
    assert to_dict(port) == {"name": "a", "targetPort": 1, "tarballURL": "u"}


def test_a_misspelt_field_is_an_error():
    port = Port(target_port=1)
    with pytest.raises(AttributeError, match="Port has no field 'wieght'"):
        port.wieght = 1
    with pytest.raises(AttributeError, match="Port has no field 'wieght'"):
        port.replace(wieght=1)


def test_instances_share_no_default():
    Port(target_port=1).tags.append("a")
    NetworkPolicy().metadata.labels["a"] = "b"
    assert (Port(target_port=1).tags, NetworkPolicy().metadata.labels) == ([], {})


def test_a_value_set_in_post_init_counts_as_set():
    class Weighted(Port):
        def __post_init__(self):
            self.weight = 0

    assert to_dict(Weighted(target_port=1)) == {"targetPort": 1, "weight": 0}


@pytest.mark.parametrize(
    "duplicate",
    [copy.copy, copy.deepcopy, Model.replace, lambda m: m.__replace__(), lambda m: pickle.loads(pickle.dumps(m))],
    ids=["copy", "deepcopy", "replace", "copy.replace", "pickle"],
)
def test_a_copy_sends_what_its_original_would(duplicate):
    original = from_dict({"extra": 1, "ports": [{"targetPort": 1, "extra": 2}]}, NetworkPolicy)
    original.ports[0].weight = 0
    assert to_dict(duplicate(original)) == {
        "apiVersion": "example.com/v1",
        "kind": "NetworkPolicy",
        "extra": 1,
        "ports": [{"targetPort": 1, "extra": 2, "weight": 0}],
    }


def test_editing_a_copy_leaves_the_original():
    original = from_dict({"targetPort": 1, "tags": ["a"]}, Port)
    assert original.replace(weight=0).weight == 0
    copy.deepcopy(original).tags.append("b")
    assert to_dict(original) == {"targetPort": 1, "tags": ["a"]}


@pytest.mark.parametrize(
    ("kind", "plural"),
    [("Pod", "pods"), ("Ingress", "ingresses"), ("Policy", "policies"), ("Gateway", "gateways"), ("Box", "boxes")],
)
def test_plurals(kind, plural):
    assert plural_of(kind) == plural


def test_a_kind_follows_from_the_class_unless_given():
    @resource("example.com/v2", kind="Goose", plural="geese", scope="Cluster")
    class Bird(Unstructured):
        pass

    assert kind_of(NetworkPolicy()) == Kind("example.com/v1", "NetworkPolicy", "networkpolicies")
    assert kind_of(Bird) == Kind("example.com/v2", "Goose", "geese", namespaced=False, external=True)
    assert kind_of({"apiVersion": "apps/v1", "kind": "Deployment"}).group == "apps"


@pytest.mark.parametrize(
    ("misuse", "error", "words"),
    [
        (lambda: resource(NetworkPolicy), ValueError, "needs an API version"),
        (lambda: resource("example.com"), ValueError, "needs an API version"),
        (lambda: resource("v1", scope="cluster"), ValueError, "'Cluster'"),
        (lambda: resource("v1")(Port), TypeError, "derive from Resource"),
        (lambda: kind_of(Resource), TypeError, "put @resource"),
        (lambda: kind_of({"kind": "Pod"}), ValueError, "apiVersion"),
    ],
)
def test_misuse_names_the_cure(misuse, error, words):
    with pytest.raises(error, match=words):
        misuse()


def test_keys():
    assert key_of(NetworkPolicy(metadata=ObjectMeta(namespace="a", name="b"))) == Key("a", "b")
    assert str(key_of({"metadata": {"namespace": "a", "name": "b"}})) == "a/b"
    assert str(key_of({"metadata": {"namespace": None, "name": "b"}})) == "b"
