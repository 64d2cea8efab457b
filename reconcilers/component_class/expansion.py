"""From a definition's spec to its flat list of classes, and from that list to its status.

Templates multiply, so a small definition could stand for any amount of work. MAX_RENDERED bounds the characters of
template read and of text printed, over all classes; MAX_LISTED bounds the bytes that the list takes in the status.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from trimtab.kubeapi import DecodeError, Model, Quantity, QuantityError, from_dict, has_more_values
from trimtab.reconcilers.component_class.kinds import MAX_VALUES, DeclaredClass, DefinitionSpec, Group, Series, quantity
from trimtab.reconcilers.component_class.rendered import RenderedError, sizes_in
from trimtab.reconcilers.component_class.templates import Template, TemplateError

MAX_RENDERED = 4 * 2**20
MAX_LISTED = 2**20

_ENTRY_OVERHEAD = len('{"name":"","cpu":"","memory":""},')


class InvalidClass(ValueError):
    """A definition cannot be expanded."""


class ComponentClass(NamedTuple):
    name: str
    cpu: Quantity
    memory: Quantity


class Definition(Model):
    spec: DefinitionSpec | None = None


def expand(spec: Any) -> Iterator[ComponentClass]:
    """The classes in the order of declaration. It raises InvalidClass on reaching the first fault."""
    renderer, listed = _Renderer(), 0
    places: dict[str, str] = {}
    for place, group, series, declared in _declarations(spec):
        try:
            expanded = _expand_one(group, series, declared, renderer)
        except InvalidClass as error:
            raise InvalidClass(f"{place}: {error}") from None
        if (first := places.setdefault(expanded.name, place)) != place:
            raise InvalidClass(f'{place}: rename it, since {first} also has the name "{expanded.name}"')
        listed += len(f"{expanded.name}{expanded.cpu}{expanded.memory}".encode()) + _ENTRY_OVERHEAD
        if listed > MAX_LISTED:
            raise InvalidClass(f"{place}: the list of classes passes {MAX_LISTED} bytes: split the definition")
        yield expanded


def accepted_status(stored: Any, generation: int, classes: Sequence[ComponentClass]) -> dict[str, Any]:
    """The stored status with our two fields replaced."""
    status = {**(stored if isinstance(stored, dict) else {}), "observedGeneration": generation}
    status.pop("classes", None)
    if classes:
        status["classes"] = [
            ({"name": name} if name else {}) | {"cpu": str(cpu), "memory": str(memory)} for name, cpu, memory in classes
        ]
    return status


def _declarations(spec: Any) -> Iterator[tuple[str, Group, Series, DeclaredClass]]:
    if has_more_values(spec, MAX_VALUES):  # before any model is built, since that takes ten times the memory
        raise InvalidClass(f"spec has more than {MAX_VALUES} mappings, lists and scalars: split the definition")
    try:
        typed = from_dict({"spec": spec}, Definition).spec or DefinitionSpec()
    except DecodeError as error:
        raise InvalidClass(str(error)) from None
    for g, group in enumerate(typed.groups):
        for s, series in enumerate(group.series):
            for c, declared in enumerate(series.classes):
                yield f"spec.groups[{g}].series[{s}].classes[{c}]", group, series, declared


class _Renderer:
    """Parses each template when it is first needed, and keeps one definition within MAX_RENDERED."""

    def __init__(self) -> None:
        self._templates: dict[str, Template] = {}
        self._spent = 0

    def render(self, field: str, source: str, variables: Mapping[str, str]) -> str:
        try:
            if source not in self._templates:
                self._templates[source] = Template(source)
            text = self._templates[source].render(variables)
        except TemplateError as error:
            raise InvalidClass(f"{field}: {error}") from None
        self._spent += len(source) + len(text)
        if self._spent > MAX_RENDERED:
            raise InvalidClass(f"the templates come to more than {MAX_RENDERED} characters: split the definition")
        return text


def _expand_one(group: Group, series: Series, declared: DeclaredClass, renderer: _Renderer) -> ComponentClass:
    if not declared.args:
        return ComponentClass(declared.name, _size("cpu", declared.cpu), _size("memory", declared.memory))
    variables = dict(zip(group.vars, declared.args, strict=False))
    text = renderer.render("template", group.template, variables)
    try:
        sizes = sizes_in(text)
    except RenderedError as error:
        raise InvalidClass(f"template: it must print a YAML mapping of sizes ({error}), but prints: {text}") from None
    cpu, memory = _size("cpu", sizes.get("cpu")), _size("memory", sizes.get("memory"))
    name = declared.name or renderer.render("namingTemplate", series.naming_template, variables)
    return ComponentClass(name, cpu, memory)


def _size(field: str, value: Any) -> Quantity:
    try:
        size = quantity(0 if value is None else value)
    except QuantityError:
        raise InvalidClass(f'{field} must be a quantity, such as "500m" or "2Gi", not "{value}"') from None
    if size.value < 0:
        raise InvalidClass(f'{field} must be zero or more, not "{value}"')
    return size
