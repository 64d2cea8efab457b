"""A reconciler's watches, bound to one cluster's cache: which informers answer which read."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from trimtab.controller.access.cluster_access import ClusterAccess, ResolvedWatch
from trimtab.informers.cache import Cache
from trimtab.informers.informer import Informer
from trimtab.informers.tracking import Presence
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.resources import Kind, Object, kind_of
from trimtab.kubeapi.selectors import Selector


@dataclass(frozen=True)
class BoundWatch(ResolvedWatch):
    informers: dict[str, Informer]  # by namespace, or under "" for all

    @classmethod
    def bind(cls, resolved: ResolvedWatch, cache: Cache) -> "BoundWatch":
        informers = {namespace: cache.informer(spec) for namespace, spec in resolved.specs.items()}
        for informer in informers.values():
            for indexer in resolved.indexers.values():
                informer.store.index(indexer)
        return cls(resolved.watch, resolved.kind, resolved.specs, resolved.selector, resolved.indexers, informers)

    def informer_for(self, namespace: str) -> Informer | None:
        return self.informers.get("") or self.informers.get(namespace)

    def covering(self, namespace: str | None) -> Iterable[Informer]:
        """For all namespaces, `--namespace` says what "all" means; a namespace in the entry itself does not.

        None stands for wherever it is watched.
        """
        if namespace is None:
            return self.informers.values()
        if informer := self.informer_for(namespace):
            return (informer,)
        return self.informers.values() if not namespace and self.watch.namespace is None else ()

    def answers(self, namespace: str | None, selector: Selector | None, index: str) -> bool:
        return (
            bool(self.covering(namespace))
            and (not index or index in self.indexers)
            and (not selector or _agrees(selector, self.selector))
        )

    def may_read(self, informer: Informer) -> bool:
        """An optional kind that is not served reads as empty."""
        return informer.is_readable or (self.watch.optional and informer.is_absent)

    def wake_model(self, model: type[Any] | None) -> type[Object] | None:
        """Without the body there is no telling what changed, so every change counts."""
        return None if (self.watch.metadata_only or self.watch.lazy) and model is not Presence else model


class BoundWatches:
    def __init__(self, access: ClusterAccess, cache: Cache, start: Callable[[Informer], None] | None = None) -> None:
        """Another cluster's informers are started when they are first read, by `start`."""
        self.access = access
        self.cache = cache
        self.start = start
        self.all = [BoundWatch.bind(resolved, cache) for resolved in access.watches]
        self._by_kind: dict[tuple[str, str], list[BoundWatch]] = {}
        for bound in self.all:
            for api_version in {bound.kind.api_version, *bound.api_versions}:
                self._by_kind.setdefault((api_version, bound.kind.name), []).append(bound)
        self._by_model: dict[type[Object], list[BoundWatch]] = {}

    @property
    def is_remote(self) -> bool:
        return self.start is not None

    def for_read(
        self, model: type[Any], namespace: str | None, selector: Selector | None = None, index: str = ""
    ) -> list[BoundWatch]:
        """One entry that has all the objects or, if each has a selector, all those entries together."""
        candidates = self._candidates(model)
        if len(candidates) == 1 and candidates[0].answers(namespace, selector, index):
            return candidates
        if able := [bound for bound in candidates if bound.answers(namespace, selector, index)]:
            alike = [bound for bound in able if bound.watch.metadata_only == able[0].watch.metadata_only]
            whole = (b for b in alike if not b.selector and (namespace is not None or b.watch.namespace is None))
            return [*whole][:1] or alike
        name, place = model.__name__, "remote_kinds" if self.is_remote else "reads"
        if not candidates:
            problem, cure = f"reads {name}", f"add {name} to its {place}"
        elif index and not any(index in bound.indexers for bound in candidates):
            problem, cure = (
                f"looks up {name} by {index!r}",
                f"add Watch({name}, indexes={{{index!r}: …}}) to its {place}",
            )
        else:
            if any(bound.watch.namespace is None for bound in candidates):
                self.access.require_within_limit(namespace or "", f"read {name}")
            watched = "; ".join(str(spec) for bound in candidates for spec in bound.specs.values())
            problem = f"reads {name} in {namespace or 'all namespaces'}" + (f" with {selector}" if selector else "")
            cure = f"only {watched} is watched, so widen that entry in its {place}"
        raise ConfigError(f"{self.access.owner} {problem}, which it has not declared: {cure}")

    def for_write(self, kind: Kind, namespace: str) -> list[tuple[BoundWatch, Informer]]:
        """The informers that may hold an object that is written."""
        return [(bound, informer) for bound in self.of_kind(kind) if (informer := bound.informer_for(namespace))]

    def of_kind(self, kind: Kind) -> Sequence[BoundWatch]:
        return self._by_kind.get((kind.api_version, kind.name), ())

    def place_of(self, kind: Kind) -> tuple[int, str, str]:
        return id(self), kind.group, kind.name

    def as_served(self, kind: Kind, namespace: str) -> Kind:
        """In the version that is watched, which under `Watch(versions=)` need not be the model's."""
        for bound, informer in self.for_write(kind, namespace):
            if bound.watch.versions and (collection := informer.reflector.collection):
                return replace(kind, api_version=collection.resource.api_version)
        return kind

    def _candidates(self, model: type[Any]) -> list[BoundWatch]:
        if model not in self._by_model:
            found = self.of_kind(kind_of(model))
            exact = [bound for bound in found if bound.watch.kind is model]
            others = [s for s in found if s.watch.kind is not model and not s.watch.metadata_only]
            # An entry that shows whole objects, all of them, goes before a narrower one.
            self._by_model[model] = sorted(exact, key=_narrowness) + sorted(others, key=_narrowness)
        return self._by_model[model]


def _narrowness(bound: BoundWatch) -> tuple[bool, bool, bool]:
    return bound.watch.metadata_only, bool(bound.selector), bound.watch.lazy


def _agrees(asked: Selector, watched: Selector) -> bool:
    """Whether the read asks for no value of a label that the watch leaves out."""
    keys = {requirement.key for requirement in asked.requirements}
    return asked.within(Selector(tuple(requirement for requirement in watched.requirements if requirement.key in keys)))
