import dataclasses
import enum
import json
from datetime import UTC, datetime
from typing import Any, Literal, TypedDict

import msgspec
import pytest

from trimtab.kubeapi import DecodeError, Model, Quantity, Resource, Unstructured, field, from_dict, resource, to_dict
from trimtab.kubeapi.codec import decode, document_of, to_manifest
from trimtab.kubeapi.patches import merge_patch
from trimtab.kubeapi.refreshing import refresh


class Colour(enum.Enum):
    RED = "Red"


class Item(Model):
    name: str
    count: int = 0


class Spec(Model):
    replicas: int = 1
    paused: bool = False
    note: str | None = None
    limit: int | None = 10
    mode: Literal["Fast", "Safe"] | None = None
    colour: Colour | None = None
    size: Quantity | None = None
    since: datetime | None = None
    blob: bytes | None = None
    labels: dict[str, str] = {}
    values: dict[str, Any] = {}
    items: list[Item] = []
    by_port: dict[int, Item] = {}
    pair: tuple[Item, Item] | None = None


class Status(Model):
    phase: str = ""


@resource("example.com/v1")
class Widget(Resource):
    spec: Spec = field(default_factory=Spec)
    status: Status = field(default_factory=Status)


HEADER = {"apiVersion": "example.com/v1", "kind": "Widget"}
DEFAULTS = {"replicas": 1, "limit": 10}


def pending(obj):
    return merge_patch(document_of(obj).content, to_manifest(obj))


@pytest.mark.parametrize("name", Spec.__struct_encode_fields__)
def test_null_decodes_as_absent(name):
    assert from_dict({name: None}, Spec) == Spec()


def test_null_is_absent_at_any_depth_but_inside_any():
    spec = {"items": [{"name": "a", "count": None}], "labels": {"a": None}, "values": {"a": None}, "blob": "aGk="}
    widget = from_dict({"metadata": {"creationTimestamp": None}, "spec": spec, "status": None}, Widget)
    assert widget == Widget(spec=Spec(items=[Item(name="a")], values={"a": None}, blob=b"hi"))


@pytest.mark.parametrize(
    ("name", "value"),
    [("replicas", 1), ("replicas", 0), ("paused", False), ("note", ""), ("labels", {}), ("items", [])],
)
def test_a_value_that_was_set_is_sent_even_if_it_is_the_default(name, value):
    assert to_dict(Spec(**{name: value})) == DEFAULTS | {name: value}
    read = from_dict({}, Spec)
    assert to_dict(read.replace(**{name: value})) == {name: value}
    setattr(read, name, value)
    assert pending(read) == {name: value}


def test_a_new_model_sends_the_defaults_that_are_not_zero():
    assert to_dict(Widget()) == HEADER | {"spec": DEFAULTS}
    assert to_dict(Spec(limit=None)) == {"replicas": 1}


def test_a_read_model_sends_no_default_until_it_is_edited():
    widget = from_dict(HEADER, Widget)
    assert to_dict(widget) == HEADER
    widget.spec.labels["a"] = "b"
    assert pending(widget) == {"spec": {"labels": {"a": "b"}}}


def test_none_removes_a_field():
    assert pending(from_dict({"note": "a", "limit": 3}, Spec).replace(note=None)) == {"note": None}


def test_wire_formats():
    spec = Spec(size=Quantity("0.5Gi"), since=datetime(2024, 1, 2, tzinfo=UTC), blob=b"hi", colour=Colour.RED)
    sent = {"size": "512Mi", "since": "2024-01-02T00:00:00Z", "blob": "aGk=", "colour": "Red"}
    assert to_dict(spec) == DEFAULTS | sent
    assert from_dict(sent, Spec) == spec


@pytest.mark.parametrize(
    "stored",
    [
        {"size": "0.5"},
        {"size": 2},
        {"since": "2024-01-02T01:00:00.000+01:00"},
        {"items": [{"name": "a", "count": None, "extra": None}], "labels": {}},
        {"byPort": {"80": {"name": "a", "extra": 1}}},
        {"pair": [{"name": "a", "extra": 1}, {"name": "b"}]},
    ],
)
def test_what_was_not_edited_comes_back_as_it_was_spelt(stored):
    spec = from_dict(stored, Spec)
    assert (to_dict(spec), pending(spec)) == (stored, {})


