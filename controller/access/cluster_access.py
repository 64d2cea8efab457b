"""What a reconciler's declarations come to: the watches that it needs, and what it may do.

The informers, the checks in `Context` and the generated RBAC all come from here, so they cannot disagree.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import msgspec

from trimtab.controller.declarations import Declaration, Grant, Watch
from trimtab.informers.indexes import FieldIndexer
from trimtab.informers.spec import WatchSpec
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.resources import Kind, Object, Resource, kind_named, kind_of
from trimtab.kubeapi.selectors import Selector
from trimtab.kubeapi.stored import Projection

_READ_VERBS = ("get", "list", "watch")
WRITE_VERBS = ("create", "patch", "delete")
_DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_NAME = re.compile(r"[^*/%\x00-\x1f]+")
EVENT = Kind("v1", "Event", "events")


class Permission(NamedTuple):
    group: str
    kind: str
    subresource: str
    verb: str
    namespace: str  # empty for all
    name: str = ""  # likewise


@dataclass(frozen=True)
class ResolvedWatch:
    """A Watch entry, resolved."""

    watch: Watch
    kind: Kind
    specs: dict[str, WatchSpec]  # by namespace, or under "" for all
    selector: Selector
    indexers: dict[str, FieldIndexer]

    @property
    def api_versions(self) -> tuple[str, ...]:
        return next(iter(self.specs.values())).api_versions


class ClusterAccess:
    """For one cluster."""

    def __init__(self, owner: str, namespaces: Sequence[str] = ()) -> None:
        self.owner = owner
        self.watches: list[ResolvedWatch] = []
        self.permissions: dict[Permission, str] = {}  # each with the kind's plural
        self.models: list[type[Object]] = []
        self._namespaces = tuple(namespaces)
        self._kinds: dict[tuple[str, str], Kind] = {}

    def allows(self, kind: Kind, verb: str, namespace: str, subresource: str = "", name: str | None = None) -> bool:
        """As RBAC decides. A request with no `name` in its path, such as a POST, is allowed by no grant with names."""
        group, permissions = kind.group, self.permissions
        for scope in ("", namespace):
            for granted in (verb, "*"):
                for named in ("", name):
                    if (group, kind.name, subresource, granted, scope, named) in permissions:
                        return True
        return False

    def require_within_limit(self, namespace: str, action: str) -> None:
        """For what is not allowed, when the manager's `namespaces` may be the cause."""
        if namespace and self._namespaces and namespace not in self._namespaces:
            raise ConfigError(
                f"{self.owner} cannot {action} in the namespace {namespace}, since this manager is limited to "
                f"{', '.join(self._namespaces[:5])}. Add it to --namespace, or declare it with namespace=. The kube "
                "fixture limits a manager to the test's namespace, unless kube.start gets namespaces=[]"
            )

    def allows_event(self, namespace: str) -> bool:
        """On an object in that namespace, which is empty if it has none."""
        return self.allows(EVENT, "create", namespace or "default")

    def allows_blocking(self, api_version: str, kind: str, namespace: str, name: str) -> bool:
        """Whether a child of that owner may have `blockOwnerDeletion`, in a cluster that guards owner references."""
        return self.allows(kind_named(api_version, kind), "update", namespace, "finalizers", name)

    def granted(self, *verbs: str) -> list[tuple[Kind, Permission]]:
        """The permissions for any of these verbs on objects themselves."""
        found = (entry for entry in self.permissions if entry.verb in (*verbs, "*") and not entry.subresource)
        return [(self._kinds[entry.group, entry.kind], entry) for entry in found]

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
                self.grant(kind_of(entry.kind), entry.verbs, entry.namespace, entry.subresource, entry.names)
            else:
                self.watches.append(self.resolve(entry if isinstance(entry, Watch) else Watch(entry), default_verbs))

    def resolve(self, watch: Watch, default_verbs: Sequence[str]) -> ResolvedWatch:
        kind = kind_of(watch.kind)
        if watch.metadata_only and (required := _required_beyond_metadata(watch.kind)):
            raise ConfigError(
                f"{self.owner}: Watch({watch.kind.__name__}, metadata_only=True) caches no {required[0]}, which the "
                "model requires: give that field a default, watch a model without it, or use lazy=True"
            )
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
        return ResolvedWatch(watch, kind, specs, selector, indexers)

    def grant(
        self,
        kind: Kind,
        verbs: Sequence[str],
        namespace: str | Sequence[str] | None,
        subresource: str = "",
        names: str | Sequence[str] | None = None,
    ) -> None:
        self._kinds[kind.group, kind.name] = kind
        if (kind.group, kind.name, subresource) == ("", "Pod", "exec") and {"get", "create"} & set(_many(verbs)):
            verbs = [*_many(verbs), "get", "create"]  # a WebSocket is a GET, and newer servers ask for both
        for scope, verb, name in product(self._scopes(kind, namespace), _many(verbs), self._names(kind, names)):
            self.permissions[Permission(kind.group, kind.name, subresource, verb, scope, name)] = kind.plural

    def _names(self, kind: Kind, names: str | Sequence[str] | None) -> Sequence[str]:
        if names is None:
            return ("",)
        # To RBAC an empty list is every object, and a pattern is no object.
        if not (named := tuple(_many(names))) or not all(isinstance(n, str) and _NAME.fullmatch(n) for n in named):
            raise ConfigError(
                f"{self.owner}: the names in Grant({kind.name}, …) must be one or more exact names of objects, with no "
                "pattern or namespace. Leave names out to grant the verbs on all"
            )
        return named

    def _scopes(self, kind: Kind, namespace: str | Sequence[str] | None) -> Sequence[str]:
        named = _many(namespace or ())
        if named and not kind.namespaced:
            raise ConfigError(f"{self.owner}: {kind.name} is cluster-scoped, so remove the namespace from its entry")
        for name in (*named, *self._namespaces):
            if not _DNS_LABEL.fullmatch(name):
                raise ConfigError(f"{name!r} is not a namespace's name: use lower-case letters, digits and '-'")
        return (named or self._namespaces or ("",)) if kind.namespaced else ("",)


def _required_beyond_metadata(model: type[Object]) -> list[str]:
    fields = msgspec.structs.fields(model) if issubclass(model, Resource) else ()
    return [field.name for field in fields if field.required and field.name != "metadata"]


def _many(value: str | Sequence[str]) -> Sequence[str]:
    return (value,) if isinstance(value, str) else value
