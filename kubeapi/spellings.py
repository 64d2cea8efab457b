"""Where the server's JSON is not spelt as msgspec's: nulls, Go's durations, the last instant, numeric quantities."""

import re
from datetime import datetime, timedelta
from typing import Any

import durationpy
import msgspec
from msgspec import inspect

from trimtab.kubeapi.layout import accepts_null, alternatives, decode_custom, is_quantity_text

GO_DURATION = r"^[-+]?(0|(([0-9]+(\.[0-9]*)?|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$"
LONGEST_DURATION = timedelta(microseconds=(2**63 - 1) // 1000)  # that Go can hold: about 292 years

# msgspec rounds to microseconds, which would make this the year 10000.
_LAST_INSTANT = re.compile(r"(?<=^9999-12-31[Tt]23:59:59\.999999)[0-9]+")


def readable(value: Any, info: inspect.Type) -> Any:
    """`value` as msgspec reads it into the type. Null fields and map values go; inside `Any`, a null stays."""
    for option in alternatives(info):
        if isinstance(value, dict):
            if isinstance(option, inspect.StructType):
                present = (field for field in option.fields if value.get(field.encode_name) is not None)
                return {field.encode_name: readable(value[field.encode_name], field.type) for field in present}
            if isinstance(option, inspect.DictType):
                keep = accepts_null(option.value_type)
                return {k: readable(v, option.value_type) for k, v in value.items() if keep or v is not None}
        elif isinstance(value, list):
            if isinstance(option, inspect.CollectionType):
                return [readable(item, option.item_type) for item in value]
        elif isinstance(value, str):
            if isinstance(option, inspect.TimeDeltaType | inspect.DateTimeType):
                return _readable_text(value, timedelta if isinstance(option, inspect.TimeDeltaType) else datetime)
        elif type(value) in (int, float) and is_quantity_text(option):
            return str(value)
    return value


def _readable_text(text: str, cls: type) -> Any:
    if cls is datetime:
        return _LAST_INSTANT.sub("", text)
    try:
        return durationpy.from_str(text)
    except ValueError:
        return text  # ISO 8601, or else msgspec names the field


def duration_text(duration: timedelta) -> str:
    return str(durationpy.to_str(duration)) if duration else "0s"


def is_spelling_of(stored: Any, value: object) -> bool:
    """Whether reading `stored` gives this time, duration, quantity or other value that JSON has no type for."""
    cls = type(value)
    try:
        return bool(msgspec.convert(stored, cls, dec_hook=decode_custom) == value)
    except msgspec.ValidationError:
        if cls not in (datetime, timedelta) or not isinstance(stored, str):
            return False
    respelt = _readable_text(stored, cls)
    return respelt != stored and is_spelling_of(respelt, value)


def with_stored_numbers(quantities: Any, stored: Any) -> Any:
    """Quantities that were read as text, with each that is unchanged as the number that it is stored as."""
    if isinstance(quantities, dict) and isinstance(stored, dict):
        return {key: with_stored_numbers(value, stored.get(key)) for key, value in quantities.items()}
    return stored if type(stored) in (int, float) and str(stored) == quantities else quantities
