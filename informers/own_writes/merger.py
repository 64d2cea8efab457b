"""Read your writes: a store is fed by its watch and by this process's writes, and never goes back in time.

A write's result goes into the store at once. Until the watch has caught up with it, the watch's older events for that
object are dropped. A deletion has no version, so it leaves a tombstone for the uid, which cannot hide an earlier
namesake that the watch has yet to report. A server whose versions are not numbers gets only the tombstones.
"""

import time
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec

from trimtab.informers.store import Store
from trimtab.kubeapi.stored import Stored, version_order

_Key = tuple[str, str]


class _Written(msgspec.Struct, gc=False):
    order: int
    stored: Stored | None  # None if the write took the object out of the watch


@dataclass
class _List:
    """A list under way. It wins over what was written before it began, but that must still keep late answers out."""

    earlier_writes: dict[_Key, int] = field(default_factory=dict)
    earlier_deletions: set[str] = field(default_factory=set)
    confirmed: set[_Key] = field(default_factory=set)
    unconfirmed: set[_Key] = field(default_factory=set)
    order: int = 0


class Baseline(NamedTuple):
    """What a store rested on at one moment."""

    objects: dict[str, dict[str, Stored]]  # by namespace and name
    position: int
    written: dict[_Key, int]
    deleted: frozenset[str]

    @property
    def newest(self) -> int:
        return max(self.position, max(self.written.values(), default=0))

    def known_up_to(self, namespace: str, name: str) -> int:
        return max(self.position, self.written.get((namespace, name), 0))


class WriteMerger:
    """The only writer of a store: it merges lists, events and the results of our own writes."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._ahead: dict[_Key, _Written] = {}
        self._tombstones: dict[str, float] = {}
        self._hidden: dict[_Key, str] = {}  # the uids that only a tombstone keeps out of the store
        self._position = 0  # the watch has delivered everything up to here
        self._list: _List | None = None

    def __len__(self) -> int:
        return len(self._ahead) + len(self._tombstones) + len(self._hidden)

    def baseline(self) -> Baseline:
        written = {key: write.order for key, write in self._ahead.items()}
        return Baseline(self._store.snapshot(), self._position, written, frozenset(self._tombstones))

    def has_passed(self, version: str) -> bool:
        return 0 < version_order(version) < self._position

    def written(self, stored: Stored, *, inside: bool) -> None:
        key, order = (stored.namespace, stored.name), version_order(stored.version)
        if not order or (key in self._ahead and self._ahead[key].order >= order):
            return
        write = _Written(order, stored if inside and stored.uid not in self._tombstones else None)
        if self._list and key not in self._list.confirmed:
            self._written_ahead_of_list(self._list, key, write)
        elif order > (self._list.order if self._list else self._position):
            self._ahead[key] = write
            self._store.put(*key, write.stored)

    def _written_ahead_of_list(self, listing: _List, key: _Key, write: _Written) -> None:
        # It is kept even if it looks old: what it is compared with may be a history that an etcd restore has undone.
        self._ahead[key] = write
        listing.unconfirmed.add(key)
        current = self._store.get(*key)
        known = max(
            self._position, listing.earlier_writes.get(key, 0), version_order(current.version if current else "")
        )
        if write.order > known:
            self._store.put(
                *key, None if write.stored and write.stored.uid in listing.earlier_deletions else write.stored
            )

    def deleted(self, key: _Key, uid: str) -> None:
        self._tombstones[uid] = time.monotonic()
        current = self._store.get(*key)
        if current and current.uid == uid:
            self._show(key, current)

    def vanished(self, key: _Key, version: str) -> None:
        """The server did not have the object at this version, which the watch may not have reached."""
        order = version_order(version)
        if order and (key not in self._ahead or self._ahead[key].order <= order):
            self._ahead[key] = _Written(order, None)
            self._store.put(*key, None)

    def event(self, stored: Stored, *, deleted: bool) -> None:
        key = (stored.namespace, stored.name)
        self._position = version_order(stored.version)
        self._hidden.pop(key, None)
        if key in self._ahead:
            if self._ahead[key].order > self._position:
                return
            del self._ahead[key]
        # A tombstone outlasts a DELETED event, which may only mean that the object left the selector for a while.
        self._show(key, None if deleted else stored)

    def sweep(self, version: str, tombstones_before: float) -> bool:
        """Forget what a watch at this version has passed, and old tombstones.

        False if the store shows a write or a deletion that the watch should have reported by now: it needs a list.
        """
        position = version_order(version)
        unreported = any(write.stored and write.order <= position for write in self._ahead.values())
        self._advance(position)
        self._tombstones = {uid: at for uid, at in self._tombstones.items() if at >= tombstones_before}
        return not unreported and all(uid in self._tombstones for uid in self._hidden.values())

    def begin_list(self) -> None:
        listing = self._list = self._list or _List()  # a list that failed halfway hands on what it kept
        for key, write in self._ahead.items():
            listing.earlier_writes[key] = max(write.order, listing.earlier_writes.get(key, 0))
        listing.earlier_deletions.update(self._tombstones)
        listing.confirmed = set()
        listing.unconfirmed = {(stored.namespace, stored.name) for stored in self._store.scan()}
        self._ahead, self._tombstones, self._hidden = {}, {}, {}

    def listed(self, stored: Stored, version: str) -> None:
        """One object of a list at this version."""
        assert self._list
        self._confirm(self._list, (stored.namespace, stored.name), stored, version)

    def end_list(self, version: str, limit: int) -> bool:
        """Remove up to `limit` of the objects that the list did not have. Call it until it returns True."""
        listing = self._list
        assert listing
        for _ in range(min(limit, len(listing.unconfirmed))):
            self._confirm(listing, listing.unconfirmed.pop(), None, version)
        if listing.unconfirmed:
            return False
        self._list = None
        self._advance(version_order(version))
        return True

    def _confirm(self, listing: _List, key: _Key, stored: Stored | None, version: str) -> None:
        listing.order = listing.order if listing.confirmed else version_order(version)
        listing.confirmed.add(key)
        listing.unconfirmed.discard(key)
        self._hidden.pop(key, None)
        write = self._ahead.get(key)
        self._show(key, write.stored if write and write.order > listing.order else stored)

    def _advance(self, position: int) -> None:
        self._position = position
        self._ahead = {key: write for key, write in self._ahead.items() if write.order > position}

    def _show(self, key: _Key, stored: Stored | None) -> None:
        if stored and stored.uid in self._tombstones:
            self._hidden[key], stored = stored.uid, None
        self._store.put(*key, stored)
