"""A reconciler's views, bound to one cluster's cache: which informers answer which read."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

from trimtab.controller.access.cluster_access import Access, View
from trimtab.informers.cache import Cache
from trimtab.informers.informer import Informer
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.resources import Kind, Object, kind_of
from trimtab.kubeapi.selectors import Selector


class Source(NamedTuple):
    view: View
    informers: dict[str, Informer]  # by namespace, or under "" for all

    @classmethod
    def bind(cls, view: View, cache: Cache) -> "Source":
        source = cls(view, {namespace: cache.informer(spec) for namespace, spec in view.specs.items()})
        for informer in source.informers.values():
            for indexer in view.indexers.values():
                informer.store.index(indexer)
        return source

    def informer_for(self, namespace: str) -> Informer | None:
        return self.informers.get("") or self.informers.get(namespace)

    def covering(self, namespace: str) -> Iterable[Informer]:
        """For all namespaces, `--namespace` says what "all" means; a namespace in the entry itself does not."""
        if informer := self.informer_for(namespace):
            return (informer,)
        return self.informers.values() if not namespace and self.view.watch.namespace is None else ()

    def may_read(self, informer: Informer) -> bool:
        """An optional kind that is not served reads as empty."""
        return informer.is_readable or (self.view.watch.optional and informer.is_absent)

    def wake_model(self, model: type[Any]) -> type[Object] | None:
        """Without the body there is no telling what changed, so every change counts."""
        return None if self.view.watch.metadata_only or self.view.watch.lazy else model


class Sources:
    def __init__(self, access: Access, cache: Cache, start: Callable[[Informer], None] | None = None) -> None:
        """Another cluster's informers are started when they are first read, by `start`."""
        self.access = access
        self.cache = cache
        self.start = start
        self.all = [Source.bind(view, cache) for view in access.views]
        self._by_model: dict[type[Object], list[Source]] = {}

    @property
    def is_remote(self) -> bool:
        return self.start is not None

    def for_read(
        self, model: type[Any], namespace: str, selector: Selector | None = None, index: str = ""
    ) -> list[Source]:
        """One entry that has all the objects or, if each has a selector, all those entries together."""
        candidates = self._candidates(model)
        able = [
            source
            for source in candidates
            if source.covering(namespace)
            and (not index or index in source.view.indexers)
            and (not selector or _agrees(selector, source.view.selector))
        ]
        if able:
            alike = [source for source in able if source.view.watch.metadata_only == able[0].view.watch.metadata_only]
            return [source for source in alike if not source.view.selector][:1] or alike
        name, place = model.__name__, "remote_kinds" if self.is_remote else "reads"
        if not candidates:
            problem, cure = f"reads {name}", f"add {name} to its {place}"
        elif index and not any(index in source.view.indexers for source in candidates):
            problem, cure = (
                f"looks up {name} by {index!r}",
                f"add Watch({name}, indexes={{{index!r}: …}}) to its {place}",
            )
        else:
            watched = "; ".join(str(spec) for source in candidates for spec in source.view.specs.values())
            problem = f"reads {name} in {namespace or 'all namespaces'}" + (f" with {selector}" if selector else "")
            cure = (
                f"only {watched} is watched, so widen that entry in its {place}, "
                "or --namespace (in a test, namespaces=[] watches all)"
            )
        raise ConfigError(f"{self.access.owner} {problem}, which it has not declared: {cure}")

    def for_write(self, kind: Kind, namespace: str) -> Iterator[tuple[Source, Informer]]:
        """The informers that may hold an object that is written."""
        for source in self.all:
            if _serves(source.view, kind) and (informer := source.informer_for(namespace)):
                yield source, informer

    def _candidates(self, model: type[Any]) -> list[Source]:
        if model not in self._by_model:
            kind = kind_of(model)
            found = [source for source in self.all if _serves(source.view, kind)]
            exact = [source for source in found if source.view.watch.kind is model]
            others = [s for s in found if s.view.watch.kind is not model and not s.view.watch.metadata_only]
            # An entry that shows whole objects, all of them, goes before a narrower one.
            self._by_model[model] = sorted(exact, key=_narrowness) + sorted(others, key=_narrowness)
        return self._by_model[model]


def _narrowness(source: Source) -> tuple[bool, bool, bool]:
    return source.view.watch.metadata_only, bool(source.view.selector), source.view.watch.lazy


def _serves(view: View, kind: Kind) -> bool:
    return view.kind.name == kind.name and kind.api_version in (view.kind.api_version, *view.api_versions)


def _agrees(asked: Selector, watched: Selector) -> bool:
    """Whether the read asks for no value of a label that the watch leaves out."""
    keys = {requirement.key for requirement in asked.requirements}
    return asked.within(Selector(tuple(requirement for requirement in watched.requirements if requirement.key in keys)))
