"""Read your writes: a store is fed by its watch and by this process's writes, and never goes back in time.

A write's result goes into the store at once. Until the watch has caught up with it, the watch's older events for that
object are dropped. A deletion has no version, so it leaves a tombstone for the uid. A server whose versions are not
numbers gets no overlay.
"""

import time
from typing import NamedTuple

from trimtab.informers.store import Store
from trimtab.kubeapi.stored import Stored, version_order

_Key = tuple[str, str]


class _Written(NamedTuple):
    order: int
    stored: Stored | None  # None if the write took the object out of the watch


class Overlay:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._ahead: dict[_Key, _Written] = {}
        self._tombstones: dict[str, float] = {}
        self._position = 0  # the watch has delivered everything up to here
        self._listing = False

    def __len__(self) -> int:
        return len(self._ahead) + len(self._tombstones)

    def has_passed(self, version: str) -> bool:
        return 0 < version_order(version) < self._position

    def written(self, stored: Stored, *, inside: bool) -> None:
        key, order = (stored.namespace, stored.name), version_order(stored.version)
        if not order or stored.uid in self._tombstones or (key in self._ahead and self._ahead[key].order >= order):
            return
        current = self._store.get(*key)
        is_news = order > self._position and not (current and version_order(current.version) > order)
        # While a list runs, the position may turn out to belong to a history that an etcd restore has undone.
        if is_news or self._listing:
            self._ahead[key] = _Written(order, stored if inside else None)
        if is_news:
            self._store.put(*key, stored if inside else None)

    def deleted(self, key: _Key, uid: str) -> None:
        self._tombstones[uid] = time.monotonic()
        current = self._store.get(*key)
        if current and current.uid == uid:
            self._store.put(*key, None)

    def event(self, stored: Stored, *, deleted: bool) -> None:
        key = (stored.namespace, stored.name)
        self._position = version_order(stored.version)
        if key in self._ahead:
            if self._ahead[key].order > self._position:
                return
            del self._ahead[key]
        # A tombstone outlasts a DELETED event, which may only mean that the object left the selector for a while.
        self._store.put(*key, None if deleted or stored.uid in self._tombstones else stored)

    def advance(self, version: str) -> None:
        """The watch is at this version: forget the writes that it has passed, which may never have an echo."""
        self._position = version_order(version)
        self._ahead = {key: write for key, write in self._ahead.items() if write.order > self._position}

    def expire_tombstones(self, before: float) -> None:
        self._tombstones = {uid: at for uid, at in self._tombstones.items() if at >= before}

    def begin_list(self) -> None:
        """A list that begins after a write knows of it, so the list wins over all that is remembered."""
        self._ahead.clear()
        self._tombstones.clear()
        self._listing = True

    def listed(self, key: _Key, stored: Stored | None, version: str) -> None:
        """What a list at this version says of one object."""
        write = self._ahead.get(key)
        if write and write.order > version_order(version):
            stored = write.stored
        self._store.put(*key, None if stored and stored.uid in self._tombstones else stored)

    def newer_than(self, version: str) -> list[_Key]:
        """The keys that were written while a list ran, too late for it to show."""
        return [key for key, write in self._ahead.items() if write.order > version_order(version)]

    def end_list(self, version: str) -> None:
        self._listing = False
        self.advance(version)
