"""Converts one object between two versions of its kind, by way of the storage version."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, cast

import msgspec
from msgspec import inspect

from trimtab.controller.manifests.schema import schema_for
from trimtab.controller.webhooks.conversion.annotation import ANNOTATION, MAX_ANNOTATIONS, Annotations, Kept
from trimtab.controller.webhooks.conversion.invented import Converted, invented_paths, without_hollows
from trimtab.controller.webhooks.conversion.losses import Edit, Loss, edited, edits_for, loss_between
from trimtab.controller.webhooks.conversion.marks import is_for_apply, marks_for, without_marked
from trimtab.controller.webhooks.conversion.vetting import new_fault
from trimtab.controller.webhooks.hooks import DeclaredConversion
from trimtab.controller.webhooks.lenient import read_leniently
from trimtab.controller.webhooks.shapes import ABSENT, Shape
from trimtab.kubeapi.codec import Json, to_wire
from trimtab.kubeapi.patches import same_json
from trimtab.kubeapi.resources import Resource, kind_of

_ENVELOPE = ("apiVersion", "kind", "metadata")
_TRIAL_BYTES = 2**20  # how much is converted again, for one object, to tell what is invented or has gone stale
_FEWEST_TRIALS, _MOST_TRIALS = 16, 256


class Unconvertible(Exception):
    """The object cannot be converted without loss. The message is ours, and fit for the client."""


class Version:
    def __init__(self, model: type[Resource]) -> None:
        self.model = model
        self.kind = kind_of(model)
        self.name = self.kind.version
        self.shape = Shape(inspect.type_info(model), schema_for(model))


class Direction(NamedTuple):
    source: Version
    target: Version
    function: Callable[[Any], object]
    inverse: Callable[[Any], object]
    is_up: bool

    def reversed(self) -> "Direction":
        return Direction(self.target, self.source, self.inverse, self.function, not self.is_up)

    def call(self, body: Json, metadata: Json) -> tuple[Json, bool]:
        """The author's function alone, from body to body. It also says whether a required field was missing."""
        raw = msgspec.json.encode({**body, "metadata": metadata}, order="sorted")  # as the server would send it
        given, missing = read_leniently(raw, self.source.model)
        result = self.function(given)
        if not isinstance(result, self.target.model):
            raise TypeError(f"{self.function.__qualname__} must return a {self.target.model.__name__}")
        return body_of(to_wire(result)), bool(missing)


class Converter:
    def __init__(self, conversions: Iterable[DeclaredConversion]) -> None:
        self._ups: dict[tuple[str, str], Direction] = {}  # by the other version's API version, and the kind
        self._hubs: dict[tuple[str, str], Version] = {}  # by group and kind
        for each in conversions:
            old = Version(each.old)
            hub = self._hubs.setdefault((each.kind.group, each.kind.name), Version(each.hub))
            up = Direction(old, hub, each.conversion.up, each.conversion.down, is_up=True)
            self._ups[old.kind.api_version, old.kind.name] = up

    def convert(self, obj: Json, api_version: str) -> Json:
        """Raises Unconvertible, or whatever the author's code raises."""
        for direction in self._route(obj["kind"], obj["apiVersion"], api_version):
            obj = _Step(direction, obj).convert()
        return {**obj, "apiVersion": api_version}

    def converts(self, kind: str, api_version: str) -> bool:
        return (api_version, kind) in self._ups

    def convert_part(self, part: Json, api_version: str) -> Json:
        """The body that some of an object's fields come to. It has only what follows from those fields."""
        for direction in self._route(part["kind"], part["apiVersion"], api_version):
            part = {name: part[name] for name in _ENVELOPE} | _Step(direction, part, is_partial=True).body()
        return body_of(part)

    def _route(self, kind: str, source: str, target: str) -> list[Direction]:
        """A version that has no conversion has the storage version's schema, or no CRD would have been generated."""
        if source == target:
            return []
        if (source.rpartition("/")[0], kind) not in self._hubs:
            raise Unconvertible(f"this operator has no Conversion for {kind} in {source}")
        up, down = self._ups.get((source, kind)), self._ups.get((target, kind))
        return [*([up] if up else []), *([down.reversed()] if down else [])]


def body_of(obj: Json) -> Json:
    return {name: value for name, value in obj.items() if name not in _ENVELOPE}


