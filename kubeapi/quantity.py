"""Kubernetes quantities (`500m`, `2Gi`, `12e3`), with exact arithmetic and canonical printing."""

import functools
import math
import re
from fractions import Fraction
from typing import Annotated, Literal

from msgspec import Meta

MAX_LENGTH = 128

QUANTITY_TEXT = "trimtab.quantity"
QuantityText = Annotated[str, Meta(extra={QUANTITY_TEXT: True})]
"""A quantity in a built-in model. It reads as text, also where a custom resource stores `cpu: 1` as a number."""

_NANO = 10**9
_TOO_LARGE = 10 ** (MAX_LENGTH - 1)
_MAX_EXPONENT = 99
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_DECIMAL_SUFFIX = {exponent: suffix for suffix, exponent in _DECIMAL.items()}
_BINARY = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_SYNTAX = re.compile(r"([+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+))(?:([KMGTPE]i)|[eE]([+-]?[0-9]{1,2})|([numkMGTPE]?))")

_Notation = Literal["binary", "decimal", "exponent"]


class QuantityError(ValueError):
    """A text is not a quantity."""


@functools.total_ordering
class Quantity:
    """An immutable amount, rounded away from zero to a multiple of 10⁻⁹, that compares by value.

    `str()` gives the canonical form. A result of arithmetic prints in the notation of its left operand.
    """

    __slots__ = ("_nanos", "_notation")
    _nanos: int
    _notation: _Notation

    def __init__(self, amount: "str | int | Quantity" = 0) -> None:
        if isinstance(amount, Quantity):
            self._nanos, self._notation = amount._nanos, amount._notation
        elif isinstance(amount, str):
            self._nanos, self._notation = _parse(amount)
        elif isinstance(amount, int) and not isinstance(amount, bool):
            if abs(amount) >= _TOO_LARGE:
                raise QuantityError(f"an integer of {MAX_LENGTH} digits or more is too large for a quantity")
            self._nanos, self._notation = amount * _NANO, "decimal"
        else:
            raise QuantityError(f"a quantity is a string or an integer, not {type(amount).__name__}")

    @property
    def value(self) -> Fraction:
        """Exactly, in base units."""
        return Fraction(self._nanos, _NANO)

    def _with(self, nanos: int, other: "Quantity | None" = None) -> "Quantity":
        result = Quantity(other if other is not None and not self else self)
        result._nanos = nanos
        return result

    def __add__(self, other: "Quantity") -> "Quantity":
        return self._with(self._nanos + other._nanos, other)

    def __sub__(self, other: "Quantity") -> "Quantity":
        return self._with(self._nanos - other._nanos, other)

    def __neg__(self) -> "Quantity":
        return self._with(-self._nanos)

    def __mul__(self, factor: int | Fraction) -> "Quantity":
        return self._with(_round_away_from_zero(Fraction(factor) * self._nanos))

    __rmul__ = __mul__

    def __truediv__(self, other: "Quantity") -> Fraction:
        return Fraction(self._nanos, other._nanos)

    def __mod__(self, other: "Quantity") -> "Quantity":
        return self._with(self._nanos % other._nanos)

    def __bool__(self) -> bool:
        return self._nanos != 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Quantity) and self._nanos == other._nanos

    def __lt__(self, other: "Quantity") -> bool:
        return self._nanos < other._nanos

    def __hash__(self) -> int:
        return hash(self._nanos)

    def __repr__(self) -> str:
        return f"Quantity({str(self)!r})"

    def __str__(self) -> str:
        if not self:
            return "0"
        whole, fraction = divmod(self._nanos, _NANO)
        if self._notation == "binary" and not fraction and abs(whole) >= 1024:
            power = 0
            while whole % 1024 == 0 and power < len(_BINARY) - 1:
                whole, power = whole // 1024, power + 1
            return f"{whole}{_BINARY[power]}"
        digits, exponent = self._nanos, -9
        largest = _MAX_EXPONENT if self._notation == "exponent" else max(_DECIMAL_SUFFIX)
        while digits % 1000 == 0 and exponent < largest:
            digits, exponent = digits // 1000, exponent + 3
        if self._notation == "exponent":
            return f"{digits}e{exponent}" if exponent else str(digits)
        return f"{digits}{_DECIMAL_SUFFIX[exponent]}"


def _parse(text: str) -> tuple[int, _Notation]:
    if len(text) > MAX_LENGTH:
        raise QuantityError(f"{text[:20]!r}... is not a quantity: the limit is {MAX_LENGTH} characters")
    match = _SYNTAX.fullmatch(text)
    if match is None:
        raise QuantityError(f"{text!r} is not a quantity: write a number and a suffix, such as 500m or 2Gi")
    number, binary, exponent, decimal = match.groups()
    nanos = Fraction(number) * _NANO
    if binary:
        return _round_away_from_zero(nanos * 1024 ** _BINARY.index(binary)), "binary"
    if exponent:
        return _round_away_from_zero(nanos * Fraction(10) ** int(exponent)), "exponent"
    return _round_away_from_zero(nanos * Fraction(10) ** _DECIMAL[decimal]), "decimal"


def _round_away_from_zero(amount: Fraction) -> int:
    return math.ceil(amount) if amount >= 0 else math.floor(amount)
