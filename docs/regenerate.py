"""Writes `api.md` from the docstrings and `commands.md` from the command's options. `make reference` runs it."""

import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path

import click
import griffe

from trimtab.tools.cli import main as trimtab_command

DOCS = Path(__file__).parent
PACKAGES = ("controller", "kubeapi", "controller.testing")
_MADE_BY_THE_RUNTIME = {"Admission", "CacheUnavailable", "Client", "Cluster", "Context"}
_FOR_THE_RUNTIME = {
    "EncodeError.within",
    "EncodeError.of",
    "Selector.needed_labels",
    "Selector.within",
    "Backoff.delay",
}
_LINE_LENGTH = 110
_FROM_MSGSPEC = {
    "Meta": "msgspec's `Meta`: bounds, sizes and patterns, in `Annotated`. See [Validate](how-to/validate-fields.md).",
    "field": "msgspec's `field(default_factory=, name=)`: a mutable default, or another name on the wire.",
}

_API_HEAD = """# API reference

This page is generated from the docstrings, by `make reference`. The public API is what it shows, the models in
`trimtab.kubeapi.builtin`, and what each [bundled reconciler's](../README.md#bundled-reconcilers) package exports.
Deeper modules may change. A time is in seconds, or a `timedelta` where the signature allows it.
"""
_COMMANDS_HEAD = """# Command reference

This page is generated from the command's `--help`, by `make reference`.

Each option of `trimtab run` is also a variable: `TRIMTAB_LEADER_ELECT=true` for `--leader-elect`. In a variable,
repeated values are parted by commas, and those of `TRIMTAB_SET` by newlines. A flag replaces its variable, but `--set`
adds to `TRIMTAB_SET`. `TRIMTAB_SERVICE_ACCOUNT_DIR` moves the folder of the Pod's service account. A duration is
seconds, or as in `1h30m`. A run that succeeds without writing is logged at `debug`.

Manifests are read as kubectl reads them, be they YAML, JSON or several JSON objects in a row. So an unquoted `y`, `n`,
`on` or `off` is a boolean, also as a key. Unlike kubectl, Trimtab refuses a repeated key, and a no-break space in place
of a space. In a folder it passes over a kustomization and its files; to apply those, pipe `kubectl kustomize` into `-`.
"""


class Undocumented(Exception):
    pass


def api_page() -> str:
    root = griffe.load("trimtab", search_paths=[DOCS.parent / "build/links"], docstring_parser="google")
    parts = [_API_HEAD]
    for package in PACKAGES:
        names = importlib.import_module(f"trimtab.{package}").__all__
        parts.append(f"## trimtab.{package}\n\n" + ", ".join(f"[`{name}`](#{name.lower()})" for name in names) + "\n")
        for name in names:
            body = (
                [_FROM_MSGSPEC[name]] if name in _FROM_MSGSPEC else _described(root[f"{package}.{name}"].final_target)
            )
            parts.append("\n\n".join([f"### {name}", *body]) + "\n")
    return "\n".join(parts)


def _described(obj: griffe.Object) -> Iterator[str]:
    if isinstance(obj, griffe.Function):
        yield _signature(obj.name, obj)
    elif isinstance(obj, griffe.Class):
        init = obj.members.get("__init__")
        if isinstance(init, griffe.Function) and obj.name not in _MADE_BY_THE_RUNTIME and not _is_subclassed(obj):
            yield _signature(obj.name, init)
        if bases := [str(base) for base in obj.bases if not re.match(r"Generic|ABC|NamedTuple|msgspec", str(base))]:
            yield "Derives from " + ", ".join(f"`{base}`" for base in bases) + "."
    yield from _text(obj)
    if isinstance(obj, griffe.Class):
        yield from _members(obj)


def _is_subclassed(cls: griffe.Class) -> bool:
    return "__init_subclass__" in cls.members