def test_readers_and_results_share_nothing():
    stored = {"values": {"a": [1]}, "extra": [1]}
    spec = from_dict(stored, Spec)
    to_dict(spec)["extra"].append(2)
    spec.values["a"].append(2)
    assert pending(spec) == {"values": {"a": [1, 2]}}
    assert stored == {"values": {"a": [1]}, "extra": [1]}


@pytest.mark.parametrize(
    ("spec", "words"),
    [
        ({"replicas": "3"}, "spec.replicas: Expected `int`, got `str`"),
        ({"note": None, "mode": "Rash"}, "spec.mode: Invalid enum value 'Rash'"),
        ({"items": [{"name": None}]}, "spec.items[0]: Object missing required field `name`"),
        ({"size": "1GB"}, "spec.size: '1GB' is not a quantity"),
        ([], "spec: Expected `object`"),
    ],
)
def test_a_misfit_names_the_object_and_the_field(spec, words):
    with pytest.raises(DecodeError, match=r"^Widget a/b does not fit the model Widget") as caught:
        from_dict({"metadata": {"namespace": "a", "name": "b"}, "spec": spec}, Widget)
    assert words in str(caught.value)


@pytest.mark.parametrize(
    "raw", [b'{"metadata": "a"}', b"[]", b'{"extra":' + b"[" * 10**5 + b"]" * 10**5 + b"}"], ids=len
)
def test_a_misshapen_object_is_a_decode_error(raw):
    with pytest.raises(DecodeError, match="Widget"):
        decode(raw, Widget)


@pytest.mark.parametrize(
    "record",
    [msgspec.defstruct("Part", ["a"]), dataclasses.make_dataclass("Part", [("a", int)]), TypedDict("Part", {"a": int})],
    ids=["struct", "dataclass", "typed-dict"],
)
def test_a_nested_type_that_would_lose_fields_is_refused(record):
    class Whole(Model):
        parts: list[record] = []

    with pytest.raises(TypeError, match=r"Whole holds a Part.*derive it from Model"):
        from_dict({}, Whole)


def test_a_value_that_json_cannot_hold_is_refused():
    with pytest.raises(TypeError, match="cannot be sent"):
        to_dict(Spec(values={"a": object()}))


def stored(version, *, note="old", phase="Old", **metadata):
    metadata = {"name": "a", "resourceVersion": version, **metadata}
    content = HEADER | {"metadata": metadata, "spec": {"note": note, "extra": 1}, "status": {"phase": phase}}
    return json.dumps(content).encode()


def edited(cls):
    widget = decode(stored("1", managedFields=[{"manager": "a"}]), cls)
    if cls is Widget:
        widget.spec.note, widget.status.phase = "new", "New"
    else:
        widget["spec"]["note"], widget["status"]["phase"] = "new", "New"
    return widget


@pytest.mark.parametrize("cls", [Widget, Unstructured])
class TestRefresh:
    def test_an_update_keeps_status_edits_pending(self, cls):
        widget = edited(cls)
        refresh(widget, stored("2", note="defaulted"), status=False, rest=True)
        assert pending(widget) == {"status": {"phase": "New"}}
        assert to_dict(widget) == json.loads(stored("2", note="defaulted", phase="New"))

    def test_a_status_save_keeps_other_edits_pending(self, cls):
        widget = edited(cls)
        refresh(
            widget, stored("2", phase="New", managedFields=[{"manager": "b", "time": "t"}]), status=True, rest=False
        )
        assert pending(widget) == {"spec": {"note": "new"}}
        assert to_dict(widget)["metadata"]["resourceVersion"] == "2"


def test_references_stay_attached_across_a_refresh():
    widget = from_dict(HEADER, Widget)
    widget.spec.items.append(item := Item(name="a"))
    refresh(widget, json.dumps(HEADER | {"spec": {"items": [{"name": "a", "x": 1}]}}).encode(), status=True, rest=True)
    item.count = 2
    assert pending(widget) == {"spec": {"items": [{"name": "a", "x": 1, "count": 2}]}}


def test_one_thing_in_two_places_is_parted_by_a_refresh():
    widget = from_dict(HEADER, Widget)
    widget.metadata.labels = widget.spec.labels = {"a": "b"}
    widget.spec.items = [Item(name="a")] * 2
    returned = to_dict(widget)
    returned["metadata"]["labels"]["added"] = "by a webhook"
    returned["spec"]["items"][1]["count"] = 2
    refresh(widget, json.dumps(returned).encode(), status=True, rest=True)
    assert to_dict(widget) == returned
