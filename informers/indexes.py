"""Indexes over a store: from a value to the objects that have it, by namespace."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec
import structlog

from trimtab.kubeapi.errors import DecodeError
from trimtab.kubeapi.resources import Object
from trimtab.kubeapi.stored import Stored, decode_envelope

IndexFunction = Callable[[Any], Iterable[str] | str | None]

# The value of an object that could not be indexed. A lookup cannot rule such an object out.
UNINDEXABLE = None
Values = tuple[str | None, ...]


@dataclass(frozen=True)
class FieldIndexer:
    name: str
    model: type[Object]
    function: IndexFunction

    def __call__(self, stored: Stored) -> Values:
        try:
            values = self.function(stored.parse(self.model))
            return (values,) if isinstance(values, str) else tuple(set(values or ()) - {UNINDEXABLE})
        except DecodeError:
            return (UNINDEXABLE,)
        except Exception:
            structlog.get_logger().exception(
                "An index function failed", kind=self.model.__name__, object=str(stored.key)
            )
            return (UNINDEXABLE,)


@dataclass(frozen=True)
class LabelIndexer:
    key: str

    def __call__(self, stored: Stored) -> Values:
        return (stored.labels[self.key],) if self.key in stored.labels else ()


class Owner(msgspec.Struct):
    uid: str = ""
    kind: str = ""
    name: str = ""
    controller: bool | None = None


class _Owners(msgspec.Struct, rename="camel"):
    owner_references: list[Owner] | None = None


class _Owned(msgspec.Struct):
    metadata: _Owners


_OWNED = msgspec.json.Decoder(_Owned)


def controller_of(stored: Stored) -> Owner | None:
    if b'"ownerReferences"' not in stored.raw:
        return None
    owners = decode_envelope(_OWNED, stored.raw).metadata.owner_references
    return next((owner for owner in owners or () if owner.controller), None)


def by_controller(stored: Stored) -> Values:
    owner = controller_of(stored)
    return (owner.uid,) if owner else ()


Indexer = Callable[[Stored], Values]


class Index:
    def __init__(self, indexer: Indexer) -> None:
        self._indexer = indexer
        self._names: dict[str | None, dict[str, set[str]]] = {}
        self._values: dict[tuple[str, str], Values] = {}

    def update(self, namespace: str, name: str, stored: Stored | None) -> tuple[Values, Values]:
        """Returns the values that the object had, and those that it has now."""
        old = self._values.pop((namespace, name), ())
        new = self._indexer(stored) if stored else ()
        if new:
            self._values[namespace, name] = new
        if old != new:
            for value in old:
                namespaces = self._names[value]
                namespaces[namespace].remove(name)
                if not namespaces[namespace]:
                    del namespaces[namespace]
                if not namespaces:
                    del self._names[value]
            for value in new:
                self._names.setdefault(value, {}).setdefault(namespace, set()).add(name)
        return old, new

    def count(self, value: str, namespace: str) -> int:
        return sum(len(names) for _, names in self._buckets(value, namespace))

    def keys(self, value: str | None, namespace: str) -> Iterator[tuple[str, str]]:
        """An empty namespace means all."""
        return ((found, name) for found, names in self._buckets(value, namespace) for name in names)

    def _buckets(self, value: str | None, namespace: str) -> Iterable[tuple[str, set[str]]]:
        namespaces = self._names.get(value, {})
        return [(namespace, namespaces.get(namespace, set()))] if namespace else namespaces.items()
