"""The `--webhook-…` options, and `trimtab manifests webhooks`."""

from collections.abc import Sequence
from pathlib import Path

import click

from trimtab.controller.observe import addresses
from trimtab.controller.plugins import hooks_of, load_plugins
from trimtab.controller.webhooks.installation import Installation
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.selectors import Selector, SelectorError
from trimtab.tools.cli.options import CommandT, Duration, option, reconciler_options, split_commas

_name = option("--webhook-name", default=addresses.DEFAULT_WEBHOOK_NAME, help="Of the webhooks' Service and Secret.")
cert_dir_option = option(
    "--webhook-cert-dir",
    type=click.Path(path_type=Path),
    help="Serve the tls.crt and tls.key in this folder, and keep no Secret or caBundle.",
)


def serving_options(command: CommandT) -> CommandT:
    """Adds `Manager`'s `webhook_…` parameters."""
    lifetime, delay = (
        f"{addresses.DEFAULT_WEBHOOK_CERT_LIFETIME // 3600}h",
        f"{addresses.DEFAULT_WEBHOOK_SHUTDOWN_DELAY}s",
    )
    for decorate in (
        option("--webhook-shutdown-delay", type=Duration(), default=delay, help="How long it answers after SIGTERM."),
        option("--webhook-cert-lifetime", type=Duration(), default=lifetime, help="Of the certificates that it makes."),
        cert_dir_option,
        option("--webhook-namespace", help="Of that Service and Secret.  [default: the Pod's, or the context's]"),
        _name,
        option("--webhook-bind-address", default=addresses.DEFAULT_WEBHOOK_ADDRESS, help="If there are any; 0 is off."),
    ):
        command = decorate(command)
    return command


def installation_options(command: CommandT) -> CommandT:
    """Adds the parameters `webhook_name`, `webhook_namespace` and `webhook_url`."""
    for decorate in (
        option("--webhook-url", default="", help="https://HOST:PORT in place of the Service, outside the cluster."),
        option("--webhook-namespace", help="The operator's.  [default: the account's if there is one, or default]"),
        _name,
    ):
        command = decorate(command)
    return command


def installation_of(name: str, namespace: str | None, url: str, *, is_needed: bool) -> Installation:
    if is_needed and not namespace:
        click.echo(
            "These are for an operator in the namespace default. For another, pass --webhook-namespace.", err=True
        )
    return Installation(name, namespace or "default", url).checked()


@click.command()
@reconciler_options
@installation_options
@option("--namespace", "-n", "namespaces", metavar="NAME", multiple=True, help="As for `trimtab run`. Repeatable.")
@option("--leader-election-namespace", "lease_namespace", help="As for `trimtab run`: it is not intercepted either.")
@click.option("--pod-labels", metavar="KEY=VALUE,…", help="Also print the Service, for the Pods with these labels.")
def webhooks(
    sources: Sequence[str],
    names: Sequence[str],
    webhook_name: str,
    webhook_namespace: str | None,
    webhook_url: str,
    namespaces: Sequence[str],
    lease_namespace: str | None,
    pod_labels: str | None,
    **settings: object,
) -> None:
    """Print the webhook configurations. They have no caBundle: the running operator adds that."""
    from trimtab.controller.manifests.files import dump_manifests  # `trimtab run` loads this module too
    from trimtab.controller.webhooks import manifests

    hooks, scope = hooks_of(load_plugins(sources, split_commas(names))), split_commas(namespaces)
    installation = installation_of(webhook_name, webhook_namespace, webhook_url, is_needed=bool(hooks))
    spared = [lease_namespace] if lease_namespace else []
    for namespace in (*scope, *spared):
        if not Installation.is_namespace(namespace):
            raise ConfigError(f"{namespace[:80]!r} is not a namespace's name: use lower-case letters, digits and '-'")
    printed = manifests.configurations(hooks, installation, scope, spared)
    if not printed:
        more = " A Conversion is registered by `trimtab manifests crds`." if hooks else ""
        click.echo(f"There is no Webhook, so there is no configuration.{more}", err=True)
    if hooks and pod_labels is not None:
        port = int(addresses.DEFAULT_WEBHOOK_ADDRESS.lstrip(":"))
        printed.insert(0, manifests.service(installation, _labels(pod_labels), port))
    click.echo(dump_manifests(printed), nl=False)


def _labels(text: str) -> dict[str, str]:
    try:
        requirements = Selector.of(text).requirements
    except SelectorError as error:
        raise ConfigError(f"--pod-labels: {error}") from None
    if not requirements or any(operator != "in" or len(values) != 1 for _, operator, values in requirements):
        raise ConfigError("--pod-labels takes labels such as app=sites, parted by commas")
    return {key: values[0] for key, _, values in requirements}
