"""The arguments that say which reconcilers to load, shared by `run`, `dev` and `manifests`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from trimtab.controller.plugins import Plugin, installed_names, load_plugins, reconcilers_of
from trimtab.controller.reconciler import Reconciler
from trimtab.controller.settings.durations import parse_duration
from trimtab.controller.settings.loading import configure
from trimtab.kubeapi.errors import ConfigError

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


def _after_the_variables(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> tuple[str, ...]:
    """click lets a flag replace its variable whole, but each line of this one is a setting of its own."""
    if ctx.get_parameter_source(str(param.name)) is not ParameterSource.COMMANDLINE:
        return given
    return (*(param.value_from_envvar(ctx) or ()), *given)


def reconciler_options(command: CommandT) -> CommandT:
    """Adds the parameters `sources`, `names`, `config` and `assignments`."""
    for decorate in (
        option(
            "--set",
            "assignments",
            metavar="NAME.KEY=VALUE",
            multiple=True,
            type=_Lines(),
            callback=_after_the_variables,
            help="One setting, on top of those in TRIMTAB_SET.",
        ),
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
    # One file of settings serves every process, also one that runs only some of a module's reconcilers.
    unpicked = [cls.name for cls in reconcilers_of(load_plugins(sources))] if sources and names else []
    return plugins, configure(reconcilers_of(plugins), config, assignments, [*installed_names(), *unpicked])


def require_choice(sources: Sequence[str], names: Sequence[str]) -> None:
    """For a command that acts on a real cluster, where an installed plug-in is not yet a wanted one."""
    if not sources and not split_commas(names):
        raise ConfigError(
            "say what to run: a file, a module, or --reconciler with one of " + ", ".join(installed_names())
        )


def split_commas(values: Sequence[str]) -> list[str]:
    return [item.strip() for value in values for item in value.split(",") if item.strip()]
