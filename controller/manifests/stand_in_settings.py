"""Reconcilers that are built only to be asked what they declare, where nobody has the database's password."""

import contextlib
import enum
import functools
import types
from collections.abc import Iterator, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any

import msgspec
from msgspec import inspect

from trimtab.controller.plugins import installed_names
from trimtab.controller.reconciler import Reconciler, settings_model
from trimtab.controller.settings.loading import configure
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.quantity import Quantity

STAND_IN = "stand-in"


class NeedsSettings(ConfigError):
    """A reconciler's `__init__` cannot do with stand-ins."""


def with_stand_ins(
    cls: type[Reconciler[Any]], config: Path | None, assignments: Sequence[str], others: Sequence[str]
) -> Reconciler[Any]:
    """With the settings that are given, and a stand-in for each required one that is not."""
    model = settings_model(cls)
    if model is None or not any(required_paths(model)):
        return configure([cls], config, assignments, others)[0]
    try:
        return configure([cls], config, assignments, others)[0]
    except ConfigError:
        members = {"name": cls.name, "__annotations__": {"settings": _lenient(model)}, "__module__": cls.__module__}
    try:
        return configure([type(cls.__name__, (cls,), members)], config, assignments, others)[0]
    except ConfigError:
        raise
    except Exception as error:
        wanted = " ".join(f"--set {'.'.join((cls.name, *path))}=…" for path in required_paths(model))
        raise NeedsSettings(
            f"{cls.name} raised {type(error).__name__} without its required settings. Pass {wanted}: made-up values "
            "will do, and none is written anywhere"
        ) from None


def for_their_kinds(
    classes: Sequence[type[Reconciler[Any]]], config: Path | None, assignments: Sequence[str]
) -> tuple[list[Reconciler[Any]], list[str]]:
    """An instance of each, and the names of those whose `__init__` could not run, which declare as their classes do."""
    others = [*installed_names(), *(cls.name for cls in classes)]
    reconcilers, unbuilt = [], []
    for cls in classes:
        try:
            reconcilers.append(with_stand_ins(cls, config, assignments, others))
        except NeedsSettings:
            reconcilers.append(cls.__new__(cls))
            unbuilt.append(cls.name)
    return reconcilers, unbuilt


def required_paths(model: Any) -> Iterator[tuple[str, ...]]:
    """The settings that have no default, as they are spelt in a file."""
    for field in msgspec.structs.fields(model) if _is_struct(model) else ():
        if field.required and not _is_struct(field.type):
            yield (field.encode_name,)
        elif field.required:
            yield from [(field.encode_name, *path) for path in required_paths(field.type)] or [(field.encode_name,)]


def _is_struct(annotation: Any) -> bool:
    return isinstance(annotation, type) and issubclass(annotation, msgspec.Struct)


def _lenient(model: type[msgspec.Struct]) -> type[msgspec.Struct]:
    """A subclass in which all has a default, and whose own checks are off, since a stand-in would fail them."""
    annotations: dict[str, Any] = {}
    members = {"__annotations__": annotations, "__module__": model.__module__, "__post_init__": lambda self: None}
    for field in filter(lambda field: field.required, msgspec.structs.fields(model)):
        annotations[field.name] = _lenient(field.type) if _is_struct(field.type) else field.type
        factory = functools.partial(_stand_in, inspect.type_info(annotations[field.name]))
        members[field.name] = msgspec.field(default_factory=factory, name=field.encode_name)
    return types.new_class(model.__name__, (model,), {"kw_only": True}, lambda body: body.update(members))


def _stand_in(info: inspect.Type) -> Any:
    match info:
        case inspect.Metadata(type=inner) | inspect.UnionType(types=(inner, *_)):
            return _stand_in(inner)
        case inspect.StrType():
            return STAND_IN
        case inspect.BoolType():
            return False
        case inspect.IntType() | inspect.FloatType():
            return 1
        case inspect.TimeDeltaType():
            return timedelta(seconds=1)
        case inspect.LiteralType(values=(first, *_)):
            return first
        case inspect.EnumType(cls=cls) if issubclass(cls, enum.Enum):
            return next(iter(cls))
        case inspect.CollectionType():
            return []
        case inspect.DictType():
            return {}
        case inspect.CustomType(cls=cls) if cls is Quantity or issubclass(cls, Path):
            return cls("1")
        case inspect.StructType(cls=cls):
            with contextlib.suppress(TypeError):
                return cls()
    return None
