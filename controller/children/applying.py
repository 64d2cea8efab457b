"""`ctx.apply`: server-side apply that takes nobody's object, overwrites nothing unseen, and never repeats itself."""

from typing import Any

import msgspec

from trimtab.controller.children.claims import Claim, Claimant, Terms
from trimtab.controller.children.family import UNWATCHED_RETRY, Family
from trimtab.controller.children.marks import Holder, belongs_to, with_mark
from trimtab.controller.children.obstacles import swaps
from trimtab.controller.children.repeats import Applied, digest
from trimtab.controller.outcomes import Blocked
from trimtab.kubeapi.chain import PATCH_TYPES
from trimtab.kubeapi.codec import Json, decode
from trimtab.kubeapi.errors import Conflict, Invalid
from trimtab.kubeapi.managed_fields import extract, inherited
from trimtab.kubeapi.patches import apply_merge_patch, same_json
from trimtab.kubeapi.refusals import Meaning, meaning_of
from trimtab.kubeapi.resources import Key, Kind, Object
from trimtab.kubeapi.stored import Projection, Stored
from trimtab.kubeapi.writes import WriteResult

# The server ignores the version of an object that an apply creates. No stored object has this one, so sending it
# turns the apply into "create, or fail".
_CREATE_ONLY = "1"
# What is patched to make way for an apply is written under this name, and then inherited by the reconciler.
_MAKING_WAY = "trimtab-making-way"
_MAKING_WAY_TEXT = f'"{_MAKING_WAY}"'.encode()


