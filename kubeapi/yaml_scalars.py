"""Plain YAML scalars as kubectl and Helm read them, which is neither YAML 1.1 nor 1.2."""

import math
import re

Scalar = bool | int | float | str | None

MAX_DIGITS = 4000  # Python converts little more, in quadratic time; to Go such a number is text too

_WORDS: dict[str, Scalar] = {
    spelling: value
    for words, value in (("y yes true on", True), ("n no false off", False), ("~ null", None))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
_WORDS |= {f"{sign}.{word}": float(f"{sign}inf") for sign in ("", "+", "-") for word in ("inf", "Inf", "INF")}
_WORDS |= {"": None, ".nan": math.nan, ".NaN": math.nan, ".NAN": math.nan}
_PREFIXED = re.compile(r"[-+]?0([xX][0-9a-fA-F]+|[oO][0-7]+|[bB][01]+)")
_SIGN_AFTER_PREFIX = re.compile(r"0b([-+][01]+)")
_OCTAL = re.compile(r"[-+]?0[0-7]+")
_DECIMAL = re.compile(r"[-+]?[0-9]+")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")


def yaml_scalar(text: str) -> Scalar:
    """What kubectl and Helm make of a scalar that has neither quotes nor a tag. Dates and `12:30` stay text."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789" or len(text) > MAX_DIGITS:
        return text
    number = text if text[0] == "." else text.replace("_", "")
    if _PREFIXED.fullmatch(number):
        return _within_64_bits(int(number, 0), text, is_signed=number[0] in "+-")
    if match := _SIGN_AFTER_PREFIX.fullmatch(number):
        return _within_64_bits(int(match[1], 2), text, is_signed=True)
    if _DECIMAL.fullmatch(number):
        return int(number, 8 if _OCTAL.fullmatch(number) else 10)
    if _FLOAT.fullmatch(number) and math.isfinite(value := float(number)):
        return value
    return text


def _within_64_bits(value: int, text: str, *, is_signed: bool) -> int | str:
    """A longer one is a hash or an address."""
    return value if -(2**63) <= value < 2 ** (63 if is_signed else 64) else text


def spelling(value: Scalar) -> str:
    """One way to write a null, boolean or finite number, which every version of YAML reads alike. Text stays."""
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if not isinstance(value, float):
        return str(value)
    mantissa, e, exponent = repr(value).partition("e")
    return mantissa + ("" if "." in mantissa else ".0") + e + exponent  # YAML 1.1 needs the point
