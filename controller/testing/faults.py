"""What a fault proxy records of a request, and how a fault chooses the requests that it strikes."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import TypedDict

import msgspec

WRITE_VERBS = frozenset({"create", "update", "patch", "delete", "deletecollection"})
VERBS = WRITE_VERBS | {"get", "list", "watch"}

_VERB_OF_METHOD = {"GET": "get", "HEAD": "get", "POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}
_NAMESPACE_SUBRESOURCES = ("status", "finalize")


@dataclass(eq=False)
class RequestRecord:
    """One request. `resource` is the plural, and is empty outside the resource API, as in discovery.

    `status` is None until the server or a fault answers, and `ended` until the exchange is over. Times are monotonic.
    """

    method: str
    path: str
    query: dict[str, str]
    verb: str
    resource: str = ""
    subresource: str = ""
    namespace: str = ""
    name: str = ""
    user_agent: str = ""
    status: int | None = None
    started: float = field(default_factory=time.monotonic)
    ended: float | None = None

    def learn_name(self, body: bytes) -> None:
        """A create has its name in the request's body or, with `generateName`, only in the response's."""
        if self.verb == "create" and not self.name:
            with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
                self.name = str(msgspec.json.decode(body)["metadata"]["name"])

    def __str__(self) -> str:
        what = "/".join(filter(None, (self.resource, self.subresource))) or self.path
        return f"{self.verb} {what} {'/'.join(filter(None, (self.namespace, self.name)))}".rstrip()


def describe_request(method: str, path: str, query: Mapping[str, str], user_agent: str = "") -> RequestRecord:
    """Read a request as the API server's authorizer does."""
    record = RequestRecord(
        method, path, dict(query), _VERB_OF_METHOD.get(method, method.lower()), user_agent=user_agent
    )
    root, *steps = path.strip("/").split("/")
    steps = steps[1:] if root == "api" else steps[2:] if root == "apis" else []
    if len(steps) > 2 and steps[0] == "namespaces" and steps[2] not in _NAMESPACE_SUBRESOURCES:
        record.namespace, steps = steps[1], steps[2:]
    record.resource, record.name, record.subresource = [*steps, "", "", ""][:3]
    if record.resource and not record.name:
        if record.verb == "get":
            record.verb = "list" if query.get("watch", "false").lower() in ("false", "0") else "watch"
        elif record.verb == "delete":
            record.verb = "deletecollection"
    return record


class Match(TypedDict, total=False):
    """Which requests a fault strikes: those that fit everything given. `subresource=""` means the object itself."""

    verb: str | Collection[str]
    resource: str | Collection[str]
    subresource: str | Collection[str]
    namespace: str | Collection[str]
    name: str | Collection[str]
    where: Callable[[RequestRecord], bool]


class Fault:
    """A fault in force until `remove()`, or the end of its `with` block. `hits` counts the times that it struck."""

    def __init__(self, match: Match, times: int | None, after: int, on_remove: Callable[["Fault"], None]) -> None:
        if unknown := match.keys() - Match.__optional_keys__:
            raise TypeError(f"a fault cannot match on {min(unknown)!r}: use {', '.join(Match.__annotations__)}")
        if after < 0 or (times is not None and times < 0):
            raise ValueError("a fault's `times` and `after` cannot be negative")
        self._wanted = {
            name: {value} if isinstance(value, str) else set(value)
            for name, value in match.items()
            if isinstance(value, Collection)
        }
        if wrong := self._wanted.get("verb", set()) - VERBS:
            raise ValueError(f"{min(wrong)!r} is not a Kubernetes verb: use {', '.join(sorted(VERBS))}")
        self.hits = 0
        self.removed = False
        self._where = match.get("where")
        self._times, self._to_skip, self._on_remove = times, after, on_remove
        self._struck = asyncio.Event()

    def strikes(self, record: RequestRecord) -> bool:
        """Count the request if it matches, and say whether the fault applies to it."""
        if self.removed or self.hits == self._times:
            return False
        if any(getattr(record, name) not in values for name, values in self._wanted.items()):
            return False
        if self._where and not self._where(record):
            return False
        if self._to_skip:
            self._to_skip -= 1
            return False
        self.hits += 1
        self._struck.set()
        return True

    async def wait(self, hits: int = 1, *, timeout: float = 30) -> None:
        """Wait until the fault has struck that often."""
        try:
            async with asyncio.timeout(timeout):
                while self.hits < hits:
                    self._struck.clear()
                    await self._struck.wait()
        except TimeoutError:
            raise TimeoutError(f"the fault struck {self.hits} times in {timeout} s, not {hits}") from None

    def remove(self) -> None:
        """Strike no more, and let held or delayed events go. What is frozen or hung stays so."""
        if not self.removed:
            self.removed = True
            self._on_remove(self)

    def __enter__(self) -> "Fault":
        return self

    def __exit__(self, *_: object) -> None:
        self.remove()
