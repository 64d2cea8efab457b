"""The messages between the API server and a webhook: `AdmissionReview` and `ConversionReview`, both in `v1`."""

from collections.abc import Sequence
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Raw

from trimtab.controller.webhooks.admission import Denied, Operation, UserInfo
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.stored import decode_envelope

T = TypeVar("T")

NO_OBJECT = Raw(b"null")


class MalformedReview(Exception):
    """The body is not what an API server sends. The message quotes none of it."""


class GroupVersionKind(msgspec.Struct):
    kind: str
    version: str
    group: str = ""


class AdmissionRequest(msgspec.Struct, rename="camel"):
    uid: Annotated[str, Meta(min_length=1)]
    operation: Operation
    kind: GroupVersionKind | None = None
    name: str = ""
    namespace: str = ""
    user_info: UserInfo = msgspec.field(default_factory=UserInfo)
    object: Raw = NO_OBJECT
    old_object: Raw = NO_OBJECT
    dry_run: bool | None = None


class ConversionRequest(msgspec.Struct):
    uid: Annotated[str, Meta(min_length=1)]
    desired_api_version: str = msgspec.field(name="desiredAPIVersion")
    objects: list[Raw] = []


class _AdmissionReview(msgspec.Struct):
    kind: Literal["AdmissionReview"]
    request: AdmissionRequest


class _ConversionReview(msgspec.Struct):
    kind: Literal["ConversionReview"]
    request: ConversionRequest


_ADMISSION = msgspec.json.Decoder(_AdmissionReview)
_CONVERSION = msgspec.json.Decoder(_ConversionReview)


def read_admission(body: bytes) -> AdmissionRequest:
    request = _read(_ADMISSION, body, "AdmissionReview").request
    needed = {"object": request.operation != "DELETE", "oldObject": request.operation != "CREATE"}
    for name, raw in (("object", request.object), ("oldObject", request.old_object)):
        if needed[name] and memoryview(raw)[0] != ord("{"):
            raise MalformedReview(f"the AdmissionReview of a {request.operation} needs request.{name}")
    return request


def read_conversion(body: bytes) -> ConversionRequest:
    return _read(_CONVERSION, body, "ConversionReview").request


def _read(decoder: "msgspec.json.Decoder[T]", body: bytes, kind: str) -> T:
    try:
        return decode_envelope(decoder, body)
    except (msgspec.DecodeError, UnicodeError):
        raise MalformedReview(f"the body is no {kind} with a whole request") from None


def admission_answer(uid: str, response: Json) -> bytes:
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": {"uid": uid, **response}}
    return msgspec.json.encode(review)


def conversion_answer(uid: str, response: Json) -> bytes:
    review = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "response": {"uid": uid, **response}}
    return msgspec.json.encode(review)


def allowed(patch: Sequence[Json] = ()) -> Json:
    # As bytes, the patch is encoded in base64.
    return {"allowed": True, **({"patchType": "JSONPatch", "patch": msgspec.json.encode(patch)} if patch else {})}


def refused(code: int, reason: str, message: str, **more: object) -> Json:
    return {
        "allowed": False,
        "status": {"status": "Failure", "code": code, "reason": reason, "message": message, **more},
    }


def invalid(group: str, kind: str, name: str, denials: Sequence[Denied]) -> Json:
    """In the form of the server's own validation errors, which kubectl prints field by field."""
    causes = [{"reason": "FieldValueInvalid", "field": each.field, "message": each.message} for each in denials]
    message = f'{kind} "{name}" is invalid: {"; ".join(map(str, denials))}'
    return refused(422, "Invalid", message, details={"group": group, "kind": kind, "name": name, "causes": causes})
