"""What msgspec does not see in a model's source: Trimtab's markers, and the docstrings of attributes."""

import ast
import functools
import inspect
import itertools
import linecache
import operator
import sys
import types
import typing
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from msgspec import Meta

from trimtab.kubeapi.markers import Marker

MARKERS = "trimtab.markers"


def with_markers_in_meta(annotation: Any) -> Any:
    """The same type, with its markers in `Meta(extra={MARKERS: …})`, where `msgspec.inspect` reports them."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is Annotated:
        inner, *extras = arguments
        markers = [extra for extra in extras if isinstance(extra, Marker)]
        metas = [extra for extra in extras if isinstance(extra, Meta)]
        metas += [Meta(extra={MARKERS: markers})] if markers else []
        return Annotated[(with_markers_in_meta(inner), *metas)] if metas else with_markers_in_meta(inner)
    if origin in (typing.Union, types.UnionType):
        return functools.reduce(operator.or_, map(with_markers_in_meta, arguments))
    if origin is typing.Final:
        return with_markers_in_meta(arguments[0])
    if isinstance(origin, type) and arguments:
        return origin[tuple(map(with_markers_in_meta, arguments))]  # type: ignore[index]
    if isinstance(annotation, typing.NewType):
        return with_markers_in_meta(annotation.__supertype__)
    if type(annotation).__name__ == "TypeAliasType":  # `type X = …`, from Python 3.12 on
        return with_markers_in_meta(annotation.__value__)
    return annotation


def attribute_docstrings(model: type) -> dict[str, str]:
    """The string below each attribute, inherited ones included. A class whose source is not at hand has none."""
    return {name: text for cls in reversed(model.__mro__) for name, text in _own_docstrings(cls).items()}


def _own_docstrings(cls: type) -> Mapping[str, str]:
    module = sys.modules.get(cls.__module__)
    declared = tuple(inspect.get_annotations(cls))
    if not declared or not (path := getattr(module, "__file__", None)):
        return {}
    linecache.checkcache(path)
    candidates = _classes_in("".join(linecache.getlines(path, vars(module)))).get(cls.__qualname__, [])
    # A name may be defined twice, as in the branches of an `if`.
    return next((docstrings for names, docstrings in reversed(candidates) if names == declared), {})


@functools.lru_cache(maxsize=32)
def _classes_in(source: str) -> dict[str, list[tuple[tuple[str, ...], dict[str, str]]]]:
    """By qualified name, each class's attributes and their docstrings."""
    found: dict[str, list[tuple[tuple[str, ...], dict[str, str]]]] = {}
    for name, node in _class_nodes(ast.parse(source), ""):
        names, docstrings = [], {}
        for statement, following in itertools.pairwise([*node.body, None]):
            if isinstance(statement, ast.AnnAssign) and isinstance(statement.target, ast.Name):
                names.append(statement.target.id)
                match following:
                    case ast.Expr(ast.Constant(str(text))):
                        docstrings[statement.target.id] = inspect.cleandoc(text)
        found.setdefault(name, []).append((tuple(names), docstrings))
    return found


def _class_nodes(parent: ast.AST, prefix: str) -> Iterator[tuple[str, ast.ClassDef]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.ClassDef):
            yield prefix + node.name, node
            yield from _class_nodes(node, f"{prefix}{node.name}.")
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield from _class_nodes(node, f"{prefix}{node.name}.<locals>.")
        elif not isinstance(node, ast.expr):
            yield from _class_nodes(node, prefix)
