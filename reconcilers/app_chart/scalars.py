"""Plain YAML scalars as Helm reads them, which is neither YAML 1.1 nor 1.2."""

import math
import re
from typing import NamedTuple

_MAX_RADIX_DIGITS = 1000  # converting more takes quadratic time; Helm reads such a scalar as text too


class Typed(NamedTuple):
    """A null, boolean or number. Merging never computes with one, so only its canonical spelling is kept."""

    type: str
    text: str


NULL = Typed("null", "null")

_WORDS = {
    spelling: value
    for words, value in (
        ("y yes true on", Typed("bool", "true")),
        ("n no false off", Typed("bool", "false")),
        ("~ null", NULL),
    )
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
_WORDS[""] = NULL
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_RADIX = re.compile(r"[-+]?0([xX][0-9a-fA-F]+|[oO]?[0-7]+|[bB][01]+)")
_DECIMAL = re.compile(r"[-+]?[0-9]+")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")


def resolve(text: str) -> Typed | str:
    """The value of a scalar that has neither quotes nor a tag."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    if _NOT_FINITE.fullmatch(text):
        return Typed("float", text.lower().removeprefix("+"))
    number = text if text[0] == "." else text.replace("_", "")
    if _RADIX.fullmatch(number):
        base = 8 if _DECIMAL.fullmatch(number) else 0
        return Typed("int", str(int(number, base))) if len(number) <= _MAX_RADIX_DIGITS else text
    if _DECIMAL.fullmatch(number):
        digits = number.lstrip("+-0")
        return Typed("int", ("-" * (number[0] == "-") + digits) if digits else "0")
    if _FLOAT.fullmatch(number) and math.isfinite(value := float(number)):
        return Typed("float", _spell(value))
    return text


def _spell(value: float) -> str:
    if value.is_integer() and abs(value) < 2**53:
        return str(int(value))
    mantissa, e, exponent = repr(value).partition("e")
    return mantissa + ("" if "." in mantissa else ".0") + e + exponent  # YAML 1.1 needs the point
