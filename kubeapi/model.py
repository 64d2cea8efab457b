"""`Model`, the base of everything that is read from or sent to the API server.

A model declares only the fields that it uses. To write one back without losing the rest, each instance remembers two
things beside its fields: where in which stored document it was read, and which fields its author has set.
"""

import copy
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self, dataclass_transform

import msgspec
from msgspec import field

ORIGIN = "_origin"
ASSIGNED = "_assigned"


class _ModelMeta(msgspec.StructMeta):
    def __new__(cls, name: str, bases: tuple[type, ...], namespace: dict[str, Any], /, **options: Any) -> "_ModelMeta":
        options.setdefault("kw_only", True)  # msgspec does not inherit this option
        return super().__new__(cls, name, bases, namespace, **options)

    if not TYPE_CHECKING:  # type checkers would take this for the constructor's signature

        def __call__(cls, *args, **values):
            model = super().__call__(*args, **values)
            if values:
                state = model.__dict__
                state[ASSIGNED] = state[ASSIGNED].union(values) if ASSIGNED in state else frozenset(values)
            return model


@dataclass_transform(kw_only_default=True, field_specifiers=(field,))
class Model(msgspec.Struct, metaclass=_ModelMeta, rename="camel", dict=True):
    """A keyword-only struct with camel-case wire names, which keeps the fields that it does not declare."""

    def replace(self, **changes: Any) -> Self:
        """A shallow copy with some fields changed. It keeps the undeclared fields of the original."""
        duplicate = copy.copy(self)
        for name, value in changes.items():
            setattr(duplicate, name, value)
        return duplicate

    def __copy__(self) -> Self:
        duplicate = msgspec.structs.replace(self)
        duplicate.__dict__.update(self.__dict__)
        return duplicate

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        duplicate = copy.copy(self)
        for name in self.__struct_fields__:
            set_quietly(duplicate, name, copy.deepcopy(getattr(self, name), memo))
        return duplicate

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (type(self), msgspec.structs.asdict(self), self.__dict__)

    if not TYPE_CHECKING:  # type checkers would stop reporting misspelt fields
        __replace__ = replace  # for `copy.replace`

        def __setattr__(self, name, value):
            if name not in self.__struct_fields__ and not hasattr(type(self), name):
                raise AttributeError(f"{type(self).__name__} has no field {name!r}: declare it in the model")
            set_quietly(self, name, value)
            state = self.__dict__
            state[ASSIGNED] = state.get(ASSIGNED, frozenset()) | {name}


def _unpickle(cls: type[Model], values: dict[str, Any], state: dict[str, Any]) -> Model:
    model = cls(**values)
    model.__dict__.clear()
    model.__dict__.update(state)
    return model


# Sets a field without counting it as set by the author.
set_quietly: Callable[[Model, str, object], None] = msgspec.Struct.__setattr__
