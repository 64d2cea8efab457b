"""The results file: one JSON line for each run, appended as it ends, so that an interrupted benchmark loses nothing."""

import os
import platform
import statistics
from collections.abc import Iterable
from pathlib import Path

import msgspec

TRIMTAB, GO, KOPF = "trimtab", "controller-runtime", "kopf"
HTTP_CLIENTS = ("aiohttp", "pyqwest", "pyreqwest", "pycurl")
RUNTIMES = (TRIMTAB, GO, KOPF)
SUBJECTS = (*RUNTIMES, *HTTP_CLIENTS)


class BenchmarkError(Exception):
    """A run could not be made or did not end as it should."""


class Run(msgspec.Struct, frozen=True):
    workload: str
    subject: str
    size: int
    build: str  # a digest of the subject's source
    hardware: str
    figures: dict[str, float]
    requests: dict[str, int] = {}


class Results:
    """Runs by workload, subject and size. Of each, only those of the build that was measured last count."""

    def __init__(self, runs: Iterable[Run]) -> None:
        self._cells: dict[tuple[str, str, int], list[Run]] = {}
        self._last_build: dict[str, str] = {}
        for run in runs:
            key = run.workload, run.subject, run.size
            self._cells[key] = [*(kept for kept in self._cells.get(key, ()) if kept.build == run.build), run]
            self._last_build[run.subject] = run.build

    def runs(self, workload: str, subject: str, size: int) -> list[Run]:
        return self._cells.get((workload, subject, size), [])

    def workloads(self) -> list[str]:
        return list(dict.fromkeys(workload for workload, _, _ in self._cells))

    def sizes(self, workload: str) -> list[int]:
        """Ascending, without the baseline of size 0."""
        return sorted({size for name, _, size in self._cells if name == workload and size})

    def hardware(self) -> list[str]:
        return sorted({run.hardware for runs in self._cells.values() for run in runs})

    def outdated(self) -> list[tuple[str, str, int]]:
        """What has not been measured again since its subject changed."""
        return [key for key, runs in self._cells.items() if runs[-1].build != self._last_build[key[1]]]

    def median(self, workload: str, subject: str, size: int, figure: str) -> float | None:
        """None if it was not measured. A figure per Pod is net of the run with no Pods."""
        if figure in _PER_POD:
            total, unit = _PER_POD[figure]
            full, empty = (self.median(workload, subject, count, total) for count in (size, 0))
            return None if full is None or empty is None else (full - empty) * unit / size
        values = [run.figures[figure] for run in self.runs(workload, subject, size) if figure in run.figures]
        return statistics.median(values) if values else None


_PER_POD = {"pod_kib": ("held_mib", 1024), "pod_peak_kib": ("peak_mib", 1024), "pod_cpu_us": ("cpu_s", 1e6)}


def append(file: Path, run: Run) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("ab") as stream:
        stream.write(msgspec.json.encode(run) + b"\n")


def load(file: Path) -> Results:
    if not file.is_file():
        raise BenchmarkError(f"{file} does not exist: make it with `python -m benchmarks run`")
    runs = []
    for number, line in enumerate(file.read_text(encoding="utf-8-sig", errors="replace").splitlines(), 1):
        try:
            if line.strip():
                runs.append(msgspec.json.decode(line, type=Run))
        except msgspec.DecodeError as error:
            raise BenchmarkError(f"{file}, line {number}, is not a run ({error}): delete that line") from None
    return Results(runs)


def describe_hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(":")[2].strip() for line in lines if line.startswith("model name")), "")
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{len(os.sched_getaffinity(0))} cores of {model or platform.machine()}, {memory:.0f} GiB, "
        f"Linux {platform.release()}, Python {platform.python_version()}"
    )
