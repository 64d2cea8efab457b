"""Child processes that cannot outlive this one, however it ends, and that the terminal's Ctrl-C does not reach.

Each runs under a small shell that kills it when a pipe from this process closes. Unlike Linux's parent-death signal,
that works on macOS too, and does not fire when the thread that started the child ends. A fork of this process that
does not exec holds the pipe open, and so keeps the children alive for as long as it lives.
"""

import os
import subprocess
from collections.abc import Sequence
from pathlib import Path

_SUPERVISOR = """
exec 3<&0
"$@" </dev/null 3<&- & child=$!
{ read -r _ <&3; kill -KILL $child; } & watcher=$!
wait $child 2>/dev/null; status=$?
kill -KILL $watcher 2>/dev/null; wait
exit $status
"""


class Child:
    """A running program, with its output in `log`."""

    def __init__(self, program: Path, args: Sequence[str], folder: Path) -> None:
        self.name = program.name
        self.log = folder / f"{self.name}.log"
        with open(self.log, "ab") as log:
            self._log_start = log.tell()
            self._supervisor = subprocess.Popen(
                ["/bin/sh", "-c", _SUPERVISOR, "trimtab-supervisor", program, *args],
                cwd=folder,
                # Nothing of the user's: ETCD_*, KUBERNETES_* and proxy variables would all change what it talks to.
                env={"PATH": os.defpath, "HOME": str(folder)},
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    @property
    def is_running(self) -> bool:
        return self._supervisor.poll() is None

    def kill(self) -> None:
        """Send SIGKILL, and wait until the program is gone."""
        self._supervisor.communicate(b"\n")  # a line and not only the close, in case a fork holds the pipe

    def output(self) -> str:
        """What it has written, without what earlier runs left in the log."""
        return self.log.read_bytes()[self._log_start :].decode(errors="replace")


class Janitor:
    """Removes a folder when this process dies without having done so."""

    def __init__(self, folder: Path) -> None:
        self._shell = subprocess.Popen(
            # The pause lets the children die first, so that they write nothing more.
            ["/bin/sh", "-c", 'read -r _ || { sleep 1; rm -rf -- "$1"; }', "trimtab-janitor", folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def dismiss(self) -> None:
        self._shell.communicate(b"\n")
