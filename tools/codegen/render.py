"""Definitions as Python source, laid out for 120 columns.

Text from a schema gets in by two doors only: `names` for identifiers, and `source` for strings. None of it goes into a
comment, where tools would take directives from it, and the output is pure ASCII.
"""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Collection as Container
from collections.abc import Iterator
from typing import Any

from trimtab.kubeapi import ConfigError
from trimtab.kubeapi.resources import Column, Kind, Scale, plural_of
from trimtab.tools.codegen.definitions import (
    ANY,
    Absent,
    Alias,
    Call,
    Choice,
    Class,
    Collection,
    Field,
    Imported,
    Marked,
    Module,
    Type,
    bare,
    call,
)
from trimtab.tools.codegen.keywords import rule_call
from trimtab.tools.codegen.names import attribute_names, default_wire_name
from trimtab.tools.codegen.source import (
    INDENT,
    WIDTH,
    Affixed,
    Expression,
    Group,
    Text,
    docstring,
    flat,
    lines_of,
    literal,
)

MAX_VALUE_DEPTH = 100  # Python parses no more than 200 levels of brackets
_KUBEAPI = "trimtab.kubeapi"


def render(module: Module, title: str, *, descriptions: bool = True, lazy_annotations: bool = False) -> str:
    printer = _Printer(descriptions, {definition.name for definition in module.definitions})
    blocks = list(map(printer.definition, module.definitions))
    if lazy_annotations or module.recursive:
        printer.use(Imported("__future__", "annotations"))
    head = "\n\n".join("\n".join(lines) for lines in (docstring(title, ""), *printer.import_sections()) if lines)
    # Import sorters want two blank lines before a class, and one before an assignment.
    gap = "\n\n" if module.definitions and not isinstance(module.definitions[0], Class) else "\n\n\n"
    return head + gap + "\n\n\n".join("\n".join(block) for block in blocks) + "\n"


