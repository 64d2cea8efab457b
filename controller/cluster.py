"""`Cluster`: a run's reads and writes in one cluster."""

import builtins
import functools
from collections.abc import Coroutine
from enum import Enum
from typing import Any, NamedTuple

from trimtab.controller.access.bound_watches import BoundWatch, BoundWatches
from trimtab.controller.access.remote import Remote, RemoteClusters
from trimtab.controller.children.applying import Applier
from trimtab.controller.children.claims import Claim
from trimtab.controller.children.creating import create_child
from trimtab.controller.children.deleting import delete_by_name, prune
from trimtab.controller.children.family import Family
from trimtab.controller.children.marks import Holder, belongs_to, with_mark, with_reference, without_marks
from trimtab.controller.children.waiting import require_ready
from trimtab.controller.observe.events import EventRecorder, Subject
from trimtab.controller.outcomes import CacheMiss
from trimtab.controller.run import reading
from trimtab.controller.run.run import Run
from trimtab.controller.run.run_link import RunLink
from trimtab.controller.shared import Shared
from trimtab.informers.tracking import STATE
from trimtab.kubeapi.client import ALL_NAMESPACES, Client, ManifestT, Propagation, WritableT
from trimtab.kubeapi.codec import Json, document_of, to_manifest
from trimtab.kubeapi.connection import Connection, model_of
from trimtab.kubeapi.deleting import delete
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.official_models import Writable, like, own
from trimtab.kubeapi.resources import Key, Kind, Object, ObjectT, Resource, key_of, kind_of
from trimtab.kubeapi.selectors import EVERYTHING, SelectorLike, selector_to_list
from trimtab.kubeapi.updates import applied_content
from trimtab.kubeapi.updating import update
from trimtab.kubeapi.writes import Manifest


class _Default(Enum):
    THIS_OBJECT = "the reconciled object"


