"""Whether to trace, and where spans go. With tracing off, nothing of OpenTelemetry is imported."""

import importlib.util
import os
import sys
from typing import TYPE_CHECKING

from trimtab.kubeapi.log import Log

if TYPE_CHECKING:
    from trimtab.controller.observe.spans import Tracer

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


def tracer_if_wanted() -> "Tracer | None":
    """On the application's own provider if it has set one, or else by OpenTelemetry's variables."""
    if os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return None
    has_provider = _has_provider()
    if not has_provider:
        if not any(map(os.environ.get, _ENDPOINTS)) or os.environ.get("OTEL_TRACES_EXPORTER") == "none":
            return None
        if not _is_installed("opentelemetry.sdk.trace", "opentelemetry.exporter.otlp.proto.http"):
            Log().warning("An OTLP endpoint is set, but no traces are sent: install trimtab[tracing]")
            return None
    from trimtab.controller.observe.spans import Tracer

    return Tracer(exports=not has_provider)


def _has_provider() -> bool:
    api = sys.modules.get("opentelemetry.trace")
    return api is not None and not isinstance(
        api.get_tracer_provider(), api.ProxyTracerProvider | api.NoOpTracerProvider
    )


def _is_installed(*modules: str) -> bool:
    try:
        return all(map(importlib.util.find_spec, modules))
    except ModuleNotFoundError:
        return False
