"""A subject's process, and what /proc says of it. Linux only; CPU time comes in clock ticks, usually of 10 ms."""

import asyncio
import contextlib
import os
import time
from collections import deque
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path

from benchmarks.results import BenchmarkError

QUIET_WINDOW = 1.0
QUIET_CPU = 0.025  # seconds in one window; an idle runtime's timers take less
_SAMPLE_INTERVAL = 0.1
_EXIT_TIMEOUT = 30.0


class Process:
    def __init__(self, pid: int, started: float) -> None:
        self.started = started
        self._proc = Path("/proc", str(pid))

    def cpu_seconds(self) -> float:
        """User and system time of all its threads, since it started."""
        fields = (self._proc / "stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def usage(self) -> dict[str, float]:
        status = dict(line.split(":", 1) for line in (self._proc / "status").read_text().splitlines())
        peak, held = (int(status[name].split()[0]) / 1024 for name in ("VmHWM", "VmRSS"))
        return {"cpu_s": self.cpu_seconds(), "peak_mib": peak, "held_mib": held}

    async def fall_quiet(self) -> float:
        """Wait for a window with next to no CPU use. Returns when that window began."""
        samples: deque[tuple[float, float]] = deque(maxlen=round(QUIET_WINDOW / _SAMPLE_INTERVAL) + 1)
        while True:
            samples.append((time.monotonic(), self.cpu_seconds()))
            if len(samples) == samples.maxlen and samples[-1][1] - samples[0][1] <= QUIET_CPU:
                return samples[0][0]
            await asyncio.sleep(_SAMPLE_INTERVAL)


@contextlib.asynccontextmanager
async def running(
    command: Sequence[str], environment: Mapping[str, str], log: Path, *, graceful: bool = False
) -> AsyncIterator[Process]:
    """Run a command for the length of the block, which fails if the command ends first.

    It gets none of this machine's Kubernetes or Trimtab settings. `graceful` lets it shut down before it is killed.
    """
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("KUBE", "TRIMTAB_"))}
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("wb") as output:
        started = time.monotonic()
        child = await asyncio.create_subprocess_exec(
            *command, env={**inherited, **environment}, stdin=asyncio.subprocess.DEVNULL, stdout=output, stderr=output
        )

    async def fail_on_exit() -> None:
        raise BenchmarkError(f"the subject exited with code {await child.wait()}: see {log}")

    try:
        async with asyncio.TaskGroup() as group:
            watchdog = group.create_task(fail_on_exit())
            yield Process(child.pid, started)
            watchdog.cancel()
        if graceful:
            child.terminate()
            await asyncio.wait_for(child.wait(), _EXIT_TIMEOUT)
    finally:
        with contextlib.suppress(ProcessLookupError):
            child.kill()
        await child.wait()
