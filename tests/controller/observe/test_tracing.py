"""Spans, as a collector gets them from `trimtab run`."""

import asyncio
import signal

import pytest
from aiohttp import web
from opentelemetry import trace
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from tests.support.processes import Running, free_address
from tests.support.widgets import Widget, config_map, reconciler, widget
from trimtab.controller import Webhook
from trimtab.kubeapi.builtin.core_v1 import ConfigMap

CHAIN = """
from opentelemetry import trace
from tests.support.widgets import Widget, config_map
from trimtab.controller import Reconciler
from trimtab.kubeapi.builtin.core_v1 import ConfigMap

class First(Reconciler[Widget]):
    writes = (ConfigMap,)

    async def reconcile(self, widget, ctx):
        with trace.get_tracer("author").start_as_current_span("own"):
            await ctx.apply(config_map("child", value=widget.spec.source))
        ctx.log.info("Applied")

class Second(Reconciler[ConfigMap]):
    async def reconcile(self, child, ctx):
        raise KeyError(child.data["value"])
"""


def running(kube, tmp_path, address):
    (tmp_path / "chain.py").write_text(CHAIN)
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://{address}", "OTEL_BSP_SCHEDULE_DELAY": "50", "no_proxy": "127.0.0.1"}
    return Running(tmp_path / "chain.py", "--kubeconfig", kube.kubeconfig, "-n", kube.namespace, env=env)


async def test_a_chain_of_reconcilers_can_be_followed(kube, tmp_path):
    spans, address = {}, free_address()

    async def collect(request):
        for group in ExportTraceServiceRequest.FromString(await request.read()).resource_spans:
            for span in (span for scope in group.scope_spans for span in scope.spans):
                spans.setdefault(span.name, span)
        return web.Response()

    application = web.Application()
    application.router.add_post("/v1/traces", collect)
    await (runner := web.AppRunner(application)).setup()
    await web.TCPSite(runner, "127.0.0.1", int(address.rpartition(":")[2])).start()
    await kube.install_crds(Widget)
    try:
        async with running(kube, tmp_path, address) as operator:
            await kube.wait_until(operator.is_ready)
            await kube.client.create(widget("w", source="private content"))
            await kube.wait_until(lambda: {"reconcile first", "reconcile second"} <= spans.keys())
    finally:
        await runner.cleanup()

    first, own, write, second = (
        spans[name] for name in ("reconcile first", "own", "PATCH configmaps", "reconcile second")
    )
    assert (own.parent_span_id, write.parent_span_id) == (first.span_id, own.span_id)
    assert [link.span_id for link in second.links] == [write.span_id]
    said = {each.key: each.value for each in second.attributes}
    assert (said["k8s.object.name"].string_value, said["trimtab.outcome"].string_value) == ("child", "error")
    assert said["trimtab.woken_by"].array_value.values[0].string_value == f"ConfigMap {kube.namespace}/child added"
    assert operator.logged("Applied")[0]["trace_id"] == first.trace_id.hex()
    assert "private content" not in str(spans)


async def test_a_collector_that_never_answers_holds_up_neither_runs_nor_the_exit(kube, tmp_path):
    connections = []
    await kube.install_crds(Widget)
    async with await asyncio.start_server(lambda _, writer: connections.append(writer), "127.0.0.1", 0) as collector:
        async with running(kube, tmp_path, f"127.0.0.1:{collector.sockets[0].getsockname()[1]}") as operator:
            made = await kube.client.create(widget("w", source="one"))
            await kube.wait_until(lambda: connections)
            await kube.client.patch(made, {"spec": {"source": "two"}})
            await kube.wait_for(ConfigMap, "child", lambda child: child.data["value"] == "two")
            operator.process.send_signal(signal.SIGTERM)
            assert await operator.exited() == 0
        for connection in connections:
            connection.close()


@pytest.fixture
def exporter(monkeypatch):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)  # the real one can be set only once
    return exporter


async def test_an_applications_own_provider_gets_admissions(kube, exporter):
    class Welcoming(Webhook[ConfigMap]):
        async def validate(self, obj, request):
            return None

    await kube.start(Welcoming)
    await kube.client.create(config_map("one"))
    (span,) = [span for span in exporter.get_finished_spans() if span.attributes["k8s.object.name"] == "one"]
    assert (span.name, span.attributes["trimtab.outcome"]) == ("validate welcoming", "allowed")


async def test_the_server_is_told_the_span_of_each_request(fault_proxy, kube, exporter):
    told = []

    async def read_header(record):
        (exchange,) = (each for each in fault_proxy._exchanges if each.record is record)
        told.append(exchange.request.headers.get("traceparent", ""))

    async def reconcile(obj, ctx):
        obj.status.value = "seen"

    fault_proxy.intercept(read_header, verb="patch", resource="widgets")
    await kube.start(reconciler(reconcile), kubeconfig=fault_proxy.kubeconfig)
    await kube.client.create(widget("w"))
    await kube.settle()
    (span,) = [span for span in exporter.get_finished_spans() if span.name == "PATCH widgets/status"]
    assert [header.split("-")[1:3] for header in told] == [
        [f"{span.context.trace_id:032x}", f"{span.context.span_id:016x}"]
    ]
