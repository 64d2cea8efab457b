"""Watch framing and event parsing, fuzzed."""

import contextlib
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from trimtab.kubeapi.api_resource import ApiResource
from trimtab.kubeapi.collection import Collection, LineSplitter, MalformedAnswer
from trimtab.kubeapi.errors import ApiError, Gone
from trimtab.kubeapi.stored import Projection

RESOURCE = ApiResource("v1", "Secret", "secrets", True)
WHOLE, HEADERS = Collection(RESOURCE), Collection(RESOURCE, projection=Projection(metadata_only=True))
METADATA = {"name": "a", "resourceVersion": "5", "labels": {"k": "v"}, "annotations": {"é": "\n"}, "managedFields": []}
EVENT = json.dumps({"type": "ADDED", "object": {"metadata": METADATA, "data": {"k": "hunter2"}}}).encode()
ERROR = b'{"type":"ERROR","object":{"code":410,"message":"old","details":{"causes":[{"reason":"r"}]}}}'
DEEP = b"[" * 20_000


def read(collection, line):
    """The event, or None for one of the errors that are allowed."""
    with contextlib.suppress(ApiError):
        try:
            return collection.read_event(line)
        except MalformedAnswer as error:
            message = str(error)
        assert "hunter2" not in message
    return None


@settings(derandomize=True, database=None, deadline=None)
@given(st.lists(st.lists(st.sampled_from([b"\n", b"\r\n", b" ", b"a", b"\xe2", b"\x82\xac"])).map(b"".join)))
def test_lines_do_not_depend_on_where_chunks_end(chunks):
    splitter = LineSplitter()
    whole_lines = b"".join(chunks).split(b"\n")[:-1]
    assert [line for chunk in chunks for line in splitter.feed(chunk)] == [line for line in whole_lines if line.strip()]


def test_an_endless_line_is_refused_after_the_lines_before_it():
    splitter, lines = LineSplitter(max_bytes=10), []
    with pytest.raises(MalformedAnswer, match="more than 10 bytes"):
        lines.extend(splitter.feed(b"whole\n" + b"x" * 11))
    assert lines == [b"whole"]


def test_an_event_and_an_error_are_read():
    event = WHOLE.read_event(EVENT)
    assert (event.type, event.stored.name, event.stored.version) == ("ADDED", "a", "5")
    with pytest.raises(Gone):
        WHOLE.read_event(ERROR)


@pytest.mark.parametrize(
    "line",
    [
        b"null",
        b'{"type":"ADDED"}',
        b'{"kind":"Status","code":500}',
        EVENT[:-1],
        EVENT + EVENT,
        EVENT.replace(b"ADDED", b"OTHER"),
        EVENT.replace(b'"name"', b'"other"'),
        EVENT.replace(b'"5"', b"5"),
        EVENT.replace(b'"5"', b'""'),
    ],
)
def test_what_is_no_event(line):
    with pytest.raises(MalformedAnswer):
        WHOLE.read_event(line)


def test_a_damaged_event_gives_only_our_own_errors():
    pieces = [b"", b'"', b"\\", b"{", b"}", b"[", b"]", b",", b":", b"null", b"1e999", b"\xff", b"\\ud800", b"\0"]
    chance, results = random.Random(0), set()
    for _ in range(20_000):
        line = bytearray(chance.choice([EVENT, ERROR]))
        for _ in range(chance.randint(1, 3)):
            start = chance.randrange(len(line) + 1)
            line[start : start + chance.choice([0, 0, 1, 3, 9])] = chance.choice(pieces)
        results.add(read(chance.choice([WHOLE, HEADERS]), bytes(line)) is None)
    assert results == {True, False}


@pytest.mark.parametrize(
    "value", [b"null", b"7", b'"x"', b"[]", b'{"a":null}', b'{"a":1}', DEEP + b"]" * len(DEEP)], ids=range(7)
)
def test_a_value_of_any_type_in_any_place_gives_only_our_own_errors(value):
    events = []
    for line in EVENT, ERROR:
        for key in [
            b"type",
            b"object",
            b"metadata",
            b"data",
            b"code",
            b"details",
            b"causes",
            *map(str.encode, METADATA),
        ]:
            changed = line.replace(b'"%s":' % key, b'"%s":%s,"displaced":' % (key, value))
            events += [read(collection, changed) for collection in (WHOLE, HEADERS) if changed != line]
    assert None in events
    assert any(events)


# At these sizes, quadratic work would take hours and so pass the suite's timeout.
@pytest.mark.parametrize("unit", [b"[", b"]", b"[]", b'"', b'"\\', b'\\"', b"\\", b'{"a":', b" "], ids=repr)
def test_hostile_events_take_linear_time(unit):
    assert read(WHOLE, b'{"type":"ADDED","object":{"a":' + DEEP + unit * 400_000) is None


def test_a_large_event_in_small_chunks_takes_linear_time():
    splitter, chunk = LineSplitter(), b"x" * 128
    assert not any(line for _ in range(2**18) for line in splitter.feed(chunk))
    assert [len(line) for line in splitter.feed(b"\n")] == [2**25]
