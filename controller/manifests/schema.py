"""A model as the structural OpenAPI schema of a CRD.

A schema cannot refer to itself, so where a model recurs the server keeps the object without checking it. The length of
`bytes`, the keys of a map, and integer choices beside `str` or a null item are checked only by the model.
`Meta(extra_json_schema=…)` has the last word: a keyword that it sets to `None` is left out, and its `properties`
replace those of the same name.
"""

import re
import typing
from collections.abc import Mapping, Sequence
from datetime import date
from inspect import cleandoc
from typing import Any, NamedTuple

import msgspec
from msgspec import inspect

from trimtab.controller.manifests.annotations import MARKERS, attribute_docstrings, with_markers_in_meta
from trimtab.kubeapi import Condition, ConfigError, Model, Quantity, Resource, quantity
from trimtab.kubeapi.codec import Json, to_wire
from trimtab.kubeapi.layout import FIELD_TYPES, alternatives, decode_custom, is_quantity_text, unreadable_field
from trimtab.kubeapi.markers import Format, ListMap, ListType, MapType, Marker, Rule
from trimtab.kubeapi.resources import kind_of
from trimtab.kubeapi.spellings import GO_DURATION, readable

PRESERVE_UNKNOWN = "x-kubernetes-preserve-unknown-fields"
INT_OR_STRING = "x-kubernetes-int-or-string"
VALIDATIONS = "x-kubernetes-validations"
LIST_TYPE = "x-kubernetes-list-type"
LIST_MAP_KEYS = "x-kubernetes-list-map-keys"
MAP_TYPE = "x-kubernetes-map-type"

_QUANTITY = r"^[+-]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([KMGTPE]i|[eE][+-]?[0-9]{1,2}|[numkMGTPE])?$"
_STRING_FORMATS: dict[type, str] = {
    inspect.BytesType: "byte",
    inspect.DateTimeType: "date-time",
    inspect.DateType: "date",
    inspect.UUIDType: "uuid",
}
# Look-arounds, back-references and \Z, where no backslash escapes them.
_NOT_IN_GO = re.compile(r"(?<!\\)(\\\\)*(\(\?(<?[=!]|P=)|\\[1-9Z])")


class _Place(NamedTuple):
    """A field, and the models that lead to it."""

    models: tuple[type, ...]
    field: str

    def error(self, problem: str) -> ConfigError:
        return ConfigError(f"no CRD can be made from {self.models[-1].__name__}.{self.field}: {problem}")


def schema_for(model: type[Resource]) -> Json:
    """The `openAPIV3Schema` of a kind. It raises ConfigError for a field that a CRD cannot describe."""
    if problem := unreadable_field(model):
        raise ConfigError(f"no CRD can be made from {problem}")
    schema = _object(typing.cast(inspect.StructType, inspect.type_info(model)), ())
    properties = schema["properties"]
    properties["metadata"] = {"type": "object"}  # the server's own business
    if "status" in schema.get("required", ()):
        raise _Place((model,), "status").error(
            "a new object has no status. Give it a default: field(default_factory=...)"
        )
    for rule in kind_of(model).rules:
        schema = _with_rule(schema, rule)
    return _overlaid(schema, kind_of(model).extra_json_schema)


def schema_of_type(annotation: Any) -> Json:
    """The schema of a type that has no markers."""
    return _schema(inspect.type_info(annotation), _Place((Model,), ""))


def _overlaid(schema: Json, extra: Mapping[str, Any]) -> Json:
    result = schema | dict(extra)
    if extra.get("properties"):
        result["properties"] = _given(**schema.get("properties", {}) | extra["properties"]) or None
    return _given(**result)


def _extra(info: inspect.Type) -> Json:
    """The keywords that the author has given for this very place."""
    metas = (option for option in alternatives(info) if isinstance(option, inspect.Metadata))
    extra = {keyword: value for meta in metas for keyword, value in (meta.extra_json_schema or {}).items()}
    if examples := extra.pop("examples", None):
        extra["example"] = to_wire(examples[0])
    return extra


