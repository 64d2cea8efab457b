"""Whether an apply may write a child: it must be ours or free, and the garbage collector must not be at work on it."""

import hashlib
from typing import NoReturn

import msgspec

from trimtab.controller.children.family import UNWATCHED_RETRY, Family
from trimtab.controller.children.marks import Holder, Tie, first_applier_of, owner_of
from trimtab.controller.observe.events import Subject
from trimtab.controller.outcomes import Blocked, Waiting
from trimtab.controller.run.object_state import ObjectState
from trimtab.informers.tracking import Presence, Topic
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.errors import Conflict, Forbidden, Invalid, KindNotServed, NotFound
from trimtab.kubeapi.managed_fields import SHARED_ANNOTATION
from trimtab.kubeapi.resources import API_VERSION, Key, Kind, Object
from trimtab.kubeapi.stored import Projection, Stored


class Claim(msgspec.Struct, frozen=True):
    """What the author has asked for."""

    owner: Subject  # for a shared child, the reconciled object
    tie: Tie
    adopt: bool
    owner_is_deleted: bool


class Terms(msgspec.Struct, frozen=True):
    """On which an existing object may be written."""

    at_this_version: bool = False
    share: Holder | None = None  # the sharing mark to send
    only_if_changed: bool = False  # it has no such mark yet, and must not be changed just to get one
    dead_owner: str = ""  # the uid of a controller reference that must go first
    hands_off: bool = False


