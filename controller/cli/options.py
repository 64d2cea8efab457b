"""The arguments that say which reconcilers to load, shared by `run`, `dev` and `manifests`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from trimtab.controller.durations import parse_duration
from trimtab.controller.plugins import Plugin, installed_names, load_plugins, reconcilers_of
from trimtab.controller.reconciler import Reconciler
from trimtab.controller.settings import configure

CommandT = TypeVar("CommandT", bound=Callable[..., Any])


class _Words(click.types.StringParamType):
    """A repeatable option whose variable, or single value, may hold several items parted by commas."""

    def split_envvar_value(self, rv: str) -> Sequence[str]:
        return rv.replace(",", " ").split()


class _Lines(click.types.StringParamType):
    envvar_list_splitter = "\n"


class Duration(click.ParamType[float]):
    name = "duration"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> float:
        try:
            return parse_duration(str(value))
        except ValueError as error:
            self.fail(str(error), param, ctx)


def option(flag: str, *names: str, **settings: Any) -> Callable[[CommandT], CommandT]:
    """An option that can also be given as a `TRIMTAB_*` variable."""
    variable = "TRIMTAB_" + flag.removeprefix("--").upper().replace("-", "_")
    if settings.get("multiple"):
        settings.setdefault("type", _Words())
    return click.option(flag, *names, envvar=variable, show_default=True, **settings)


def reconciler_options(command: CommandT) -> CommandT:
    """Adds the parameters `sources`, `names`, `config` and `assignments`."""
    for decorate in (
        option("--set", "assignments", metavar="NAME.KEY=VALUE", multiple=True, type=_Lines(), help="One setting."),
        option("--config", type=click.Path(path_type=Path), help="A YAML file of settings, by reconciler name."),
        option("--reconciler", "names", metavar="NAME", multiple=True, help="An installed plug-in. Repeatable."),
        click.argument("sources", nargs=-1, metavar="[FILE or MODULE]..."),
    ):
        command = decorate(command)
    return command


def load(
    sources: Sequence[str], names: Sequence[str], config: Path | None, assignments: Sequence[str]
) -> tuple[list[Plugin], list[Reconciler[Any]]]:
    plugins = load_plugins(sources, split_commas(names))
    return plugins, configure(reconcilers_of(plugins), config, assignments, installed_names())


def split_commas(values: Sequence[str]) -> list[str]:
    return [item.strip() for value in values for item in value.split(",") if item.strip()]
