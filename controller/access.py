"""What a reconciler's declarations come to: the watches that it needs, and what it may do.

The informers, the checks in `Context` and the generated RBAC all come from here, so they cannot disagree.
"""

import inspect
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from trimtab.controller.declarations import Declaration, Grant, Watch
from trimtab.controller.outcomes import seconds
from trimtab.controller.reconciler import Reconciler, reconciled_model
from trimtab.informers.indexes import FieldIndexer
from trimtab.informers.reflector import WatchSpec
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.resources import Kind, Object, Resource, kind_of
from trimtab.kubeapi.selectors import Selector, SelectorError
from trimtab.kubeapi.stored import Projection

_READ_VERBS = ("get", "list", "watch")
_WRITE_VERBS = ("create", "patch", "delete")
_DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_NAME = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_]{0,61}[A-Za-z0-9])?")
_EVENT = Kind("v1", "Event", "events")


class Permission(NamedTuple):
    group: str
    kind: str
    subresource: str
    verb: str
    namespace: str  # empty for all


@dataclass(frozen=True)
class View:
    """A Watch entry, resolved."""

    watch: Watch
    kind: Kind
    specs: dict[str, WatchSpec]  # by namespace, or under "" for all
    selector: Selector
    indexers: dict[str, FieldIndexer]

    @property
    def api_versions(self) -> tuple[str, ...]:
        return next(iter(self.specs.values())).api_versions


class Access:
    """For one cluster."""

    def __init__(self, owner: str, namespaces: Sequence[str] = ()) -> None:
        self.owner = owner
        self.views: list[View] = []
        self.permissions: dict[Permission, str] = {}  # each with the kind's plural
        self.models: list[type[Object]] = []
        self._namespaces = tuple(namespaces)
        self._kinds: dict[tuple[str, str], Kind] = {}

    def allows(self, kind: Kind, verb: str, namespace: str, subresource: str = "") -> bool:
        return any(
            (kind.group, kind.name, subresource, granted, scope) in self.permissions
            for scope in ("", namespace)
            for granted in (verb, "*")
        )

    def declared_kind(self, kind: Kind) -> Kind:
        """A plain dict does not know its scope, but the model that was declared for its kind does."""
        declared = self._kinds.get((kind.group, kind.name), kind)
        return kind if declared.namespaced == kind.namespaced else replace(kind, namespaced=declared.namespaced)

    def declare(self, entries: Iterable[Declaration], default_verbs: Sequence[str]) -> None:
        if isinstance(entries, type | Watch | Grant):
            raise ConfigError(f"{self.owner}: reads and writes are tuples; add a comma after a single entry")
        for entry in entries:
            if isinstance(entry, Grant):
                self.models.append(entry.kind)
                self.grant(kind_of(entry.kind), entry.verbs, entry.namespace, entry.subresource)
            else:
                self.views.append(self.view(entry if isinstance(entry, Watch) else Watch(entry), default_verbs))

    def view(self, watch: Watch, default_verbs: Sequence[str]) -> View:
        kind = kind_of(watch.kind)
        self.models.append(watch.kind)
        self.grant(kind, _READ_VERBS, watch.namespace)
        self.grant(kind, default_verbs if watch.verbs is None else watch.verbs, watch.namespace)
        selector = Selector.of(watch.selector)
        prefix = f"{kind.group}/" if kind.group else ""
        api_versions = tuple(
            prefix + version.removeprefix(prefix) for version in _many(watch.versions) or [kind.version]
        )
        projection = Projection(watch.metadata_only or watch.lazy, watch.managed_fields)
        specs = {
            namespace: WatchSpec(kind.name, api_versions, kind.namespaced, namespace, selector, projection)
            for namespace in self._scopes(kind, watch.namespace)
        }
        indexers = {name: FieldIndexer(name, watch.kind, function) for name, function in watch.indexes.items()}
        return View(watch, kind, specs, selector, indexers)

    def grant(
        self, kind: Kind, verbs: Sequence[str], namespace: str | Sequence[str] | None, subresource: str = ""
    ) -> None:
        self._kinds[kind.group, kind.name] = kind
        for scope in self._scopes(kind, namespace):
            for verb in _many(verbs):
                self.permissions[Permission(kind.group, kind.name, subresource, verb, scope)] = kind.plural

    def _scopes(self, kind: Kind, namespace: str | Sequence[str] | None) -> Sequence[str]:
        named = _many(namespace or ())
        if named and not kind.namespaced:
            raise ConfigError(f"{self.owner}: {kind.name} is cluster-scoped, so remove the namespace from its entry")
        for name in (*named, *self._namespaces):
            if not _DNS_LABEL.fullmatch(name):
                raise ConfigError(f"{name!r} is not a namespace's name: use lower-case letters, digits and '-'")
        return (named or self._namespaces or ("",)) if kind.namespaced else ("",)


