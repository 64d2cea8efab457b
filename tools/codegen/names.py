"""Python identifiers for names from a schema. Whatever comes in, only ASCII letters, digits and `_` come out."""

import keyword
import re
from collections import Counter
from collections.abc import Iterable

MAX_LENGTH = 56  # leaves room for a number, and for an annotation on the same line

# An acronym keeps its plural or its version: podIPs is pod_ips, and clusterIPv6 is cluster_ipv6.
_WORD = re.compile(r"[A-Z]{2,}(?:s|v[0-9]+)(?![a-z])|[A-Z][A-Z0-9]*(?![a-z])|[A-Z]?[a-z0-9]+")

# What a class body refers to, what `Model` has or takes as an argument, and what linters find unreadable.
_RESERVED_ATTRIBUTES = frozenset(
    {*keyword.kwlist, "bool", "bytes", "datetime", "dict", "field", "float", "int", "list", "str"}
    | {"cls", "replace", "self", "l"}
)
_RESERVED_CLASSES = frozenset(
    {*keyword.kwlist, "Annotated", "Any", "Literal", "Model", "Resource", "Unstructured", "I", "O"}
)


def class_name(text: str) -> str:
    """`text` in upper camel case."""
    name = "".join(word[0].upper() + word[1:] for word in re.findall(r"[A-Za-z0-9]+", text))
    return name if name[:1].isalpha() else f"X{name}"


def default_wire_name(attribute: str) -> str | None:
    """The wire name that a `Model` gives an attribute unasked. None where spelling it out reads better."""
    first, *rest = attribute.split("_")
    return None if attribute.endswith("_") else first + "".join(word.title() for word in rest)


def attribute_names(wire_names: Iterable[str], taken: Iterable[str] = ()) -> dict[str, str]:
    """A distinct attribute for each wire name. Of two that collide, the one in plain camel case keeps its name."""
    wanted = {wire_name: _snake_case(wire_name) for wire_name in wire_names}
    scope = _Scope(taken, separator="_")
    order = sorted(wanted, key=lambda wire_name: (default_wire_name(wanted[wire_name]) != wire_name, wire_name))
    return {wire_name: scope.claim([wanted[wire_name]]) for wire_name in order}


def _snake_case(text: str) -> str:
    name = "_".join(_WORD.findall(text)).lower() or "unnamed"
    if name[0].isdigit():
        name = f"n{name}"
    return f"{name}_" if name in _RESERVED_ATTRIBUTES else name


class _Scope:
    def __init__(self, taken: Iterable[str], separator: str) -> None:
        self._taken = set(taken)
        self._separator = separator
        self._repeats: Counter[str] = Counter()

    def claim(self, candidates: Iterable[str]) -> str:
        """The first candidate that is free, or else the first one with a number."""
        short = [candidate[:MAX_LENGTH] for candidate in candidates]
        name = next((candidate for candidate in short if candidate not in self._taken), short[0])
        while name in self._taken:
            self._repeats[short[0]] += 1
            name = f"{short[0].rstrip('_')}{self._separator}{self._repeats[short[0]] + 1}"
        self._taken.add(name)
        return name


class ModuleScope(_Scope):
    """The class names of one module."""

    def __init__(self, imported: Iterable[str]) -> None:
        super().__init__({*_RESERVED_CLASSES, *imported}, separator="")
