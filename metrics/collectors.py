"""The Prometheus collectors: controller-runtime's names, labels and buckets, and ours under `trimtab_`."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from prometheus_client import REGISTRY, CollectorRegistry, Counter, Gauge, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from trimtab.metrics.tallies import Tallies

RECONCILE_BUCKETS = (
    *(0.005, 0.01, 0.025, 0.05),
    *(step / 20 for step in range(2, 11)),
    *(step / 10 for step in range(6, 11)),
    *(step / 4 for step in range(5, 9)),
    *(step / 2 for step in range(5, 11)),
    *(6, 7, 8, 9, 10, 15, 20, 25, 30, 40, 50, 60),
)
QUEUE_BUCKETS = tuple(float(f"1e{power}") for power in range(-8, 4))
MAX_BLOCKED_REASONS = 32


class WatchFigures(NamedTuple):
    kind: str
    watch: str
    objects: int
    size: int
    subscriptions: int
    synced: bool
    healthy: bool
    heard_at: float
    errors: int
    lists: int


_WATCH_FAMILIES = (
    (GaugeMetricFamily, "trimtab_cache_objects", "Objects in the cache."),
    (GaugeMetricFamily, "trimtab_cache_bytes", "Bytes of JSON in the cache."),
    (GaugeMetricFamily, "trimtab_cache_subscriptions", "Reads that a change in this cache can wake."),
    (GaugeMetricFamily, "trimtab_cache_synced", "1 if the cache is filled and may be read."),
    (GaugeMetricFamily, "trimtab_watch_healthy", "0 while the list or watch is failing."),
    (GaugeMetricFamily, "trimtab_watch_last_heard_timestamp_seconds", "When the watch last heard from the server."),
    (CounterMetricFamily, "trimtab_watch_errors", "Failed lists and watches."),
    (CounterMetricFamily, "trimtab_watch_lists", "Full lists begun."),
)


class _WatchCollector:
    def __init__(self, read: Callable[[], Iterable[WatchFigures]]) -> None:
        self._read = read

    def collect(self) -> Iterator[Metric]:
        watches = {figures.watch: figures for figures in self._read()}.values()
        for position, (family_type, name, description) in enumerate(_WATCH_FAMILIES, 2):
            family = family_type(name, description, labels=("kind", "watch"))
            for figures in watches:
                family.add_metric((figures.kind, figures.watch), float(figures[position]))
            yield family


class Metrics:
    """One manager's collectors. It has a registry of its own, so that a process can hold several managers."""

    def __init__(self, read_watches: Callable[[], Iterable[WatchFigures]] = tuple) -> None:
        self.registry = CollectorRegistry()
        self.registry.register(_WatchCollector(read_watches))
        runtime, queue, one = "controller_runtime_", ("name", "controller"), ("controller",)

        self.reconciles = self._counter(f"{runtime}reconcile", "Reconciles, by result.", "controller", "result")
        self.errors = self._counter(f"{runtime}reconcile_errors", "Reconciles that failed or were blocked.", *one)
        self.terminal_errors = self._counter(f"{runtime}terminal_reconcile_errors", "Blocked reconciles.", *one)
        self.panics = self._counter(f"{runtime}reconcile_panics", "Exceptions other than the API's.", *one)
        self.timeouts = self._counter(f"{runtime}reconcile_timeouts", "Reconciles that timed out.", *one)
        self.reconcile_time = self._histogram(f"{runtime}reconcile_time_seconds", "Time a reconcile takes.", one)
        self.max_workers = self._gauge(f"{runtime}max_concurrent_reconciles", "Workers.", *one)
        self.active_workers = self._gauge(f"{runtime}active_workers", "Busy workers.", *one)

        self.depth = self._gauge("workqueue_depth", "Keys that are due.", *queue, "priority")
        self.adds = self._counter("workqueue_adds", "Keys that became due.", *queue)
        self.retries = self._counter("workqueue_retries", "Delayed adds.", *queue)
        self.queue_time = self._histogram("workqueue_queue_duration_seconds", "Time a key waits.", queue)
        self.work_time = self._histogram("workqueue_work_duration_seconds", "Time a key is worked on.", queue)
        self.unfinished = self._gauge("workqueue_unfinished_work_seconds", "Summed age of running work.", *queue)
        self.longest = self._gauge("workqueue_longest_running_processor_seconds", "Age of the oldest work.", *queue)

        self.requests = self._counter("rest_client_requests", "Requests to the API server.", "code", "method", "host")
        self.leading = self._gauge("leader_election_master_status", "1 while this process leads.", "name")
        self.slow_renewals = self._counter("leader_election_slowpath", "Renewals that had to read the Lease.", "name")

        self.ready = self._gauge("trimtab_ready", "1 if the readiness probe passes.")
        self.waiting = self._gauge("trimtab_controller_waiting", "1 while the controller waits for its CRD.", *one)
        self.blocked = self._gauge("trimtab_blocked_objects", "Objects whose last run was blocked.", *one, "reason")
        self.failing = self._gauge("trimtab_failing_objects", "Objects whose last run failed.", *one)
        self.write_loops = self._counter("trimtab_write_loops", "Writes slowed down as part of a loop.", *one, "kind")
        self.loop_blocked = self._counter(
            "trimtab_event_loop_blocked_seconds", "Time the event loop stood still.", *one
        )
        self.dropped_events = self._counter("trimtab_events_dropped", "Events that were limited or not delivered.")

    def exposition(self) -> bytes:
        """With the default registry, which has the process's metrics and those that reconcilers add."""
        return generate_latest(self.registry) + generate_latest(REGISTRY)

    def _counter(self, name: str, description: str, *labels: str) -> Counter:
        return Counter(name, description, labels, registry=self.registry)

    def _gauge(self, name: str, description: str, *labels: str) -> Gauge:
        return Gauge(name, description, labels, registry=self.registry)

    def _histogram(self, name: str, description: str, labels: tuple[str, ...]) -> Tallies:
        buckets = QUEUE_BUCKETS if name.startswith("workqueue") else RECONCILE_BUCKETS
        self.registry.register(tallies := Tallies(name, description, labels, buckets))
        return tallies


