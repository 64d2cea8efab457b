"""The objects of one watch, as bytes, with their indexes."""

from collections.abc import Callable, Iterator

from trimtab.informers.indexes import Index, Indexer, LabelIndexer
from trimtab.informers.tracking import Change, Topic
from trimtab.kubeapi.selectors import Selector
from trimtab.kubeapi.stored import Stored

# Label keys can come from users' objects, so there is a limit. Past it, a list by label scans.
MAX_LABEL_INDEXES = 16


class Store:
    def __init__(self, on_change: Callable[[Change], None]) -> None:
        self._on_change = on_change
        self._objects: dict[str, dict[str, Stored]] = {}
        self._indexes: dict[Indexer, Index] = {}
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
        return (self._objects[found][name] for found, name in self.index(indexer).keys(value, namespace))

    def index(self, indexer: Indexer) -> Index:
        """The index, which is built when it is first asked for."""
        if indexer not in self._indexes:
            index = self._indexes[indexer] = Index(indexer)
            for stored in self.scan():
                index.update(stored.namespace, stored.name, stored)
        return self._indexes[indexer]

    def narrowest_label(self, selector: Selector, namespace: str) -> tuple[Indexer, str] | None:
        """Of the labels that the selector wants equal to one value, the one that the fewest objects have."""
        options: list[tuple[Indexer, str]] = []
        for key, operator, values in selector.requirements:
            if operator == "in" and len(values) == 1 and self._may_index(indexer := LabelIndexer(key)):
                self.index(indexer)
                options.append((indexer, values[0]))
        return min(options, key=lambda option: self._indexes[option[0]].count(option[1], namespace), default=None)

    def _may_index(self, indexer: LabelIndexer) -> bool:
        return indexer in self._indexes or sum(isinstance(i, LabelIndexer) for i in self._indexes) < MAX_LABEL_INDEXES

    def put(self, namespace: str, name: str, new: Stored | None) -> None:
        """Set an object, or remove it, and report the change."""
        old = self.get(namespace, name)
        if (old.raw if old else None) == (new.raw if new else None):
            return
        if new:
            self._objects.setdefault(namespace, {})[name] = new
        else:
            del self._objects[namespace][name]
            if not self._objects[namespace]:
                del self._objects[namespace]
        self.count += bool(new) - bool(old)
        self.size += (len(new.raw) if new else 0) - (len(old.raw) if old else 0)

        change = Change(namespace, name, old, new)
        for indexer, index in self._indexes.items():
            before, after = map(set, index.update(namespace, name, new))
            for value in before | after:
                for scope in {namespace, ""}:
                    change.indexed.append((Topic(indexer, scope, value), value in before, value in after))
        self._on_change(change)
