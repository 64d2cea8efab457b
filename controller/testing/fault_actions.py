"""What each kind of fault does to the request or event that it strikes, as data for the fault proxy."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any

import msgspec

from trimtab.controller.testing.faults import RequestRecord

_STATUS_REASONS = {
    400: "BadRequest",
    401: "Unauthorized",
    403: "Forbidden",
    404: "NotFound",
    405: "MethodNotAllowed",
    409: "Conflict",
    410: "Expired",
    413: "RequestEntityTooLarge",
    415: "UnsupportedMediaType",
    422: "Invalid",
    429: "TooManyRequests",
    500: "InternalError",
    503: "ServiceUnavailable",
    504: "Timeout",
}


class Action:
    """The base of the kinds below."""


class Hang(Action):
    """No forwarding and no answer."""


class LoseResponse(Action):
    """The server answers and the client's connection drops."""


class CutMidEvent(Action):
    """The client's connection drops after half an event."""


@dataclass
class Respond(Action):
    status: int
    body: bytes
    headers: dict[str, str]


@dataclass
class Intercept(Action):
    callback: Callable[[RequestRecord], Awaitable[object]]
    when: str
    abort: bool


@dataclass
class Delay(Action):
    seconds: float


@dataclass
class Inject(Action):
    line: bytes
    ends_watch: bool


def status_body(code: int, reason: str | None = None) -> dict[str, Any]:
    """A Status as the API server sends it. It is also the `object` of an ERROR event."""
    return {
        "apiVersion": "v1",
        "kind": "Status",
        "metadata": {},
        "status": "Success" if code < 400 else "Failure",
        "message": f"the fault proxy answered {code}",
        "reason": reason or _STATUS_REASONS.get(code, ""),
        "code": code,
    }


def canned_response(
    status: int, body: Mapping[str, Any] | str | bytes | None, headers: Mapping[str, str], reason: str | None
) -> Respond:
    if isinstance(body, str | bytes):
        content_type, content = "text/plain; charset=utf-8", body.encode() if isinstance(body, str) else body
    else:
        content_type = "application/json"
        content = msgspec.json.encode(status_body(status, reason) if body is None else body)
    return Respond(status, content, {"Content-Type": content_type} | {k.title(): v for k, v in headers.items()})
