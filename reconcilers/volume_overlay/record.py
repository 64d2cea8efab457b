"""The record: what overlays have changed in a workload, kept as JSON in one of its annotations."""

import msgspec

from trimtab.reconcilers.volume_overlay.entries import Slot
from trimtab.reconcilers.volume_overlay.merging import Json

ANNOTATION = "trimtab.dev/volume-overlay"


class Change(msgspec.Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    original: Json | None = None  # None if the entry was added
    applied: Json


Record = dict[Slot, Change]


class _Annotation(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    volumes: dict[str, Change] = {}
    mounts: dict[str, dict[str, Change]] = {}


def parse_record(annotation: str | None) -> Record:
    """Empty if the annotation is absent or has another shape."""
    try:
        stored = msgspec.json.decode(annotation or "{}", type=_Annotation)
    except (msgspec.DecodeError, RecursionError):
        return {}
    record = {Slot(name): change for name, change in stored.volumes.items()}
    for container, mounts in stored.mounts.items():
        record |= {Slot(path, container): change for path, change in mounts.items()}
    fits = all(_belongs(change.applied, slot) and _belongs(change.original, slot) for slot, change in record.items())
    return record if fits else {}


def format_record(record: Record) -> str | None:
    """None for an empty record, which has no annotation."""
    stored = _Annotation()
    for slot, change in record.items():
        changes = stored.volumes if slot.container is None else stored.mounts.setdefault(slot.container, {})
        changes[slot.key] = change
    return msgspec.json.encode(stored, order="deterministic").decode() if record else None


def says(annotation: str | None, record: Record) -> bool:
    """Whether the annotation is this record, however its JSON is laid out."""
    wanted = format_record(record)
    if annotation is None or wanted is None:
        return annotation == wanted
    return parse_record(annotation) == record and msgspec.json.decode(annotation) == msgspec.json.decode(wanted)


def _belongs(entry: Json | None, slot: Slot) -> bool:
    identity = "name" if slot.container is None else "mountPath"
    return entry is None or (entry.get(identity) == slot.key and isinstance(entry.get("name"), str))
