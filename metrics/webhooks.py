"""The webhook server's collectors, with controller-runtime's names. The label `webhook` is the path."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from trimtab.metrics.collectors import QUEUE_BUCKETS

_PREFIX = "controller_runtime_webhook_"


class WebhookMetrics:
    def __init__(self, registry: CollectorRegistry) -> None:
        one = ("webhook",)
        self.requests = Counter(f"{_PREFIX}requests", "Reviews, by HTTP status.", (*one, "code"), registry=registry)
        self.in_flight = Gauge(f"{_PREFIX}requests_in_flight", "Reviews being answered.", one, registry=registry)
        self.latency = Histogram(
            f"{_PREFIX}latency_seconds", "Time a review takes.", one, registry=registry, buckets=QUEUE_BUCKETS
        )
