"""`Cluster`: a run's reads and writes in one cluster."""

import builtins
import functools
from enum import Enum
from typing import Any, NamedTuple, cast

from trimtab.controller.access.bound_watches import BoundWatches
from trimtab.controller.access.remote import Remote, RemoteClusters
from trimtab.controller.observe.events import EventRecorder, Subject
from trimtab.controller.outcomes import CacheMiss
from trimtab.controller.run import reading
from trimtab.controller.run.applying import Applier
from trimtab.controller.run.run import Run
from trimtab.controller.run.run_link import RunLink
from trimtab.controller.shared import Shared
from trimtab.kubeapi.client import ALL_NAMESPACES, Client, ManifestT, Propagation
from trimtab.kubeapi.codec import to_manifest
from trimtab.kubeapi.connection import Connection, model_of
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.resources import Key, Kind, Object, ObjectT, Resource, key_of, kind_of
from trimtab.kubeapi.selectors import EVERYTHING, SelectorLike, selector_to_list
from trimtab.kubeapi.writes import Manifest


class _Default(Enum):
    THIS_OBJECT = "the reconciled object"


class Surroundings(NamedTuple):
    """What is the same for all the runs of one controller."""

    own_kind: Kind
    watches: BoundWatches
    remotes: RemoteClusters
    events: EventRecorder | None
    shared: Shared


