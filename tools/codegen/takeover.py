"""How the CRD that is generated from the printed models would differ from the one that they were made from."""

from collections.abc import Iterator, Sequence

from trimtab.controller.manifests.readiness import READY, with_ready_column
from trimtab.kubeapi.resources import Kind
from trimtab.tools.codegen import definitions as defs
from trimtab.tools.codegen.definitions import Class, Collection, Module, Type, bare
from trimtab.tools.codegen.schema import KindSchema


def takeover_notes(module: Module, printed: Sequence[KindSchema], available: Sequence[KindSchema]) -> list[str]:
    """One line for each difference. Schemas come back whole, so these are about the rest of a CRD."""
    models = {_identity(found.kind): found for found in module.definitions if isinstance(found, Class) and found.kind}
    notes = []
    for entry in printed:
        left_out = [
            f"would lack the version {other.kind.version}, which was not printed"
            for other in available
            if _identity(other.kind)[:2] == _identity(entry.kind)[:2] and _identity(other.kind) not in models
        ]
        for note in (*entry.losses, *left_out, *_gains(entry, models[_identity(entry.kind)])):
            notes.append(f"{entry.kind.name} {note}")
    return list(dict.fromkeys(notes))


def _identity(kind: Kind) -> tuple[str, str, str]:
    return kind.group, kind.name, kind.version


def _gains(entry: KindSchema, model: Class) -> Iterator[str]:
    version, columns = entry.kind.version, list(entry.kind.columns)
    if not model.fields:
        yield f"would lack the version {version}: it declares no field, so its model is a mapping and defines no CRD"
    conditions = _field(_field(model, "status"), "conditions")
    if isinstance(conditions, Collection) and bare(conditions.item) == defs.CONDITION:
        if with_ready_column(columns, READY) != columns:
            yield f"would gain {'a Ready column' if columns else 'Ready and Age columns'} in {version}"
        if (entry.schema.properties or {})["status"].default is None:
            yield f"may gain a default status in {version}, so that a new object does not look ready"


def _field(held: Type | None, wire_name: str) -> Type | None:
    fields = held.fields or () if isinstance(held, Class) else ()
    return next((bare(field.type) for field in fields if field.wire_name == wire_name), None)
