"""OpenTelemetry spans for runs, admissions and their requests. They hold names, and never an object's content."""

import asyncio
import contextlib
import os
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from multidict import MultiMapping
from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace import Span, SpanContext, SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from trimtab.controller.observe.history import RunRecord
from trimtab.controller.parts import Part
from trimtab.informers.tracking import Cause
from trimtab.kubeapi.chain import Link, Request, Response, Send
from trimtab.kubeapi.codec import Json
from trimtab.kubeapi.resources import Key

_FLUSH_TIME = 2.0
_PROPAGATOR = TraceContextTextMapPropagator()


class Tracer(Link, Part):
    name = "tracing"

    def __init__(self, *, exports: bool) -> None:
        if exports:
            trace.set_tracer_provider(_provider_from_environment())  # globally, so that an author's spans use it too
        self._tracer = trace.get_tracer("trimtab")
        self._around_manager = trace.get_current_span()
        self._writing: dict[tuple[str, str, str], SpanContext] = {}

    def write_behind(self, cause: Cause) -> SpanContext | None:
        """Our own write reaches the cache before its request has ended, by the response or by the watch."""
        return self._writing.get(cause[1:])

    @contextlib.contextmanager
    def reconcile(self, record: RunRecord, waited: float, links: Sequence[SpanContext]) -> Iterator[None]:
        attributes = _object_attributes(record.kind, record.key) | {
            "k8s.object.uid": record.uid,
            "trimtab.controller": record.controller,
            "trimtab.run": record.id,
            "trimtab.woken_by": [str(cause) for cause in record.causes],
            "trimtab.queue_wait_seconds": waited,
        }
        linked = [trace.Link(link) for link in links]
        with self._span(f"reconcile {record.controller}", Context(), SpanKind.INTERNAL, attributes, linked) as span:
            record.trace_id = trace_id_of(span)
            yield
            span.set_attributes({"trimtab.outcome": record.outcome, "trimtab.finalizing": record.is_finalizing})
            if record.reason:
                span.set_attribute("trimtab.reason", record.reason)
            if record.outcome == "error":
                span.set_status(StatusCode.ERROR, record.reason)

    @contextlib.contextmanager
    def admission(self, step: str, webhook: str, operation: str, kind: str, key: Key) -> Iterator[tuple[str, Json]]:
        """It gives the trace's id, and a mapping to put the verdict in."""
        attributes = _object_attributes(kind, key) | {"trimtab.webhook": webhook, "trimtab.operation": operation}
        with self._span(f"{step} {webhook}", Context(), SpanKind.SERVER, attributes) as span:
            verdict: Json = {}
            yield trace_id_of(span), verdict
            has_failed = verdict.get("status", {}).get("code", 0) >= 500
            span.set_attribute(
                "trimtab.outcome", "allowed" if verdict.get("allowed") else "error" if has_failed else "denied"
            )
            if has_failed:
                span.set_status(StatusCode.ERROR, verdict["status"]["reason"])

    async def send(self, request: Request, onward: Send) -> Response:
        parent = trace.get_current_span()
        if parent is self._around_manager or not parent.get_span_context().is_valid:
            return await onward(request)  # a watch, the Lease or an Event
        # Not the query, which holds selectors and commands.
        attributes = {"http.request.method": request.method, "url.path": request.target.partition("?")[0]}
        write = request.write
        name = f"{request.method} {write.resource.plural}/{write.subresource}".rstrip("/") if write else request.method
        with self._span(name, None, SpanKind.CLIENT, attributes) as span:
            headers: dict[str, str] = {}
            _PROPAGATOR.inject(headers)
            request.headers += tuple(headers.items())
            target = (write.resource.kind, *write.key) if write else ("", "", "")
            context = self._writing[target] = span.get_span_context()
            try:
                return await onward(request)
            except Exception as error:
                span.set_attribute("error.type", type(error).__name__)
                span.set_status(StatusCode.ERROR)
                raise
            finally:
                if self._writing.get(target) is context:
                    del self._writing[target]

    def answered(self, request: Request, code: str, headers: MultiMapping[str]) -> None:
        if code.isdigit() and any(name == "traceparent" for name, _ in request.headers):
            trace.get_current_span().set_attribute("http.response.status_code", int(code))

    async def close(self) -> None:
        """In a thread that nothing waits for, since an exporter goes on trying a dead collector."""
        flush = getattr(trace.get_tracer_provider(), "force_flush", lambda: None)
        thread = threading.Thread(target=flush, name="trimtab-tracing", daemon=True)
        thread.start()
        await asyncio.to_thread(thread.join, _FLUSH_TIME)

    def _span(
        self, name: str, parent: Context | None, kind: SpanKind, attributes: Json, links: Sequence[trace.Link] = ()
    ) -> contextlib.AbstractContextManager[Span]:
        """An exception's text may quote an object, so none is recorded."""
        return self._tracer.start_as_current_span(
            name, parent, kind, attributes, links, record_exception=False, set_status_on_exception=False
        )


def trace_id_of(span: Span) -> str:
    return trace.format_trace_id(span.get_span_context().trace_id)


def _object_attributes(kind: str, key: Key) -> Json:
    return {"k8s.object.kind": kind, "k8s.namespace.name": key.namespace, "k8s.object.name": key.name}


def _provider_from_environment() -> Any:
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    is_named = os.environ.get("OTEL_SERVICE_NAME") or "service.name" in os.environ.get("OTEL_RESOURCE_ATTRIBUTES", "")
    resource = Resource.create({} if is_named else {"service.name": "trimtab"})
    provider = TracerProvider(resource=resource, shutdown_on_exit=False)
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    return provider