def _members(cls: griffe.Class) -> Iterator[str]:
    public = [
        member
        for name, member in cls.members.items()
        if name[0] != "_" and f"{cls.name}.{name}" not in _FOR_THE_RUNTIME
    ]
    attributes = [_attribute(member) for member in public if isinstance(member, griffe.Attribute) and _is_shown(member)]
    if attributes:
        yield "\n".join(attributes)
    for member in public:
        if isinstance(member, griffe.Function):
            yield f"#### {cls.name}.{member.name}"
            yield from _described(member)


def _is_shown(attribute: griffe.Attribute) -> bool:
    """Not what `__init__` only stores, which is in its signature."""
    is_declared = attribute.annotation is not None and (
        attribute.value is None or "class-attribute" in attribute.labels
    )
    return bool(attribute.docstring) or (is_declared and "instance-attribute" in attribute.labels)


def _attribute(attribute: griffe.Attribute) -> str:
    value = str(attribute.value or "")
    default = (
        f" = {value}" if value and "class-attribute" in attribute.labels and not value.startswith("field(") else ""
    )
    annotation = f": {attribute.annotation}" if attribute.annotation else ""
    text = " ".join(" ".join(_text(attribute)).split()) if attribute.docstring else ""
    return f"- `{attribute.name}{annotation}{default}`" + f". {text}" * bool(text)


def _text(obj: griffe.Object) -> Iterator[str]:
    if obj.docstring is None:
        raise Undocumented(f"{obj.path} is public, so it needs a docstring")
    for section in obj.docstring.parse("google", warnings=False):
        if isinstance(section, griffe.DocstringSectionParameters):
            yield "\n".join(f"- `{each.name}`. {' '.join(each.description.split())}" for each in section.value)
        else:
            yield str(section.value)


def _signature(name: str, function: griffe.Function) -> str:
    words, has_star = [], False
    for parameter in function.parameters:
        if parameter.name in ("self", "cls", "task_status"):
            continue
        stars = {"variadic positional": "*", "variadic keyword": "**"}.get(
            parameter.kind.value if parameter.kind else "", ""
        )
        if parameter.kind is griffe.ParameterKind.keyword_only and not has_star:
            words.append("*")
        has_star = has_star or bool(stars) or parameter.kind is griffe.ParameterKind.keyword_only
        default = f" = {parameter.default}" if parameter.default is not None and not stars else ""
        words.append(f"{stars}{parameter.name}" + f": {parameter.annotation}" * bool(parameter.annotation) + default)
    head = "async " * ("async" in function.labels) + name
    tail = f" -> {function.returns}" if function.returns and function.name != "__init__" else ""
    line = f"{head}({', '.join(words)}){tail}"
    if len(line) > _LINE_LENGTH:
        line = f"{head}(\n" + "".join(f"    {word},\n" for word in words) + f"){tail}"
    return f"```py\n{line}\n```"


def commands_page() -> str:
    return "\n".join([_COMMANDS_HEAD, *_commands(trimtab_command, click.Context(trimtab_command, info_name="trimtab"))])


def _commands(command: click.Command, context: click.Context) -> Iterator[str]:
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            if child := command.get_command(context, name):
                yield from _commands(child, click.Context(child, context, name))
        return
    usage = " ".join([context.command_path, *command.collect_usage_pieces(context)])
    records = (param.get_help_record(context) for param in command.params if isinstance(param, click.Option))
    rows = [
        (flags, re.sub(r"env var: \w+(; )?", "", text).replace("[]", "").replace('[default: ""]', ""))
        for flags, text in filter(None, records)
    ]
    table = "".join(f"| `{_cell(flags)}` | {_cell(text)} |\n" for flags, text in rows)
    yield (
        f"## {context.command_path}\n\n```text\n{usage}\n```\n\n{inspect.cleandoc(command.help or '')}\n"
        + f"\n| option | meaning |\n| --- | --- |\n{table}" * bool(table)
    )


def _cell(text: str) -> str:
    return " ".join(text.replace("|", "\\|").split())


PAGES = {"api.md": api_page, "commands.md": commands_page}

if __name__ == "__main__":
    for file, page in PAGES.items():
        (DOCS / file).write_text(page())
