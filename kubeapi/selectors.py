"""Label selectors, in the syntax of `kubectl --selector`."""

import functools
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from trimtab.kubeapi.meta import LabelSelector

MAX_LENGTH = 16_384

_NAME = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]{0,251}[a-z0-9])?"
_KEY = re.compile(rf"(?:(?=[^/]{{1,253}}/){_DNS_LABEL}(?:\.{_DNS_LABEL})*/)?{_NAME}")
_VALUE = re.compile(rf"(?:{_NAME})?")
_DIGITS = re.compile(r"[0-9]{1,63}")
_WORD = r"[^\s,()=!<>]"
_TERM = re.compile(
    rf"\s*+(?:!\s*+(?P<absent>{_WORD}++)|(?P<key>{_WORD}++)\s*+"
    rf"(?:(?P<sign>==|=|!=|<|>)\s*+(?P<value>{_WORD}*+)|(?P<verb>in|notin)\s*+\((?P<values>[^()]*+)\))?)\s*+(?P<end>,|\Z)"
)

_Operator = Literal["in", "notin", "exists", "absent", "<", ">"]
_OPERATORS: dict[str, _Operator] = {
    "=": "in",
    "==": "in",
    "in": "in",
    "!=": "notin",
    "notin": "notin",
    "<": "<",
    ">": ">",
}
_EXPRESSIONS: dict[str, _Operator] = {"In": "in", "NotIn": "notin", "Exists": "exists", "DoesNotExist": "absent"}


class SelectorError(ValueError):
    """A text or mapping is not a label selector."""


class Requirement(NamedTuple):
    key: str
    operator: _Operator
    values: tuple[str, ...] = ()

    def matches(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        match self.operator:
            case "in":
                return value in self.values
            case "notin":
                return value not in self.values
            case "exists":
                return value is not None
            case "absent":
                return value is None
        if value is None or not _is_int64(value):
            return False
        return int(value) < int(self.values[0]) if self.operator == "<" else int(value) > int(self.values[0])

    def __str__(self) -> str:
        match self.operator, self.values:
            case "exists", _:
                return self.key
            case "absent", _:
                return f"!{self.key}"
            case operator, (value,):
                return self.key + {"in": "=", "notin": "!="}.get(operator, operator) + value
        return f"{self.key} {self.operator} ({','.join(self.values)})"


@dataclass(frozen=True)
class Selector:
    """Requirements that must all hold. With none, it selects everything. `str()` is its canonical text."""

    requirements: tuple[Requirement, ...] = ()

    @classmethod
    def of(cls, source: "SelectorLike | None") -> "Selector":
        """From selector text, labels that must all be equal, or a `LabelSelector`. Raises `SelectorError`."""
        if isinstance(source, Selector):
            return source
        if isinstance(source, str):
            requirements = _parse(source)
        elif isinstance(source, LabelSelector):
            requirements = [*cls.of(source.match_labels).requirements]
            for term in source.match_expressions:
                if term.operator not in _EXPRESSIONS:
                    raise SelectorError(f"unknown operator {term.operator!r}: use one of {', '.join(_EXPRESSIONS)}")
                requirements.append(_requirement(term.key, _EXPRESSIONS[term.operator], term.values))
        elif isinstance(source, Mapping | None):
            requirements = [_equality(key, value) for key, value in (source or {}).items()]
        else:
            raise SelectorError(f"a {type(source).__name__} is no selector: give text such as tier=web, or a mapping")
        return cls(tuple(sorted(set(requirements))))

    @functools.cached_property
    def needed_labels(self) -> tuple[Requirement, ...]:
        """The requirements that only an object with their label can meet."""
        return tuple(term for term in self.requirements if term.operator not in ("notin", "absent"))

    def matches(self, labels: Mapping[str, str]) -> bool:
        """Whether an object with these labels is selected."""
        for requirement in self.requirements:  # noqa: SIM110 (a generator takes twice as long)
            if not requirement.matches(labels):
                return False
        return True

    def within(self, other: "Selector") -> bool:
        """Whether everything that this selects is certain to be selected by `other` too."""
        return all(any(_implies(ours, theirs) for ours in self.requirements) for theirs in other.requirements)

    def __and__(self, other: "Selector") -> "Selector":
        return Selector(tuple(sorted({*self.requirements, *other.requirements})))

    def __bool__(self) -> bool:
        return bool(self.requirements)

    def __str__(self) -> str:
        return ",".join(map(str, self.requirements))


SelectorLike = Selector | str | Mapping[str, str] | LabelSelector

EVERYTHING = Selector()


def selector_to_list(labels: SelectorLike | None) -> Selector | None:
    """The selector of a list, or None if nothing can match: to Kubernetes, an absent selector selects nothing."""
    return None if labels is None else Selector.of(labels)


def _implies(ours: Requirement, theirs: Requirement) -> bool:
    if ours.key == theirs.key and ours.operator == "in":
        return all(theirs.matches({ours.key: value}) for value in ours.values)
    return ours == theirs


def _parse(text: str) -> list[Requirement]:
    if len(text) > MAX_LENGTH:
        raise SelectorError(f"the selector is longer than the limit of {MAX_LENGTH} characters")
    requirements: list[Requirement] = []
    position, more = 0, bool(text.strip())
    while more:
        term = _TERM.match(text, position)
        if term is None:
            raise SelectorError(
                f"the selector cannot be read from {text[position : position + 40]!r}: "
                "write terms such as key=value, key!=value, key in (a,b), key or !key, parted by commas"
            )
        if term["absent"]:
            requirements.append(_requirement(term["absent"], "absent", []))
        elif term["sign"]:
            requirements.append(_requirement(term["key"], _OPERATORS[term["sign"]], [term["value"]]))
        elif term["verb"]:
            values = [value.strip() for value in term["values"].split(",")]
            requirements.append(_requirement(term["key"], _OPERATORS[term["verb"]], values))
        else:
            requirements.append(_requirement(term["key"], "exists", []))
        position, more = term.end(), bool(term["end"])
    return requirements


def _is_int64(text: str) -> bool:
    return bool(_DIGITS.fullmatch(text)) and int(text) < 2**63


def _equality(key: object, value: object) -> Requirement:
    if not (isinstance(key, str) and isinstance(value, str)):
        raise SelectorError(f"the label {str(key)[:80]!r} is not a string with a string value: quote both")
    return _requirement(key, "in", [value])


def _requirement(key: str, operator: _Operator, values: list[str]) -> Requirement:
    if not _KEY.fullmatch(key):
        raise SelectorError(f"{key[:80]!r} is not a label key: use a name such as tier or example.com/tier")
    if bool(values) == (operator in ("exists", "absent")):
        raise SelectorError(f"the requirement on {key} " + ("takes no values" if values else "needs a value"))
    for value in values:
        if not _VALUE.fullmatch(value):
            raise SelectorError(f"{value[:80]!r} is not a label value: use at most 63 letters, digits, '-', '_' or '.'")
        if operator in ("<", ">") and not _is_int64(value):
            raise SelectorError(f"{key}{operator}{value} compares with something that is not a whole number")
    return Requirement(key, operator, tuple(sorted(set(values))))
