"""What a generated module consists of, between reading the schemas and printing the source."""

import enum
from dataclasses import dataclass
from typing import Any, NamedTuple

from trimtab.kubeapi.resources import Kind


class Imported(NamedTuple):
    """A type that the module does not define. Python's own have no module."""

    module: str
    name: str


@dataclass(eq=False)
class Definition:
    """Something that the module defines. It is named last, once all rivals for its name are known."""

    candidates: list[str]  # the names that would suit it, best first
    depth: int  # the shallower of two rivals gets the name
    name: str = ""


@dataclass(eq=False)
class Choice(Definition):
    """An alias for the values of an enum."""

    values: tuple[str, ...] = ()


@dataclass(eq=False)
class Class(Definition):
    description: str = ""
    kind: Kind | None = None
    fields: "list[Field] | None" = None  # None while its schema is being read


class Collection(NamedTuple):
    shape: str  # "list" or "dict"
    item: "Type"
    nullable_items: bool = False


Type = Imported | Choice | Class | Collection

ANY = Imported("typing", "Any")
BOOL = Imported("", "bool")
BYTES = Imported("", "bytes")
DATETIME = Imported("datetime", "datetime")
INT = Imported("", "int")
INT_OR_STRING = Imported("", "int | str")
NUMBER = Imported("", "int | float")  # `float` alone would send a stored 1 back as 1.0, and round a large integer
STR = Imported("", "str")
CONDITION = Imported("trimtab.kubeapi", "Condition")
LABEL_SELECTOR = Imported("trimtab.kubeapi", "LabelSelector")
OBJECT_META = Imported("trimtab.kubeapi", "ObjectMeta")


class Absent(enum.Enum):
    """What a field holds when the object lacks it."""

    ERROR = enum.auto()
    NONE = enum.auto()
    EMPTY = enum.auto()


class Field(NamedTuple):
    wire_name: str
    type: Type
    absent: Absent
    description: str = ""
    server_default: Any = None


class Module(NamedTuple):
    definitions: list[Choice | Class]  # each comes after those that it uses, unless the module is recursive
    recursive: bool