def _many(value: str | Sequence[str]) -> Sequence[str]:
    return (value,) if isinstance(value, str) else value


class Declared:
    """All that one reconciler declares, checked. `namespaces` and `shard` are the manager's restrictions."""

    def __init__(
        self, reconciler: Reconciler[Any], namespaces: Sequence[str] = (), shard: Selector | None = None
    ) -> None:
        self.name = reconciler.name
        self.model = reconciled_model(type(reconciler))
        self.local = Access(self.name, namespaces)
        self.remote = Access(self.name)
        for problem in _problems(reconciler, self.model):
            raise ConfigError(f"{type(reconciler).__name__}: {problem}")
        try:
            self.kind = kind_of(self.model)
            self.local.declare(reconciler.reads, ())
            self.local.declare(reconciler.writes, _WRITE_VERBS)
            self.remote.declare(reconciler.remote_kinds, _WRITE_VERBS)
            self.primary = self._declare_primary(reconciler, shard)
        except (TypeError, SelectorError) as error:
            raise ConfigError(f"{self.name}: {error}") from None

    def _declare_primary(self, reconciler: Reconciler[Any], shard: Selector | None) -> View:
        watch, kind, access = reconciler.watch or Watch(self.model), self.kind, self.local
        selector = Selector.of(watch.selector) & Selector.of(reconciler.selector) & Selector.of(shard)
        creates = any(permission.verb == "create" for permission in access.permissions)
        primary = access.view(replace(watch, selector=selector), ("patch",))
        if not selector:  # a shard is no view of the kind: reading it would silently miss the other shards' objects
            access.views.append(primary)
        if reconciler.finalizer or reconciler.obsolete_finalizers:
            access.grant(kind, ("patch",), watch.namespace)
        if has_status(self.model):
            access.grant(kind, ("patch",), watch.namespace, "status")
        if creates and watch.verbs is None:
            access.grant(kind, ("update",), watch.namespace, "finalizers")  # for blockOwnerDeletion, as on OpenShift
        if reconciler.emits_events:
            access.grant(_EVENT, ("create", "patch"), watch.namespace if kind.namespaced else "default")
        return primary


def has_status(model: type[Object]) -> bool:
    return not issubclass(model, Resource) or "status" in model.__struct_fields__


def _problems(reconciler: Reconciler[Any], model: type[Object]) -> Iterator[str]:
    if not _NAME.fullmatch(reconciler.name):
        yield f"its name {reconciler.name!r} must be at most 63 letters, digits, '-' and '_'"
    if not inspect.iscoroutinefunction(reconciler.reconcile):
        yield "reconcile must be `async def`"
    if reconciler.concurrency < 1 or not seconds(reconciler.timeout):
        yield "concurrency and timeout must be above zero"
    if reconciler.watch and (reconciler.watch.kind is not model or reconciler.watch.lazy or reconciler.watch.optional):
        yield f"watch must be Watch({model.__name__}, …), and neither lazy nor optional"
    if type(reconciler).finalize is not Reconciler.finalize and not reconciler.finalizer:
        yield 'finalize is never called without a finalizer: add finalizer = "example.com/name"'
    if reconciler.finalizer and "/" not in reconciler.finalizer:
        yield f"the finalizer {reconciler.finalizer!r} needs a domain, as in example.com/name"