def _item(info: inspect.Type, place: _Place) -> Json:
    """The schema of a list's item, a map's value or a required field."""
    return _overlaid(keeping_null(_schema(info, place)), _extra(info))


def _schema(info: inspect.Type, place: _Place) -> Json:
    match info:
        case inspect.Metadata():
            schema = _int_or_string() if is_quantity_text(info) else _schema(info.type, place)
            for marker in (info.extra or {}).get(MARKERS, ()):
                schema = _marked(schema, marker, info.type, place)
            return _given(**schema)
        case inspect.UnionType():
            return _union(info.types, place)
        case inspect.StructType() if issubclass(typing.get_origin(info.cls) or info.cls, Model):
            return _object(info, place.models)
        case inspect.CollectionType():
            return _array(info, place)
        case inspect.DictType():
            return _map(info, place)
        case inspect.AnyType():
            return {PRESERVE_UNKNOWN: True, "nullable": True}
    return _scalar(info, place)


def _marked(schema: Json, marker: Marker, info: inspect.Type, place: _Place) -> Json:
    match marker, schema.get("type"):
        case Rule() as rule, _:
            return _with_rule(schema, rule)
        case Format(name), _:
            return schema | {"format": name}
        case ListMap(keys), "array":
            return schema | {LIST_TYPE: "map", LIST_MAP_KEYS: [_key(key, schema["items"], info, place) for key in keys]}
        case ListType(list_type), "array":
            items = schema["items"]
            if list_type == "set" and items.get("type") == "object" and items.get(MAP_TYPE) != "atomic":
                raise place.error('the items of a set are scalars. Use ListMap, or give the items MapType("atomic")')
            return schema | {LIST_TYPE: list_type, LIST_MAP_KEYS: None}
        case MapType(map_type), "object":
            return schema | {MAP_TYPE: map_type}
    suited = "a dict or a model" if isinstance(marker, MapType) else "a list"
    raise place.error(f"{type(marker).__name__} is for {suited}. Move it there, or remove it")


def _with_rule(schema: Json, rule: Rule) -> Json:
    return schema | {VALIDATIONS: [*schema.get(VALIDATIONS, ()), rule_entry(rule)]}


def rule_entry(rule: Rule) -> Json:
    entry = {
        "rule": rule.rule,
        "message": rule.message,
        "messageExpression": rule.message_expression,
        "reason": rule.reason,
        "fieldPath": rule.field_path,
        "optionalOldSelf": rule.optional_old_self,
    }
    return {key: value for key, value in entry.items() if value}


def _key(key: str, items: Json, info: inspect.Type, place: _Place) -> str:
    """The wire name of a ListMap's key."""
    while not isinstance(info, inspect.StructType):
        match info:
            case inspect.Metadata(type=info) | inspect.CollectionType(item_type=info):
                pass
            case inspect.UnionType(types=members):
                info = next(member for member in members if not isinstance(member, inspect.NoneType))
            case _:
                raise place.error('ListMap is for a list of models. For scalars, use ListType("set")')
    fields = {field.name: field for field in info.fields} | {field.encode_name: field for field in info.fields}
    if key not in fields:
        raise place.error(f"its items have no field {key!r}. Give ListMap one of {', '.join(sorted(fields))}")
    name = fields[key].encode_name
    schema = items.get("properties", {}).get(name)
    if schema is None:
        raise place.error("a list of the model that holds it has no schema for its items. Remove ListMap")
    if schema.get("type") in ("array", "object") or schema.get("nullable"):
        raise place.error(
            f"the key {key!r} of its ListMap is no scalar. Choose a string or a number that is never None"
        )
    if name not in items.get("required", ()) and "default" not in schema:
        if (default := _constant_default(fields[key])) is None:
            raise place.error(f"the key {key!r} of its ListMap may be absent. Make it required, or give it a default")
        # An empty default, which is otherwise left out.
        items["properties"] = items["properties"] | {name: schema | {"default": default}}
    return name


