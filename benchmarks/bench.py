"""One invocation of the benchmark: which subjects run, how often, and where each run's figures go."""

import asyncio
import contextlib
import pstats
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import aiohttp

from benchmarks import launch, results
from benchmarks.process import Process, running
from benchmarks.results import HTTP_CLIENTS, KOPF, RUNTIMES, BenchmarkError, Run


class Server(Protocol):
    url: str
    token: str
    ca_file: Path
    kubeconfig: Path


@dataclass
class Trial:
    """One run of one subject. The workload fills in `figures` and `requests`."""

    workload: str
    subject: str
    size: int
    profile: bool
    figures: dict[str, float] = field(default_factory=dict)
    requests: dict[str, int] = field(default_factory=dict)

    @contextlib.asynccontextmanager
    async def start(self, server: Server, phase: str = "cold", **environment: str) -> AsyncIterator[Process]:
        name = f"{self.workload}-{self.size}-{self.subject}-{phase}"
        command = launch.command(self.subject, self.workload, server.kubeconfig)
        environment |= {"KUBECONFIG": str(server.kubeconfig), "PYTHONPATH": launch.import_path(self.subject)}
        if self.subject in (KOPF, *HTTP_CLIENTS):
            environment["BENCHMARK_SERVER"], environment["BENCHMARK_TOKEN"] = server.url, server.token
            environment["BENCHMARK_CA_FILE"] = str(server.ca_file)
        profile = launch.BUILD / "profiles" / f"{name}.pstats"
        if self.profile:
            profile.parent.mkdir(exist_ok=True)
            command = [str(launch.TRIMTAB_PYTHON), "-m", "cProfile", "-o", str(profile), *command]
        async with running(command, environment, launch.BUILD / "logs" / f"{name}.log", graceful=self.profile) as child:
            yield child
        if self.profile:
            pstats.Stats(str(profile)).strip_dirs().sort_stats("tottime").print_stats(30)


@dataclass
class Bench:
    builds: Mapping[str, str]  # each chosen subject, and the digest of its source
    rounds: int
    timeout: float
    file: Path
    profile: bool
    failures: int = 0

    async def repeat(
        self, workload: str, size: int, measure: Callable[[Trial], Awaitable[None]], among: Sequence[str] = RUNTIMES
    ) -> None:
        """Subjects take turns, so a slow spell of the machine falls on all. One that fails sits out the rest."""
        subjects = [subject for subject in among if subject in self.builds]
        for _ in range(self.rounds):
            for subject in list(subjects):
                trial, began = Trial(workload, subject, size, self.profile), time.monotonic()
                try:
                    async with asyncio.timeout(self.timeout):
                        await measure(trial)
                except* (BenchmarkError, aiohttp.ClientError, OSError) as errors:
                    subjects.remove(subject)
                    self.failures += 1
                    print(f"{workload} {size} {subject}: FAILED: {self._explain(errors)}", file=sys.stderr)
                else:
                    self._record(trial, time.monotonic() - began)

    def _explain(self, error: BaseException) -> str:
        if isinstance(error, BaseExceptionGroup):
            return "; ".join(map(self._explain, error.exceptions))
        if isinstance(error, TimeoutError):
            return f"not done within {self.timeout:.0f} s: see {launch.BUILD / 'logs'}, or raise --timeout"
        return str(error)

    def _record(self, trial: Trial, seconds: float) -> None:
        figures = " ".join(f"{name}={value:.5g}" for name, value in trial.figures.items())
        print(f"{trial.workload} {trial.size} {trial.subject} ({seconds:.0f} s): {figures}", file=sys.stderr)
        if not self.profile:  # the profiler's overhead would spoil the medians
            build, hardware = self.builds[trial.subject], results.describe_hardware()
            run = Run(trial.workload, trial.subject, trial.size, build, hardware, trial.figures, trial.requests)
            results.append(self.file, run)
