"""OpenTelemetry traces that survive batches, queues and outboxes.

The decision to trace is made once, where a request enters. A few requests a second are traced,
so a surge costs nothing extra. For every other request the functions here do nothing.
OTEL_TRACES_SAMPLER replaces that rule, and the other standard OTEL_* settings apply as usual.

A batch serves many traces, so it carries the span of each traced item, by the item's position.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter
from opentelemetry.trace import Span, SpanKind, StatusCode
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from shop_chassis.bucket import TokenBucket
from shop_chassis.errors import Refused

TRACES_PER_SECOND, BURST = 2, 20  # for each allowance of each process

_current: ContextVar[Span | None] = ContextVar("span", default=None)
_items: ContextVar[Mapping[int, Span] | None] = ContextVar("item_spans", default=None)
_allowances: defaultdict[str, TokenBucket] = defaultdict(TokenBucket)
_own_sampler = not os.getenv("OTEL_TRACES_SAMPLER")
_tracer = trace.get_tracer("shop_chassis")
_w3c = TraceContextTextMapPropagator()
_UNTRACED = nullcontext()

Scope = AbstractContextManager[Span | None]


def configure(service: str, instance: str) -> TracerProvider:
    for name in [name for name, value in os.environ.items() if name[:5] == "OTEL_" and not value]:
        del os.environ[name]  # the standard says that empty means unset, and Compose relies on it
    os.environ.setdefault("OTEL_BSP_SCHEDULE_DELAY", "1000")  # someone is waiting to see the trace
    identity = {"service.name": service, "service.instance.id": instance}
    provider = TracerProvider(resource=Resource.create(identity), shutdown_on_exit=False)
    endpoint = os.getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") or os.getenv(
        "OTEL_EXPORTER_OTLP_ENDPOINT"
    )
    if endpoint and os.getenv("OTEL_TRACES_EXPORTER") != "none":
        provider.add_span_processor(BatchSpanProcessor(_exporter(endpoint)))
    trace.set_tracer_provider(provider)
    return provider


def _exporter(endpoint: str) -> SpanExporter:
    from opentelemetry.exporter.http.transport._urllib3 import Urllib3HTTPTransport
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter

    if endpoint.startswith("https:"):
        return OTLPSpanExporter()  # its own transport reads the OTEL_* certificate settings
    return OTLPSpanExporter(_transport=Urllib3HTTPTransport())  # 2.6 MB less than with requests


def current() -> Span | None:
    return _current.get()


def ids() -> dict[str, str]:
    """For a log line: the current span, or the one in which the error being handled arose."""
    if (found := _current.get() or getattr(sys.exception(), "failed_span", None)) is None:
        return {}
    context = found.get_span_context()
    return {"trace_id": f"{context.trace_id:032x}", "span_id": f"{context.span_id:016x}"}


def annotate(key: str, value: str) -> None:
    if span := _current.get():
        span.set_attribute(key, value)


def traceparent(span: Span | None = None) -> str:
    """The W3C header for `span` or the current one, to store or send. Empty when untraced."""
    if (span := span or _current.get()) is None:
        return ""
    carrier: dict[str, str] = {}
    _w3c.inject(carrier, trace.set_span_in_context(span))
    return carrier.get("traceparent", "")


def begin(name: str, allowance: str, parent: str) -> Scope:
    """Open the span of a request from outside, if it is one of those to trace."""
    if parent:
        return resume(name, parent, SpanKind.SERVER)
    if _own_sampler and not _allowances[allowance].take(TRACES_PER_SECOND, BURST):
        return _UNTRACED
    return _active(_tracer.start_span(name, Context(), SpanKind.SERVER))


def span(name: str, kind: SpanKind = SpanKind.INTERNAL) -> Scope:
    """Open a child of the current span."""
    if (parent := _current.get()) is None:
        return _UNTRACED
    return _active(_tracer.start_span(name, trace.set_span_in_context(parent), kind))


def resume(name: str, parent: str, kind: SpanKind = SpanKind.CONSUMER) -> Scope:
    """Carry on a trace from a `traceparent` that was stored or sent."""
    if not parent:
        return _UNTRACED
    return _active(_tracer.start_span(name, _w3c.extract({"traceparent": parent}), kind))


@contextmanager
def resume_batch(name: str, parents: Mapping[int, str], kind: SpanKind) -> Iterator[None]:
    """Open one span for each traced item of a batch. The first stands for the shared work."""
    spans = {
        position: _tracer.start_span(name, _w3c.extract({"traceparent": parent}), kind)
        for position, parent in parents.items()
    }
    items, shared = _items.set(spans), _current.set(next(iter(spans.values()), None))
    try:
        yield
    except Exception as error:
        for each in spans.values():
            _mark(each, error)
        raise
    finally:
        _items.reset(items)
        _current.reset(shared)
        for each in spans.values():
            each.end()


def enter_batch(spans: Mapping[int, Span]) -> None:
    """Be the task that sends a batch. The first traced item stands for the shared work."""
    _items.set(spans)
    _current.set(next(iter(spans.values()), None))


def batch_parents() -> dict[int, str]:
    """The `traceparent` of each traced item in the batch being sent or served."""
    return {position: traceparent(each) for position, each in (_items.get() or {}).items()}


@contextmanager
def _active(opened: Span) -> Iterator[Span | None]:
    recording = opened if opened.is_recording() else None
    token = _current.set(recording)
    try:
        yield recording
    except Exception as error:
        _mark(opened, error)
        raise
    finally:
        _current.reset(token)
        opened.end()


def _mark(failed: Span, error: Exception) -> None:
    if failed.is_recording():
        vars(error).setdefault("failed_span", failed)  # it is logged after the span has ended
    if isinstance(error, Refused):
        failed.set_attribute("refused", error.cause)
    else:
        failed.set_status(StatusCode.ERROR, str(error))
