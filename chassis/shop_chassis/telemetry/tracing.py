"""OpenTelemetry traces that survive batches, queues and outboxes.

The decision to trace is made once, where a request enters, for a few requests a second.
OTEL_TRACES_SAMPLER replaces that rule, and the other standard OTEL_* settings apply as usual.
Spans from a standard tracer nest with these in both directions, and are sampled with them.

A batch serves many traces. Work that its items share, such as one SQL statement, gets a span in
each of their traces from `span`, and in the first from a standard tracer. It passes none of them
on, since the next service would take it for the trace of one item.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Awaitable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TypeVar

from opentelemetry import context, trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Span, SpanKind
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from shop_chassis.bucket import TokenBucket
from shop_chassis.telemetry.trace_context import Untraced, current, is_shared, item_spans, use_spans

TRACES_PER_SECOND, BURST = 2, 20  # for each kind of request, in each process


_rate_limits: defaultdict[str, TokenBucket] = defaultdict(TokenBucket)
_own_sampler = not os.getenv("OTEL_TRACES_SAMPLER")
_tracer = trace.get_tracer("shop_chassis")
_w3c = TraceContextTextMapPropagator()
_NO_SPAN = nullcontext()

T = TypeVar("T")
Scope = AbstractContextManager[Span | None]


def configure(service: str, instance: str) -> TracerProvider:
    for name in [name for name, value in os.environ.items() if name[:5] == "OTEL_" and not value]:
        del os.environ[name]  # the standard says that empty means unset, and Compose relies on it
    os.environ.setdefault("OTEL_BSP_SCHEDULE_DELAY", "1000")  # someone is waiting to see the trace
    os.environ.setdefault("OTEL_BSP_MAX_QUEUE_SIZE", "16384")  # a full batch, every item traced
    identity = {"service.name": service, "service.instance.id": instance}
    provider = TracerProvider(resource=Resource.create(identity), shutdown_on_exit=False)
    endpoints = {"OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"}
    if endpoints & os.environ.keys() and os.getenv("OTEL_TRACES_EXPORTER") != "none":
        # Imported here, so that a process which exports nothing does not load an HTTP client.
        from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

        provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    return provider


def ids() -> dict[str, str]:
    """For a log line: the current span, or the one in which the error being handled arose."""
    if (found := _first() or getattr(sys.exception(), "failed_span", None)) is None:
        return {}
    ids = found.get_span_context()
    return {"trace_id": f"{ids.trace_id:032x}", "span_id": f"{ids.span_id:016x}"}


def annotate(key: str, value: str) -> None:
    if span := _own():
        span.set_attribute(key, value)


def traceparent(span: Span | None = None) -> str:
    """The W3C header for `span` or the current one, to store or send. Empty if there is none."""
    if (span := span or _own()) is None:
        return ""
    carrier: dict[str, str] = {}
    _w3c.inject(carrier, trace.set_span_in_context(span))
    return carrier.get("traceparent", "")


def begin(name: str, kind_of_request: str, parent: str) -> Scope:
    """Open the span of a request from outside, if it is one of those to trace."""
    rate_limit = _rate_limits[kind_of_request]
    if parent or (_own_sampler and not rate_limit.take(TRACES_PER_SECOND, BURST)):
        return resume(name, parent, SpanKind.SERVER)
    return use_spans([_tracer.start_span(name, context.Context(), SpanKind.SERVER)], end=True)


def span(name: str, kind: SpanKind = SpanKind.INTERNAL) -> Scope:
    """Open a child of each current span."""
    if not (parents := current()):
        return _NO_SPAN
    children = [_tracer.start_span(name, trace.set_span_in_context(p), kind) for p in parents]
    return use_spans(children, end=True)


def resume(name: str, parent: str, kind: SpanKind = SpanKind.CONSUMER) -> Scope:
    """Continue a trace from a `traceparent` that was stored or sent. Empty means not traced."""
    if not parent:
        return Untraced()
    return use_spans([_child_of(parent, name, kind)], end=True, shared=False)


def resume_batch(name: str, parents: Mapping[int, str], kind: SpanKind) -> Scope:
    """Open one span for each traced item of a batch."""
    if not parents:
        return Untraced()
    items = {position: _child_of(parent, name, kind) for position, parent in parents.items()}
    return use_spans(list(items.values()), end=True, items=items)


def for_items(positions: Sequence[int]) -> Scope:
    """Narrow a batch to some of its items, which are numbered from 0 again."""
    items = item_spans()
    kept = {new: items[old] for new, old in enumerate(positions) if old in items}
    return use_spans(list(kept.values()), end=False, items=kept, shared=len(positions) > 1)


async def for_item(position: int, work: Awaitable[T]) -> T:
    """Await work that a batch does for one item alone, and keep it out of the others' traces."""
    if not current():
        return await work
    with for_items([position]):
        return await work


def batch_parents() -> dict[int, str]:
    """The `traceparent` of each traced item in the batch being sent or served."""
    return {position: traceparent(each) for position, each in item_spans().items()}


def _first() -> Span | None:
    return next(iter(current()), None)


def _own() -> Span | None:
    return None if is_shared() else _first()


def _child_of(parent: str, name: str, kind: SpanKind) -> Span:
    return _tracer.start_span(name, _w3c.extract({"traceparent": parent}), kind)
