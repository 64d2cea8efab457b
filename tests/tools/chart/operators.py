"""An author's operator, written to a file as an author's is, and its chart."""

from click.testing import CliRunner

from trimtab.tools.cli import main

DATABASES = """
from datetime import timedelta
from typing import Annotated, Literal

from trimtab.controller import Grant, Reconciler, Watch
from trimtab.kubeapi import Meta, Model, ObjectMeta, Resource, field, resource
from trimtab.kubeapi.builtin.core_v1 import ConfigMap, Secret, Service

class DatabaseSpec(Model):
    size: Annotated[int, Meta(ge=1, le=2**31 - 1)] = 1
    # more fields

class DatabaseStatus(Model):
    host: str | None = None

@resource("GROUP/v1")
class Database(Resource):
    spec: DatabaseSpec = field(default_factory=DatabaseSpec)
    status: DatabaseStatus = field(default_factory=DatabaseStatus)

class Vault(Model):
    home: str | None = None
    keys: list[str] = field(default_factory=lambda: ["master"])

class Settings(Model):
    dsn: str
    pool_size: Annotated[int, Meta(ge=1)] = 5
    mode: Literal["fast", "safe"] = "safe"
    patience: timedelta = timedelta(seconds=5)
    headers: dict[str, str] = {}
    vault: Vault = field(default_factory=Vault)
    exposes: bool = False

class Databases(Reconciler[Database]):
    settings: Settings

    def __init__(self, settings):
        super().__init__(settings)
        self.reads = (Grant(Secret, ["get"], namespace=settings.vault.home, names=settings.vault.keys),)
        self.writes = (ConfigMap, Service) if settings.exposes else (ConfigMap,)

    async def reconcile(self, database, ctx):
        ctx.log.info("Connecting", dsn=self.settings.dsn, settings=self.settings)
        await ctx.apply(ConfigMap(metadata=ObjectMeta(name=database.metadata.name)))
        database.status.host = self.settings.dsn.rpartition("@")[2]

class Auditor(Reconciler[ConfigMap]):
    watch = Watch(ConfigMap, verbs=())

    async def reconcile(self, config, ctx): ...
"""


def chart_command(*args):
    return CliRunner().invoke(main, ["manifests", "chart", *map(str, args)], catch_exceptions=False)


def generate(folder, source=DATABASES, *args, group="example.com"):
    """Returns the chart. Each call's source has a file of its own, since a module is imported only once."""
    file = folder / f"operator-{len(list(folder.glob('*.py')))}.py"
    file.write_text(source.replace("GROUP", group))
    result = chart_command(file, "--name=databases", "--output", folder / "chart", *args)
    assert result.exit_code == 0, result.stderr
    return folder / "chart"
