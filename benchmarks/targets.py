"""What Trimtab is held to, and whether a set of results meets it."""

from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.results import GO, KOPF, TRIMTAB, Results

FULL_SIZES = {"widgets": 10_000, "pods": 10_000, "children": 2_000, "pauses": 100_000}
GROWTH_FACTOR, GROWTH_LIMIT = 10, 12.0


@dataclass(frozen=True)
class Target:
    """`limit` bounds Trimtab's figure over the peer's or, with no peer, the figure itself. None is only reported."""

    title: str
    workload: str
    figure: str
    peer: str | None
    limit: float | None


def _against_peers(title: str, workload: str, figure: str, kopf: float | None, go: float | None) -> list[Target]:
    return [Target(title, workload, figure, KOPF, kopf), Target(title, workload, figure, GO, go)]


TARGETS = (
    *_against_peers("CPU to converge Widgets", "widgets", "cpu_s", kopf=0.45, go=0.8),
    *_against_peers("Peak memory for Widgets", "widgets", "peak_mib", kopf=0.65, go=1),
    *_against_peers("CPU to restart", "widgets", "restart_cpu_s", kopf=None, go=1.25),
    Target("CPU for owners with three children", "children", "cpu_s", GO, 0.8),
    *_against_peers("Wall time to converge", "widgets", "wall_s", kopf=1, go=1.25),
    *_against_peers("Change latency", "widgets", "change_ms", kopf=1, go=1.25),
    *_against_peers("Fan-out", "widgets", "fan_out_ms", kopf=1, go=1.25),
    *_against_peers("Memory per cached Pod", "pods", "pod_kib", kopf=None, go=0.18),
    *_against_peers("CPU per Pod to sync", "pods", "pod_cpu_us", kopf=None, go=0.58),
    Target("Writes beyond one per Widget, cold", "widgets", "surplus_writes", None, 0),
    Target("Writes on restart", "widgets", "restart_writes", None, 0),
    Target("Fresh change during the backlog, ms", "widgets", "fresh_ms", None, 100),
    Target("Longest event-loop pause, ms", "pauses", "pause_ms", None, 100),
)


@dataclass(frozen=True)
class Outcome:
    target: Target
    size: int
    value: float | None  # None if it was not measured
    runs: int  # the fewest behind any median in it

    @property
    def verdict(self) -> str:
        if self.value is None:
            return "not measured"
        if self.target.limit is None:
            return "reported"
        verdict = "met" if self.value <= self.target.limit else "missed"
        is_small = self.size < FULL_SIZES.get(self.target.workload, 0) and self.target.figure != "growth"
        return f"{verdict} below full size" if is_small else verdict


def judge(results: Results, target: Target) -> Outcome:
    """At the full size if Trimtab was measured there, else at its largest."""
    full = FULL_SIZES[target.workload]
    sizes = [size for size in results.sizes(target.workload) if results.runs(target.workload, TRIMTAB, size)]
    size = full if full in sizes else max(sizes, default=full)
    value = results.median(target.workload, TRIMTAB, size, target.figure)
    if target.peer:
        value = _ratio(value, results.median(target.workload, target.peer, size, target.figure))
    runs = min(len(results.runs(target.workload, subject, size)) for subject in (TRIMTAB, target.peer or TRIMTAB))
    return Outcome(target, size, value, runs)


def judge_growth(results: Results) -> Iterator[Outcome]:
    """Trimtab's CPU at each size, over that at a tenth of it."""
    for workload in results.workloads():
        sizes = results.sizes(workload)
        for small, large in ((size, size * GROWTH_FACTOR) for size in sizes if size * GROWTH_FACTOR in sizes):
            target = Target(f"CPU for ten times the objects, {workload}", workload, "growth", None, GROWTH_LIMIT)
            value = _ratio(*(results.median(workload, TRIMTAB, size, "cpu_s") for size in (large, small)))
            yield Outcome(target, large, value, min(len(results.runs(workload, TRIMTAB, n)) for n in (small, large)))


def _ratio(figure: float | None, other: float | None) -> float | None:
    # At small sizes a figure net of its baseline can drown in noise and come out at zero or below.
    return None if figure is None or other is None or min(figure, other) <= 0 else figure / other
