import json
import pprint
import traceback
from typing import Literal

import pytest
from rich.pretty import pretty_repr

from trimtab.kubeapi import DecodeError, Quantity, Resource, Unstructured, errors, from_dict, resource
from trimtab.kubeapi.builtin.core_v1 import Secret
from trimtab.kubeapi.refusals import error_from_status

CONTENT = "hunter22"
HEADER = {"apiVersion": "v1", "kind": "Secret", "metadata": {"namespace": "a", "name": "b"}}


def status(code, reason, message, **more):
    return json.dumps({"kind": "Status", "code": code, "reason": reason, "message": message, **more}).encode()


@pytest.mark.parametrize(
    ("code", "reason", "cls"),
    [
        (401, "Unauthorized", errors.Unauthorized),
        (403, "Forbidden", errors.Forbidden),
        (404, "NotFound", errors.NotFound),
        (409, "Conflict", errors.Conflict),
        (409, "AlreadyExists", errors.AlreadyExists),
        (410, "Expired", errors.Gone),
        (422, "Invalid", errors.Invalid),
        (429, "TooManyRequests", errors.ApiError),
    ],
)
@pytest.mark.parametrize("in_stream", [False, True])
def test_a_status_becomes_a_typed_error(code, reason, cls, in_stream):
    body = status(code, reason, "why", details={"causes": [{"reason": "Cause"}]})
    error = error_from_status(body, 0 if in_stream else code)
    assert (type(error), error.code, error.reason, str(error), error.causes) == (cls, code, reason, "why", ("Cause",))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (b"Bad Gateway\n", "Bad Gateway"),
        (b"", "the API server answered 502"),
        (b'{"error": 1}', "the API server answered 502"),
        (b'{"message": "\xff"}', '{"message": "\ufffd"}'),
        (b'{"a":' + b"[" * 10**5, '{"a":' + "[" * 195),
    ],
    ids=["text", "empty", "other-json", "not-utf8", "deep"],
)
def test_a_proxys_answer_becomes_a_short_error(body, message):
    error = error_from_status(body, 502)
    assert (error.code, str(error)) == (502, message)


@pytest.mark.parametrize("code", [400, 401, 403, 404, 409, 422, 429, 500])
@pytest.mark.parametrize(
    "message",
    [
        f'Secret "b" is invalid: data[key]: Invalid value: "{CONTENT}"',
        f'admission webhook "a" denied the request: {CONTENT} is forbidden: User "a" cannot use it',
        f"secrets \"b\" is forbidden: ValidatingAdmissionPolicy 'a' with binding 'a' denied request: {CONTENT}",
    ],
)
def test_a_refusal_of_a_secret_names_the_field_and_not_the_value(code, message):
    causes = [{"reason": "FieldValueInvalid", "field": "data[key]", "message": message}]
    error = error_from_status(status(code, "Reason", message, details={"causes": causes}), code, sent_secret=True)
    assert str(error) == f"the API server refused a Secret with {code} Reason: data[key] (FieldValueInvalid)"
    assert CONTENT not in repr(vars(error))


def test_a_proxys_echo_of_a_secret_is_dropped():
    assert str(error_from_status(CONTENT.encode(), 502, sent_secret=True)) == "the API server refused a Secret with 502"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        (401, "Unauthorized"),
        (403, 'secrets is forbidden: User "a" cannot create resource "secrets" in API group "" in the namespace "a"'),
        (404, 'namespaces "a" not found'),
        (409, 'secrets "b" already exists'),
        (409, 'Operation cannot be fulfilled on secrets "b": the object has been modified'),
    ],
)
def test_a_refusal_that_cannot_quote_a_secret_is_kept(code, message):
    assert str(error_from_status(status(code, "", message), code, sent_secret=True)) == message


@resource("v1", kind="Secret")
class PickySecret(Resource):
    data: dict[str, Literal["a"]] = {}
    string_data: dict[str, Quantity] = {}
    type: str = ""

    def __post_init__(self):
        if self.type:
            raise ValueError(f"cannot use {self.type}")


@resource("v1", kind="Secret")
class LooseSecret(Unstructured):
    pass


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ({"data": {"key": CONTENT}}, "data[...]: wrong value"),
        ({"data": {"key": f" - at `$.{CONTENT}"}}, "data[...]: wrong value"),
        ({"stringData": {"key": CONTENT}}, "stringData[...]: wrong value"),
        ({"type": CONTENT}, "wrong value"),
    ],
)
def test_a_decode_error_quotes_no_secret(content, words):
    with pytest.raises(DecodeError, match="Secret a/b") as caught:
        from_dict(HEADER | content, PickySecret)
    assert words in str(caught.value)
    assert CONTENT not in "".join(traceback.format_exception(caught.value))
    assert caught.value.__context__ is None


@pytest.mark.parametrize("cls", [Secret, LooseSecret, Unstructured])
@pytest.mark.parametrize("show", [repr, str, pprint.pformat, pretty_repr])
def test_printing_a_secret_shows_only_its_name(cls, show):
    shown = show([from_dict(HEADER | {"stringData": {"key": CONTENT}}, cls)])
    assert "a/b" in shown
    assert CONTENT not in shown


def test_printing_another_mapping_shows_it():
    assert repr(Unstructured(kind="ConfigMap")) == "{'kind': 'ConfigMap'}"
