"""Where `trimtab run` listens by default. It imports nothing, so that `trimtab why` starts fast."""

DEFAULT_METRICS_ADDRESS = ":8080"
DEFAULT_HEALTH_PROBE_ADDRESS = ":8081"
DEFAULT_WHY_ADDRESS = "127.0.0.1:8082"
