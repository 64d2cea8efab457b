"""`trimtab run`: the controller."""

import asyncio
import gc
import importlib.util
import os
import signal
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import anyio
import click
import prometheus_client

from trimtab.controller.election.elector import LeaderElection
from trimtab.controller.election.leadership import LeadershipLost
from trimtab.controller.manager import Manager
from trimtab.controller.observe.addresses import (
    DEFAULT_HEALTH_PROBE_ADDRESS,
    DEFAULT_METRICS_ADDRESS,
    DEFAULT_WHY_ADDRESS,
)
from trimtab.controller.observe.logs import LogFormat, configure_logging
from trimtab.controller.plugins import hooks_of
from trimtab.controller.scheduling.cancellation import CLEAN_UP_TIME
from trimtab.informers.pacing import DEFAULT_WATCH_TIMEOUT
from trimtab.kubeapi.log import Log
from trimtab.tools.cli.options import Duration, load, option, reconciler_options, require_choice, split_commas
from trimtab.tools.cli.webhooks import serving_options

# A run's garbage has hardly any cycles, and by default the collector would look for them every few runs.
_GC_THRESHOLDS = (20_000, 5, 10)
_THREAD_PATIENCE = 2.0
_LEVELS = click.Choice(["debug", "info", "warning", "error"], case_sensitive=False)


@click.command("run")
@reconciler_options
@option("--kubeconfig", type=click.Path(path_type=Path), help="Else KUBECONFIG, the Pod's account, or ~/.kube/config.")
@option("--context", help="The kubeconfig's context.")
@option("--namespace", "-n", "namespaces", metavar="NAME", multiple=True, help="Watch only this one. Repeatable.")
@option("--selector", "-l", default="", help="Reconcile only objects with these labels: one shard.")
@option("--dry-run", is_flag=True, help="Log each write as a diff, and store none. Takes no Lease, emits no Events.")
@option("--metrics-bind-address", default=DEFAULT_METRICS_ADDRESS, help="For /metrics; 0 is off.")
@option("--health-probe-bind-address", default=DEFAULT_HEALTH_PROBE_ADDRESS, help="For /healthz and /readyz; 0 is off.")
@option("--why-bind-address", default=DEFAULT_WHY_ADDRESS, help="For `trimtab why`; 0 is off.")
@serving_options
@option("--leader-elect", is_flag=True, help="Reconcile only while holding a Lease.")
@option("--leader-election-id", help="The Lease's name. Never change it.  [default: trimtab]")
@option("--leader-election-namespace", help="The Lease's namespace.  [default: the Pod's, or the context's]")
@option("--leader-election-lease-duration", type=Duration(), default="15s", help="How long standbys wait.")
@option("--leader-election-renew-deadline", type=Duration(), default="10s", help="When a leader gives up.")
@option("--leader-election-retry-period", type=Duration(), default="2s", help="How often it renews.")
@option("--watch-timeout", type=Duration(), default=f"{DEFAULT_WATCH_TIMEOUT}s", help="How long watches last.")
@option("--shutdown-timeout", type=Duration(), default="25s", help="How long running reconciles get to finish.")
@option("--log-level", type=_LEVELS, default="info")
@option(
    "--log-format", type=click.Choice(["auto", "json", "console"]), default="auto", help="auto: JSON off a terminal."
)
def command(
    sources: Sequence[str],
    names: Sequence[str],
    config: Path | None,
    assignments: Sequence[str],
    namespaces: Sequence[str],
    selector: str,
    leader_elect: bool,
    watch_timeout: float,
    log_level: str,
    log_format: LogFormat,
    **options: Any,
) -> None:
    """Run reconcilers against a cluster: those of the files and modules, or the plug-ins that are named.

    Each option can also be given as a variable, such as TRIMTAB_LEADER_ELECT for --leader-elect.
    """
    gc.set_threshold(*_GC_THRESHOLDS)
    configure_logging(log_level, log_format)
    prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
    require_choice(sources, names)
    plugins, reconcilers = load(sources, names, config, assignments)
    namespaces = split_commas(namespaces)
    leader_election = _leader_election(options, leader_elect)
    manager = Manager(
        [*reconcilers, *hooks_of(plugins).instances],
        namespaces=namespaces,
        selector=selector,
        leader_election=leader_election,
        watch_timeout=int(watch_timeout),
        **options,
    )
    use_uvloop = importlib.util.find_spec("uvloop") is not None
    raise SystemExit(
        anyio.run(
            _run_until_signalled, manager, options["shutdown_timeout"], backend_options={"use_uvloop": use_uvloop}
        )
    )


def _leader_election(options: dict[str, Any], is_on: bool) -> LeaderElection | None:
    """It takes its options out of the others."""
    prefix = "leader_election_"
    chosen: dict[str, Any] = {
        key.removeprefix(prefix): options.pop(key) for key in list(options) if key.startswith(prefix)
    }
    election = LeaderElection(**chosen)  # checked even when it is off
    return election if is_on else None


async def _run_until_signalled(manager: Manager, shutdown_timeout: float) -> int:
    """The first SIGTERM or SIGINT stops it gracefully, and the second at once."""
    loop, task = asyncio.get_running_loop(), anyio.CancelScope()

    def stop_gracefully() -> None:
        manager.stop()
        _exit_after(shutdown_timeout + 2 * CLEAN_UP_TIME + _THREAD_PATIENCE, 1)
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, stop_at_once)

    def stop_at_once() -> None:
        task.cancel()
        _exit_after(_THREAD_PATIENCE, 0)

    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop_gracefully)
    status = 1
    try:
        with task:
            await manager.run(task_status=_OnStart())
        status = 0
    except LeadershipLost as error:
        Log().error("Exiting", error, with_traceback=False)
    finally:
        _exit_after(_THREAD_PATIENCE, status)
    return status


def _exit_after(seconds: float, status: int) -> None:
    """Python waits for a reconciler's threads, and one that is stuck would go on working without the Lease."""
    deadline = threading.Timer(seconds, os._exit, [status])
    deadline.daemon = True
    deadline.start()


class _OnStart:
    def started(self, value: None = None) -> None:
        gc.freeze()  # what the imports made stays for good, so the collector need not walk it again and again
