"""What can go wrong between a program and the API server."""

from collections.abc import Sequence
from typing import ClassVar, Self


class ConfigError(Exception):
    """Something that the user gave is unusable. The message is one line with the cause and the cure."""


class DecodeError(Exception):
    """An object does not fit a model. The message names the object and the field, and quotes no Secret."""


class Unreachable(Exception):
    """No complete answer came from the API server. A write that ends so may have been committed."""


class TimedOut(Unreachable):
    """Nothing came in time, though the connection seemed open."""


class ExecError(Exception):
    """A command in a Pod could not start, or has written more than the limit."""


class KindNotServed(Exception):
    """The API server does not serve the kind, usually because its CRD is not installed."""


class Cause(str):
    """One cause of a refusal. It equals its `reason`, so `"FieldValueRequired" in error.causes` works."""

    reason: str
    field: str
    """Such as `spec.replicas`, or empty."""
    message: str

    def __new__(cls, reason: str, field: str = "", message: str = "") -> Self:
        cause = super().__new__(cls, reason)
        cause.reason, cause.field, cause.message = str(reason), field, message
        return cause


class ApiError(Exception):
    """The API server refused a request. `code` is the HTTP status, and `reason` and `message` are the Status's.

    Each of `causes` has a `reason`, a `field` and a `message`.
    """

    default_code: ClassVar[int] = 500
    refused = ""
    """In a run, the write that was refused, such as `apply Job shop/migrate`. Otherwise empty."""
    _meaning: str | None = None  # see refusals.py

    def __init__(self, message: str, *, code: int | None = None, reason: str = "", causes: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.default_code
        self.reason = reason
        self.causes = tuple(cause if isinstance(cause, Cause) else Cause(cause) for cause in causes)


class Unauthorized(ApiError):
    default_code = 401


class Forbidden(ApiError):
    """RBAC, a quota or an admission plug-in does not allow it."""

    default_code = 403


class NotFound(ApiError):
    """The object does not exist."""

    default_code = 404


class Conflict(ApiError):
    """The object has changed since it was read."""

    default_code = 409


class AlreadyExists(ApiError):
    """A create has met an object of that name."""

    default_code = 409


class Gone(ApiError):
    """A resource version or continue token has expired."""

    default_code = 410


class Invalid(ApiError):
    """The schema, a rule or a webhook refuses the object. `causes` names the fields."""

    default_code = 422


class Throttled(ApiError):
    """The server asks for a longer wait than the request had left."""

    def __init__(self, error: ApiError, retry_after: float) -> None:
        super().__init__(error.message, code=error.code, reason=error.reason, causes=error.causes)
        self._meaning, self.retry_after = error._meaning, retry_after
