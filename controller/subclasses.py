"""What follows from the way in which an author has derived a class from one of ours."""

import re
import typing


def default_name(cls: type, suffix: str) -> str:
    """`HTTPRouteReconciler` is `http-route`."""
    words = cls.__name__.removesuffix(suffix) or cls.__name__
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|_+", "-", words.strip("_")).lower()


def parameters_of(cls: type, generic: type) -> tuple[object, ...]:
    """The arguments that a class gives to a generic ancestor, also through generic base classes."""
    for base in vars(cls).get("__orig_bases__", cls.__bases__):
        origin, arguments = typing.get_origin(base) or base, typing.get_args(base)
        if origin is generic:
            return arguments
        if isinstance(origin, type) and issubclass(origin, generic):
            given = dict(zip(getattr(origin, "__parameters__", ()), arguments, strict=False))
            return tuple(given.get(inherited, inherited) for inherited in parameters_of(origin, generic))
    return ()
