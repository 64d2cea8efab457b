"""`trimtab new`: an operator project."""

from pathlib import Path

import click

from trimtab.controller.scaffold.origin import given_origin, installed_origin
from trimtab.controller.scaffold.project import create_project


@click.command("new")
@click.argument("name")
@click.option(
    "--trimtab-source",
    metavar="PATH or URL",
    help="From where the project installs Trimtab: a folder, a wheel or git+URL@COMMIT.  [default: as this one was]",
)
def command(name: str, trimtab_source: str | None) -> None:
    """Start an operator project in the folder NAME. No file is ever overwritten."""
    origin = given_origin(trimtab_source) if trimtab_source else installed_origin()
    for file in create_project(name, Path(), origin):
        click.echo(f"Created {file}")
    click.echo(
        f"\nIt takes Trimtab from {origin}. Next:\n"
        f"  cd {name}\n"
        "  python3 -m venv .venv && . .venv/bin/activate\n"
        "  pip install --editable '.[dev]'\n"
        f"  trimtab dev {name.replace('-', '_')}"
    )
