"""Definitions as Python source, laid out as `ruff format` would at 120 columns.

Text from a schema gets in by three doors only: `names` for identifiers, `_literal` and `_docstring`. None of it goes
into a comment, where tools would take directives from it, and the output is pure ASCII.
"""

import json
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence

from trimtab.controller.codegen.definitions import ANY, Absent, Choice, Class, Collection, Field, Imported, Module, Type
from trimtab.controller.codegen.names import attribute_names, default_wire_name
from trimtab.kubeapi.resources import Kind, plural_of

WIDTH = 120
MAX_DESCRIPTION = 600
_LONG_WORD = 100
_INDENT = "    "
_KUBEAPI = "trimtab.kubeapi"
_PLAIN_PUNCTUATION = str.maketrans('"\u2018\u2019\u201c\u201d\u2013\u2014', "'''''--")


def render(module: Module, title: str, *, descriptions: bool = True, lazy_annotations: bool = False) -> str:
    printer = _Printer(descriptions)
    blocks = [
        printer.choice(definition) if isinstance(definition, Choice) else printer.model(definition)
        for definition in module.definitions
    ]
    if lazy_annotations or module.recursive:
        printer.use(Imported("__future__", "annotations"))
    head = "\n\n".join("\n".join(lines) for lines in (_docstring(title, ""), *printer.import_sections()) if lines)
    # Import sorters want two blank lines before a class, and one before an assignment.
    gap = "\n\n" if module.definitions and isinstance(module.definitions[0], Choice) else "\n\n\n"
    return head + gap + "\n\n\n".join("\n".join(block) for block in blocks) + "\n"


class _Printer:
    def __init__(self, descriptions: bool) -> None:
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
        return [line] if len(line) <= WIDTH else _bracketed("", f"from {module} import (", names, ")")

    def choice(self, choice: Choice) -> list[str]:
        opening = f"{choice.name} = {self.use(Imported('typing', 'Literal'))}["
        return _bracketed("", opening, [_literal(value) for value in choice.values], "]")

    def model(self, model: Class) -> list[str]:
        fields = model.fields or []
        base = "Model" if model.kind is None else "Resource" if fields else "Unstructured"
        lines = self._decorator(model.kind, model.name) if model.kind else []
        lines.append(f"class {model.name}({self.use(Imported(_KUBEAPI, base))}):")
        if self._descriptions and (docstring := _docstring(_summary(model.description), _INDENT)):
            lines += [*docstring, ""] if fields else docstring
        elif not fields:
            lines.append(f"{_INDENT}pass")
        attributes = attribute_names((field.wire_name for field in fields), taken=["metadata"] if model.kind else [])
        for field in fields:
            lines += self._field(field, attributes[field.wire_name])
            if self._descriptions:
                lines += _docstring(_summary(field.description) + _note_on_default(field), _INDENT)
        return lines

    def _decorator(self, kind: Kind, class_name: str) -> list[str]:
        arguments = [_literal(kind.api_version)]
        if kind.name != class_name:
            arguments.append(f"kind={_literal(kind.name)}")
        if kind.plural != plural_of(kind.name):
            arguments.append(f"plural={_literal(kind.plural)}")
        if not kind.namespaced:
            arguments.append('scope="Cluster"')
        return _bracketed("", f"@{self.use(Imported(_KUBEAPI, 'resource'))}(", [*arguments, "external=True"], ")")

    def _field(self, field: Field, attribute: str) -> list[str]:
        annotation = self._annotation(field.type, nullable=field.absent is Absent.NONE)
        plain, arguments = self._default(field)
        if field.wire_name != default_wire_name(attribute):
            plain, arguments = None, [*arguments, f"name={_literal(field.wire_name)}"]
        tail = plain if plain is not None else f" = {self.use(Imported(_KUBEAPI, 'field'))}("
        lines, start = [], f"{attribute}: {annotation}"
        if len(_INDENT + start + tail) > WIDTH:
            lines, start = [f"{_INDENT}{attribute}: (", _INDENT * 2 + annotation], ")"
        if plain is not None:
            return [*lines, _INDENT + start + tail]
        return lines + _bracketed(_INDENT, start + tail, arguments, ")")

    def _default(self, field: Field) -> tuple[str | None, list[str]]:
        """The default as a plain assignment, if it can be one, and as arguments to `field`."""
        if field.absent is Absent.ERROR:
            return "", []
        if field.absent is Absent.NONE:
            return " = None", ["default=None"]
        if isinstance(field.type, Collection):
            return " = []" if field.type.shape == "list" else " = {}", [f"default_factory={field.type.shape}"]
        return None, [f"default_factory={field.type.name}"]

    def _annotation(self, held: Type, *, nullable: bool) -> str:
        if isinstance(held, Collection):
            item = self._annotation(held.item, nullable=held.nullable_items)
            text = f"list[{item}]" if held.shape == "list" else f"dict[str, {item}]"
        else:
            text = self.use(held) if isinstance(held, Imported) else held.name
        return f"{text} | None" if nullable and held != ANY else text


def _bracketed(indent: str, opening: str, items: Sequence[str], closing: str) -> list[str]:
    line = f"{indent}{opening}{', '.join(items)}{closing}"
    if len(line) <= WIDTH:
        return [line]
    return [indent + opening, *(f"{indent}{_INDENT}{item}," for item in items), indent + closing]


def _escaped(text: str) -> str:
    """Printable ASCII that means `text` between double quotes."""
    return text.encode("unicode_escape").decode().replace('"', '\\"')


def _literal(text: str) -> str:
    escaped = _escaped(text)
    # Linters excuse a long line only if it has no space to break at.
    return '"' + (escaped.replace(" ", "\\x20") if len(escaped) > _LONG_WORD else escaped) + '"'


def _summary(description: str) -> str:
    paragraph = description.strip().partition("\n\n")[0]
    return paragraph if len(paragraph) <= MAX_DESCRIPTION else paragraph[:MAX_DESCRIPTION] + "..."


def _note_on_default(field: Field) -> str:
    if not isinstance(field.server_default, str | int | float):
        return ""
    return f" (The server's default is {_summary(json.dumps(field.server_default))}.)"


def _docstring(text: str, indent: str) -> list[str]:
    words = " ".join(_escaped(word) for word in text.translate(_PLAIN_PUNCTUATION).split())
    # Breaking only between words leaves every escape sequence whole.
    lines = textwrap.wrap(words, WIDTH - len(indent) - 6, break_long_words=False, break_on_hyphens=False)
    if len(lines) <= 1:
        return [f'{indent}"""{line}"""' for line in lines]
    return [f'{indent}"""{lines[0]}', *(indent + line for line in lines[1:]), f'{indent}"""']
