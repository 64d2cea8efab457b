"""`trimtab dev`: reconcilers on a private control plane."""

import signal
import socket
from pathlib import Path

import click

from trimtab.controller.observe.addresses import DEFAULT_METRICS_ADDRESS, DEFAULT_WHY_ADDRESS
from trimtab.controller.testing.assets import require_extra
from trimtab.controller.testing.credentials import LOOPBACK
from trimtab.kubeapi.errors import ConfigError
from trimtab.metrics.server import cannot_listen, split_address
from trimtab.tools.cli.options import Duration, option, reconciler_options
from trimtab.tools.dev.messages import Addresses, Load

_INTERRUPTED = 130
_METRICS_ADDRESS = LOOPBACK + DEFAULT_METRICS_ADDRESS


@click.command("dev")
@reconciler_options
@click.option(
    "--filename",
    "-f",
    "manifests",
    metavar="MANIFESTS",
    multiple=True,
    type=click.Path(path_type=Path),
    help="A file, a folder or -. Repeatable.  [default: each plug-in's examples folder]",
)
@click.option("--once", is_flag=True, help="Exit at rest: with 1 if a reconcile is failing, or if rest never comes.")
@click.option("--rbac", is_flag=True, help="Run with just the permissions that `trimtab manifests rbac` prints.")
@click.option("--timeout", type=Duration(), default="30s", show_default=True, help="How long to wait for rest.")
@option("--why-bind-address", default=DEFAULT_WHY_ADDRESS, help="For `trimtab why`, on loopback; 0 is off.")
@option("--metrics-bind-address", default=_METRICS_ADDRESS, help="For /metrics, on loopback; 0 is off.")
@option("--log-level", type=click.Choice(["debug", "info", "warning", "error"], case_sensitive=False), default="info")
def command(
    sources: tuple[str, ...],
    names: tuple[str, ...],
    config: Path | None,
    assignments: tuple[str, ...],
    manifests: tuple[Path, ...],
    once: bool,
    rbac: bool,
    timeout: float,
    why_bind_address: str,
    metrics_bind_address: str,
    log_level: str,
) -> None:
    """Try reconcilers on a private control plane: those named, or else every installed plug-in.

    It installs their CRDs, applies the manifests, runs to rest and shows what changed. It then stays up, and reloads
    the code and the manifests when they are saved. Your own cluster and kubeconfig are never used.
    """
    require_extra("rich")
    from trimtab.tools.dev.session import Session  # only now, so that a missing extra is one clear line

    # `-f *.yaml` gives the option only the first file.
    globbed = [source for source in sources if source.lower().endswith((".yaml", ".yml", ".json"))]
    load = Load(
        tuple(source for source in sources if source not in globbed), names, config, assignments, log_level, rbac
    )
    addresses = Addresses(
        _free_loopback_address("--why-bind-address", "0" if once else why_bind_address),
        _free_loopback_address("--metrics-bind-address", "0" if once else metrics_bind_address),
    )
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    try:
        is_well = Session(load, [*manifests, *map(Path, globbed)], addresses, timeout, once).run()
    except KeyboardInterrupt:
        raise SystemExit(_INTERRUPTED if once else 0) from None
    raise SystemExit(0 if is_well else 1)


def _free_loopback_address(flag: str, address: str) -> str:
    """If the default port is taken, as by a second session, any other will do."""
    if address == "0":
        return address
    try:
        host, port = split_address(address)
    except ValueError as error:
        raise ConfigError(f"{flag}: {error}") from None
    if host not in (None, "localhost", LOOPBACK):
        raise ConfigError(f"{flag}: trimtab dev listens on loopback only. Write {LOOPBACK}:{port}")
    try:
        with socket.create_server((LOOPBACK, port)) as probe:
            return f"{LOOPBACK}:{probe.getsockname()[1]}"
    except OSError as error:
        if address in (DEFAULT_WHY_ADDRESS, _METRICS_ADDRESS):
            return _free_loopback_address(flag, ":0")
        raise ConfigError(f"{cannot_listen(address, error)}. Choose another {flag}, or 0") from None