class Claimant:
    def __init__(self, family: Family, kind: Kind, key: Key, model: type[Object], claim: Claim, sent: bytes) -> None:
        self._family, self._kind, self._key, self._model, self._claim, self._sent = (
            family,
            kind,
            key,
            model,
            claim,
            sent,
        )
        self._was_cached = False

    @property
    def new_share(self) -> Holder | None:
        parent = self._family.parent
        return Holder(parent, "shared", self._content_for(parent)) if self._claim.tie == "shared" else None

    async def require_room(self, *, was_there: bool) -> None:
        """Before a child is made. One that has vanished may be the first news of its owner's deletion."""
        claim, run = self._claim, self._family.run
        if claim.tie != "reference" or not (was_there or claim.owner_is_deleted):
            return
        if claim.owner.uid != run.stored.uid:
            is_unwanted = claim.owner_is_deleted
        elif run.is_finalizing:  # which may need a child of its own, such as a Job, once the collector is done
            is_unwanted = run.collector_is_at_work
        elif claim.owner_is_deleted:
            is_unwanted = run.state.is_collected = run.state.is_collected or was_there
        else:
            is_unwanted = was_there and await self._parent_is_deleted()
        if is_unwanted:
            self._family.depend_on(self._kind, self._key, self._model)
            raise Waiting("OwnerDeleted", f"{self._kind.name} {self._key} is not made while its owner is being deleted")

    async def terms_for(self, existing: Stored, *, is_known: bool) -> Terms:
        """`is_known` says that this process has applied this very object. Raises Blocked."""
        claim, parent, holder = self._claim, self._family.parent, owner_of(existing)
        self._was_cached = self._family.cached(self._kind, self._key) is not None
        ours = [applier for applier in existing.appliers if applier.manager in self._family.managers]
        is_our_tie = any(applier.holds_reference or applier.holds_mark for applier in ours)
        if holder and claim.tie != "shared" and holder.subject.uid == claim.owner.uid:
            if holder.tie == "reference" or is_our_tie:
                return Terms(at_this_version=claim.owner_is_deleted)
            if not claim.adopt:
                self._refuse(existing, "is another reconciler's child. Give ours another name")
            holder = None
        if holder and is_our_tie and holder.subject.uid == parent.uid:  # the author has changed how it is held
            return Terms(at_this_version=True, share=self.new_share)
        first = first_applier_of(existing) if ours else None
        is_free = holder is None and (first is None or first.subject.uid == parent.uid)
        if claim.tie == "shared":
            is_uncontrolled = not is_our_tie and (holder is None or holder.subject.uid == parent.uid)
            if is_uncontrolled and (is_known or ours or await self._was_written_by_us(existing)):
                return await self._terms_of_sharing(existing, first, is_known=is_known)
        elif is_free and (is_known or ours or claim.adopt) and await self._owner_is_deleted():
            return Terms(hands_off=True)  # the collector has set it free
        elif is_free and first:
            return Terms(at_this_version=True)
        return await self._terms_of_adoption(existing, holder or first, was_ours=bool(ours))

    async def _terms_of_sharing(self, existing: Stored, first: Holder | None, *, is_known: bool) -> Terms:
        if first is None:
            if not is_known and (earlier := self._differing_sharer(existing)):
                named = f"{self._family.parent.kind} {earlier.key}"
                self._family.run.look_again_within(UNWATCHED_RETRY)
                self._refuse(existing, f"has other content, which {named} applied first. Give each its own name")
            has_applied = any(applier.manager == self._family.managers[0] for applier in existing.appliers)
            return Terms(at_this_version=True, share=self.new_share, only_if_changed=has_applied)
        if first.subject.uid == self._family.parent.uid:
            return Terms(share=self.new_share)
        if first.content == self._content_for(first.subject):
            return Terms(at_this_version=True, share=first)
        if await self._is_living(first):
            self._refuse(
                existing,
                f"has other content, which {_named(first.subject)} applied first. Give each its own name or, if that "
                f"one no longer uses it, take off its annotation {SHARED_ANNOTATION}",
            )
        return Terms(at_this_version=True, share=self.new_share)

    def _differing_sharer(self, existing: Stored) -> ObjectState | None:
        """A child from 0.1.0 has no mark until it changes. Until then, only this process knows who has applied it."""
        watches = self._family.watches
        for _, informer in watches.for_write(self._kind, self._key.namespace):
            for reader in informer.subscribers.readers_of(Topic("name", *self._key)):
                if isinstance(reader, ObjectState) and reader.applied:
                    last = reader.applied.get((watches.place_of(self._kind), self._key))
                    if last and last.uid == existing.uid and last.sent != self._sent:
                        return reader
        return None

    async def _terms_of_adoption(self, existing: Stored, holder: Holder | None, *, was_ours: bool) -> Terms:
        if holder and (not self._claim.adopt or await self._is_living(holder)):
            cure = "" if self._claim.adopt else " or, if that one is gone, pass adopt=True"
            self._refuse(existing, f"is controlled by {_named(holder.subject)}. Use another name{cure}")
        if not self._claim.adopt:
            origin = "was left behind by an earlier owner" if was_ours else "was made by someone else"
            self._refuse(existing, f"{origin}. Use another name, or pass adopt=True to take it over")
        dead_owner = holder.subject.uid if holder and holder.tie == "reference" else ""
        return Terms(at_this_version=True, share=self.new_share, dead_owner=dead_owner)

    def _content_for(self, subject: Subject) -> str:
        return hashlib.blake2b(self._sent + subject.uid.encode(), digest_size=8).hexdigest()

    def _refuse(self, existing: Stored, problem: str) -> NoReturn:
        family = self._family
        family.depend_on(self._kind, self._key, self._model)
        cached = family.cached(self._kind, self._key)
        will_wake = cached and cached[0].version == existing.version
        message = f"{self._kind.name} {self._key} exists and {problem}"
        # It may have changed or gone in the cache while the server was asked, before this run had subscribed.
        retry_after = None if will_wake else 0 if self._was_cached else UNWATCHED_RETRY
        raise Blocked("NotOwned", message, retry_after=retry_after)

    async def _was_written_by_us(self, existing: Stored) -> bool:
        """As by `ctx.create`, or by a predecessor."""
        live = await self._family.live(self._kind, self._key)
        if live is None or live.uid != existing.uid:
            raise Conflict(f"{self._kind.name} {self._key} has been deleted since it was cached")
        entries = msgspec.json.decode(live.raw, type=Json)["metadata"].get("managedFields") or ()
        return any(entry.get("manager") in self._family.managers for entry in entries)

    async def _owner_is_deleted(self) -> bool:
        is_parent = self._claim.owner.uid == self._family.parent.uid
        return self._claim.owner_is_deleted or (is_parent and await self._parent_is_deleted())

    async def _parent_is_deleted(self) -> bool:
        """By the server's word: each kind has a watch of its own, so a child's news can overtake its owner's."""
        live = await self._fetch(self._family.parent, at_home=True)
        return live is None or "deletionTimestamp" in msgspec.json.decode(live.raw, type=Json)["metadata"]

    async def _is_living(self, holder: Holder) -> bool:
        """One that cannot be looked up counts as living. If so, the run is woken when that may have changed."""
        family, subject = self._family, holder.subject
        informer = family.primary.informer_for(subject.namespace)
        if informer and (cached := informer.store.get(subject.namespace, subject.name)) and cached.uid == subject.uid:
            family.run.state.subscribe(informer.subscribers, Topic("name", subject.namespace, subject.name), Presence)
            return True
        try:
            is_living = await self._fetch(subject, at_home=holder.tie != "reference") is not None
        except (Forbidden, Invalid, KindNotServed):
            is_living = True
        if is_living:
            family.run.look_again_within(UNWATCHED_RETRY)
        return is_living

    async def _fetch(self, subject: Subject, *, at_home: bool) -> Stored | None:
        connection = self._family.home if at_home else self._family.connection
        if not API_VERSION.fullmatch(subject.api_version):
            raise KindNotServed(f"{_named(subject)} has no API version")
        try:
            resource = await connection.discovery.resolve(subject.api_version, subject.kind)
        except KindNotServed:
            versions = await connection.discovery.versions_of(subject.api_version.rpartition("/")[0], subject.kind)
            if not versions:
                return None
            resource = await connection.discovery.resolve(versions[0], subject.kind)
        try:
            live = await connection.get(resource, Key(subject.namespace, subject.name), Projection(metadata_only=True))
        except NotFound:
            return None
        return live if live.uid == subject.uid else None


def _named(subject: Subject) -> str:
    return f"{subject.kind} {Key(subject.namespace, subject.name)}"
