"""What a refusal means. The causes decide, then the code, and the server's prose only where it gives nothing else."""

import re
from enum import StrEnum

import msgspec

from trimtab.kubeapi.errors import (
    AlreadyExists,
    ApiError,
    Cause,
    Conflict,
    Forbidden,
    Gone,
    Invalid,
    KindNotServed,
    NotFound,
    Unauthorized,
    Unreachable,
)
from trimtab.kubeapi.redaction import HIDDEN, secret_refusal


class Meaning(StrEnum):
    THIS_OBJECT = "this object"  # validation, admission or a quota: another object's request may well pass
    OUTAGE = "outage"  # the server, the way to it or our access: it ends for all objects at once
    NAMESPACE_TERMINATING = "namespace terminating"
    OTHER_UID = "other uid"  # a namesake has taken the object's place
    UNKNOWN_PATH = "unknown path"  # the kind or its version is not served, which says nothing of the object
    VERSION_TOO_LARGE = "version too large"


_BY_CAUSE = {
    "NamespaceTerminating": Meaning.NAMESPACE_TERMINATING,
    "ResourceVersionTooLarge": Meaning.VERSION_TOO_LARGE,
    "DisruptionBudget": Meaning.THIS_OBJECT,
}
# The first that matches counts. An admission webhook or policy chooses its own code, so that one comes first.
_BY_PROSE = (
    (None, r'admission webhook "[^"]*" denied the request|ValidatingAdmissionPolicy \'', Meaning.THIS_OBJECT),
    (403, r'^[^ ]* ?("[^"]*" )?(is )?forbidden: User "[^"]*" cannot ', Meaning.OUTAGE),
    (403, r" is forbidden: ", Meaning.THIS_OBJECT),
    (404, r"^(404 page not found|the server could not find the requested resource)$", Meaning.UNKNOWN_PATH),
    (409, r"UID in (the )?precondition|uid mismatch", Meaning.OTHER_UID),
    (500, r"request is too large|larger than max|failed to create typed (patch|live) object", Meaning.THIS_OBJECT),
)


def meaning_of(error: BaseException) -> Meaning | None:
    """None for an error that did not come from a request."""
    if isinstance(error, ApiError):
        return Meaning(error._meaning) if error._meaning else _meaning(error.code, error.causes, error.message)
    return Meaning.OUTAGE if isinstance(error, Unreachable | KindNotServed) else None


def is_from_server(error: ApiError) -> bool:
    """If so, its message has been made safe to show. One that an author has raised may hold anything."""
    return error._meaning is not None


def _meaning(code: int, causes: tuple[Cause, ...], message: str) -> Meaning:
    for cause in causes:
        if cause.reason in _BY_CAUSE:
            return _BY_CAUSE[cause.reason]
        if cause.field == "metadata.uid":
            return Meaning.OTHER_UID
    if code != 422:  # which always means this object, and quotes its values
        for only_code, pattern, meaning in _BY_PROSE:
            if only_code in (None, code) and re.search(pattern, message[:2000]):
                return meaning
    return Meaning.OUTAGE if code in (401, 403, 429) or code >= 500 else Meaning.THIS_OBJECT


class _Cause(msgspec.Struct):
    reason: str = ""
    field: str = ""
    message: str = ""


class _Details(msgspec.Struct):
    causes: list[_Cause] = []


class _Status(msgspec.Struct):
    message: str = ""
    reason: str = ""
    code: int = 0
    details: _Details | None = None


_BY_CODE = {error.default_code: error for error in (Unauthorized, Forbidden, NotFound, Conflict, Gone, Invalid)}


def error_from_status(body: bytes, code: int = 0, *, sent_secret: bool = False) -> ApiError:
    """The typed error for a response body, which a proxy may have made something other than a Status."""
    try:
        status = msgspec.json.decode(body, type=_Status)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        status = _Status(message=body[:200].decode(errors="replace").strip())
    code = code or status.code or ApiError.default_code
    listed = status.details.causes if status.details else []
    causes = tuple(Cause(cause.reason, cause.field, HIDDEN if sent_secret else cause.message) for cause in listed)
    message = status.message or f"the API server answered {code}"
    meaning = _meaning(code, causes, message)  # before a Secret's refusal loses its prose
    if sent_secret:
        message = secret_refusal(message, code, status.reason, [(cause.field, cause.reason) for cause in causes])
    kind = AlreadyExists if status.reason == "AlreadyExists" else _BY_CODE.get(code, ApiError)
    error = kind(message, code=code, reason=status.reason, causes=causes)
    error._meaning = meaning
    return error
