"""What a CRD needs so that its objects show whether they are ready, also before anything has reconciled them."""

from collections.abc import Mapping
from typing import cast

from msgspec import inspect

from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.conditions import Condition
from trimtab.kubeapi.layout import alternatives, layout_of
from trimtab.kubeapi.resources import Column, Object, Resource, kind_of

READY = "Ready"
PENDING = {
    "reason": "Pending",
    "message": "No controller has reconciled this object yet",
    "lastTransitionTime": "1970-01-01T00:00:00Z",
}


def condition_class(model: type[Object]) -> type[Condition] | None:
    """The class of the items of `status.conditions`, if that is `Condition` or derives from it."""
    if not issubclass(model, Resource):
        return None
    held = [option for status in _field(layout_of(model).info, "status") for option in _field(status, "conditions")]
    lists = (option for option in held if isinstance(option, inspect.ListType))
    for item in (item for option in lists for item in alternatives(option.item_type)):
        if isinstance(item, inspect.StructType) and Condition in getattr(item.cls, "__mro__", ()):
            return cast(type[Condition], item.cls)
    return None


def ready_condition_of(model: type[Object], chosen: Mapping[type[Object], str | None]) -> str | None:
    """The name that was chosen for any version of the model's kind, or else `Ready` for a `list[Condition]`.

    A class that derives from `Condition` may require fields that only its author knows, so it needs a choice.
    """
    kind = kind_of(model)
    held = None if kind.external else condition_class(model)
    for other, name in chosen.items():
        if (kind_of(other).group, kind_of(other).name) == (kind.group, kind.name):
            return name if held else None
    return READY if held is Condition else None


def status_fields(model: type[Object]) -> dict[str, bool]:
    """By their names on the wire, with whether each is required."""
    statuses = (status for status in _field(layout_of(model).info, "status") if isinstance(status, inspect.StructType))
    return {field.encode_name: field.required for status in statuses for field in status.fields}


def _field(info: inspect.Type, name: str) -> list[inspect.Type]:
    fields = info.fields if isinstance(info, inspect.StructType) else ()
    return [option for field in fields if field.encode_name == name for option in alternatives(field.type)]


def with_ready_column(columns: list[Column], condition: str) -> list[Column]:
    """Before the age, unless one of the columns has its name or shows the same."""
    path = f'.status.conditions[?(@.type=="{condition}")].status'
    for column in columns:
        if column.name.lower() == condition.lower() or column.json_path.replace("'", '"').replace(" ", "") == path:
            return columns
    position = next((index for index, column in enumerate(columns) if column.name.lower() == "age"), len(columns))
    return [*columns[:position], Column(condition, path), *columns[position:]]


def with_pending_status(schema: Json, condition: str) -> Json:
    """A kind's schema, with a default status that kstatus calls `InProgress`. With no status it would be `Current`.

    There is none if the author gave one, or if the status requires a field for which there is no value.
    """
    status = schema["properties"]["status"]
    # The server checks a default as it stands, without filling in the defaults inside it.
    filled = {name: inner["default"] for name, inner in status["properties"].items() if "default" in inner}
    default = filled | _pending(status["properties"], condition)
    if "default" in status or not default.keys() >= set(status.get("required", ())):
        return schema
    return schema | {"properties": schema["properties"] | {"status": status | {"default": default}}}


def _pending(fields: Json, condition: str) -> Json:
    observed = fields.get("observedGeneration", {})
    if observed.get("type") == "integer" and not observed.get("exclusiveMinimum") and observed.get("minimum", 0) <= 0:
        return {"observedGeneration": 0 if "minimum" in observed else -1}  # a generation starts at 1
    conditions = [{"type": condition, "status": "Unknown", **PENDING}]
    if condition != READY:  # kstatus knows no other name
        conditions.append({"type": "Reconciling", "status": "True", **PENDING})
    return {"conditions": conditions}
