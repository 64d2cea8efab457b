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


class Call(NamedTuple):
    """Of something from `trimtab.kubeapi`. Its arguments are JSON values and other calls."""

    name: str
    arguments: tuple[Any, ...]
    options: dict[str, Any]

    def __hash__(self) -> int:
        return hash(self.name)


def call(name: str, /, *arguments: Any, **options: Any) -> Call:
    return Call(name, arguments, options)


class Marked(NamedTuple):
    """A type under `Annotated`."""

    type: "Type"
    annotations: tuple[Call, ...]


@dataclass(eq=False, kw_only=True)
class Alias(Definition):
    """A name for a type whose annotations are too long to stand in a class."""

    marked: Marked


class Collection(NamedTuple):
    shape: str  # "list" or "dict"
    item: "Type"
    nullable_items: bool = False


Type = Imported | Choice | Class | Collection | Marked | Alias


def bare(held: Type) -> Type:
    """Without its annotations."""
    return held.marked.type if isinstance(held, Alias) else held.type if isinstance(held, Marked) else held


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


class Module(NamedTuple):
    definitions: list[Choice | Class | Alias]  # each comes after those that it uses, unless the module is recursive
    recursive: bool
