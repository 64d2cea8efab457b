"""The results as Markdown: the targets, then the medians of each workload, then the hardware."""

from collections.abc import Iterable, Sequence

from benchmarks.results import SUBJECTS, Results
from benchmarks.targets import TARGETS, Outcome, judge, judge_growth

FIGURES = {
    "cpu_s": "CPU, s",
    "peak_mib": "peak memory, MiB",
    "held_mib": "memory at rest, MiB",
    "wall_s": "wall time, s",
    "requests": "requests",
    "writes": "writes",
    "fresh_ms": "fresh change during the backlog, ms",
    "fresh_worst_ms": "slowest fresh change, ms",
    "change_ms": "change latency, ms",
    "fan_out_ms": "fan-out, ms",
    "restart_cpu_s": "restart: CPU, s",
    "restart_peak_mib": "restart: peak memory, MiB",
    "restart_wall_s": "restart: wall time, s",
    "restart_writes": "restart: writes",
    "watch_kib": "memory per idle watch, KiB",
    "pod_json_kib": "a Pod's JSON, KiB",
    "pod_kib": "memory per Pod, KiB",
    "pod_peak_kib": "peak memory per Pod, KiB",
    "pod_cpu_us": "CPU per Pod, µs",
    "update_cpu_us": "CPU per unrelated update, µs",
    "update_writes": "writes for unrelated updates",
    "relist_peak_mib": "peak memory with a relist, MiB",
    "pause_ms": "longest event-loop pause, ms",
}


def format_number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def render(results: Results) -> str:
    outcomes = [*(judge(results, target) for target in TARGETS), *judge_growth(results)]
    header = ["target", "against", "objects", "runs", "measured", "at most", "verdict"]
    sections = ["### Targets", _table(header, map(_outcome_row, outcomes))]
    for workload in results.workloads():
        sections += [f"### Medians: {workload}", _medians(results, workload)]
    sections += ["### Hardware", "\n".join(f"- {hardware}" for hardware in results.hardware())]
    if outdated := results.outdated():
        cells = ", ".join(f"{subject} on {workload} at {size:,}" for workload, subject, size in outdated)
        sections.append(f"Measured before the subject's source last changed: {cells}.")
    return "\n\n".join(sections) + "\n"


def _outcome_row(outcome: Outcome) -> list[str]:
    target = outcome.target
    unit = "x" if target.peer or target.figure == "growth" else ""
    value, limit = ("-" if number is None else format_number(number) + unit for number in (outcome.value, target.limit))
    return [target.title, target.peer or "-", f"{outcome.size:,}", str(outcome.runs), value, limit, outcome.verdict]


def _medians(results: Results, workload: str) -> str:
    columns = [(who, size) for size in results.sizes(workload) for who in SUBJECTS if results.runs(workload, who, size)]
    rows = [["runs", *(str(len(results.runs(workload, *column))) for column in columns)]]
    for figure, title in FIGURES.items():
        medians = [results.median(workload, subject, size, figure) for subject, size in columns]
        if any(median is not None for median in medians):
            rows.append([title, *map(format_number, medians)])
    return _table(["", *(f"{subject}, {size:,}" for subject, size in columns)], rows)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
