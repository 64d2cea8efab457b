"""The objects of one watch, as bytes, with their indexes."""

from collections.abc import Callable, Iterable, Iterator

from trimtab.informers.indexes import Index, Indexer, LabelIndexes, intersect
from trimtab.informers.tracking import Change
from trimtab.kubeapi.selectors import Selector
from trimtab.kubeapi.stored import Stored


class Store:
    def __init__(self, on_change: Callable[[Change], None]) -> None:
        self._on_change = on_change
        self._objects: dict[str, dict[str, Stored]] = {}
        self._indexes: dict[Indexer, Index] = {}
        self.labels = LabelIndexes(lambda: self.scan())
        self.count = 0
        self.size = 0  # in bytes

    def get(self, namespace: str, name: str) -> Stored | None:
        objects = self._objects.get(namespace)
        return objects.get(name) if objects else None

    def scan(self, namespace: str = "") -> Iterator[Stored]:
        for objects in [self._objects.get(namespace, {})] if namespace else self._objects.values():
            yield from objects.values()

    def snapshot(self) -> dict[str, dict[str, Stored]]:
        return {namespace: objects.copy() for namespace, objects in self._objects.items()}

    def lookup(self, indexer: Indexer, value: str | None, namespace: str) -> Iterator[Stored]:
        return self._at(intersect([[self.index(indexer).places(value)]], namespace))

    def select(self, namespace: str, selector: Selector, lookups: Iterable[tuple[Indexer, str]] = ()) -> list[Stored]:
        """The objects that match the selector and have all the index values. An empty namespace means all."""
        terms = [[self.index(indexer).places(value)] for indexer, value in lookups]
        terms += map(self.labels.places, selector.needed_labels)
        candidates = self._at(intersect(terms, namespace)) if terms else self.scan(namespace)
        return [stored for stored in candidates if selector.matches(stored.labels)] if selector else list(candidates)

    def index(self, indexer: Indexer) -> Index:
        """The index, which is built when it is first asked for."""
        index = self._indexes.get(indexer)
        if index is None:
            index = self._indexes[indexer] = Index(indexer)
            for stored in self.scan():
                index.update(stored.namespace, stored.name, stored)
        return index

    def put(self, namespace: str, name: str, new: Stored | None) -> None:
        """Set an object, or remove it, and report the change."""
        objects = self._objects.get(namespace)
        old = objects.get(name) if objects else None
        if old is new or (old and new and old.raw == new.raw):
            return
        if new:
            if objects is None:
                objects = self._objects[namespace] = {}
            objects[name] = new
            self.count += 1
            self.size += len(new.raw)
        elif objects:
            del objects[name]
            if not objects:
                del self._objects[namespace]
        if old:
            self.count -= 1
            self.size -= len(old.raw)

        self.labels.update(old, new)
        change = Change(namespace, name, old, new)
        for indexer, index in self._indexes.items():
            change.indexed += ((indexer, *index.update(namespace, name, new)),)
        self._on_change(change)

    def _at(self, found: Iterable[tuple[str, Iterable[str]]]) -> Iterator[Stored]:
        for namespace, names in found:
            yield from map(self._objects[namespace].__getitem__, names)
