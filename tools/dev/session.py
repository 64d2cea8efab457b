"""A `trimtab dev` session: one control plane, and a new generation of the author's code after each save.

It imports none of that code, and so survives whatever the code does. It blocks, and ends by KeyboardInterrupt.
"""

import contextlib
import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from trimtab.controller.observe.addresses import DEFAULT_WHY_ADDRESS
from trimtab.controller.testing.assets import assets_path, require_extra
from trimtab.controller.testing.control_plane import ControlPlane
from trimtab.kubeapi.errors import ConfigError
from trimtab.tools.dev.generation import Generation
from trimtab.tools.dev.manifest_set import ManifestSet
from trimtab.tools.dev.messages import Addresses, Failed, Load, Loaded, Reported, Seeded, Start
from trimtab.tools.dev.saves import Saves
from trimtab.tools.dev.screen import Screen

_REPORT_GRACE = 10.0  # past the deadline, by when a generation whose event loop turns has reported


class Session:
    def __init__(self, load: Load, manifests: Sequence[Path], addresses: Addresses, timeout: float, once: bool) -> None:
        self._load, self._addresses, self._timeout, self._once = load, addresses, timeout, once
        self._manifests = ManifestSet(manifests)
        self._uses_examples = not manifests
        self._plane = ControlPlane()
        self._saves = Saves()
        self._screen, self._errors = Screen(), Screen(stderr=True)
        self._loading: Generation | None = None
        self._running: Generation | None = None
        self._is_open = False  # the first table has been shown

    def run(self) -> bool:
        """With `once`, says whether all came to rest with nothing failing. Until the first table, trouble raises."""
        if not self._once:
            require_extra("watchfiles")
        with contextlib.ExitStack() as stack:
            stack.callback(self._stop_generations)
            self._loading = first = Generation(self._load, None)
            answer = first.receive(None)
            if isinstance(answer, Failed):
                raise ConfigError(answer.problem)
            assert isinstance(answer, Loaded)
            manifests = self._read_manifests(answer)
            self._screen.line(("Starting a private control plane", "dim"))
            stack.enter_context(self._plane)
            stack.callback(self._stop_generations)  # while they still have a server
            self._promote(first, manifests)
            if self._once:
                return self._await_report(first)
            for saved in self._saves.ticks():
                self._hear_running()
                if saved:
                    self._reload(saved)
                self._hear_loading()
        return True

    def _read_manifests(self, loaded: Loaded) -> list[dict[str, Any]]:
        if self._uses_examples:
            self._manifests.paths = loaded.examples
        if not self._once:
            self._saves.watch_code(loaded.folders)
            self._saves.watch_data([*self._manifests.paths, *filter(None, [self._load.config])])
        return self._manifests.read()

    def _promote(self, generation: Generation, manifests: list[dict[str, Any]]) -> None:
        if self._running:
            self._running.stop()
        self._running, self._loading = generation, None
        generation.send(Start(self._plane.kubeconfig, manifests, self._addresses, self._timeout, self._once))

    def _await_report(self, generation: Generation) -> bool:
        answer = generation.receive(None)
        if isinstance(answer, Seeded):
            answer = generation.receive(self._timeout + _REPORT_GRACE)
        if isinstance(answer, Reported):
            return answer.is_well
        stuck = f"not at rest after {self._timeout:g} s: the event loop is blocked. Move blocking calls to a thread"
        raise ConfigError(answer.problem if isinstance(answer, Failed) else stuck)

    def _reload(self, saved: list[Path]) -> None:
        self._screen.line()
        self._screen.line(("Reloading", "bold"), f": {', '.join(file.name for file in saved[:5])} changed")
        if self._loading:
            self._loading.stop()
        self._loading = Generation(self._load, self._plane.kubeconfig)

    def _hear_loading(self) -> None:
        if not (generation := self._loading) or not (answer := generation.receive(0)):
            return
        try:
            if isinstance(answer, Loaded):
                self._promote(generation, self._read_manifests(answer))
            elif isinstance(answer, Failed):
                self._saves.watch_code(answer.folders)
                raise ConfigError(answer.problem)
        except ConfigError as error:
            generation.stop()
            self._loading = None
            self._complain(str(error))

    def _hear_running(self) -> None:
        while self._running and (answer := self._running.receive(0)):
            if isinstance(answer, Seeded):
                self._manifests.mark_applied()
            elif isinstance(answer, Reported) and not self._is_open:
                self._open()
            elif isinstance(answer, Failed):
                if not self._is_open:
                    raise ConfigError(answer.problem)
                self._running.stop()
                self._running = None
                self._complain(answer.problem)

    def _complain(self, problem: str) -> None:
        self._errors.line(("Error: ", "bold red"), problem)
        state = "The last good version keeps running" if self._running else "No reconciler is running"
        self._errors.line(f"{state}. Save a correction to try again.")

    def _open(self) -> None:
        screen, assets = self._screen, assets_path()
        # Only now: the collector then knows the CRDs from its start, and the table equals that of --once.
        if os.access(assets / "kube-controller-manager", os.X_OK):
            self._plane.start_garbage_collector()
        else:
            screen.line(f"{assets} has no kube-controller-manager, so children will outlast their owners.")
        kubectl = assets / "kubectl" if os.access(assets / "kubectl", os.X_OK) else "kubectl"
        screen.line()
        screen.line(("In another terminal:", "bold"))
        screen.verbatim(f"  export KUBECONFIG={shlex.quote(str(self._plane.kubeconfig))}")
        screen.verbatim(f"  {shlex.quote(str(kubectl))} get events --all-namespaces")
        if self._addresses.why != "0":
            flag = "" if self._addresses.why == DEFAULT_WHY_ADDRESS else f" --address {self._addresses.why}"
            screen.verbatim(f"  trimtab why KIND/NAME{flag}")
        if self._addresses.metrics != "0":
            screen.verbatim(f"  curl http://{self._addresses.metrics}/metrics")
        screen.line("Saving the code or a manifest reloads it. Ctrl-C ends the session.")
        self._is_open = True

    def _stop_generations(self) -> None:
        for generation in filter(None, (self._loading, self._running)):
            generation.stop()
