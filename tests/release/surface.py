"""What a user can name, read through public import paths and the `trimtab` command alone."""

import importlib
import inspect
import re
import tomllib
from functools import reduce
from inspect import Parameter
from pathlib import Path

import click
import yaml

ROOT = Path(__file__).parents[2]
RELEASE = Path(__file__).with_name("0.1.0")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


def released(name):
    return yaml.load((RELEASE / name).read_bytes(), yaml.CSafeLoader)


def entry_point(target):
    module, _, name = target.partition(":")
    return reduce(getattr, filter(None, name.split(".")), importlib.import_module(module))


def commands(command=None, path="trimtab"):
    """Each command's flags, with the variable that stands for each."""
    command = command or entry_point(PROJECT["scripts"]["trimtab"])
    options = [param for param in command.params if isinstance(param, click.Option)]
    found = {path: {flag: option.envvar for option in options for flag in option.opts}}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            found |= commands(command.get_command(context, name), f"{path} {name}")
    return found


def members_of(cls):
    """Also the attributes that only instances have."""
    names = set(dir(cls))
    for base in cls.__mro__:
        names.update(inspect.get_annotations(base))
        if "__init__" in vars(base) and base.__module__.startswith("trimtab."):
            names.update(re.findall(r"\bself\.(\w+)(?=(?:, self\.\w+)*(?::[^=\n]+)? = )", inspect.getsource(base)))
    return {name for name in names if not name.startswith("_")}


def parameters_of(function):
    return [parameter for parameter in inspect.signature(function).parameters.values() if parameter.name != "self"]


def call_problems(function, pinned):
    """Why a call that was right may now be wrong. `pinned` lists positional, keyword and required names."""
    now = parameters_of(function)
    kinds = {parameter.kind for parameter in now}
    positional = [parameter.name for parameter in now if parameter.kind in _POSITIONAL]
    keywords = {p.name for p in now if p.kind in (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)}
    was_positional, was_keyword = pinned.get("positional", []), pinned.get("keywords", [])
    for name in was_keyword:
        if name not in keywords and Parameter.VAR_KEYWORD not in kinds:
            yield f"{name}= has gone"
    for index, name in enumerate(was_positional):
        if index >= len(positional) and Parameter.VAR_POSITIONAL not in kinds:
            yield f"{name} is no longer positional"
        elif name in positional and positional.index(name) != index:
            yield f"{name} has moved"
    required = pinned.get("required", [])
    renamed = [new for old, new in zip(was_positional, positional, strict=False) if old in required]
    for parameter in now:
        is_variadic = parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
        if parameter.default is Parameter.empty and not is_variadic and parameter.name not in (*required, *renamed):
            yield f"{parameter.name} is now required"


def python_problems(pinned):
    """`pinned` maps `module:Name` and `module:Name.member` to its parameters, or to None if only the name counts."""
    for target, parameters in pinned.items():
        owner, _, member = target.rpartition(".") if "." in target.partition(":")[2] else ("", "", "")
        try:
            if owner and parameters is None:
                if member not in members_of(entry_point(owner)):
                    yield f"{target} has gone"
                continue
            found = entry_point(target)
        except (ImportError, AttributeError):
            yield f"{target} has gone"
            continue
        if parameters is not None:
            yield from (f"{target}: {problem}" for problem in call_problems(found, parameters))


def paths_in(values, prefix=""):
    for key, value in values.items():
        yield prefix + key
        if isinstance(value, dict):
            yield from paths_in(value, f"{prefix}{key}.")
