"""How a child names the object that it is for: by an owner reference, a tracking mark, or a sharing mark."""

from collections.abc import Collection
from typing import Any, Literal

import msgspec

from trimtab.controller.observe.events import Subject
from trimtab.informers.indexes import controller_of
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.managed_fields import OWNER_ANNOTATION, OWNER_LABEL, SHARED_ANNOTATION
from trimtab.kubeapi.stored import Stored, decode_envelope

Tie = Literal["reference", "tracked", "shared"]


class Holder(msgspec.Struct, frozen=True):
    subject: Subject
    tie: Tie
    content: str = ""  # of a shared child, the digest of what was applied


class _Metadata(msgspec.Struct):
    annotations: dict[str, str] | None = None


class _Annotated(msgspec.Struct):
    metadata: _Metadata


_ANNOTATED = msgspec.json.Decoder(_Annotated)


def annotations_of(stored: Stored) -> dict[str, str]:
    return decode_envelope(_ANNOTATED, stored.raw).metadata.annotations or {}


def without_marks(metadata: Json) -> Json:
    """Authors copy labels and annotations from an object to its children, and that object may be a child itself."""
    marks = (OWNER_LABEL, OWNER_ANNOTATION, SHARED_ANNOTATION)
    for field in ("labels", "annotations"):
        if isinstance(held := metadata.get(field), dict) and not held.keys().isdisjoint(marks):
            metadata = {**metadata, field: {key: value for key, value in held.items() if key not in marks}}
    return metadata


def with_reference(metadata: Json, owner: Subject, *, blocking: bool) -> Json:
    reference: dict[str, Any] = {"apiVersion": owner.api_version, "kind": owner.kind, "name": owner.name}
    reference |= {"uid": owner.uid, "controller": True} | ({"blockOwnerDeletion": True} if blocking else {})
    others = [entry for entry in metadata.get("ownerReferences") or () if entry.get("uid") != owner.uid]
    return {**metadata, "ownerReferences": [*others, reference]}


def with_mark(metadata: Json, holder: Holder) -> Json:
    subject, annotations = holder.subject, metadata.get("annotations") or {}
    text = (
        f"{subject.api_version} {subject.kind} {subject.uid} {holder.content or '-'} {subject.namespace}/{subject.name}"
    )
    if holder.tie == "shared":
        return {**metadata, "annotations": {**annotations, SHARED_ANNOTATION: text}}
    labels = {**(metadata.get("labels") or {}), OWNER_LABEL: subject.uid}
    return {**metadata, "labels": labels, "annotations": {**annotations, OWNER_ANNOTATION: text}}


def owner_of(stored: Stored) -> Holder | None:
    """By its controller reference, or else by a tracking mark that was applied."""
    if found := controller_of(stored):
        return Holder(Subject(found.api_version, found.kind, stored.namespace, found.name, found.uid), "reference")
    if OWNER_LABEL in stored.labels and any(applier.holds_mark for applier in stored.appliers):
        marked = _parse(annotations_of(stored).get(OWNER_ANNOTATION, ""), "tracked")
        uid = stored.labels[OWNER_LABEL]
        return (
            marked if marked and marked.subject.uid == uid else Holder(Subject("", "object", "", uid, uid), "tracked")
        )
    return None


def first_applier_of(stored: Stored) -> Holder | None:
    return _parse(annotations_of(stored).get(SHARED_ANNOTATION, ""), "shared")


def _parse(text: str, tie: Tie) -> Holder | None:
    if len(parts := text.split(" ", 4)) != 5:
        return None
    api_version, kind, uid, content, key = parts
    namespace, _, name = key.partition("/")
    return Holder(Subject(api_version, kind, namespace, name, uid), tie, content)


def is_tracked_for(stored: Stored, uid: str, managers: Collection[str]) -> bool:
    """Anyone can copy a label, so it counts only if one of these field managers wrote it."""
    return stored.labels.get(OWNER_LABEL) == uid and any(
        applier.holds_mark and applier.manager in managers for applier in stored.appliers
    )


def belongs_to(stored: Stored, uid: str, managers: Collection[str]) -> bool:
    controller = controller_of(stored)
    return controller.uid == uid if controller else is_tracked_for(stored, uid, managers)


def was_applied_for(stored: Stored, uid: str, managers: Collection[str]) -> bool:
    """By these field managers alone."""
    if any(other.holds_reference for other in stored.appliers if other.manager not in managers):
        return False
    if (controller := controller_of(stored)) is None:
        return is_tracked_for(stored, uid, managers)
    return controller.uid == uid and any(
        applier.holds_reference and applier.manager in managers for applier in stored.appliers
    )