class _Printer:
    def __init__(self, descriptions: bool, defined: Container[str]) -> None:
        self._defined = defined
        self._descriptions = descriptions
        self._imports: defaultdict[str, set[str]] = defaultdict(set)

    def use(self, imported: Imported) -> str:
        if imported.module:
            self._imports[imported.module].add(imported.name)
        return imported.name

    def import_sections(self) -> Iterator[list[str]]:
        ours = sorted(module for module in self._imports if module.startswith(_KUBEAPI))
        for section in (["__future__"], ["datetime", "typing"], ours):
            yield [line for module in section if module in self._imports for line in self._import(module)]

    def _import(self, module: str) -> list[str]:
        names = sorted(self._imports[module], key=lambda name: (name.islower(), name.lower()))
        line = f"from {module} import {', '.join(names)}"
        return (
            [line] if len(line) <= WIDTH else [f"from {module} import (", *(f"{INDENT}{name}," for name in names), ")"]
        )

    def definition(self, definition: Choice | Class | Alias) -> list[str]:
        if isinstance(definition, Class):
            return self._model(definition)
        if isinstance(definition, Alias):
            return lines_of(self._annotation(definition.marked, nullable=False), prefix=f"{definition.name} = ")
        opening = f"{definition.name} = {self.use(Imported('typing', 'Literal'))}["
        return lines_of(Group(opening, [literal(value) for value in definition.values], "]"))

    def _model(self, model: Class) -> list[str]:
        fields = model.fields or []
        base = "Model" if model.kind is None else "Resource" if fields else "Unstructured"
        lines = lines_of(self._value(_decorator(model.kind, model.name)), prefix="@") if model.kind else []
        lines.append(f"class {model.name}({self.use(Imported(_KUBEAPI, base))}):")
        if self._descriptions and (description := docstring(model.description, INDENT)):
            lines += [*description, ""] if fields else description
        elif not fields:
            lines.append(f"{INDENT}pass")
        attributes = attribute_names((field.wire_name for field in fields), taken=["metadata"] if model.kind else [])
        for field in fields:
            lines += self._field(field, attributes[field.wire_name])
            if self._descriptions:
                lines += docstring(field.description, INDENT)
        return lines

    def _field(self, field: Field, attribute: str) -> list[str]:
        annotation = self._annotation(field.type, nullable=field.absent is Absent.NONE)
        plain, arguments = self._default(field)
        if field.wire_name != default_wire_name(attribute):
            plain, arguments = None, [*arguments, f"name={literal(field.wire_name)}"]
        tail = plain if plain is not None else f" = {self.use(Imported(_KUBEAPI, 'field'))}("
        *lines, last = lines_of(annotation, INDENT, f"{attribute}: ", tail)
        if len(last) > WIDTH or any(len(line) > WIDTH for line in lines[:1]):
            lines, last = [f"{INDENT}{attribute}: (", *lines_of(annotation, INDENT * 2)], f"{INDENT}){tail}"
        return [*lines, last] if plain is not None else lines + lines_of(Group(last.lstrip(), arguments, ")"), INDENT)

    def _default(self, field: Field) -> tuple[str | None, list[str]]:
        """The default as a plain assignment, if it can be one, and as arguments to `field`."""
        if field.absent is Absent.ERROR:
            return "", []
        if field.absent is Absent.NONE:
            return " = None", ["default=None"]
        if isinstance(held := bare(field.type), Collection):
            return " = []" if held.shape == "list" else " = {}", [f"default_factory={held.shape}"]
        return None, [f"default_factory={flat(self._annotation(held, nullable=False))}"]

    def _annotation(self, held: Type, *, nullable: bool) -> Expression:
        text: Expression
        if isinstance(held, Marked):
            parts = [self._annotation(held.type, nullable=False), *map(self._value, held.annotations)]
            text = Group(f"{self.use(Imported('typing', 'Annotated'))}[", parts, "]")
        elif isinstance(held, Collection):
            item = self._annotation(held.item, nullable=held.nullable_items)
            text = Group("list[", [item], "]") if held.shape == "list" else Group("dict[", ["str", item], "]")
        else:
            text = self.use(held) if isinstance(held, Imported) else held.name
        return Affixed("", text, " | None") if nullable and bare(held) != ANY else text

    def _value(self, value: Any, depth: int = 0) -> Expression:
        if depth > MAX_VALUE_DEPTH:
            raise ConfigError(f"a schema is nested more than {MAX_VALUE_DEPTH} levels deep. Write this model by hand")
        match value:
            case Call(name, arguments, options):
                items = [self._value(argument, depth + 1) for argument in arguments]
                items += [Affixed(f"{key}=", self._value(option, depth + 1)) for key, option in options.items()]
                return Group(f"{self._callable(name)}(", items, ")")
            case str():
                return Text(value)
            case list() | tuple():
                return Group("[", [self._value(item, depth + 1) for item in value], "]")
            case dict():
                entries = [Affixed(f"{literal(str(k))}: ", self._value(v, depth + 1)) for k, v in value.items()]
                return Group("{", entries, "}")
        if value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
            return repr(value)
        raise ConfigError(f"a schema holds {value!r}, which is not JSON. Quote it")

    def _callable(self, name: str) -> str:
        """A kind may be called Scale or Rule too. No class gets a name that ends in an underscore."""
        if name in self._defined:
            self._imports[_KUBEAPI].add(f"{name} as {name}_")
            return f"{name}_"
        return self.use(Imported(_KUBEAPI, name))


def _decorator(kind: Kind, class_name: str) -> Call:
    options = {
        "kind": kind.name if kind.name != class_name else None,
        "plural": kind.plural if kind.plural != plural_of(kind.name) else None,
        "scope": None if kind.namespaced else "Cluster",
        "external": True,
        "storage": kind.storage,
        "deprecated": kind.deprecated,
        "short_names": kind.short_names,
        "categories": kind.categories,
        "columns": [_call_for(column, positional=2) for column in kind.columns],
        "scale": kind.scale and _call_for(kind.scale, positional=0),
        "selectable": kind.selectable,
        "rules": list(map(rule_call, kind.rules)),
        "extra_json_schema": kind.extra_json_schema,
    }
    return call("resource", kind.api_version, **{option: value for option, value in options.items() if value})


def _call_for(value: Column | Scale, *, positional: int) -> Call:
    fields = dataclasses.fields(value)
    options = {
        field.name: held for field in fields[positional:] if (held := getattr(value, field.name)) != field.default
    }
    return call(type(value).__name__, *dataclasses.astuple(value)[:positional], **options)
