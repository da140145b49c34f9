"""OpenTelemetry traces that survive batches, queues and outboxes.

The decision to trace is made once, where a request enters. A few requests a second are traced,
so a surge costs nothing extra. For every other request the functions here do nothing.
OTEL_TRACES_SAMPLER replaces that rule, and the other standard OTEL_* settings apply as usual.

A batch serves many traces, so it carries the span of each traced item, by the item's position.
Work that the items share, such as one SQL statement, gets a span in each of their traces.
It hands none of them on, since the next service would take it for the trace of one item.
"""

import os
import sys
from collections import defaultdict
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeVar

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

# One span, or within a batch one for each trace that it serves.
_current: ContextVar[Sequence[Span]] = ContextVar("spans", default=())
_items: ContextVar[Mapping[int, Span] | None] = ContextVar("item_spans", default=None)
# Whether the work in hand is for several items, traced or not.
shared: ContextVar[bool] = ContextVar("shared", default=False)
_allowances: defaultdict[str, TokenBucket] = defaultdict(TokenBucket)
_own_sampler = not os.getenv("OTEL_TRACES_SAMPLER")
_tracer = trace.get_tracer("shop_chassis")
_w3c = TraceContextTextMapPropagator()
_UNTRACED = nullcontext()

T = TypeVar("T")
Scope = AbstractContextManager[Span | None]


def configure(service: str, instance: str) -> TracerProvider:
    for name in [name for name, value in os.environ.items() if name[:5] == "OTEL_" and not value]:
        del os.environ[name]  # the standard says that empty means unset, and Compose relies on it
    os.environ.setdefault("OTEL_BSP_SCHEDULE_DELAY", "1000")  # someone is waiting to see the trace
    os.environ.setdefault("OTEL_BSP_MAX_QUEUE_SIZE", "16384")  # a full batch, every item traced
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


def current() -> Sequence[Span]:
    return _current.get()


def ids() -> dict[str, str]:
    """For a log line: the current span, or the one in which the error being handled arose."""
    if (found := _first() or getattr(sys.exception(), "failed_span", None)) is None:
        return {}
    context = found.get_span_context()
    return {"trace_id": f"{context.trace_id:032x}", "span_id": f"{context.span_id:016x}"}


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


def begin(name: str, allowance: str, parent: str) -> Scope:
    """Open the span of a request from outside, if it is one of those to trace."""
    if parent:
        return resume(name, parent, SpanKind.SERVER)
    if _own_sampler and not _allowances[allowance].take(TRACES_PER_SECOND, BURST):
        return _UNTRACED
    return _active([_tracer.start_span(name, Context(), SpanKind.SERVER)])


def span(name: str, kind: SpanKind = SpanKind.INTERNAL) -> Scope:
    """Open a child of each current span."""
    if not (parents := _current.get()):
        return _UNTRACED
    return _active([_tracer.start_span(name, trace.set_span_in_context(p), kind) for p in parents])


def resume(name: str, parent: str, kind: SpanKind = SpanKind.CONSUMER) -> Scope:
    """Carry on a trace from a `traceparent` that was stored or sent."""
    if not parent:
        return _for_one([]) if _current.get() else _UNTRACED
    return _for_one([_tracer.start_span(name, _w3c.extract({"traceparent": parent}), kind)])


@contextmanager
def resume_batch(name: str, parents: Mapping[int, str], kind: SpanKind) -> Iterator[None]:
    """Open one span for each traced item of a batch."""
    spans = {
        position: _tracer.start_span(name, _w3c.extract({"traceparent": parent}), kind)
        for position, parent in parents.items()
    }
    token = _items.set(spans)
    try:
        with _active(list(spans.values())):
            yield
    finally:
        _items.reset(token)


def enter_batch(spans: Sequence[Span], items: Mapping[int, Span], *, is_shared: bool) -> None:
    """Be the task that sends a batch, given its callers' spans and those of its items."""
    _current.set(spans)
    _items.set(items)
    shared.set(is_shared)


@contextmanager
def for_items(positions: Sequence[int]) -> Iterator[None]:
    """Narrow a batch to some of its items, which are numbered from 0 again."""
    items = _items.get() or {}
    kept = {new: items[old] for new, old in enumerate(positions) if old in items}
    spans = [each for each in kept.values() if each.is_recording()]
    with _set(_items, kept), _set(_current, spans), _set(shared, len(positions) > 1):
        yield


async def for_item(position: int, work: Awaitable[T]) -> T:
    """Await work that a batch does for one item alone, and keep it out of the others' traces."""
    if not _current.get():
        return await work
    with for_items([position]):
        return await work


def batch_parents() -> dict[int, str]:
    """The `traceparent` of each traced item in the batch being sent or served."""
    return {position: traceparent(each) for position, each in (_items.get() or {}).items()}


def _first() -> Span | None:
    return next(iter(_current.get()), None)


def _own() -> Span | None:
    return None if shared.get() else _first()


@contextmanager
def _set(variable: ContextVar[T], value: T) -> Iterator[None]:
    token = variable.set(value)
    try:
        yield
    finally:
        variable.reset(token)


@contextmanager
def _for_one(opened: Sequence[Span]) -> Iterator[Span | None]:
    with _set(shared, False), _active(opened) as first:
        yield first


@contextmanager
def _active(opened: Sequence[Span]) -> Iterator[Span | None]:
    token = _current.set([each for each in opened if each.is_recording()])
    try:
        yield _first()
    except Exception as error:
        for each in opened:
            _mark(each, error)
        raise
    finally:
        _current.reset(token)
        for each in opened:
            each.end()


def _mark(failed: Span, error: Exception) -> None:
    if failed.is_recording():
        vars(error).setdefault("failed_span", failed)  # it is logged after the span has ended
    if isinstance(error, Refused):
        failed.set_attribute("refused", error.cause)
    else:
        failed.set_status(StatusCode.ERROR, str(error))
