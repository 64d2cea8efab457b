"""Restates `managedFields` in the storage version, so that each manager keeps what it owned under its new names."""

from trimtab.controller.webhooks.conversion.converter import Converter, body_of
from trimtab.controller.webhooks.migration.field_sets import field_set, pruned
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.managed_fields import extract, union

_METADATA = "f:metadata"


def mended_managed_fields(obj: Json, schema: Json, converter: Converter) -> list[Json] | None:
    """For an object in the storage version, whose schema that is. None if no entry names another version."""
    api_version, entries = obj["apiVersion"], obj["metadata"].get("managedFields") or []
    if all(entry.get("apiVersion") == api_version for entry in entries):
        return None
    merged: dict[tuple[object, ...], Json] = {}
    for entry in sorted(entries, key=lambda entry: entry.get("time") or ""):
        fields = entry.get("fieldsV1") or {}
        if entry["apiVersion"] != api_version:
            fields = _restated(fields, obj, entry["apiVersion"], schema, converter)
        # A manager has an entry for each version that it has updated in, and the server keeps only one of two alike.
        identity = (entry.get("manager"), entry.get("operation"), entry.get("subresource"))
        fields = union(merged[identity]["fieldsV1"], fields) if identity in merged else fields
        merged[identity] = {**entry, "apiVersion": api_version, "fieldsV1": fields}
    return [entry for entry in merged.values() if entry["fieldsV1"]] or [{}]  # [] would change nothing


def _restated(fields: Json, obj: Json, old_version: str, schema: Json, converter: Converter) -> Json:
    body = {name: inner for name, inner in fields.items() if name not in (_METADATA, ".")}
    metadata = {_METADATA: fields[_METADATA]} if _METADATA in fields else {}
    if not body or not converter.converts(obj["kind"], old_version):
        return metadata | pruned(body, obj)
    old = converter.convert(obj, old_version)
    try:
        part = converter.convert_part({**_envelope(old), **extract(body_of(old), body)}, obj["apiVersion"])
    except Exception:  # the author's code cannot do without the rest, so only what has kept its name keeps its owner
        return metadata | pruned(body, obj)
    return metadata | (field_set(part, obj, schema) or {})


def _envelope(obj: Json) -> Json:
    """Without the annotations: nobody owned in the old version what only the new one can hold."""
    metadata = {name: value for name, value in obj["metadata"].items() if name != "annotations"}
    return {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "metadata": metadata}