class Applier:
    def __init__(self, family: Family, kind: Kind, model: type[Object], body: Json, claim: Claim) -> None:
        self._family, self._kind, self._model, self._body, self._claim = family, kind, model, body, claim
        self._run = run = family.run
        self._key = Key(body["metadata"].get("namespace", ""), body["metadata"]["name"])
        self._labels: dict[str, str] = body["metadata"].get("labels") or {}
        self._target = (family.watches.place_of(kind), self._key)
        self._last: Applied | None = run.applied.get(self._target) or (run.state.applied or {}).get(self._target)
        self._sent = digest(body)
        self._claimant = Claimant(family, kind, self._key, model, claim, self._sent)
        self._has_content, self._is_cached = True, False

    async def apply(self) -> Object:
        existing = await self._existing()
        if existing is None:
            await self._claimant.require_room(was_there=self._last is not None)
            try:
                return self._remember(await self._send(self._claimant.new_share, {"resourceVersion": _CREATE_ONLY}))
            except Conflict:  # the cache is behind, or the object has lost the labels that would bring it in
                existing = await self._live()
        last = self._last
        terms = await self._claimant.terms_for(existing, is_known=bool(last and last.uid == existing.uid))
        if terms.hands_off:
            return self._as_it_is(existing)
        if terms.dead_owner:
            existing = await self._release(existing, terms.dead_owner)
        elif self._was_read_as_absent(existing):
            return await self._bring_back(terms)
        elif last and (kept := last.repeated_by(self._body, self._sent, existing, has_content=self._has_content)):
            self._run.applied[self._target] = kept
            return self._as_it_is(existing)
        if terms.only_if_changed and (unchanged := await self._if_unchanged(existing)):
            return unchanged
        return self._remember(await self._overwrite(existing, terms))

    async def _existing(self) -> Stored | None:
        if cached := self._family.cached(self._kind, self._key):
            stored, bound, informer = cached
            self._is_cached, self._has_content = True, not bound.watch.metadata_only or bound.watch.lazy
            return await informer.bodies.get(stored) if bound.watch.lazy else stored
        if self._family.would_cache(self._kind, self._key.namespace, self._labels):
            return None
        return await self._family.live(self._kind, self._key)

    async def _live(self) -> Stored:
        if live := await self._family.live(self._kind, self._key):
            self._has_content = True
            return live
        raise Conflict(f"{self._kind.name} {self._key} was deleted while it was being applied")

    def _as_it_is(self, existing: Stored) -> Object:
        self._run.sightings.by_name[self._target] = True
        self._family.depend_on(self._kind, self._key, self._model)
        if self._has_content:
            return existing.decode(self._model)
        return decode(msgspec.json.encode(apply_merge_patch(self._body, _content(existing))), self._model)

    def _was_read_as_absent(self, existing: Stored) -> bool:
        family, is_cached = self._family, self._is_cached
        sightings = self._run.sightings
        if self._target not in sightings.by_name and self._target[0] not in sightings.listings:
            return False
        is_owned = belongs_to(existing, family.parent.uid, family.managers) or not is_cached
        labels = existing.labels if is_cached else self._labels
        return sightings.was_absent(self._target, labels, is_owned=is_owned, is_cached=is_cached)

    async def _bring_back(self, terms: Terms) -> Object:
        """The author chose the content in the belief that there was none, so only its labels and owner are sent."""
        live = await self._live()
        content = _content(live)
        if not self._family.would_cache(self._kind, self._key.namespace, self._labels):
            if same_json(apply_merge_patch(content, self._body), content):
                return self._as_it_is(live)
            raise Blocked(
                "NotWatched",
                f"{self._kind.name} {self._key} exists but reads as absent, so it is not overwritten. "
                "Apply it with the labels that the reconciler's Watch selects",
                retry_after=UNWATCHED_RETRY,
            )
        if not self._family.would_cache(self._kind, self._key.namespace, dict(live.labels)):
            mine = (self._family.managers[0], "Apply", None)
            entries = content["metadata"].get("managedFields") or ()
            fields = next(
                (e["fieldsV1"] for e in entries if (e["manager"], e["operation"], e.get("subresource")) == mine), None
            )
            held = extract(content, fields) if fields else {}
            sent = self._marked(terms.share)["metadata"]
            ties = {name: sent[name] for name in ("name", "namespace", "labels", "ownerReferences") if name in sent}
            metadata = apply_merge_patch(
                {"annotations": sent.get("annotations") or {}} | held.get("metadata", {}), ties
            )
            identity = {name: self._body[name] for name in ("apiVersion", "kind")}
            await self._write({**held, **identity, "metadata": {**metadata, "resourceVersion": live.version}})
        raise Conflict(f"{self._kind.name} {self._key} exists, though this run has read it as absent")

    async def _release(self, existing: Stored, uid: str) -> Stored:
        """The server allows one controller, so the dead one's reference goes first."""
        kept = [owner for owner in _content(existing)["metadata"]["ownerReferences"] if owner["uid"] != uid]
        was_absent = self._was_read_as_absent(existing)
        result = await self._patch(
            {"metadata": {"ownerReferences": kept, "resourceVersion": existing.version}}, "merge"
        )
        if was_absent:
            raise Conflict(f"{self._kind.name} {self._key} exists, though this run has read it as absent")
        return result.stored()

    async def _if_unchanged(self, existing: Stored) -> Object | None:
        whole = existing if self._has_content else await self._live()
        try:
            trial = await self._send(None, {"uid": existing.uid}, dry_run=True)
        except Invalid:
            return None
        before, after = _content(whole), trial.content()
        before["metadata"].pop("managedFields", None)
        return self._remember(trial) if same_json(before, after) else None

    async def _overwrite(self, existing: Stored, terms: Terms) -> WriteResult:
        condition = {"uid": existing.uid} | ({"resourceVersion": existing.version} if terms.at_this_version else {})
        try:
            result = await self._send(terms.share, condition)
        except Invalid as error:
            if meaning_of(error) is Meaning.OTHER_UID:
                raise Conflict(f"{self._kind.name} {self._key} has been replaced since it was cached") from None
            cleared = await self._make_way(existing, error)
            if cleared is None:
                raise
            if cleared.write.dry_run:
                return cleared
            result = await self._send(terms.share, {"uid": existing.uid, "resourceVersion": cleared.stored().version})
        while not result.write.dry_run and (taken := await self._inherit(result)):
            result = await self._send(terms.share, {"uid": existing.uid, "resourceVersion": taken.stored().version})
        return result

    async def _make_way(self, existing: Stored, refusal: Invalid) -> WriteResult | None:
        whole = existing if self._has_content else await self._live()
        if steps := swaps(_content(whole), self._body, [cause.field for cause in refusal.causes]):
            at_version = {"op": "add", "path": "/metadata/resourceVersion", "value": whole.version}
            try:
                return await self._patch([*steps, at_version], "json")
            except Invalid:
                return None
        return await self._take_fields(await self._live()) if self._family.managers[1:] else None

    async def _inherit(self, result: WriteResult) -> WriteResult | None:
        if len(self._family.managers) == 1 and _MAKING_WAY_TEXT not in bytes(result.answer["metadata"]):
            return None
        return await self._take_fields(result.stored(Projection(managed_fields=True)))

    async def _take_fields(self, live: Stored) -> WriteResult | None:
        heir, *predecessors = self._family.managers
        entries = inherited(_content(live)["metadata"].get("managedFields") or [], heir, [*predecessors, _MAKING_WAY])
        if entries is None:
            return None
        return await self._patch({"metadata": {"managedFields": entries, "resourceVersion": live.version}}, "merge")

    def _marked(self, share: Holder | None) -> Json:
        return {**self._body, "metadata": with_mark(self._body["metadata"], share)} if share else self._body

    async def _send(self, share: Holder | None, condition: Json, *, dry_run: bool = False) -> WriteResult:
        body = self._marked(share)
        return await self._write({**body, "metadata": {**body["metadata"], **condition}}, dry_run=dry_run)

    async def _write(self, body: Json, *, dry_run: bool = False) -> WriteResult:
        self._run.forget_applied(self._target)  # if no answer comes, nothing is known of the child
        write = await self._family.connection.prepare("apply", body, dry_run=dry_run)
        write.model = self._model  # so that what this model can see wakes the run
        return await self._family.connection.send(write, "PATCH", body, PATCH_TYPES["apply"])

    async def _patch(self, patch: Any, patch_type: str) -> WriteResult:
        write = await self._family.connection.prepare("patch", self._body)
        write.model, write.field_manager = self._model, _MAKING_WAY
        return await self._family.connection.send(write, "PATCH", patch, PATCH_TYPES[patch_type])

    def _remember(self, result: WriteResult) -> Object:
        watching = self._family.watches.for_write(self._kind, self._key.namespace)
        stores = tuple(informer.store for _, informer in watching)
        self._run.applied[self._target] = Applied.of(result, self._body, self._sent, stores)
        self._run.sightings.by_name[self._target] = True
        return result.stored().decode(self._model)


def _content(stored: Stored) -> Json:
    return msgspec.json.decode(stored.raw, type=Json)
