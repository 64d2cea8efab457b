import json

import pytest

from trimtab.kubeapi import DecodeError, Unstructured
from trimtab.kubeapi.stored import Projection, split, to_stored, version_order

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
HEADER = {"name": "a", "namespace": "ns", "uid": "u", "resourceVersion": "7", "labels": {"tier": "web"}}
ANNOTATIONS, MANAGED = {LAST_APPLIED: "{}", "note": "é\n"}, [{"manager": "m"}]
KIND = {"apiVersion": "v1", "kind": "ConfigMap"}


def stored(raw, projection=None):
    return to_stored(split(raw), "v1", "ConfigMap", projection or Projection())


@pytest.mark.parametrize(
    ("projection", "metadata", "rest"),
    [
        (Projection(), {"annotations": ANNOTATIONS}, {"data": {"k": "v"}}),
        (Projection(managed_fields=True), {"annotations": ANNOTATIONS, "managedFields": MANAGED}, {"data": {"k": "v"}}),
        (Projection(metadata_only=True), {"annotations": {"note": "é\n"}}, {}),
    ],
)
def test_what_a_projection_keeps(projection, metadata, rest):
    whole = {"metadata": HEADER | {"annotations": ANNOTATIONS, "managedFields": MANAGED}, "data": {"k": "v"}}
    obj = stored(json.dumps(whole).encode(), projection)
    assert json.loads(obj.raw) == KIND | {"metadata": HEADER | metadata} | rest
    assert (obj.key, obj.uid, obj.version, obj.labels) == (("ns", "a"), "u", "7", {"tier": "web"})
    assert repr(obj) == "<Stored ns/a at 7>"


def test_a_list_item_and_an_event_give_the_same_bytes():
    item = {"metadata": HEADER, "data": {}}
    assert stored(json.dumps(item).encode()).raw == stored(json.dumps({"kind": "ConfigMap"} | KIND | item).encode()).raw


def test_nesting_that_python_cannot_read_leaves_the_header_and_a_clear_error():
    brackets_in_text = json.dumps('"' + "[" * 300).encode()
    deep = b'{"a":' * 20_000 + b"1" + b"}" * 20_000
    obj = stored(b'{"text":%s,"deep":%s,"metadata":%s}' % (brackets_in_text, deep, json.dumps(HEADER).encode()))
    assert (obj.version, brackets_in_text in obj.raw) == ("7", True)
    with pytest.raises(DecodeError, match="ns/a is nested more than 200 levels"):
        obj.decode(Unstructured)


@pytest.mark.parametrize("version", ["", "0", "012", "-1", "+1", " 1", "1_0", "1.0", "²", "٣", "9" * 5000])
def test_only_plain_numbers_have_an_order(version):
    assert version_order(version) == 0 < version_order("9") < version_order("10") < version_order(str(2**64))
