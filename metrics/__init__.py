"""The Prometheus collectors, and the server for /metrics and the probes. Not a public API."""
