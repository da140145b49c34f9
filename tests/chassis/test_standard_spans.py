"""Spans from a standard OpenTelemetry tracer nest with the chassis's, and are sampled with them."""

import asyncio
from dataclasses import replace

import pytest
from google.protobuf.wrappers_pb2 import StringValue
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import SpanKind
from starlette.responses import Response

from shop_chassis.admission import Admission
from shop_chassis.batching import Coalescer
from shop_chassis.events.inbox import Inbox
from shop_chassis.rpc_server import Method
from shop_chassis.telemetry import tracing
from tests.notification.doubles import envelope


def parent(trace, flags="01"):
    return f"00-{trace:032x}-{'1' * 16}-{flags}"


class Traces:
    def __init__(self):
        self.provider, self._exporter = TracerProvider(), InMemorySpanExporter()
        self.provider.add_span_processor(SimpleSpanProcessor(self._exporter))
        self.standard_span = self.provider.get_tracer("library").start_as_current_span

    def ancestry(self, name):
        """For each exported span of that name: its trace, and the names from the top down to it."""
        spans = {each.context.span_id: each for each in self._exporter.get_finished_spans()}

        def names(span):
            above = span.parent and spans.get(span.parent.span_id)
            return [*(names(above) if above else []), span.name]

        return [(s.context.trace_id, names(s)) for s in spans.values() if s.name == name]


@pytest.fixture
def traces(monkeypatch):
    traces = Traces()
    monkeypatch.setattr(tracing, "_tracer", traces.provider.get_tracer("chassis"))
    return traces


@pytest.fixture
def work(traces, dependency):
    """What each handler does: a call through the chassis, inside a standard span."""

    async def work():
        with traces.standard_span("standard"):
            await dependency().call("call", lambda _: asyncio.sleep(0), idempotent=True)

    return work


@pytest.fixture(params=["http", "rpc", "event"])
def serve(request, work, dependency, scratch_database, monkeypatch):
    """Serves one request that has the given `traceparent`. Returns the name of its span."""

    async def http(traceparent):
        async def app(*asgi):
            await work()
            await Response()(*asgi)

        monkeypatch.setattr(tracing, "BURST", 0)  # so it is traced only if it asks to be
        scope = {
            "type": "http",
            "method": "GET",
            "headers": [(b"traceparent", traceparent.encode())],
        }
        await Admission(app, "desk", dependency().control)(scope, None, lambda _: asyncio.sleep(0))
        return "(ordinary)"

    async def rpc(traceparent):
        async def handle(message):
            await work()
            return message

        method = Method("library", "Lend", StringValue, handle, None, dependency().control)
        assert await method.answer("desk", b"", {0: traceparent} if traceparent else {}) == b""
        return "Lend"

    async def event(traceparent):
        inbox = Inbox("library", await scratch_database(), {StringValue: lambda *_: work()})
        await inbox.receive([replace(envelope(StringValue()), traceparent=traceparent)])
        return "consume library events"

    serve = {"http": http, "rpc": rpc, "event": event}[request.param]
    return lambda traceparent: asyncio.create_task(serve(traceparent))  # as a server does


async def test_a_standard_span_lies_between_the_request_and_its_calls(traces, serve):
    request = await serve(parent(7))
    ((trace, names),) = traces.ancestry("call")
    assert (trace, names[0], names[-2:]) == (7, request, ["standard", "call"])


@pytest.mark.parametrize("traceparent", ["", parent(7, flags="00")])
async def test_an_untraced_request_exports_no_standard_span(traces, serve, traceparent):
    await serve(traceparent)
    assert traces.ancestry("standard") == traces.ancestry("call") == []


async def test_in_a_batch_it_joins_the_first_trace_and_the_others_keep_their_calls(traces, work):
    with tracing.resume_batch("batch", {1: parent(1), 2: parent(2)}, SpanKind.SERVER):
        await work()
    assert traces.ancestry("call") == [(1, ["batch", "standard", "call"]), (2, ["batch", "call"])]


async def test_for_one_item_it_joins_that_item_s_trace_alone(traces, work):
    with tracing.resume_batch("batch", {1: parent(1), 2: parent(2)}, SpanKind.SERVER):
        await tracing.for_item(0, work())
        await tracing.for_item(2, work())
    assert traces.ancestry("call") == [(2, ["batch", "standard", "call"])]


async def test_it_follows_a_call_into_a_coalesced_batch_and_out_to_the_next_service(traces, work):
    async def send(items):
        await work()
        return [tracing.batch_parents().get(0, "")]

    with tracing.resume("request", ""):
        assert await Coalescer("next", send)("untraced") == ""
    with tracing.resume("request", parent(7)), traces.standard_span("outer") as outer:
        sent = await Coalescer("next", send)("traced")
    assert sent.split("-")[2] == f"{outer.get_span_context().span_id:016x}"
    assert traces.ancestry("standard") == [(7, ["request", "outer", "standard"])]


async def test_outside_a_request_it_starts_a_trace(traces, work):
    await work()
    assert [names for _, names in traces.ancestry("call")] == [["standard", "call"]]
