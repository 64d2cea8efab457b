"""`trimtab manifests`: CRDs from the models, and RBAC from the declarations. Neither talks to a cluster."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import click

from trimtab.controller.access.reconciler_access import ReconcilerAccess, ready_conditions_of
from trimtab.controller.election.default_lease import DEFAULT_ID
from trimtab.controller.election.elector import LeaderElection
from trimtab.controller.manifests.crds import BUILT_IN_GROUPS, crds_for
from trimtab.controller.manifests.files import dump_manifests
from trimtab.controller.manifests.operator_rules import operator_rules
from trimtab.controller.manifests.rbac import (
    chart_values,
    guessed_plurals,
    roles_for,
)
from trimtab.controller.manifests.stand_in_settings import for_their_kinds
from trimtab.controller.observe.printable import printable
from trimtab.controller.plugins import hooks_of, load_plugins, reconcilers_of
from trimtab.controller.webhooks.manifests import with_conversion
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.resources import Key, kind_of
from trimtab.tools.chart.description import describe
from trimtab.tools.chart.files import chart_files, pending_changes, write_changes
from trimtab.tools.cli.compatible_with import compatible_with_option, require_compatible
from trimtab.tools.cli.options import load, option, reconciler_options, require_choice, split_commas
from trimtab.tools.cli.webhooks import cert_dir_option, installation_of, installation_options, webhooks

_LABEL = r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?"
_SERVICE_ACCOUNT = re.compile(rf"({_LABEL})[:/]((?=.{{1,253}}$){_LABEL}(?:\.{_LABEL})*)")
_ROLE_NAME = re.compile(r"[A-Za-z0-9][-A-Za-z0-9_.:]{0,252}")


@click.group("manifests")
def command() -> None:
    """Print CRDs, RBAC rules or webhook configurations as YAML, or write a Helm chart."""


command.add_command(webhooks)


@command.command()
@reconciler_options
@click.option("--stand-ins", is_flag=True, help="Add a CRD with no schema for each third party's kind, for tests.")
@compatible_with_option
@installation_options
def crds(
    sources: Sequence[str],
    names: Sequence[str],
    config: Path | None,
    assignments: Sequence[str],
    stand_ins: bool,
    compatible_with: Sequence[Path],
    webhook_name: str,
    webhook_namespace: str | None,
    webhook_url: str,
) -> None:
    """Print the CRDs of the kinds that the reconcilers define: those named, or else every installed plug-in."""
    plugins = load_plugins(sources, split_commas(names))
    classes, hooks = reconcilers_of(plugins), hooks_of(plugins)
    installation = installation_of(webhook_name, webhook_namespace, webhook_url, is_needed=bool(hooks.conversions))
    reconcilers, unbuilt = for_their_kinds(classes, config, assignments)
    for name in unbuilt:
        click.echo(
            f"{name} cannot be built without its settings, so kinds that only __init__ declares are left out.", err=True
        )
    declared = [ReconcilerAccess(reconciler) for reconciler in reconcilers]
    models = [model for entry in declared for model in (*entry.local.models, *entry.remote.models)] + hooks.models
    printed = crds_for(
        models, stand_ins=stand_ins, converted=hooks.converted, ready_conditions=ready_conditions_of(declared)
    )
    printed = with_conversion(printed, hooks, installation)
    require_compatible(printed, compatible_with)
    click.echo(dump_manifests(printed), nl=False)

    kinds = [kind for kind in map(kind_of, models) if kind.group not in BUILT_IN_GROUPS]
    defined = {(kind.group, kind.name) for kind in kinds if not kind.external}
    if others := ", ".join(sorted({f"{k.plural}.{k.group}" for k in kinds if (k.group, k.name) not in defined})):
        if stand_ins:
            click.echo(f"These are stand-ins with no schema; never apply them over the real CRDs: {others}", err=True)
        else:
            click.echo(f"Left out third parties' CRDs; --stand-ins prints stand-ins for them: {others}", err=True)
    elif not printed:
        click.echo("The reconcilers use only built-in kinds, so they need no CRD.", err=True)


@command.command()
@reconciler_options
@option("--namespace", "-n", "namespaces", metavar="NAME", multiple=True, help="As for `trimtab run`. Repeatable.")
@click.option("--name", default="trimtab", show_default=True, help="Of the roles and their bindings.")
@click.option("--service-account", metavar="NAMESPACE:NAME", help="Also print bindings to this account.")
@option("--leader-elect", is_flag=True, help="Add the rules for the Lease.")
@option(
    "--leader-election-id",
    "lease_names",
    metavar="NAME",
    multiple=True,
    help="The Lease's name; one for each shard.  [default: trimtab]",
)
@option("--leader-election-namespace", "lease_namespace", help="The Lease's namespace.  [default: the account's]")
@option("--selector", "-l", expose_value=False, help="As for `trimtab run`. RBAC cannot follow it.")
@click.option("--chart-values", "as_values", is_flag=True, help="Print the rules as values for the Helm chart.")
@installation_options
@cert_dir_option
def rbac(
    sources: Sequence[str],
    names: Sequence[str],
    config: Path | None,
    assignments: Sequence[str],
    namespaces: Sequence[str],
    name: str,
    service_account: str | None,
    leader_elect: bool,
    lease_names: Sequence[str],
    lease_namespace: str | None,
    as_values: bool,
    webhook_name: str,
    webhook_namespace: str | None,
    webhook_url: str,
    webhook_cert_dir: Path | None,
) -> None:
    """Print the roles that `trimtab run` needs with the same arguments: a ClusterRole, and Roles where they suffice."""
    if not _ROLE_NAME.fullmatch(name):
        raise ConfigError(f"--name {name[:80]!r} cannot name a role: use letters, digits, '-', '.' and ':'")
    account = None if service_account is None else _service_account(service_account)
    elects = leader_elect or bool(lease_names or lease_namespace)
    if as_values and (account or elects):
        raise ConfigError(
            "the chart makes its own bindings and Lease rules: with --chart-values, leave those options out"
        )
    plugins, reconcilers = load(sources, names, config, assignments)
    namespaces, hooks = split_commas(namespaces), hooks_of(plugins)
    installation, leases = None, {}
    if hooks and not (webhook_cert_dir or as_values):
        operators = webhook_namespace or (account.namespace if account else None)
        installation = installation_of(webhook_name, operators, webhook_url, is_needed=True)
    if elects:
        home = lease_namespace or (account and account.namespace)
        if not home:
            raise ConfigError("the Lease needs a namespace: pass --leader-election-namespace or --service-account")
        named = split_commas(lease_names) or [DEFAULT_ID]
        leases[home] = [LeaderElection(id=lease, namespace=home).id or DEFAULT_ID for lease in named]
    rules = operator_rules(reconcilers, hooks, namespaces, installation, leases)
    if warning := guessed_plurals(
        model for entry in map(ReconcilerAccess, reconcilers) for model in entry.local.models
    ):
        click.echo(warning, err=True)
    if as_values:  # to be pasted into a values file, which must stay one document
        click.echo(dump_manifests([chart_values(rules)]).removeprefix("---\n"), nl=False)
    else:
        click.echo(dump_manifests(roles_for(name, rules, account)), nl=False)


@command.command()
@reconciler_options
@click.option("--name", required=True, help="The chart's.")
@click.option("--output", "-o", required=True, type=click.Path(file_okay=False, path_type=Path), help="Its folder.")
@click.option("--check", is_flag=True, help="Write nothing, and exit with 1 if the chart is out of date.")
def chart(
    sources: Sequence[str],
    names: Sequence[str],
    config: Path | None,
    assignments: Sequence[str],
    name: str,
    output: Path,
    check: bool,
) -> None:
    """Write a Helm chart for the operator: its CRDs, roles, Deployment, webhooks, alerts and dashboard.

    Run it again when the code changes. Chart.yaml, values.yaml and the templates that you add are yours, and are kept.
    Settings are needed only where they decide a permission, and do not become the chart's values.
    """
    require_choice(sources, names)
    description = describe(sources, split_commas(names), config, assignments)
    changes = pending_changes(output, chart_files(name, description))
    if check:
        if changes:
            raise ConfigError(f"{output} is out of date in {', '.join(changes)}. Run this again without --check")
        return
    write_changes(output, changes)
    click.echo(f"Wrote {len(changes)} files in {printable(str(output))}." if changes else "The chart is up to date.")
    for warning in description.warnings:
        click.echo(printable(warning), err=True)
    for source in (source for source in sources if source.endswith(".py") or os.sep in source):
        click.echo(f"The image must have {printable(source)} at that path, or set the value `sources`.", err=True)


def _service_account(text: str) -> Key:
    if not (match := _SERVICE_ACCOUNT.fullmatch(text)):
        raise ConfigError(f"--service-account {text[:80]!r} names no account: write NAMESPACE:NAME, in lower case")
    return Key(match[1], match[2])