class QueueMetrics:
    def __init__(self, metrics: Metrics, name: str) -> None:
        self.fresh_depth = metrics.depth.labels(name, name, 0)
        self.other_depth = metrics.depth.labels(name, name, -100)
        self.adds = metrics.adds.labels(name, name)
        self.retries = metrics.retries.labels(name, name)
        self.queue_time = metrics.queue_time.labels(name, name)
        self.work_time = metrics.work_time.labels(name, name)
        self.unfinished = metrics.unfinished.labels(name, name)
        self.longest = metrics.longest.labels(name, name)


class ControllerMetrics:
    def __init__(self, metrics: Metrics, name: str) -> None:
        results = ("success", "error", "requeue", "requeue_after")
        self.reconciles = {result: metrics.reconciles.labels(name, result) for result in results}
        self.errors = metrics.errors.labels(name)
        self.terminal_errors = metrics.terminal_errors.labels(name)
        self.panics = metrics.panics.labels(name)
        self.timeouts = metrics.timeouts.labels(name)
        self.reconcile_time = metrics.reconcile_time.labels(name)
        self.max_workers = metrics.max_workers.labels(name)
        self.active_workers = metrics.active_workers.labels(name)
        self.waiting = metrics.waiting.labels(name)
        self.failing = metrics.failing.labels(name)
        metrics.loop_blocked.labels(name)
        self._metrics, self._name = metrics, name
        self._blocked: dict[str, int] = {}  # by reason, the objects under its own label
        self._others: dict[str, int] = {}  # and those under `Other`

    def count_blocked(self, reason: str, step: int) -> None:
        """Reasons are authors' text, so their number is limited. One that no object has leaves its place to another."""
        reason = reason[:128].encode(errors="replace").decode()
        if reason not in self._blocked and reason not in self._others and len(self._blocked) >= MAX_BLOCKED_REASONS:
            for unused in [known for known, count in self._blocked.items() if not count][:1]:
                del self._blocked[unused]
                self._metrics.blocked.remove(self._name, unused)
        is_full = reason not in self._blocked and len(self._blocked) >= MAX_BLOCKED_REASONS
        is_other = is_full or reason in self._others or reason == "Other"
        counts = self._others if is_other else self._blocked
        counts[reason] = counts.get(reason, 0) + step
        if is_other and not counts[reason]:
            del counts[reason]
        self._metrics.blocked.labels(self._name, "Other" if is_other else reason).inc(step)

    def write_loops(self, kind: str) -> Counter:
        return self._metrics.write_loops.labels(self._name, kind)