def _scalar(info: inspect.Type, place: _Place) -> Json:
    match info:
        case inspect.BoolType():
            return {"type": "boolean"}
        case inspect.IntType():
            return {"type": "integer", "format": "int64", **_bounds(info)}
        case inspect.FloatType():
            return {"type": "number", **_bounds(info)}
        case inspect.StrType():
            if _NOT_IN_GO.search(info.pattern or ""):
                raise place.error(r"Go's patterns have no look-around, back-reference or \Z. Write the pattern without")
            return _given(type="string", minLength=info.min_length, maxLength=info.max_length, pattern=info.pattern)
        case inspect.TimeDeltaType():
            # The format makes it a duration in CEL. Alone it would also let in "3 days", which Go cannot read.
            return {"type": "string", "format": "duration", "pattern": GO_DURATION}
        case inspect.LiteralType():
            return _choice(info.values, place)
        case inspect.EnumType():
            return _choice([member.value for member in info.cls], place) | _description(info.cls)
        case inspect.CustomType() if info.cls is Quantity:
            return _int_or_string() | {"pattern": _QUANTITY, "maxLength": quantity.MAX_LENGTH}
    if string_format := _STRING_FORMATS.get(type(info)):
        return {"type": "string", "format": string_format}
    name = info.cls.__name__ if hasattr(info, "cls") else type(info).__name__.removesuffix("Type").lower()
    raise place.error(f"the type {name} has no schema. Use {FIELD_TYPES}")


def _given(**keywords: Any) -> Json:
    return {keyword: value for keyword, value in keywords.items() if value is not None}


def _description(cls: type) -> Json:
    return {"description": cleandoc(cls.__doc__)} if cls.__doc__ else {}


def _int_or_string() -> Json:
    return {INT_OR_STRING: True, "anyOf": [{"type": "integer"}, {"type": "string"}]}


def _bounds(info: inspect.IntType | inspect.FloatType) -> Json:
    bounds = _given(minimum=info.ge, maximum=info.le, multipleOf=info.multiple_of)
    if info.gt is not None:
        bounds |= {"minimum": info.gt, "exclusiveMinimum": True}
    if info.lt is not None:
        bounds |= {"maximum": info.lt, "exclusiveMaximum": True}
    return bounds


def _choice(values: Sequence[Any], place: _Place) -> Json:
    types = {type(value) for value in values if value is not None}
    schema = _given(enum=[value for value in values if value is not None], nullable=True if None in values else None)
    if types == {int, str}:
        return _int_or_string() | schema
    for python_type, name in ((str, "string"), (int, "integer"), (bool, "boolean")):
        if types == {python_type}:
            return {"type": name} | schema
    raise place.error("its choices are of mixed or unsupported types. Make them strings or integers")


def _union(members: Sequence[inspect.Type], place: _Place) -> Json:
    options = [_schema(member, place) for member in members if not isinstance(member, inspect.NoneType)]
    by_type = {option.get("type"): option for option in options}
    if len(options) == 1:
        schema = options[0]
    elif all("enum" in option for option in options):
        schema = _choice([value for option in options for value in option["enum"]], place)
    elif len(options) == 2 and by_type.keys() == {"integer", "number"}:
        schema = by_type["number"]
    elif len(options) == 2 and by_type.keys() == {"integer", "string"}:
        schema = _without_enum(by_type["integer"]) | _without_enum(by_type["string"]) | _int_or_string()
        del schema["type"]
        schema.pop("format", None)  # like an enum, it would bind both types
    else:
        raise place.error(
            "the only unions that a CRD can hold are `int | str` and `T | None`. Use one field each, or Any"
        )
    takes_null = len(options) < len(members) or any(option.get("nullable") for option in options)
    return schema | {"nullable": True} if takes_null else schema


def _without_enum(schema: Json) -> Json:
    """With a pattern in its place, which binds only strings."""
    rest = {keyword: value for keyword, value in schema.items() if keyword != "enum"}
    words = [re.escape(value) for value in schema.get("enum", ()) if isinstance(value, str)]
    return rest | {"pattern": f"^({'|'.join(words)})$"} if words else rest


