"""`trimtab migrate`: rewrite stored objects in their kind's storage version."""

import asyncio
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from trimtab.controller.access.reconciler_access import ReconcilerAccess
from trimtab.controller.manifests.crds import BUILT_IN_GROUPS, storage_model
from trimtab.controller.manifests.stand_in_settings import for_their_kinds
from trimtab.controller.observe.printable import printable
from trimtab.controller.plugins import hooks_of, load_plugins, reconcilers_of
from trimtab.controller.webhooks.conversion.converter import Converter
from trimtab.controller.webhooks.hooks import crd_name
from trimtab.controller.webhooks.migration.migrator import Migration
from trimtab.kubeapi.connection import Connection
from trimtab.kubeapi.errors import ApiError, ConfigError, Unreachable
from trimtab.kubeapi.resources import Kind, Object, kind_of
from trimtab.tools.cli.options import option, reconciler_options, require_choice, split_commas

_MAX_NAMED = 50


@click.command("migrate")
@reconciler_options
@option("--kubeconfig", type=click.Path(path_type=Path), help="Else KUBECONFIG, the Pod's account, or ~/.kube/config.")
@option("--context", help="The kubeconfig's context.")
def command(
    sources: Sequence[str],
    names: Sequence[str],
    config: Path | None,
    assignments: Sequence[str],
    kubeconfig: Path | None,
    context: str | None,
) -> None:
    """Rewrite every object of the operator's own kinds in the storage version, and then trim storedVersions.

    The operator must be running, to convert them. It is safe to interrupt this, and to run it again.
    """
    require_choice(sources, names)
    plugins = load_plugins(sources, split_commas(names))
    hooks, (reconcilers, _) = hooks_of(plugins), for_their_kinds(reconcilers_of(plugins), config, assignments)
    kinds = _stored_kinds(
        [*hooks.models, *(model for each in reconcilers for model in ReconcilerAccess(each).local.models)]
    )
    if not kinds:
        click.echo("The operator defines no kind of its own, so there is nothing to migrate.")
    elif not asyncio.run(
        _migrate(Connection.from_kubeconfig(kubeconfig, context), kinds, Converter(hooks.conversions))
    ):
        raise SystemExit(1)


def _stored_kinds(models: Iterable[type[Object]]) -> list[Kind]:
    by_crd: defaultdict[str, list[type[Object]]] = defaultdict(list)
    for model in models:
        if not kind_of(model).external and kind_of(model).group not in BUILT_IN_GROUPS:
            by_crd[crd_name(kind_of(model))].append(model)
    return [kind_of(storage_model(by_crd[name])) for name in sorted(by_crd)]


async def _migrate(connection: Connection, kinds: Sequence[Kind], converter: Converter) -> bool:
    try:
        async with connection:
            migrations = [await Migration.prepare(connection, kind, converter) for kind in kinds]
            absent = [crd_name(kind) for kind, found in zip(kinds, migrations, strict=True) if not found]
            if len(absent) == len(kinds):
                raise ConfigError(f"the cluster has no CRD {', '.join(absent)}: check --kubeconfig and --context")
            for name in absent:
                click.echo(f"{name}: the cluster has no such CRD.")
            return all([await _migrate_kind(migration) for migration in migrations if migration])
    except (ApiError, Unreachable) as error:
        raise ConfigError(f"{error}. Nothing is lost: run it again") from None


async def _migrate_kind(migration: Migration) -> bool:
    keys, name, version = await migration.keys(), migration.name, migration.kind.version
    with click.progressbar(length=len(keys), label=name, show_pos=True, file=sys.stderr) as bar:
        refusals = await migration.rewrite(keys, lambda: bar.update(1))
    if refusals:
        for key, message in refusals[:_MAX_NAMED]:
            click.echo(printable(f"  {migration.kind.name} {key}: {message}"), err=True)
        click.echo(
            f"{name}: {len(refusals)} of {len(keys)} objects were refused, so storedVersions stays as it is. "
            "Correct or delete them, and run this again.",
            err=True,
        )
        return False
    await migration.trim()
    dropped = f"; {', '.join(migration.old_versions)} can now be removed" if migration.old_versions else ""
    click.echo(f"{name}: all {len(keys)} objects are stored in {version}{dropped}.")
    return True
