"""The annotations with which a type gives back the schema that it was made from.

A keyword that a `Meta` or a marker can say is written so, and any other goes into `Meta(extra_json_schema=…)`.
"""

import re
import warnings
from datetime import datetime
from typing import Any

from trimtab.controller.manifests.schema import (
    LIST_MAP_KEYS,
    LIST_TYPE,
    MAP_TYPE,
    PRESERVE_UNKNOWN,
    VALIDATIONS,
    keeping_null,
    rule_entry,
    schema_of_type,
)
from trimtab.kubeapi import Condition, LabelSelector, Rule
from trimtab.kubeapi.codec import Json
from trimtab.tools.codegen import definitions as defs
from trimtab.tools.codegen.definitions import Absent, Call, Choice, Class, Collection, Type, call
from trimtab.tools.codegen.schema import Schema

_PYTHON_TYPES: dict[Type, Any] = {
    defs.ANY: Any,
    defs.BOOL: bool,
    defs.BYTES: bytes,
    defs.CONDITION: Condition,
    defs.DATETIME: datetime,
    defs.INT: int,
    defs.INT_OR_STRING: int | str,
    defs.LABEL_SELECTOR: LabelSelector,
    defs.NUMBER: int | float,
    defs.STR: str,
}
_RULE_OPTIONS = {
    "rule": "rule",
    "message": "message",
    "messageExpression": "message_expression",
    "reason": "reason",
    "fieldPath": "field_path",
    "optionalOldSelf": "optional_old_self",
}
# What Python reads otherwise than Go, and repeated groups, on which it can take exponential time.
_ONLY_FOR_THE_SERVER = re.compile(r"\\[A-Za-z0-9]|\[:|\(\?[^:]|\)[*+{]|\{,")


def implied_keywords(held: Type, *, nullable: bool, optional: bool) -> Json:
    """What a generated CRD says of the bare type, apart from the schemas of its fields and items."""
    match held:
        case Class(fields=fields):
            required = [field.wire_name for field in fields or () if field.absent is Absent.ERROR]
            implied: Json = {"type": "object", "required": required or None, "description": held.description or None}
        case Collection("list", item, nullable_items):
            is_map = item == defs.CONDITION and not nullable_items
            implied = {"type": "array"} | ({LIST_TYPE: "map", LIST_MAP_KEYS: ["type"]} if is_map else {})
        case Collection(_, item):
            implied = {"type": "object", PRESERVE_UNKNOWN: True if item == defs.ANY else None}
        case Choice(values=values):
            implied = {"type": "string", "enum": list(values)}
        case _:
            implied = schema_of_type(_PYTHON_TYPES[held])
    implied["nullable"] = True if (nullable or held == defs.ANY) and not optional else None
    return keeping_null({keyword: value for keyword, value in implied.items() if value is not None})


def changed_keywords(wanted: Json, implied: Json) -> Json:
    """What must be said beside the type. None stands for a keyword that must go."""
    changed = {
        keyword: wanted.get(keyword) for keyword in (*wanted, *implied) if wanted.get(keyword) != implied.get(keyword)
    }
    if sorted(wanted.get("required") or ()) == sorted(implied.get("required", ())):
        changed.pop("required", None)
    return changed


def annotations_for(held: Type, schema: Schema, changed: Json) -> list[Call]:
    """It takes the keywords that it can spell out of `changed`, and passes the rest through."""
    meta, markers = _constraints(held, changed), []
    if "format" in changed:
        markers.append(call("Format", changed.pop("format")))
    if isinstance(held, Collection) and held.shape == "list":
        markers += _list_markers(held, schema, changed)
    elif schema.type == "object" and held != defs.ANY and changed.get(MAP_TYPE) in ("atomic", "granular"):
        markers.append(call("MapType", changed.pop(MAP_TYPE)))
    markers += map(rule_call, take_rules(changed))
    if isinstance(changed.get("description"), str):
        meta["description"] = changed.pop("description")
    if changed:
        meta["extra_json_schema"] = changed
    return [call("Meta", **meta), *markers] if meta else markers


def _constraints(held: Type, changed: Json) -> Json:
    options: dict[str, str] = {}
    if held == defs.INT:
        options = {"minimum": "ge", "maximum": "le", "multipleOf": "multiple_of"}
        for bound, exclusive in (("minimum", "gt"), ("maximum", "lt")):
            if changed.get(f"exclusive{bound.title()}") is True and _fits(changed.get(bound), bound):
                options[bound] = exclusive
                del changed[f"exclusive{bound.title()}"]
    elif held == defs.STR:
        options = {"minLength": "min_length", "maxLength": "max_length", "pattern": "pattern"}
    elif isinstance(held, Collection):
        size = "Items" if held.shape == "list" else "Properties"
        options = {f"min{size}": "min_length", f"max{size}": "max_length"}
    return {option: changed.pop(keyword) for keyword, option in options.items() if _fits(changed.get(keyword), keyword)}


def _fits(value: object, keyword: str) -> bool:
    """Whether `Meta` takes the value, and a model that enforces it reads all that the server accepts."""
    if keyword == "pattern":
        return isinstance(value, str) and not _ONLY_FOR_THE_SERVER.search(value) and _compiles(value)
    lowest = {"minimum": 1 - 2**63, "maximum": 1 - 2**63, "multipleOf": 1}.get(keyword, 0)
    return type(value) is int and lowest <= value < 2**63 - 1


def _compiles(pattern: str) -> bool:
    with warnings.catch_warnings(action="error"):
        try:
            re.compile(pattern)
        except (re.error, Warning, OverflowError, RecursionError):
            return False
    return True


def _list_markers(held: Collection, schema: Schema, changed: Json) -> list[Call]:
    items, list_type, keys = schema.items or Schema(), changed.get(LIST_TYPE), changed.get(LIST_MAP_KEYS)
    if list_type == "atomic" or (list_type == "set" and items.type != "object"):
        return [call("ListType", changed.pop(LIST_TYPE))]
    item = defs.bare(held.item)
    declared = [field.wire_name for field in item.fields or ()] if isinstance(item, Class) else []
    declared += ["type"] if item == defs.CONDITION else []
    if list_type == "map" and isinstance(keys, list) and keys and all(key and key in declared for key in keys):
        del changed[LIST_TYPE]
        return [call("ListMap", *changed.pop(LIST_MAP_KEYS))]
    return []


def take_rules(changed: Json) -> list[Rule]:
    """Take the CEL rules out of the keywords, if `Rule` can say them all."""
    try:
        entries = changed[VALIDATIONS]
        rules = [Rule(**{_RULE_OPTIONS[key]: value for key, value in entry.items()}) for entry in entries]
    except (AttributeError, KeyError, TypeError, ValueError):
        return []
    if list(map(rule_entry, rules)) != entries:
        return []
    del changed[VALIDATIONS]
    return rules


def rule_call(rule: Rule) -> Call:
    return call(
        "Rule", rule.rule, **{_RULE_OPTIONS[key]: value for key, value in rule_entry(rule).items() if key != "rule"}
    )
