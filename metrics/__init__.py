"""The Prometheus collectors, and the server for /metrics and the probes. None of it is public."""

__all__: list[str] = []
