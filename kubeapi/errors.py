"""What can go wrong between a program and the API server."""

import re
from collections.abc import Sequence
from typing import ClassVar

import msgspec


class ConfigError(Exception):
    """Something that the user gave is unusable. The message is one line with the cause and the cure."""


class DecodeError(Exception):
    """An object does not fit a model. The message names the object and the field, and quotes no Secret."""


class Unreachable(Exception):
    """No complete answer came from the API server. A write that ends so may have been committed."""


class KindNotServed(Exception):
    """The API server does not serve the kind, usually because its CRD is not installed."""


class ApiError(Exception):
    """The API server refused a request. `code` is the HTTP status and `reason` the Status reason."""

    default_code: ClassVar[int] = 500

    def __init__(self, message: str, *, code: int | None = None, reason: str = "", causes: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.default_code
        self.reason = reason
        self.causes = tuple(causes)


class Unauthorized(ApiError):
    default_code = 401


class Forbidden(ApiError):
    default_code = 403


class NotFound(ApiError):
    default_code = 404


class Conflict(ApiError):
    """The object has changed since it was read."""

    default_code = 409


class AlreadyExists(ApiError):
    default_code = 409


class Gone(ApiError):
    """A resource version or continue token has expired."""

    default_code = 410


class Invalid(ApiError):
    default_code = 422


class _Cause(msgspec.Struct):
    reason: str = ""
    field: str = ""


class _Details(msgspec.Struct):
    causes: list[_Cause] = []


class _Status(msgspec.Struct):
    message: str = ""
    reason: str = ""
    code: int = 0
    details: _Details | None = None


_BY_CODE = {error.default_code: error for error in (Unauthorized, Forbidden, NotFound, Conflict, Gone, Invalid)}
# Refusals that are about who asks or which object, and so cannot quote what was sent. The code would not tell:
# an admission policy or webhook chooses its own.
_CONTENT_FREE = re.compile(
    r'(secrets|namespaces)( "[^"]*")? (not found|already exists|is forbidden: (User "|exceeded quota|unable to create))'
    r"|Operation cannot be fulfilled on secrets |Unauthorized$"
)


def error_from_status(body: bytes, code: int = 0, *, sent_secret: bool = False) -> ApiError:
    """The typed error for a response body, which a proxy may have made something other than a Status."""
    try:
        status = msgspec.json.decode(body, type=_Status)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        status = _Status(message="" if sent_secret else body[:200].decode(errors="replace").strip())
    code = code or status.code or ApiError.default_code
    causes = status.details.causes if status.details else []
    message = status.message or f"the API server answered {code}"
    if sent_secret and not _CONTENT_FREE.match(message):
        # Validation and admission errors quote the values that they refuse.
        fields = ", ".join(f"{cause.field} ({cause.reason})" for cause in causes if cause.field)
        message = f"the API server refused a Secret with {code} {status.reason}".strip()
        message += f": {fields}" if fields else ""
    error = AlreadyExists if status.reason == "AlreadyExists" else _BY_CODE.get(code, ApiError)
    return error(message, code=code, reason=status.reason, causes=[cause.reason for cause in causes])
