"""Receive OTLP, and keep the recent traces in bounded memory.

Spans stay serialized until they are read. Orders' traces have a buffer of their own, so that a
flood of page views does not evict them.
"""

from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from sys import intern
from typing import Any

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.common.v1.common_pb2 import KeyValue
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status

ORDER_BUFFER_BYTES, OTHER_BUFFER_BYTES = 4_000_000, 1_000_000
SPANS_KEPT = 400  # of one trace
SPAN_BYTES = 8192
OVERHEAD = 120  # bytes that Python adds to each span, and three times to each trace
ORDER_ID, STATUS = "order.id", "http.response.status_code"
# This span also marks an order's trace. The one with the id may end too late to save it.
ACCEPTING = "postgres order.accept"


@dataclass(slots=True)
class Trace:
    id: str
    name: str = ""
    start: int = 2**64
    end: int = 0
    answered: bool = False  # the request's own span, which ends last, has arrived
    failed: bool = False
    order_id: str = ""
    of_an_order: bool = False
    size: int = 3 * OVERHEAD
    dropped: int = 0
    spans: list[tuple[tuple[str, str], bytes]] = field(default_factory=list)

    def add(self, origin: tuple[str, str], span: Span) -> None:
        wire = span.SerializeToString()
        if len(self.spans) >= SPANS_KEPT or len(wire) > SPAN_BYTES:
            self.dropped += 1
            return
        self.spans.append((origin, wire))
        self.size += len(wire) + OVERHEAD
        attributes = _attributes(span.attributes)
        if span.start_time_unix_nano < self.start:
            self.start, self.name = span.start_time_unix_nano, intern(span.name)
            self.answered = STATUS in attributes
        self.end = max(self.end, span.end_time_unix_nano)
        self.failed |= span.status.code == Status.STATUS_CODE_ERROR
        self.order_id = self.order_id or attributes.get(ORDER_ID, "")
        self.of_an_order |= bool(self.order_id) or span.name == ACCEPTING

    def summary(self) -> dict[str, Any]:
        return {
            "id": self.id,
            "name": self.name,
            "at": self.start / 1e9,
            "seconds": (self.end - self.start) / 1e9,
            "failed": self.failed,
            "order_id": self.order_id,
        }

    def with_spans(self) -> dict[str, Any]:
        spans = [self._describe(origin, Span.FromString(wire)) for origin, wire in self.spans]
        spans.sort(key=lambda span: span["start"])
        return {**self.summary(), "dropped": self.dropped, "spans": spans}

    def _describe(self, origin: tuple[str, str], span: Span) -> dict[str, Any]:
        failed = span.status.code == Status.STATUS_CODE_ERROR
        return {
            "id": span.span_id.hex(),
            "parent": span.parent_span_id.hex(),
            "service": origin[0],
            "instance": origin[1],
            "name": span.name,
            "kind": _KINDS.get(span.kind, "internal"),
            "start": (span.start_time_unix_nano - self.start) / 1e9,
            "seconds": (span.end_time_unix_nano - span.start_time_unix_nano) / 1e9,
            "error": (span.status.message or "failed") if failed else None,
            "attributes": _attributes(span.attributes),
        }


_KINDS = {
    Span.SPAN_KIND_SERVER: "server",
    Span.SPAN_KIND_CLIENT: "client",
    Span.SPAN_KIND_CONSUMER: "consumer",
}


class TraceBuffer:
    """Evicts the least recently extended traces to stay within its size."""

    def __init__(self, size: int) -> None:
        self.traces: OrderedDict[str, Trace] = OrderedDict()
        self._free_bytes = size

    def take(self, trace_id: str) -> Trace | None:
        if trace := self.traces.pop(trace_id, None):
            self._free_bytes += trace.size
        return trace

    def put(self, trace: Trace) -> None:
        self.traces[trace.id] = trace
        self._free_bytes -= trace.size
        while self._free_bytes < 0:
            self.take(next(iter(self.traces)))


class TraceStore:
    def __init__(self) -> None:
        self._orders = TraceBuffer(ORDER_BUFFER_BYTES)
        self._others = TraceBuffer(OTHER_BUFFER_BYTES)

    def receive(self, export: bytes) -> None:
        for resource in ExportTraceServiceRequest.FromString(export).resource_spans:
            about = _attributes(resource.resource.attributes)
            service = about.get("service.name", "unknown")[:64]
            origin = intern(service), intern(about.get("service.instance.id", service)[:64])
            for span in (span for scope in resource.scope_spans for span in scope.spans):
                key = span.trace_id[:16].hex()
                trace = self._orders.take(key) or self._others.take(key) or Trace(key)
                trace.add(origin, span)
                (self._orders if trace.of_an_order else self._others).put(trace)

    def get(self, trace_id: str) -> Trace | None:
        return self._orders.traces.get(trace_id) or self._others.traces.get(trace_id)

    def search(self, text: str, only: str, limit: int) -> list[Trace]:
        """The newest traces whose name, id or order id has `text`. `only`: orders or failed."""
        text = text.strip().lower()
        found = (
            trace
            for trace in self._newest_first()
            if (text or trace.answered)
            and text in f"{trace.name} {trace.id} {trace.order_id}".lower()
            and {"orders": trace.order_id, "failed": trace.failed}.get(only, True)
        )
        return list(islice(found, limit))

    def by_kind(self, each: int) -> dict[str, list[Trace]]:
        """The newest few traces of each kind of request."""
        kinds: dict[str, list[Trace]] = {}
        for trace in self._newest_first():
            if trace.answered and not trace.failed:
                kinds.setdefault(trace.name, []).append(trace)
        return {name: traces[:each] for name, traces in kinds.items()}

    def _newest_first(self) -> list[Trace]:
        traces = *self._orders.traces.values(), *self._others.traces.values()
        return sorted((trace for trace in traces if trace.spans), key=lambda each: -each.start)


def _attributes(pairs: Iterable[KeyValue]) -> dict[str, str]:
    return {
        pair.key: str(getattr(pair.value, kind))
        for pair in pairs
        if (kind := pair.value.WhichOneof("value"))
    }
