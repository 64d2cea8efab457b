"""A write to one object, and what came of it."""

from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from trimtab.kubeapi.api_resource import ApiResource
from trimtab.kubeapi.codec import Document, document_of
from trimtab.kubeapi.errors import Unreachable
from trimtab.kubeapi.resources import Key, Object, Resource, key_of, kind_of
from trimtab.kubeapi.stored import Lifecycle, Parts, Projection, Stored, lifecycle_of, split, to_stored

Manifest = Resource | dict[str, Any]
Verb = Literal["create", "update", "patch", "apply", "delete"]


@dataclass(slots=True, repr=False)
class Write:
    verb: Verb
    resource: ApiResource
    key: Key
    model: type[Object]
    field_manager: str
    subresource: str = ""
    dry_run: bool = False
    before: bytes | None = None  # the object as the writer knew it
    uid: str = ""
    # The version on which a status or finalizer write is conditional. From there to the result, nothing else changed.
    echo_of: str = ""
    query: str | None = None  # the caller's own options, in place of ours
    attempts: int = 0  # how often it has left


class WriteResult:
    """The server's answer to a write that it accepted."""

    __slots__ = ("_projected", "answer", "gone", "key", "returned_object", "uid", "write")

    def __init__(self, write: Write, body: bytes) -> None:
        self.write = write
        self.answer = answer = split_answer(body)
        self._projected: dict[Projection, Stored] = {}
        # The answer may be a Status, or a subresource such as Scale.
        self.returned_object = write.subresource in ("", "status") and "metadata" in answer and not _is_status(answer)
        if self.returned_object:
            stored = self.stored()
            self.key, self.uid, self.gone = stored.key, stored.uid, self._ended_its_life(stored)
        else:
            self.key, self.uid, self.gone = write.key, write.uid, write.verb == "delete"
            if self.gone and not self.uid:
                self.uid = msgspec.json.decode(answer.get("details", b"{}"), type=Lifecycle).uid

    def stored(self, projection: Projection = Projection()) -> Stored:  # noqa: B008
        if projection not in self._projected:
            resource = self.write.resource
            self._projected[projection] = to_stored(self.answer, resource.api_version, resource.kind, projection)
        return self._projected[projection]

    def content(self) -> dict[str, Any]:
        return msgspec.json.decode(self.stored().raw, type=dict[str, Any])

    def _ended_its_life(self, stored: Stored) -> bool:
        """Neither a deletion nor the removal of the last finalizer says outright that the object is gone."""
        is_deletion = self.write.verb == "delete"
        if not is_deletion and b'"deletionTimestamp"' not in stored.raw:
            return False
        life = lifecycle_of(stored)
        if life.deletion_timestamp is None:
            return is_deletion
        if self.write.resource.group_kind == ("", "Namespace"):  # it has further finalizers in its spec
            return False
        return not life.finalizers and not life.deletion_grace_period_seconds


def origin_of(obj: Manifest) -> Document:
    """The object as it was read or last written, without the author's edits."""
    document = document_of(obj)
    if document is None or not document.content.get("metadata", {}).get("resourceVersion"):
        raise ValueError(f"{kind_of(obj).name} {key_of(obj)} was not read from the server: create or apply it instead")
    return document


def conditional(patch: dict[str, Any], origin: Document) -> dict[str, Any]:
    version = origin.content["metadata"]["resourceVersion"]
    return {**patch, "metadata": {**patch.get("metadata", {}), "resourceVersion": version}}


def stored_like(origin: Document, result: WriteResult) -> bytes:
    """With `managedFields` only if the object was read with them."""
    return result.stored(Projection(managed_fields="managedFields" in origin.content["metadata"])).raw


def split_answer(body: bytes) -> Parts:
    try:
        return split(body)
    except (msgspec.DecodeError, UnicodeError):
        raise Unreachable("the answer is not an API server's: check what stands between us and it") from None


def _is_status(answer: Parts) -> bool:
    return bytes(answer.get("kind", b"")) == b'"Status"' and bytes(answer.get("apiVersion", b"")) == b'"v1"'
