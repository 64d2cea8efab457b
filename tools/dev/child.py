"""The process of one generation. It imports the author's code, and when told to, runs it and shows what happens."""

import asyncio
import os
import signal
import sys
from collections.abc import Sequence
from multiprocessing.connection import Connection
from typing import Any

import anyio
import structlog
from structlog.processors import CallsiteParameter, CallsiteParameterAdder
from structlog.typing import EventDict

from trimtab.controller.manager import Manager, prepare_for_test
from trimtab.controller.observe import reporting
from trimtab.controller.observe.authors_code import folders_in_use, traceback_of
from trimtab.controller.observe.logs import configure_logging
from trimtab.controller.plugins import hooks_of
from trimtab.controller.reconciler import Reconciler
from trimtab.controller.scheduling.clock import Clock
from trimtab.controller.testing.identity import restricted_identity
from trimtab.controller.testing.seeding import crds_to_install
from trimtab.controller.testing.settling import settle, unsettled
from trimtab.controller.webhooks.hooks import Hooks
from trimtab.kubeapi.client import Client
from trimtab.kubeapi.errors import ConfigError
from trimtab.kubeapi.log import Log
from trimtab.tools.cli import options
from trimtab.tools.dev.journal import Journal
from trimtab.tools.dev.messages import Failed, Load, Loaded, Reported, Seeded, Start
from trimtab.tools.dev.screen import Screen
from trimtab.tools.dev.seeder import Seeder

_SHUTDOWN_TIMEOUT = 2.0


def main(session: Connection, lifeline: int) -> None:
    for descriptor in (session.fileno(), lifeline):
        os.set_inheritable(descriptor, False)
    # Kills this process group when the session dies. Unlike a thread, it works whatever the code is stuck in.
    reaper = ["/bin/sh", "-c", "read -r _; kill -KILL 0"]
    os.posix_spawn(reaper[0], reaper, {}, file_actions=[(os.POSIX_SPAWN_DUP2, lifeline, 0)])
    try:
        _serve(session)
    except ConfigError as error:
        session.send(Failed(str(error), folders_in_use(error)))
    except Exception as error:
        if not session.poll():  # or else the session has hung up, and wants no more of this generation
            Screen(stderr=True).verbatim(traceback_of(error))
            session.send(Failed(f"the code raised {type(error).__name__}: see above", folders_in_use(error)))


def _serve(session: Connection) -> None:
    load: Load = session.recv()
    _configure_logging(load.log_level)
    sys.dont_write_bytecode = True  # cached bytecode looks fresh after an edit of the same size in the same second
    plugins, reconcilers = options.load(load.sources, load.names, load.config, load.assignments)
    hooks = hooks_of(plugins)
    crds_to_install(reconcilers, hooks)  # checks the declarations and the models
    examples = dict.fromkeys(plugin.examples for plugin in plugins if plugin.examples)
    session.send(Loaded(list(examples), folders_in_use()))
    start: Start = session.recv()
    os.environ["KUBECONFIG"] = str(start.kubeconfig)
    anyio.run(_run, session, reconcilers, hooks, start, load.rbac)


async def _run(
    session: Connection, reconcilers: Sequence[Reconciler[Any]], hooks: Hooks, start: Start, rbac: bool
) -> None:
    async with Client.from_kubeconfig(start.kubeconfig, field_manager="trimtab-dev") as client:
        seeder = Seeder(client, reconcilers, hooks, start)
        manager = Manager(
            [*reconcilers, *hooks.instances],
            kubeconfig=start.kubeconfig,
            why_bind_address=start.addresses.why,
            metrics_bind_address=start.addresses.metrics,
            shutdown_timeout=_SHUTDOWN_TIMEOUT,
            **seeder.manager_options,
        )
        await seeder.before_start()
        if rbac:
            scope = {"kubeconfig": start.kubeconfig, "namespaces": [], **seeder.manager_options}
            prepare_for_test(manager, Clock(), await restricted_identity(client, reconcilers, hooks, scope))
        journal = Journal(manager, Screen())

        async def attend() -> None:
            await seeder.after_start(journal.has_started)
            session.send(Seeded())
            await _report_at_rest(session, manager, journal, start)

        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, manager.stop)
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(attend)
                await manager.run(task_status=journal)
                tasks.cancel_scope.cancel()
        except ExceptionGroup as group:
            error = group.exceptions[0]
            raise error from error.__cause__


async def _report_at_rest(session: Connection, manager: Manager, journal: Journal, start: Start) -> None:
    restless = []
    with anyio.move_on_after(start.timeout) as deadline:
        await journal.has_started.wait()
        await settle(manager)
    if deadline.cancelled_caught:
        started = journal.has_started.is_set()
        restless = (unsettled(manager) or journal.busiest()) if started else ["a lifespan has not reached its yield"]
    failing = journal.show_summary(restless, start.timeout)
    if not start.once:
        journal.follow()
    session.send(Reported(is_well=not failing and not restless))


def _configure_logging(level: str) -> None:
    configure_logging(level, "console")
    origin = CallsiteParameterAdder([CallsiteParameter.PATHNAME], additional_ignores=[__name__, Log.__module__])
    runtime = os.path.dirname(os.path.dirname(reporting.__file__))

    def drop_what_is_shown_anyway(logger: Any, method: str, event: EventDict) -> EventDict:
        file = origin(logger, method, {})["pathname"]
        if file == reporting.__file__ or (method == "info" and file.startswith(runtime + os.sep)):
            raise structlog.DropEvent
        return event

    if level != "debug":
        structlog.configure(processors=[drop_what_is_shown_anyway, *structlog.get_config()["processors"]])


if __name__ == "__main__":
    main(Connection(int(sys.argv[1])), int(sys.argv[2]))
