"""Indexes over a store: from a value to the objects that have it, by namespace."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import msgspec

from trimtab.kubeapi.errors import DecodeError
from trimtab.kubeapi.log import Log
from trimtab.kubeapi.managed_fields import OWNER_LABEL
from trimtab.kubeapi.resources import Object
from trimtab.kubeapi.selectors import Requirement, Selector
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
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # not even `sys.exit()` in an author's function may end the watch
            Log(kind=self.model.__name__, object=str(stored.key)).error("An index function failed", error)
            return (UNINDEXABLE,)


class Owner(msgspec.Struct, rename="camel"):
    api_version: str = ""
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


def by_owner(stored: Stored) -> Values:
    """The uid of its controller, and that in its tracking label, which the reader has to verify."""
    owner, marked = controller_of(stored), stored.labels.get(OWNER_LABEL)
    return tuple({uid for uid in (owner and owner.uid, marked) if uid})


Indexer = Callable[[Stored], Values]


Places = dict[str, set[str]]  # names by namespace

# Label keys can come from users' objects, so an index goes when no list uses it. These few stay, for lists that recur.
MAX_IDLE_LABEL_INDEXES = 16
_ANY_VALUE = None


class _Table(dict[str | None, Places]):
    """Where each value is found."""

    __slots__ = ()

    def enter(self, value: str | None, namespace: str, name: str) -> None:
        self.setdefault(value, {}).setdefault(namespace, set()).add(name)

    def leave(self, value: str | None, namespace: str, name: str) -> None:
        places = self[value]
        places[namespace].remove(name)
        if not places[namespace]:
            del places[namespace]
        if not places:
            del self[value]


class Index:
    def __init__(self, indexer: Indexer) -> None:
        self._indexer = indexer
        self._table = _Table()
        self._values: dict[tuple[str, str], Values] = {}

    def update(self, namespace: str, name: str, stored: Stored | None) -> tuple[Values, Values]:
        """Returns the values that the object had, and those that it has now."""
        old = self._values.pop((namespace, name), ())
        new = self._indexer(stored) if stored else ()
        if new:
            self._values[namespace, name] = new
        if old != new:
            for value in old:
                self._table.leave(value, namespace, name)
            for value in new:
                self._table.enter(value, namespace, name)
        return old, new

    def places(self, value: str | None) -> Places:
        return self._table.get(value) or {}


class LabelIndexes:
    """One for each label key that lists ask for. A change costs as much as the object has labels, however many."""

    def __init__(self, scan: Callable[[], Iterable[Stored]]) -> None:
        self._scan = scan
        self._tables: dict[str, _Table] = {}
        self._users: dict[str, int] = {}
        self._idle: dict[str, None] = {}  # the longest idle first

    def __len__(self) -> int:
        return len(self._tables)

    def places(self, requirement: Requirement) -> list[Places]:
        """Together they have every object that meets the requirement, which must be one that needs its label."""
        key = requirement.key
        table = self._tables.get(key)
        if table is None:
            table = self._tables[key] = _Table()
            for stored in self._scan():
                if key in stored.labels:
                    table.enter(stored.labels[key], stored.namespace, stored.name)
                    table.enter(_ANY_VALUE, stored.namespace, stored.name)
            if key not in self._users:
                self._retire(key)
        values = requirement.values if requirement.operator == "in" else (_ANY_VALUE,)
        return [table[value] for value in values if value in table]

    def update(self, old: Stored | None, new: Stored | None) -> None:
        if not self._tables or (old and new and old.labels == new.labels):
            return
        for stored, move in (old, _Table.leave), (new, _Table.enter):
            if stored:
                for key, value in stored.labels.items():
                    if key in self._tables:
                        move(self._tables[key], value, stored.namespace, stored.name)
                        move(self._tables[key], _ANY_VALUE, stored.namespace, stored.name)

    def hold(self, selector: Selector) -> None:
        for key, _, _ in selector.needed_labels:
            self._users[key] = self._users.get(key, 0) + 1
            self._idle.pop(key, None)

    def release(self, selector: Selector) -> None:
        for key, _, _ in selector.needed_labels:
            self._users[key] -= 1
            if not self._users[key]:
                del self._users[key]
                self._retire(key)

    def _retire(self, key: str) -> None:
        self._idle[key] = None
        if len(self._idle) > MAX_IDLE_LABEL_INDEXES:
            del self._idle[oldest := next(iter(self._idle))]
            self._tables.pop(oldest, None)


def intersect(terms: list[list[Places]], namespace: str) -> Iterator[tuple[str, set[str]]]:
    """By namespace, the names that every term has in one of its places. The work follows the narrowest term."""
    if len(terms) == 1:
        narrowest, others = terms[0], []
    else:
        narrowest, *others = sorted(terms, key=lambda term: _breadth(term, namespace))
    candidates: dict[str, list[set[str]]] = {}
    for places in narrowest:
        for found in (namespace,) if namespace else places:
            if found in places:
                candidates.setdefault(found, []).append(places[found])
    for found, sets in candidates.items():
        names = sets[0] if len(sets) == 1 else set().union(*sets)
        for term in others:
            names = set().union(*[names & places[found] for places in term if found in places])
        yield found, names


def _breadth(term: list[Places], namespace: str) -> int:
    if namespace:
        return sum(len(places.get(namespace, ())) for places in term)
    # To count in every namespace would cost more than a narrow result does, so the first stands for them all.
    return sum(len(places) * len(next(iter(places.values()), ())) for places in term)
