"""All that one reconciler declares, checked and resolved."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from trimtab.controller.access.cluster_access import EVENT, WRITE_VERBS, ClusterAccess, Permission, ResolvedWatch
from trimtab.controller.access.mistakes import mistakes_in
from trimtab.controller.declarations import Watch
from trimtab.controller.manifests.readiness import ready_condition_of
from trimtab.controller.reconciler import BY_MODEL, Reconciler, reconciled_model
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.resources import Kind, Object, Resource, kind_of
from trimtab.kubeapi.selectors import Selector, SelectorError

CLAIM_PREFIX = "selector.trimtab.dev/"


class ReconcilerAccess:
    """All that one reconciler declares, checked. `namespaces` and `shard` are the manager's restrictions."""

    def __init__(
        self, reconciler: Reconciler[Any], namespaces: Sequence[str] = (), shard: Selector | None = None
    ) -> None:
        self.name = reconciler.name
        self.model = reconciled_model(type(reconciler))
        self.local = ClusterAccess(self.name, namespaces)
        self.remote = ClusterAccess(self.name)
        for problem in mistakes_in(reconciler, self.model):
            raise ConfigError(f"{type(reconciler).__name__}: {problem}")
        self.field_managers = (self.name, *reconciler.obsolete_field_managers)
        self.finalizer = reconciler.finalizer
        self.finalizers = frozenset(filter(None, (reconciler.finalizer, *reconciler.obsolete_finalizers)))
        self.claim_annotation = CLAIM_PREFIX + self.name
        self.claim = ""  # the reconciler's own selector, which tells its instances apart
        self.leavers: ResolvedWatch | None = None
        try:
            self.kind = kind_of(self.model)
            self.ready_condition = _ready_condition(reconciler, self.model)
            self.local.declare(reconciler.reads, ())
            self.local.declare(reconciler.writes, WRITE_VERBS)
            self.remote.declare(reconciler.remote_kinds, WRITE_VERBS)
            created, written = self.local.granted("create"), self.local.granted("create", "patch", "update")
            self.primary = self._declare_primary(reconciler, shard)
            if created and not self.primary.watch.verbs:
                self._grant_ownership(created)
            if reconciler.emits_events:
                self._grant_events(written)
        except (TypeError, SelectorError) as error:
            raise ConfigError(f"{self.name}: {error}") from None

    def _declare_primary(self, reconciler: Reconciler[Any], shard: Selector | None) -> ResolvedWatch:
        watch, kind, access = reconciler.watch or Watch(self.model), self.kind, self.local
        own = Selector.of(watch.selector) & Selector.of(reconciler.selector)
        selector, self.claim = own & Selector.of(shard), str(own)
        if own and reconciler.finalizer:
            outside = replace(watch, selector=shard, metadata_only=False, lazy=True, indexes={})
            self.leavers = access.resolve(outside, ("patch",))
        primary = access.resolve(replace(watch, selector=selector), ("patch",))
        if not selector:  # a shard is no view of the kind: reading it would silently miss the other shards' objects
            access.watches.append(primary)
        if reconciler.finalizer or reconciler.obsolete_finalizers:
            access.grant(kind, ("patch",), watch.namespace)
        if has_status(self.model):
            access.grant(kind, ("patch",), watch.namespace, "status")
        return primary

    def _grant_ownership(self, created: Iterable[tuple[Kind, Permission]]) -> None:
        """For `blockOwnerDeletion`, as on OpenShift: the reconciled object, and each child, may own children."""
        self.local.grant(self.kind, ("update",), self.primary.watch.namespace, "finalizers")
        for kind, entry in created:
            self.local.grant(kind, ("update",), entry.namespace, "finalizers", entry.name or None)

    def _grant_events(self, written: Iterable[tuple[Kind, Permission]]) -> None:
        """Wherever it reconciles or writes. The Events of an object with no namespace go to `default`."""
        places = [(self.kind, self.primary.watch.namespace), *((kind, entry.namespace) for kind, entry in written)]
        for kind, namespace in places:
            if not self.local.allows(EVENT, "patch", "") or not self.local.allows(EVENT, "create", ""):
                self.local.grant(EVENT, ("create", "patch"), namespace if kind.namespaced else "default")


def _ready_condition(reconciler: Reconciler[Any], model: type[Object]) -> str | None:
    return ready_condition_of(model, {}) if reconciler.ready_condition is BY_MODEL else reconciler.ready_condition


def ready_conditions_of(declared: Iterable[ReconcilerAccess]) -> dict[type[Object], str | None]:
    """For the CRDs. Of several reconcilers for one kind, the first that keeps a condition decides."""
    chosen: dict[type[Object], str | None] = {}
    for entry in declared:
        chosen[entry.model] = chosen.get(entry.model) or entry.ready_condition
    return chosen


def has_status(model: type[Object]) -> bool:
    return not issubclass(model, Resource) or "status" in model.__struct_fields__
