"""Finds what a conversion's result holds that its input did not say.

A model reads an absent field as a default or a zero, and an author's code then copies that. Server-side apply takes
every field in the result for one that is set, and would never remove it. Values cannot show which is which, so each
suspect is changed in turn and converted back: it is real if a field that the input has changes with it.
"""

from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any, NamedTuple

from msgspec import inspect

from trimtab.controller.webhooks.shapes import ABSENT, Path, Shape, child_of, children, copied, value_at
from trimtab.kubeapi.codec import Json, to_wire
from trimtab.kubeapi.patches import same_json

_ZERO_SPELLINGS = ("0", to_wire(timedelta()), "0001-01-01T00:00:00Z", "0001-01-01")


class Converted(NamedTuple):
    source: Json
    result: Json
    shape: Shape  # of the result
    back: Callable[[Json], Json]
    is_partial: bool  # the source lacks a required field, so anything in the result may be made up
    is_for_apply: bool  # nobody will read the result, so it needs no defaults either


class _Suspect(NamedTuple):
    path: Path
    value: Any
    shape: Shape
    looks_blank: bool


def invented_paths(converted: Converted, blank: Json, trials: int) -> list[Path]:
    """`blank` is what an empty object converts to. Suspects beyond the number of `trials` are taken for real."""
    suspects = list(_suspects(converted.source, converted.result, blank, converted.shape, (), converted))
    if converted.is_partial:
        said = {value for value in _scalars(converted.source) if isinstance(value, str)}
        suspects = [each for each in suspects if each.looks_blank or each.value not in said]
        suspects.sort(key=lambda each: not each.looks_blank)
    empty = [each.path for each in suspects if each.value in ([], {})]
    scalars = [each for each in suspects if each.value not in ([], {})][:trials]
    try:
        usual = converted.back(converted.result) if scalars else {}
    except Exception:
        return empty + [each.path for each in scalars if each.looks_blank]
    return empty + [each.path for each in scalars if _is_invented(each, converted, usual)]


def without_hollows(source: Any, result: Any, plain: Any, shape: Shape, is_partial: bool) -> Any:
    """The result, less the empty models that say nothing and come only from `plain`, the author's own result."""
    if not isinstance(result, dict | list) or plain is ABSENT or source == result:
        return result
    kept = {}
    for step, value in children(result):
        inner, original, made = shape.child(step), child_of(source, step), child_of(plain, step)
        value = without_hollows(original, value, made, inner, is_partial)
        is_hollow = value == {} and original is ABSENT and made is not ABSENT and inner.field and inner.fields
        if not (is_hollow and (is_partial or inner.default is not ABSENT)):
            kept[step] = value
    return kept if isinstance(result, dict) else list(kept.values())


def _suspects(source: Any, result: Any, blank: Any, shape: Shape, path: Path, case: Converted) -> Iterator[_Suspect]:
    for step, value in children(result):
        original, inner, place = child_of(source, step), shape.child(step), (*path, step)
        if same_json(original, value):
            continue
        if isinstance(value, dict | list) and (value or inner.fields):
            yield from _suspects(original, value, child_of(blank, step), inner, place, case)
        elif inner.field:
            is_default = same_json(value, inner.default)
            is_zero = not value or value in _ZERO_SPELLINGS
            if case.is_partial or (is_default and (is_zero or case.is_for_apply)):
                yield _Suspect(place, value, inner, is_default or is_zero or same_json(value, child_of(blank, step)))


def _is_invented(suspect: _Suspect, converted: Converted, usual: Json) -> bool:
    trial = copied(converted.result)
    value_at(trial, suspect.path[:-1])[suspect.path[-1]] = _another(suspect.value, suspect.shape)
    try:
        changed = list(_differences(usual, converted.back(trial), ()))
    except Exception:
        return suspect.looks_blank
    if any(value_at(converted.source, path) not in (ABSENT, {}) for path in changed):
        return False
    return suspect.looks_blank or bool(changed)


def _another(value: Any, shape: Shape) -> Any:
    """A value of the same type, far enough away to survive a change of units."""
    if literal := shape.option(inspect.LiteralType):
        return next((choice for choice in literal.values if choice != value), value)
    if choices := shape.option(inspect.EnumType):
        return next((member.value for member in choices.cls if member.value != value), value)
    if isinstance(value, bool):
        return not value
    if isinstance(value, int | float):
        return value + 1_000_003
    if shape.option(inspect.DateTimeType):
        return "2001-02-03T04:05:06Z"
    if shape.option(inspect.DateType):
        return "2001-02-03"
    return to_wire(timedelta(hours=1001)) if shape.option(inspect.TimeDeltaType) else f"1{value}"


def _differences(one: Any, other: Any, path: Path) -> Iterator[Path]:
    if same_json(one, other):
        return
    if any(isinstance(value, dict | list) and value for value in (one, other)):
        for step in dict(children(one)) | dict(children(other)):
            yield from _differences(child_of(one, step), child_of(other, step), (*path, step))
    else:
        yield path


def _scalars(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for _, item in children(value):
            yield from _scalars(item)
    else:
        yield value