class Surroundings(NamedTuple):
    """What is the same for all the runs of one controller."""

    own_kind: Kind
    field_managers: tuple[str, ...]  # the reconciler's name first
    has_finalizer: bool
    primary: BoundWatch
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
    def _family(self) -> Family:
        around, connection = self._surroundings, self._connection
        home = around.shared.cache.connection.branch(lane=around.field_managers[0])
        managers = around.field_managers
        return Family(self._run, self._subject(None), managers, self._watches, connection, around.primary, home)

    @functools.cached_property
    def api(self) -> Client:
        """The uncached client. Its reads wake nobody, and declarations do not restrict it, but RBAC does."""
        return Client(self._connection)

    async def get(self, model: type[ObjectT], name: str, *, namespace: str | None = None) -> ObjectT:
        """From the cache. Raises NotFound, which, if it is not caught, blocks the object until the other appears."""
        found = await self.find(model, name, namespace=namespace)
        if found is None:
            kind = kind_of(model)
            key = Key(self._namespace(kind, namespace), name)
            selector = " or ".join(str(bound.selector) for bound in self._watches.for_read(model, key.namespace))
            raise CacheMiss(f"{kind.name} {key} does not exist" + (f" with labels {selector}" if selector else ""))
        return found

    async def find(self, model: type[ObjectT], name: str, *, namespace: str | None = None) -> ObjectT | None:
        """Like `get`, but None if the object does not exist. Its appearance wakes the reconciled object too."""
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
        """Sorted by name. `index` is a name and a value; `owned` keeps the reconciled object's children.

        Without `labels` it lists all; `labels=None` is an absent selector, which matches nothing.
        An object that does not fit the model raises DecodeError, unless `skip_invalid` is set. With `index`, so does
        any such object in the namespace, since it might have matched. `owned` looks in all watched namespaces.
        """
        self._run.require_live()
        everywhere = namespace is ALL_NAMESPACES or (owned and namespace is None)
        scope = "" if everywhere else self._namespace(kind_of(model), namespace)
        if (selector := selector_to_list(labels)) is None:
            return []
        run, watches = self._run, self._watches
        if not owned:
            return await reading.select(run, watches, model, scope, selector, index, None, skip_invalid)
        is_child = functools.partial(belongs_to, uid=run.stored.uid, managers=self._surroundings.field_managers)
        return await reading.select(run, watches, model, scope, selector, index, is_child, skip_invalid)

    async def update(self, obj: ManifestT, *, dry_run: bool = False) -> ManifestT:
        """Send what changed since the object was read, if it is still at that version, and bring it up to date.

        Edits to the status stay pending. A dry run leaves `obj` alone and returns what the server would store.
        """
        await self._require(obj, "patch")
        is_own = _uid_of(obj) == self._run.stored.uid  # whose status is saved when the run ends
        return await update(self._connection, obj, dry_run=dry_run, hold_status=is_own)

    def apply(
        self,
        obj: WritableT,
        *,
        owner: Writable | _Default | None = _Default.THIS_OBJECT,
        adopt: bool = False,
        track: bool = False,
    ) -> Coroutine[Any, Any, WritableT]:
        """Make a child what a newly built model or dict says, by server-side apply, and return it. Await it.

        It raises Blocked if the object exists and is not this owner's.

        Args:
            owner: By default the reconciled object. With `None` the child outlives it, and other objects that apply
                the same content share it.
            adopt: Take over an existing object that no living object controls. Off by default.
            track: For a child in another namespace, scope or cluster, where an owner reference is illegal. It gets a
                label in place of one, and is deleted after `finalize`. Off by default.
        """
        # Noted at the call and not at the first step, so that `prune` knows of a task that has yet to start.
        self._run.unfinished_applies[ticket := object()] = _described(obj)
        return self._apply(obj, owner, adopt, track, ticket)

    async def _apply(
        self, given: WritableT, owner: Writable | _Default | None, adopt: bool, track: bool, ticket: object
    ) -> WritableT:
        unfinished = self._run.unfinished_applies
        try:
            kind = await self._require(obj := own(given), "create", "patch")
            body, claim = self._new_child(obj, applied_content(obj), kind, owner, adopt=adopt, track=track)
            if not body["metadata"].get("name"):
                raise ValueError(f"a {kind.name} needs metadata.name to be applied; with generateName, use ctx.create")
            applied = await Applier(self._family, kind, model_of(obj), body, claim).apply()
        except BaseException:
            unfinished[unfinished[ticket]] = unfinished[ticket]  # until the same child is applied with success
            del unfinished[ticket]
            raise
        unfinished.pop(unfinished.pop(ticket), None)
        return like(given, applied)

    async def create(self, obj: WritableT, *, owner: Writable | _Default | None = _Default.THIS_OBJECT) -> WritableT:
        """Make an object once, as with `generateName`. `prune` leaves it alone. `owner` is as for `apply`."""
        kind = await self._require(manifest := own(obj), "create")
        body, claim = self._new_child(manifest, to_manifest(manifest), kind, owner)
        return like(obj, await create_child(self._family, kind, model_of(manifest), body, claim))

    async def delete(self, obj: Writable, *, propagation: Propagation = "Background") -> bool:
        """Delete an object, and say whether it was there to delete. Its own children go too, in the background.

        One that was read is deleted only at that version: if it has changed, this raises Conflict and the run is
        repeated. One that is newly built stands for the reconciled object's child of that name, and for nobody else's.
        """
        kind = await self._require(obj := own(obj), "delete")
        if not _uid_of(obj):
            key = key_of(obj)
            key = key._replace(namespace=self._namespace(kind, key.namespace))
            return await delete_by_name(self._family, kind, key, propagation)
        document = document_of(obj)
        version = (document.content if document else to_manifest(obj))["metadata"].get("resourceVersion", "")
        return await delete(self._connection, await self._connection.prepare("delete", obj), propagation, version)

    async def prune(self, *kinds: type[Object]) -> None:
        """Delete the children of these kinds that earlier runs applied, and this one has not applied or read by name.

        It leaves what another reconciler applied, what `create` made, and what was applied with another `owner`.
        It raises RuntimeError after an apply of this run that has failed or is still in flight.
        """
        self._run.require_live()
        if not kinds:
            raise TypeError("prune needs the kinds to look at, as in ctx.prune(ConfigMap)")
        if unfinished := list(self._run.unfinished_applies.values()):
            raise RuntimeError(
                f"the apply of {unfinished[0]} has failed or is still in flight, so prune cannot tell what is wanted: "
                "await every apply first, and let its error end the run"
            )
        await prune(self._family, [self._watches.access.declared_kind(kind_of(kind)) for kind in kinds])

    def require_ready(self, *objects: Writable) -> None:
        """Return if `health_of` finds them all Current. Otherwise the run ends here, and runs again when they change.

        One that has Failed blocks the reconciled object.
        """
        self._run.require_live()
        clusters = [self._surroundings.watches, *self._run.clusters]
        require_ready(self._run, clusters, map(own, objects), self._surroundings.shared.clock.now())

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
                access.require_within_limit(namespace, f"{verb} {kind.name} {key}")
                raise ConfigError(
                    f"{access.owner} has not declared that it may {verb} {kind.name} {key}: "
                    f"add {entry} to its {'remote_kinds' if self._watches.is_remote else 'writes'}, "
                    "or widen that entry's verbs, namespace or names"
                )
        if self._remote:
            await self._remote.share.admit(self._run)  # before discovery, which can wait on that server too
        for bound, informer in self._watches.for_write(kind, namespace):
            if informer.is_absent and bound.watch.optional:  # the write will fail, and the CRD may come
                self._run.state.subscribe(informer.subscribers, STATE)
        return kind if document_of(obj) else self._watches.as_served(kind, namespace)

    def _new_child(
        self,
        obj: Manifest,
        body: Json,
        kind: Kind,
        owner: Writable | _Default | None,
        *,
        adopt: bool = False,
        track: bool = False,
    ) -> tuple[Json, Claim]:
        metadata = without_marks(dict(body.get("metadata") or {}))
        if metadata.get("resourceVersion") or metadata.get("uid"):
            raise ValueError(f"{kind.name} {key_of(obj)} was read from the cluster: build a new one, or use ctx.update")
        if namespace := self._namespace(kind, metadata.pop("namespace", None)):
            metadata["namespace"] = namespace
        body = {**body, "apiVersion": kind.api_version, "metadata": metadata}
        parent, is_deleting = self._family.parent, self._run.is_deleting
        if track:
            self._require_trackable(kind, body, owner)
            body["metadata"] = with_mark(metadata, Holder(parent, "tracked"))
            return body, Claim(parent, "tracked", adopt, is_deleting)
        if owner is None:
            return body, Claim(parent, "shared", adopt, is_deleting)
        subject = parent if isinstance(owner, _Default) else self._subject(own(owner))
        if subject.namespace not in ("", namespace) or (self._watches.is_remote and subject.uid == parent.uid):
            raise ValueError(
                f"{subject.kind} {Key(subject.namespace, subject.name)} cannot own {kind.name} {key_of(body)} "
                "in another namespace, scope or cluster: apply it with track=True, or pass owner=None to let it stay"
            )
        if subject.uid != parent.uid and not isinstance(owner, _Default):
            is_deleting = "deletionTimestamp" in to_manifest(own(owner))["metadata"]
        may_block = self._watches.is_remote or self._watches.access.allows_blocking(*subject[:4])
        body["metadata"] = with_reference(metadata, subject, blocking=may_block)
        return body, Claim(subject, "reference", adopt, is_deleting)

    def _require_trackable(self, kind: Kind, body: Json, owner: Writable | _Default | None) -> None:
        name, key, state = self._watches.access.owner, key_of(body), self._run.state
        if not isinstance(owner, _Default):
            raise ValueError(f"{kind.name} {key} is tracked for the reconciled object: leave out owner")
        if not self._surroundings.has_finalizer:
            raise ConfigError(
                f"{name} applies {kind.name} {key} with track=True, which needs a finalizer to delete it by: "
                'add finalizer = "example.com/name"'
            )
        is_watched = self._family.would_cache(kind, key.namespace, body["metadata"].get("labels") or {})
        if not (is_watched and self._watches.access.allows(kind, "delete", key.namespace)):
            raise ConfigError(
                f"{name} applies {kind.name} {key} with track=True, so it must watch it and may delete it: "
                "declare the kind with no Grant or narrower verbs, and give the child the labels that its Watch selects"
            )
        if (place := self._watches.place_of(kind)) not in state.tracked:
            state.tracked += (place,)

    def _subject(self, obj: Manifest | None) -> Subject:
        if obj is None:
            stored, kind = self._run.stored, self._own_kind
            informer = self._surroundings.primary.informer_for(stored.namespace)
            collection = informer and informer.reflector.collection
            api_version = collection.resource.api_version if collection else kind.api_version
            return Subject(api_version, kind.name, stored.namespace, stored.name, stored.uid)
        kind, document = kind_of(obj), document_of(obj)
        if not (uid := _uid_of(obj)):
            raise ValueError(f"{kind.name} {key_of(obj)} has no uid: use the object that a read or a write returned")
        api_version = document.content.get("apiVersion", kind.api_version) if document else kind.api_version
        return Subject(api_version, kind.name, *key_of(obj), uid)


def _uid_of(obj: Manifest) -> str:
    return obj.metadata.uid if isinstance(obj, Resource) else (obj.get("metadata") or {}).get("uid", "")


def _described(obj: Writable) -> str:
    try:
        return f"{kind_of(manifest := own(obj)).name} {key_of(manifest)}"
    except (TypeError, ValueError):  # which the apply itself will report
        return "an object"


def family_of(cluster: Cluster) -> Family:
    return cluster._family


def connection_of(cluster: Cluster) -> Connection:
    """For the runtime's own writes in a run."""
    return cluster._connection
