"""`trimtab envtest`: the binaries of the local control plane."""

import click

from trimtab.controller.testing.assets import assets_path


@click.group("envtest")
def command() -> None:
    """Fetch the control plane's binaries."""


@command.command()
def path() -> None:
    """Print the folder with etcd, kube-apiserver and kubectl, fetching them the first time.

    KUBEBUILDER_ASSETS names a folder to use instead.
    """
    click.echo(assets_path())
