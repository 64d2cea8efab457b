"""What Helm can check of a reconciler's settings. A rule that is code is left to the process."""

from collections.abc import Mapping
from typing import Any

from msgspec import inspect

from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.quantity import Quantity

Place = tuple[str, ...]

_BOUNDS = {"ge": "minimum", "gt": "exclusiveMinimum", "le": "maximum", "lt": "exclusiveMaximum"}


def definition(name: str) -> Json:
    return {"$ref": f"#/definitions/{name}"}


def settings_schema(model: Any, place: Place, literal: Mapping[Place, Json]) -> Json:
    """The chart must read the settings in `literal` itself, so no Secret can hold them. Each has a schema to add."""
    if model is None:
        return {"type": "object", "additionalProperties": False, "properties": {}}
    return _Walk(literal).schema(inspect.type_info(model), place)


class _Walk:
    def __init__(self, literal: Mapping[Place, Json]) -> None:
        self._literal = literal
        self._open: list[type] = []

    def schema(self, info: inspect.Type, place: Place) -> Json:
        match info:
            case inspect.Metadata(type=inner):
                return self.schema(inner, place)
            case inspect.UnionType(types=options):
                return {"anyOf": [self.schema(option, place) for option in options]}
            case inspect.StructType() | inspect.DataclassType() if info.cls not in self._open:
                self._open.append(info.cls)  # a model may hold itself
                properties = {f.encode_name: self._value(f.type, (*place, f.encode_name)) for f in info.fields}
                self._open.pop()
                return {"type": "object", "additionalProperties": False, "properties": properties}
            case inspect.DictType(value_type=item):
                return {"type": "object", "additionalProperties": self._value(item, (*place, "*"))}
            case inspect.CollectionType(item_type=item):
                items = self.schema(item, place) if place in self._literal else self._value(item, place)
                return {"type": "array", "items": items, **_given(info, min_length="minItems", max_length="maxItems")}
            case inspect.StrType():
                # Not its pattern, which is Python's: Helm would refuse the whole schema over one that Go cannot read.
                bounds = _given(info, min_length="minLength", max_length="maxLength")
                return {"type": "string", **bounds, **self._literal.get(place, {})}
        return _scalar(info)

    def _value(self, info: inspect.Type, place: Place) -> Json:
        schema = self.schema(info, place)
        if any(other[: len(place)] == place for other in self._literal):
            return schema
        return {"if": definition("namesSource"), "then": definition("source"), "else": schema}


def _scalar(info: inspect.Type) -> Json:
    match info:
        case inspect.NoneType():
            return {"type": "null"}
        case inspect.BoolType():
            return {"type": "boolean"}
        case inspect.IntType():
            return {"type": "integer", **_given(info, **_BOUNDS)}
        case inspect.FloatType():
            return {"type": "number", **_given(info, **_BOUNDS)}
        case inspect.LiteralType(values=values):
            return {"enum": list(values)}
        case inspect.EnumType(cls=cls):
            return {"enum": [member.value for member in cls]}
        case inspect.TimeDeltaType():
            return {"anyOf": [definition("duration"), {"type": "number", "minimum": 0}]}
        case inspect.CustomType(cls=cls) if cls is Quantity:
            return definition("quantity")
        case inspect.CustomType() | inspect.BytesType() | inspect.DateTimeType() | inspect.DateType():
            return {"type": "string"}
    return {}


def _given(info: inspect.Type, **keywords: str) -> Json:
    return {keyword: getattr(info, name) for name, keyword in keywords.items() if getattr(info, name) is not None}
