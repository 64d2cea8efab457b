"""`trimtab envtest`: the private control plane, with no reconciler."""

import contextlib
import os
import shlex
import signal
import subprocess

import click

from trimtab.controller.testing.assets import assets_path
from trimtab.controller.testing.control_plane import ControlPlane
from trimtab.kubeapi.errors import ConfigError


@click.group("envtest")
def command() -> None:
    """Start a bare control plane, or fetch its binaries."""


@command.command()
def path() -> None:
    """Print the folder with etcd, kube-apiserver and kubectl, fetching them the first time.

    KUBEBUILDER_ASSETS names a folder to use instead.
    """
    click.echo(assets_path())


@command.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("program", nargs=-1, type=click.UNPROCESSED, metavar="[COMMAND]...")
def up(program: tuple[str, ...]) -> None:
    """Start a private control plane with nothing in it, as for trying a chart, until Ctrl-C. No Pod runs there.

    With a command, run that with KUBECONFIG set, and then stop with its exit status.
    """
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    assets = assets_path()
    collects = os.access(assets / "kube-controller-manager", os.X_OK)
    with contextlib.suppress(KeyboardInterrupt), ControlPlane(garbage_collector=collects) as plane:
        if not program:
            click.echo(f"export KUBECONFIG={shlex.quote(str(plane.kubeconfig))}")
            click.echo(f"The control plane is up, and kubectl is in {assets}. Ctrl-C ends it.", err=True)
            while True:
                signal.pause()
        variables = {
            name: value for name, value in os.environ.items() if not name.startswith(("KUBERNETES_", "HELM_KUBE"))
        }
        variables |= {"KUBECONFIG": str(plane.kubeconfig), "PATH": f"{os.environ.get('PATH', '')}{os.pathsep}{assets}"}
        try:
            raise SystemExit(subprocess.call(program, env=variables))
        except OSError as error:
            raise ConfigError(f"cannot run {program[0]}: {error.strerror}. Check its name") from None
    raise SystemExit(130 if program else 0)
