"""`python -m benchmarks run` measures, and `python -m benchmarks report` prints what has been measured."""

import functools
import sys
from collections.abc import Callable, Coroutine, Sequence
from pathlib import Path
from typing import NamedTuple

import click
import uvloop

from benchmarks import chart, launch, report, results
from benchmarks.bench import Bench
from benchmarks.results import GO, HTTP_CLIENTS, RUNTIMES, SUBJECTS, TRIMTAB, BenchmarkError
from benchmarks.scenarios import SCENARIOS
from benchmarks.workloads import bundled, cold_starts, pauses, pods, widgets
from trimtab.kubeapi import ConfigError


class Workload(NamedTuple):
    run: Callable[[Bench, Sequence[int]], Coroutine[None, None, None]]
    sizes: Sequence[int]
    subjects: Sequence[str] = (TRIMTAB,)


def _cold_start(name: str, namespaces: int, sizes: Sequence[int], *subjects: str) -> dict[str, Workload]:
    return {name: Workload(functools.partial(cold_starts.run, name, subjects, namespaces), sizes, subjects)}


# The comparisons come first, so that a benchmark cut short has them.
WORKLOADS = {
    "widgets": Workload(widgets.run, (1_000, 10_000), RUNTIMES),
    "pods": Workload(pods.run, (1_000, 10_000), RUNTIMES),
    **_cold_start("children", 0, [2_000], TRIMTAB, GO),
    **_cold_start("floor", 0, [5_000], GO, TRIMTAB, *HTTP_CLIENTS),
    **_cold_start("one-namespace", 1, [10_000, 100_000], TRIMTAB),
    **_cold_start("200-namespaces", 200, [10_000], TRIMTAB),
    "pauses": Workload(pauses.run, (10_000, 100_000)),
    **{name: Workload(functools.partial(bundled.run, name), (500, 5_000)) for name in SCENARIOS},
}
_FILE = click.Path(dir_okay=False, path_type=Path)
_RESULTS = click.option(
    "--results", "file", type=_FILE, default=launch.BUILD / "results.jsonl", help="The file of runs, one JSON a line."
)


@click.group(context_settings={"show_default": True})
def main() -> None:
    """Measure Trimtab beside controller-runtime and kopf, on a private control plane."""


@main.command("run")
@click.option("-w", "--workload", "workloads", type=click.Choice(list(WORKLOADS)), multiple=True, help="Default: all.")
@click.option("-s", "--subject", "subjects", type=click.Choice(SUBJECTS), multiple=True, help="Default: all.")
@click.option("-n", "--size", "sizes", type=click.IntRange(1), multiple=True, help="Default: each workload's own.")
@click.option("-r", "--rounds", type=click.IntRange(1), default=3, help="Runs of each subject at each size.")
@click.option("--timeout", type=click.FloatRange(1), default=900, help="Seconds after which one run fails.")
@click.option("--profile", is_flag=True, help="Run Trimtab alone, once, under cProfile. Nothing is recorded.")
@_RESULTS
def run(
    workloads: Sequence[str],
    subjects: Sequence[str],
    sizes: Sequence[int],
    rounds: int,
    timeout: float,
    profile: bool,
    file: Path,
) -> None:
    """Measure, and append each run to the results file. -w, -s and -n can be repeated."""
    if sys.platform != "linux":
        raise click.ClickException("the benchmark reads /proc, so it runs on Linux only")
    chosen = {name: WORKLOADS[name] for name in workloads or WORKLOADS}
    wanted = [TRIMTAB] if profile else subjects or SUBJECTS
    builds = _prepare([who for who in wanted if any(who in workload.subjects for workload in chosen.values())])
    bench = Bench(builds, 1 if profile else rounds, timeout, file, profile)
    for name, workload in chosen.items():
        if builds.keys() & workload.subjects:
            try:
                uvloop.run(workload.run(bench, sorted(set(sizes or workload.sizes))))
            except* (BenchmarkError, ConfigError) as errors:
                bench.failures += 1
                click.echo(f"{name}: FAILED to set up: {errors.exceptions[0]}", err=True)
    if bench.failures:
        raise click.ClickException(f"failed runs: {bench.failures}")


def _prepare(subjects: Sequence[str]) -> dict[str, str]:
    builds = {}
    for subject in subjects:
        if not launch.is_available(subject):
            click.echo(f"Skipping {subject}: `go` is not on PATH.", err=True)
            continue
        click.echo(f"Preparing {subject}", err=True)
        try:
            builds[subject] = launch.prepare(subject)
        except BenchmarkError as error:
            raise click.ClickException(f"{error}; choose the other subjects with --subject") from None
    if not builds:
        raise click.ClickException("nothing to run: the peers run only the workloads widgets, pods, children and floor")
    return builds


@main.command("report")
@click.option("--chart", "chart_file", type=_FILE, default=launch.BUILD / "chart.svg", help="The SVG file to write.")
@_RESULTS
def print_report(chart_file: Path, file: Path) -> None:
    """Print the targets and the medians as Markdown, and write the chart."""
    try:
        measured = results.load(file)
    except BenchmarkError as error:
        raise click.ClickException(str(error)) from None
    click.echo(report.render(measured), nl=False)
    chart_file.parent.mkdir(parents=True, exist_ok=True)
    chart_file.write_text(chart.render(measured), encoding="utf-8")
    click.echo(f"The chart is in {chart_file}", err=True)


if __name__ == "__main__":
    main()
