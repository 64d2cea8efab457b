"""One version of the author's code, as the session sees it: a child process that cannot outlive the session.

A fresh process is the only reload that leaves nothing stale: no old class, module state, task or thread.
"""

import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
from pathlib import Path

from trimtab.tools.dev.messages import Answer, Failed, Load, Start

_STOP_TIMEOUT = 5.0


class Generation:
    def __init__(self, load: Load, kubeconfig: Path | None) -> None:
        self._connection, theirs = multiprocessing.Pipe()
        lifeline, self._lifeline = os.pipe()
        descriptors = (theirs.fileno(), lifeline)
        self._process = subprocess.Popen(
            # -P keeps the working folder off the path, where an author's `yaml.py` would hide the library.
            [sys.executable, "-P", "-u", "-m", f"{__package__}.child", *map(str, descriptors)],
            pass_fds=descriptors,
            env=_environment(kubeconfig),
            start_new_session=True,  # Ctrl-C is for the session, which then stops things in order
        )
        theirs.close()
        os.close(lifeline)
        self.send(load)

    def send(self, message: Load | Start) -> None:
        with contextlib.suppress(ConnectionError):  # `receive` tells how it ended
            self._connection.send(message)

    def receive(self, timeout: float | None) -> Answer | None:
        """None if it says nothing in that time."""
        try:
            answer: Answer | None = self._connection.recv() if self._connection.poll(timeout) else None
        except (EOFError, ConnectionError):
            self._end_process()
            return Failed(f"the reconcilers' process ended by itself, with status {self._process.returncode}")
        return answer

    def stop(self) -> None:
        """Give it a moment to leave its lifespans, then kill it and whatever it started."""
        if not self._connection.closed:
            self._connection.close()
            try:
                self._process.terminate()
                self._end_process()
            finally:
                os.close(self._lifeline)

    def _end_process(self) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_TIMEOUT)
        with contextlib.suppress(ProcessLookupError, PermissionError):  # macOS refuses a group of zombies
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


def _environment(kubeconfig: Path | None) -> dict[str, str]:
    """A client or a kubectl in the author's code must not find the user's own cluster either."""
    leads_to_a_cluster = ("KUBERNETES_", "TRIMTAB_KUBECONFIG", "TRIMTAB_CONTEXT")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(leads_to_a_cluster)}
    return kept | {"KUBECONFIG": str(kubeconfig or os.devnull)}  # merely unset, it would mean ~/.kube/config
