"""What a field says about its schema, beside its type: `Annotated[str, Rule("self == oldSelf")]`.

They go into the generated CRD, and it is the API server that enforces them. Bounds and patterns are msgspec's `Meta`.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

_REASONS = ("FieldValueInvalid", "FieldValueForbidden", "FieldValueRequired", "FieldValueDuplicate")


@dataclass(frozen=True)
class Rule:
    """A CEL expression that must be true of `self`: a field's value or, in `@resource(rules=)`, the whole object.

    One that mentions `oldSelf` is checked only on updates, unless `optional_old_self` is set. A refusal quotes the rule
    unless there is a `message`, or a `message_expression` in CEL. By default its `reason` is `FieldValueInvalid`, and
    it names the place of the rule; `field_path`, such as `.replicas`, names a field below that.
    """

    rule: str
    message: str = ""
    _: KW_ONLY
    message_expression: str = ""
    reason: str = ""
    field_path: str = ""
    optional_old_self: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.rule, str) or not self.rule.strip():
            raise ValueError(f"a Rule needs a CEL expression such as 'self == oldSelf', not {self.rule!r}")
        if self.reason not in ("", *_REASONS):
            raise ValueError(f"a Rule's reason cannot be {self.reason!r}: choose from {', '.join(_REASONS)}")


@dataclass(frozen=True, init=False)
class ListMap:
    """The list's items are told apart by these fields: no two may agree in them, and an apply merges item by item.

    A key is a field's name, in Python or on the wire. Each must be a scalar that is required or has a default.
    """

    keys: tuple[str, ...]

    def __init__(self, *keys: str) -> None:
        if not keys or not all(isinstance(key, str) and key for key in keys):
            raise ValueError('ListMap needs the name of each key as an argument: ListMap("port", "protocol")')
        object.__setattr__(self, "keys", keys)


@dataclass(frozen=True)
class ListType:
    """A `set` has no duplicates and is merged by an apply. An `atomic` list, the default, is replaced whole."""

    type: Literal["atomic", "set"]

    def __post_init__(self) -> None:
        if self.type not in ("atomic", "set"):
            raise ValueError(f"ListType takes 'atomic' or 'set', not {self.type!r}. For a map, use ListMap")


@dataclass(frozen=True)
class MapType:
    """An apply replaces an `atomic` dict or model whole, and merges a `granular` one, the default, key by key."""

    type: Literal["atomic", "granular"]

    def __post_init__(self) -> None:
        if self.type not in ("atomic", "granular"):
            raise ValueError(f"MapType takes 'atomic' or 'granular', not {self.type!r}")


@dataclass(frozen=True)
class Format:
    """An OpenAPI format, such as `ipv4`, `uri` or `int32`, in place of the type's own. `None` is no format."""

    name: str | None


@dataclass(frozen=True)
class AlwaysSent:
    """The field is sent with the model that holds it even while it is empty, as a Go field without `omitempty` is.

    It is for a list or map that another project's CRD requires. By default, an empty value that nobody set is left out.
    """


Marker = Rule | ListMap | ListType | MapType | Format