def keeping_null(schema: Json) -> Json:
    """The server holds a null against an enum, even one that lists it."""
    return _without_enum(schema) if schema.get("nullable") else schema


def _array(info: inspect.CollectionType, place: _Place) -> Json:
    items = _item(info.item_type, place)
    schema = _given(type="array", items=items, minItems=info.min_length, maxItems=info.max_length)
    if isinstance(info.item_type, inspect.StructType) and Condition in getattr(info.item_type.cls, "__mro__", ()):
        schema |= {LIST_TYPE: "map", LIST_MAP_KEYS: ["type"]}
    elif isinstance(info, inspect.SetType | inspect.FrozenSetType) and items.get("type") in ("string", "integer"):
        schema |= {} if items.get("nullable") else {LIST_TYPE: "set"}
    return schema


def _map(info: inspect.DictType, place: _Place) -> Json:
    if not isinstance(info.key_type, inspect.AnyType) and _schema(info.key_type, place).get("type") != "string":
        raise place.error("the keys of a map are strings. Use dict[str, ...]")
    schema = _given(type="object", minProperties=info.min_length, maxProperties=info.max_length)
    if isinstance(info.value_type, inspect.AnyType):
        return schema | {PRESERVE_UNKNOWN: True}
    return schema | {"additionalProperties": _item(info.value_type, place)}


def _object(info: inspect.StructType, outer_models: tuple[type, ...]) -> Json:
    model = typing.get_origin(info.cls) or info.cls
    schema: Json = {"type": "object", **_description(model)}
    if info.cls in outer_models:
        return schema | {PRESERVE_UNKNOWN: True}
    properties: Json = (
        {name: {"type": "string"} for name in ("apiVersion", "kind")} if issubclass(model, Resource) else {}
    )
    annotations = {field.name: field.type for field in msgspec.structs.fields(info.cls)}
    docstrings = attribute_docstrings(model)
    for field in info.fields:
        annotation, place = annotations[field.name], _Place((*outer_models, info.cls), field.name)
        if (marked := with_markers_in_meta(annotation)) != annotation:
            field.type = inspect.type_info(marked)
        described = _given(description=docstrings.get(field.name))
        properties[field.encode_name] = _property(field, annotation, place) | described
    required = [field.encode_name for field in info.fields if field.required]
    return schema | _given(properties=properties or None, required=required or None)


def _property(field: inspect.Field, annotation: Any, place: _Place) -> Json:
    if field.required:
        return _item(field.type, place)
    schema = _schema(field.type, place)
    schema.pop("nullable", None)  # the server then drops a null, which is how models read it too
    return _overlaid(schema | _given(default=_default(field, annotation, schema, place)), _extra(field.type))


def _default(field: inspect.Field, annotation: Any, schema: Json, place: _Place) -> Any:
    """What the server is to fill in, if anything."""
    # Trimtab's own models have defaults only to be easy to read, such as a `generation` of 0.
    if place.models[-1].__module__.startswith("trimtab.kubeapi."):
        return None
    if len(place.models) == 1 and field.encode_name == "status":
        return None
    default = _constant_default(field)
    has_inner_defaults = any("default" in inner for inner in schema.get("properties", {}).values())
    if default in (None, "", [], {}) and not (default == {} and has_inner_defaults):
        return None
    try:
        msgspec.convert(readable(default, field.type), annotation, dec_hook=decode_custom)
    except msgspec.ValidationError as error:
        raise place.error(f"its default does not fit its type ({error}). Correct the default") from None
    return default


def _constant_default(field: inspect.Field) -> Any:
    """The default in its JSON form, or None if each object gets another, as with a time or a random name."""
    if field.default_factory is msgspec.NODEFAULT:
        return None if field.default is msgspec.NODEFAULT else to_wire(field.default)
    default = field.default_factory()
    return None if isinstance(default, date) or default != field.default_factory() else to_wire(default)
