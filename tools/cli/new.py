"""`trimtab new`: an operator project."""

from pathlib import Path

import click

from trimtab.tools.scaffold.origin import given_origin, installed_origin
from trimtab.tools.scaffold.project import DEFAULT_KIND, create_project
from trimtab.tools.scaffold.words import Scope


@click.command("new")
@click.argument("name")
@click.option("--kind", default=DEFAULT_KIND, show_default=True, help="The kind that it defines and reconciles.")
@click.option("--group", help="The kind's API group.  [default: NAME.example.com]")
@click.option(
    "--scope",
    type=click.Choice(["Namespaced", "Cluster"], case_sensitive=False),
    default="Namespaced",
    show_default="Namespaced",
    help="Whether the kind's objects have a namespace.",
)
@click.option(
    "--trimtab-source",
    metavar="PATH or URL",
    help="From where the project installs Trimtab: a folder, a wheel or git+URL@COMMIT.  [default: as this one was]",
)
def command(name: str, kind: str, group: str | None, scope: Scope, trimtab_source: str | None) -> None:
    """Start an operator project in the folder NAME. No file is ever overwritten."""
    origin = given_origin(trimtab_source) if trimtab_source else installed_origin()
    chart = Path(name, "chart")
    files = create_project(name, Path(), origin, kind, group, scope)
    for file in (*(file for file in files if chart not in file.parents), f"{chart}/"):
        click.echo(f"Created {file}")
    click.echo(
        f"\nIt takes Trimtab from {origin}. Next:\n"
        f"  cd {name}\n"
        "  python3 -m venv .venv && . .venv/bin/activate\n"
        "  pip install --editable '.[dev]'\n"
        f"  trimtab dev {name.replace('-', '_')}"
    )