class Cluster:
    """Cached reads and tracked writes in one cluster. A namespace that is not given is the reconciled object's.

    Once its run has ended, whatever reads or writes through it raises RuntimeError.
    """

    def __init__(self, run: Run, surroundings: Surroundings, remote: Remote | None = None) -> None:
        self._run = run
        self._surroundings = surroundings
        self._remote = remote
        self._watches = remote.watches if remote else surroundings.watches
        self._own_kind = surroundings.own_kind

    @functools.cached_property
    def _connection(self) -> Connection:
        run, name = self._run, self._run.record.controller
        link = RunLink(run, self._watches, self._surroundings.shared.pacer)
        return self._watches.cache.connection.branch(
            link, lane=name, field_manager=name, namespace=run.stored.namespace
        )

    @functools.cached_property
    def api(self) -> Client:
        """The uncached client. Its reads wake nobody, and declarations do not restrict it, but RBAC does."""
        return Client(self._connection)

    async def get(self, model: type[ObjectT], name: str, *, namespace: str | None = None) -> ObjectT:
        """Raises NotFound. If that is not caught, the object is blocked until what it asked for appears."""
        found = await self.find(model, name, namespace=namespace)
        if found is None:
            kind = kind_of(model)
            key = Key(self._namespace(kind, namespace), name)
            selector = " or ".join(str(bound.selector) for bound in self._watches.for_read(model, key.namespace))
            raise CacheMiss(f"{kind.name} {key} does not exist" + (f" with labels {selector}" if selector else ""))
        return found

    async def find(self, model: type[ObjectT], name: str, *, namespace: str | None = None) -> ObjectT | None:
        self._run.require_live()
        if namespace is ALL_NAMESPACES:
            raise ValueError("an object is read by name from one namespace: use ctx.list to look in all")
        return await reading.find(
            self._run, self._watches, model, Key(self._namespace(kind_of(model), namespace), name)
        )

    async def list(
        self,
        model: type[ObjectT],
        *,
        namespace: str | None = None,
        labels: SelectorLike | None = EVERYTHING,
        index: tuple[str, str] | None = None,
        owned: bool = False,
        skip_invalid: bool = False,
    ) -> builtins.list[ObjectT]:
        """Sorted by name. `index` is a name and a value; `owned` keeps what the reconciled object controls.

        Without `labels` it lists all; `labels=None` is an absent selector, which matches nothing.
        An object that does not fit the model raises DecodeError, unless `skip_invalid` is set.
        """
        self._run.require_live()
        everywhere = namespace is ALL_NAMESPACES or (owned and namespace is None and not self._run.stored.namespace)
        scope = "" if everywhere else self._namespace(kind_of(model), namespace)
        if (selector := selector_to_list(labels)) is None:
            return []
        return await reading.select(self._run, self._watches, model, scope, selector, index, owned, skip_invalid)

    async def update(self, obj: ManifestT, *, dry_run: bool = False) -> ManifestT:
        """Send what changed since the object was read, if it is still at that version, and bring it up to date.

        Edits to the status stay pending. A dry run leaves `obj` alone and returns what the server would store.
        """
        await self._require(obj, "patch")
        return await self.api.update(obj, dry_run=dry_run)

    async def apply(
        self, obj: ManifestT, *, owner: Object | _Default | None = _Default.THIS_OBJECT, adopt: bool = False
    ) -> ManifestT:
        """Make the object what a newly built model or dict says, by server-side apply, and return it.

        It raises Blocked if the object exists and is someone else's, unless `adopt` is set.
        """
        kind = await self._require(obj, "create", "patch")
        body, owner_uid = self._new_manifest(obj, kind, owner)
        if not body["metadata"].get("name"):
            raise ValueError(f"a {kind.name} needs metadata.name to be applied; with generateName, use ctx.create")
        applier = Applier(self._run, self._watches, self._connection, kind, model_of(obj), body)
        return cast(ManifestT, await applier.apply(owner_uid, adopt))

    async def create(self, obj: ManifestT, *, owner: Object | _Default | None = _Default.THIS_OBJECT) -> ManifestT:
        kind = await self._require(obj, "create")
        body, _ = self._new_manifest(obj, kind, owner)
        write = await self._connection.prepare("create", body)
        write.model = model_of(obj)
        return cast(ManifestT, (await self._connection.send(write, "POST", body)).stored().decode(write.model))

    async def delete(self, obj: Manifest, *, propagation: Propagation = "Background") -> bool:
        """Delete this very object, and no later one of its name. False if it is gone already."""
        await self._require(obj, "delete")
        return await self.api.delete(obj, propagation=propagation)

    def _namespace(self, kind: Kind, namespace: str | None) -> str:
        if not kind.namespaced:
            return ""
        if not (namespace := namespace or self._run.stored.namespace):
            raise ValueError(
                f"{kind.name} is namespaced and {self._own_kind.name} is not: "
                "name a namespace, or list in namespace=ALL_NAMESPACES"
            )
        return namespace

    async def _require(self, obj: Manifest, *verbs: str, subresource: str = "") -> Kind:
        self._run.require_live()
        access = self._watches.access
        kind = access.declared_kind(kind_of(obj))
        namespace = self._namespace(kind, key_of(obj).namespace)
        name = None if verbs == ("create",) else key_of(obj).name  # RBAC cannot narrow a POST to names
        for verb in verbs:
            if not access.allows(kind, verb, namespace, subresource, name):
                entry = f'Grant({kind.name}, ["{verb}"], subresource="{subresource}")' if subresource else kind.name
                key = Key(namespace, key_of(obj).name)
                raise ConfigError(
                    f"{access.owner} has not declared that it may {verb} {kind.name} {key}: "
                    f"add {entry} to its {'remote_kinds' if self._watches.is_remote else 'writes'}, "
                    "or widen that entry's verbs, namespace or names"
                )
        if self._remote:
            await self._remote.share.admit(self._run)  # before discovery, which can wait on that server too
        return kind

    def _new_manifest(
        self, obj: Manifest, kind: Kind, owner: Object | _Default | None
    ) -> tuple[dict[str, Any], str | None]:
        body = to_manifest(obj)
        metadata = body["metadata"] = dict(body.get("metadata") or {})
        if metadata.get("resourceVersion") or metadata.get("uid"):
            raise ValueError(f"{kind.name} {key_of(obj)} was read from the cluster: build a new one, or use ctx.update")
        if namespace := self._namespace(kind, metadata.pop("namespace", None)):
            metadata["namespace"] = namespace
        if owner is None:
            return body, None
        subject = self._subject(None if isinstance(owner, _Default) else owner)
        if subject.namespace not in ("", namespace) or (self._watches.is_remote and isinstance(owner, _Default)):
            raise ValueError(
                f"{subject.kind} {Key(subject.namespace, subject.name)} cannot own {kind.name} {key_of(body)} "
                "in another namespace, scope or cluster: pass owner=None, and clean up with a finalizer"
            )
        reference = {"apiVersion": subject.api_version, "kind": subject.kind, "name": subject.name, "uid": subject.uid}
        others = [entry for entry in metadata.get("ownerReferences") or () if entry.get("uid") != subject.uid]
        may_block = self._watches.is_remote or self._watches.access.allows_blocking(*subject[:4])
        blocking = {"blockOwnerDeletion": True} if may_block else {}
        metadata["ownerReferences"] = [*others, {**reference, "controller": True, **blocking}]
        return body, subject.uid

    def _subject(self, obj: Object | None) -> Subject:
        if obj is None:
            stored, kind = self._run.stored, self._own_kind
            return Subject(kind.api_version, kind.name, stored.namespace, stored.name, stored.uid)
        kind = kind_of(obj)
        uid = obj.metadata.uid if isinstance(obj, Resource) else obj.get("metadata", {}).get("uid", "")
        if not uid:
            raise ValueError(f"{kind.name} {key_of(obj)} has no uid: use the object that a read or a write returned")
        return Subject(kind.api_version, kind.name, *key_of(obj), uid)


def connection_of(cluster: Cluster) -> Connection:
    """For the runtime's own writes in a run."""
    return cluster._connection
