"""The `trimtab` command. Each subcommand is a module that is imported only when it runs, so that start-up is lean."""

import gc
import importlib
from typing import Any

import click

from trimtab.controller.observe.printable import printable

# The module of each name has a click command called `command`.
_COMMANDS = {
    "run": "Run reconcilers against a cluster.",
    "dev": "Try reconcilers on a private control plane.",
    "why": "Explain an object's last runs in a running controller.",
    "capture": "Print an object and all that its last run read, to repeat that run.",
    "new": "Start an operator project.",
    "models": "Print typed models for CRDs.",
    "manifests": "Print CRDs, RBAC rules or webhook configurations, or write a chart.",
    "migrate": "Rewrite stored objects in their kind's storage version.",
    "envtest": "Start a bare control plane, or fetch its binaries.",
}


class _Trimtab(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        gc.disable()  # imports leave little garbage, and to look for it takes a tenth of their time
        try:
            command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        finally:
            gc.enable()
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except Exception as error:
            # Only now, since these bring the HTTP client.
            from trimtab.controller.observe.authors_code import traceback_of
            from trimtab.kubeapi.errors import ConfigError

            if isinstance(error, ConfigError):
                raise click.ClickException(printable(str(error))) from None
            click.echo(traceback_of(error), err=True)
            ctx.exit(1)


@click.group(cls=_Trimtab, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="trimtab", message="trimtab %(version)s")
def main() -> None:
    """A Kubernetes controller runtime for asyncio."""
