"""Private copies of a large object that many read, for the price of its containers and not of its bytes.

The object is decoded once. Each reader gets its own models, lists and dicts, which share the strings and other values
that cannot be changed.
"""

import datetime
import decimal
import enum
import uuid
from collections.abc import Callable
from typing import Any, cast

import msgspec

from trimtab.kubeapi.model import Model, set_quietly
from trimtab.kubeapi.quantity import Quantity
from trimtab.kubeapi.resources import ObjectT, Unstructured
from trimtab.kubeapi.stored import Stored

LARGE = 8 * 2**10  # below this, decoding is as quick
MAX_BYTES = 16 * 2**20  # of JSON, for all the objects that are kept decoded

_BYTES_PER_CONTAINER = 100  # with more containers than that, decoding is as quick
_IMMUTABLE = (
    *(str, int, float, bytes, type(None), enum.Enum, Quantity, decimal.Decimal, uuid.UUID),
    *(datetime.date, datetime.time, datetime.timedelta),
)

_Copier = Callable[[], Any]


class _Entry:
    __slots__ = ("copiers", "size")

    def __init__(self) -> None:
        # By the model and the identity of the bytes, which the value keeps alive. None stands for "read only once".
        self.copiers: dict[tuple[type, int], tuple[bytes, _Copier | None]] = {}
        self.size = 0


class Copies:
    def __init__(self) -> None:
        self._entries: dict[str, _Entry] = {}  # by uid, the longest unread first
        self.size = 0

    def decode(self, stored: Stored, model: type[ObjectT]) -> ObjectT:
        """The same as `stored.decode(model)`."""
        raw = stored.raw
        if len(raw) < LARGE:
            return stored.decode(model)
        entry = self._entries.pop(stored.uid) if stored.uid in self._entries else _Entry()
        self._entries[stored.uid] = entry
        key = (model, id(raw))
        if key not in entry.copiers:
            entry.copiers[key] = (raw, None)
            entry.size += len(raw)
            self.size += len(raw)
            while self.size > MAX_BYTES:
                self.forget(next(iter(self._entries)))
            return stored.decode(model)
        copier = entry.copiers[key][1] or _copier_for(stored, model)
        entry.copiers[key] = (raw, copier)
        return cast(ObjectT, copier())

    def forget(self, uid: str) -> None:
        if entry := self._entries.pop(uid, None):
            self.size -= entry.size


class _NotWorthIt(Exception):
    pass


def _copier_for(stored: Stored, model: type[ObjectT]) -> _Copier:
    try:
        return _Planner(len(stored.raw) // _BYTES_PER_CONTAINER).plan(stored.decode(model))
    except (_NotWorthIt, RecursionError):
        return lambda: stored.decode(model)


class _Planner:
    """Works out once which parts of a value need copying."""

    def __init__(self, containers: int) -> None:
        self._containers_left = containers

    def plan(self, value: Any) -> _Copier:
        self._containers_left -= 1
        if self._containers_left < 0:
            raise _NotWorthIt
        if isinstance(value, Model):
            fields = self._parts((name, getattr(value, name)) for name in value.__struct_fields__)
            return lambda: _filled(_with_state(msgspec.Struct.__copy__(value), value), set_quietly, fields)  # type: ignore[attr-defined]
        if isinstance(value, Unstructured):
            items = self._parts(value.items())
            return lambda: _filled(_with_state(type(value)(value), value), dict.__setitem__, items)
        if type(value) in (dict, list):
            items = self._parts(value.items() if isinstance(value, dict) else enumerate(value))
            return (
                (lambda: _filled(value.copy(), type(value).__setitem__, items)) if items else cast(_Copier, value.copy)
            )
        raise _NotWorthIt

    def _parts(self, parts: Any) -> list[tuple[Any, _Copier]]:
        return [(place, self.plan(part)) for place, part in parts if not isinstance(part, _IMMUTABLE)]


def _with_state(copy: Any, original: Any) -> Any:
    """What it was read from. That is never changed, so all copies share it."""
    copy.__dict__.update(original.__dict__)
    return copy


def _filled(copy: Any, put: Callable[[Any, Any, Any], None], parts: list[tuple[Any, _Copier]]) -> Any:
    for place, copier in parts:
        put(copy, place, copier())
    return copy
