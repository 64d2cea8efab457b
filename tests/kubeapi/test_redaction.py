import dataclasses
import json
import random
from collections import OrderedDict
from typing import Any

import pytest

from trimtab.kubeapi import Model, ObjectMeta, redaction
from trimtab.kubeapi.builtin.core_v1 import Secret
from trimtab.kubeapi.patches import changes
from trimtab.kubeapi.redaction import keep_hidden, redact, redact_text

BARE = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": {"a": "it's \"}hunter2"}}
APPLIED = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(BARE)}
SECRET = BARE | {"metadata": {"name": "db", "annotations": APPLIED}, "data": {"b": "hunter2"}}


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("GET https://ann:pw@host/a failed", "GET https://***@host/a failed"),
        ("https://token@host", "https://***@host"),
        ("postgres://ann:p@s/s#w?d@host:5432/db", "postgres://***@host:5432/db"),
        ("redis://:pw@host", "redis://***@host"),
        ("(http://host/?sig=abc&x=1&bare).", "(http://host/?sig=***&x=***&***)."),
        ("http://host/?dG9rZW4=", "http://host/?***"),
        ("http://host/#access_token=abc", "http://host/#access_token=***"),
        ("http://host:80/?mail=a@b&sig=abc", "http://***"),
        ('{"a":"http://u:p@h/?k=v","b":"oci://t@h"}', '{"a":"http://***@h/?k=***","b":"oci://***@h"}'),
        ("url='http://h/?k=v', next", "url='http://h/?k=***', next"),
        ("oci://host:5000/app@sha256:abc", None),
        ("https://host/docs#section and ann@example.com?", None),
        ("https://host:8443/@scope/name", None),
        ("{'kind': 'ConfigMap', 'data': {'a': 'b'}}", None),
    ],
)
def test_urls_lose_their_logins_and_query_values(text, shown):
    assert redact_text(text) == (shown or text)
    assert redact_text(shown or text) == (shown or text)


@dataclasses.dataclass
class Box:
    content: Any


class Holder(Model):
    content: Any


WRAPPERS = [lambda v: [v], lambda v: (v,), lambda v: OrderedDict(a=v), Box, lambda v: Holder(content=v), ValueError]


@pytest.mark.parametrize(
    "secret",
    [
        SECRET,
        APPLIED,
        json.dumps(SECRET),
        f"cannot apply {SECRET}",
        {"stringData": {"a": "hunter2"}},
        {"apiVersion": "v1", "kind": "SecretList", "items": [{"data": {"a": "hunter2"}}]},
        Secret(metadata=ObjectMeta(name="db", annotations=APPLIED), data={"a": b"hunter2"}),
        "https://ann:hunter2@host/",
        "http://a/?next=https://ann:hunter2@host/&x=1",
        "http://a/?next=https://host/&token=hunter2",
        "{'data': {'a': 'x',\n          'b': 'hunter2'},\n 'kind': None,\n 'string_data': None}",
        {"kind": None, "data": {"a": "hunter2"}, "string_data": None},
        {"Authorization": "Bearer hunter2"},
    ],
)
def test_a_secret_is_hidden_however_it_is_nested(secret):
    chance = random.Random(1)
    for _ in range(100):
        value = secret
        for wrap in chance.choices(WRAPPERS, k=chance.randrange(4)):
            value = wrap(value)
        assert "hunter2" not in json.dumps(redact(value)), value


def test_the_rest_of_a_secret_stays():
    assert redact(BARE) == BARE | {"stringData": {"a": "(hidden)"}}


def test_odd_values_do_not_raise():
    class Broken:
        def __repr__(self):
            raise RuntimeError

    circle = []
    circle += [circle, circle]
    assert redact(circle) == ["...", "..."]
    assert redact(Broken()) == "<Broken that cannot be shown>"


@pytest.mark.parametrize("piece", ["a://", "a://:@", "a://h?", "?a", "'data': {'", "kind\\", "\\", "@", "&="])
def test_a_long_text_is_read_to_its_end(piece):
    """A pattern that went back would not finish."""
    text = "'stringData': 1 a://h:" + piece * 30_000 + " a://u:hunter2@h"
    assert "hunter2" not in redact_text(text)


def test_a_text_can_be_kept_hidden(monkeypatch):
    monkeypatch.setattr(redaction, "_hidden_texts", ())
    keep_hidden("hunter\\2")
    keep_hidden("5")
    assert redact(["5 hunter\\2", ValueError("hunter\\2")]) == ["5 (hidden)", "ValueError('(hidden)')"]


def test_a_diff_hides_nested_secrets_and_logins():
    new = {"spec": {"url": "oci://ann:hunter2@host", "one": SECRET, "many": [SECRET]}}
    assert "hunter2" not in repr(changes(None, new))
    assert ("spec.url", None, "oci://***@host") in changes(None, new)