class _Step:
    """One object, in one direction."""

    def __init__(self, direction: Direction, obj: Json, *, is_partial: bool = False) -> None:
        self._direction, self._obj = direction, obj
        self._source = body_of(obj)
        metadata: Json = obj.get("metadata") or {}
        self._annotations = Annotations(metadata.get("annotations") or {})
        self._kept, self._withdrawn = self._annotations.take(direction.target.name)
        self._annotations.take(direction.source.name)  # the fields themselves are here, so that is stale or forged
        self._is_for_apply = is_for_apply(metadata)
        # What the author's code sees is the same in both directions, so that it can be run again to the same effect.
        plain = self._annotations.without_ours()
        self._metadata = {**metadata, "annotations": plain, "managedFields": []}
        self._plain, lacks_a_field = direction.call(self._source, self._metadata)
        self._is_partial = is_partial or lacks_a_field

    def convert(self) -> Json:
        body = self.body()
        metadata = {name: value for name, value in (self._obj.get("metadata") or {}).items() if name != "annotations"}
        if annotations := self._annotations_for(body):
            metadata["annotations"] = annotations
        return {
            "apiVersion": self._direction.target.kind.api_version,
            "kind": self._obj["kind"],
            "metadata": metadata,
            **body,
        }

    def body(self) -> Json:
        target = self._direction.target
        if self._kept.too_large and self._direction.is_up:
            raise Unconvertible(self._too_large(target, self._direction.source))
        case = Converted(self._source, self._plain, target.shape, self._back, self._is_partial, self._is_for_apply)
        removals = [Edit(path, ABSENT) for path in invented_paths(case, self._blank(), self._trials)]
        restored = self._restoring(self._kept.loss) if self._kept.loss else []
        body = edited(self._plain, [*removals, *restored]) if removals or restored else self._plain
        body = without_marked(body, target.shape, self._withdrawn)
        return cast(Json, without_hollows(self._source, body, self._plain, target.shape, self._is_partial))

    @functools.cached_property
    def _trials(self) -> int:
        return min(max(_TRIAL_BYTES // len(msgspec.json.encode(self._plain)), _FEWEST_TRIALS), _MOST_TRIALS)

    def _back(self, body: Json) -> Json:
        return self._direction.reversed().call(body, self._metadata)[0]

    def _blank(self) -> Json:
        with contextlib.suppress(Exception):
            return self._direction.call({}, self._metadata)[0] if self._is_partial else {}
        return {}

    def _restoring(self, loss: Loss) -> list[Edit]:
        edits = list(edits_for(loss, self._plain))
        if not edits:
            return []
        edits = self._agreeing(edits)
        target = self._direction.target
        if fault := new_fault(self._plain, edited(self._plain, edits), target.model, target.shape):
            if not self._direction.is_up:
                return []  # this is a read of what is stored, which must succeed
            raise Unconvertible(
                f"its annotation {ANNOTATION} holds what {target.name} does not allow: {fault}. "
                f"Read the object again, or write it as {target.kind.api_version}"
            )
        return edits

    def _agreeing(self, edits: list[Edit]) -> list[Edit]:
        """Those that leave what the client wrote as it is. The others have gone stale through an edit elsewhere."""
        views: list[Json] = []
        accepted: list[Edit] = []
        pending, trials = [edits], 0
        while pending:
            batch, trials = pending.pop(), trials + 1
            if trials > self._trials and self._direction.is_up:
                raise Unconvertible(
                    f"it changes too much at once: write it as {self._direction.target.kind.api_version}"
                )
            if trials <= self._trials and self._agrees([*accepted, *batch], views):
                accepted += batch
            elif len(batch) > 1 and trials <= self._trials:
                pending += [batch[len(batch) // 2 :], batch[: len(batch) // 2]]
        return accepted

    def _agrees(self, edits: Sequence[Edit], views: list[Json]) -> bool:
        try:
            view = self._back(edited(self._plain, edits))
            if not same_json(view, self._source) and not views:
                views.append(self._back(self._plain))
        except Exception:
            return False
        return any(same_json(view, other) for other in (self._source, *views))

    def _annotations_for(self, body: Json) -> dict[str, str]:
        source, annotations = self._direction.source, self._annotations
        try:
            returned = self._back(body)
        except Exception:
            if not self._is_partial:
                raise
            returned = {}
        loss = loss_between(self._source, returned, source.shape, self._is_partial)
        marks = sorted(marks_for(self._source, returned, source.shape)) if loss and self._is_for_apply else []
        for kept in (Kept(loss, marks), Kept(loss)):
            if (result := annotations.with_kept(source.name, kept)) is not None:
                return result
        if self._direction.is_up:
            raise Unconvertible(self._too_large(source, self._direction.target))
        return annotations.for_reading_only(source.name)

    @staticmethod
    def _too_large(richer: Version, poorer: Version) -> str:
        return (
            f"what it has in {richer.name} that {poorer.name} cannot hold is too large to keep in its annotations, "
            f"which are limited to {MAX_ANNOTATIONS // 1024} KiB. Make it smaller, or write it in the storage version"
        )
