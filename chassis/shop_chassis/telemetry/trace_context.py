"""Which spans are current. The first is OpenTelemetry's current span, which standard tracers see.

OpenTelemetry has room for one, but a batch serves many traces. The others are kept here, beside the
span of each traced item.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from random import getrandbits
from typing import NamedTuple

from opentelemetry import context, trace
from opentelemetry.trace import NonRecordingSpan, Span, SpanContext, StatusCode

from shop_chassis.errors import Refused


class _Batch(NamedTuple):
    other_spans: Sequence[Span]  # one for each trace that it serves, besides the current span's
    items: Mapping[int, Span]  # the span of each traced item, by its position
    shared: bool  # whether the current work is for several items, traced or not


class _Unsampled(NonRecordingSpan):
    """The current span of untraced work. With none, a standard tracer would start a new trace."""

    def get_span_context(self) -> SpanContext:
        """Made only when a tracer asks, so that one instance serves every request."""
        return SpanContext(getrandbits(128), getrandbits(64), is_remote=False)


_UNSAMPLED = _Unsampled(trace.INVALID_SPAN_CONTEXT)
_UNSAMPLED_CONTEXT = trace.set_span_in_context(_UNSAMPLED, context.Context())
_NO_BATCH = _Batch((), {}, shared=False)
_batch: ContextVar[_Batch] = ContextVar("batch", default=_NO_BATCH)


def current() -> Sequence[Span]:
    """The current span if it is sampled. In a batch, one for each trace that the batch serves."""
    first = trace.get_current_span()
    return (first, *_batch.get().other_spans) if _sampled(first) else ()


def item_spans() -> Mapping[int, Span]:
    return _batch.get().items


def is_shared() -> bool:
    return _batch.get().shared


def set_shared(shared: bool) -> None:
    """For a server, which learns how many items a batch has only once it has parsed it."""
    _batch.set(_batch.get()._replace(shared=shared))


class Untraced:
    """The scope of an untraced request. Most are, so this does less than `use_spans`."""

    def __enter__(self) -> None:
        self._tokens = context.attach(_UNSAMPLED_CONTEXT), _batch.set(_NO_BATCH)

    def __exit__(self, *_: object) -> None:
        context.detach(self._tokens[0])
        _batch.reset(self._tokens[1])


@contextmanager
def use_spans(
    spans: Sequence[Span],
    *,
    end: bool,
    items: Mapping[int, Span] | None = None,
    shared: bool | None = None,
) -> Iterator[Span | None]:
    """Like `trace.use_span`, for any number of spans. What is not given stays as it is."""
    sampled = [each for each in spans if _sampled(each)]
    token = context.attach(trace.set_span_in_context(sampled[0] if sampled else _UNSAMPLED))
    outer = _batch.get()
    items = outer.items if items is None else items
    batch_token = _batch.set(_Batch(sampled[1:], items, outer.shared if shared is None else shared))
    try:
        yield sampled[0] if sampled else None
    except Exception as error:
        for each in sampled if end else ():
            _mark(each, error)
        raise
    finally:
        _batch.reset(batch_token)
        context.detach(token)
        for each in spans if end else ():
            each.end()


def _sampled(span: Span) -> bool:
    return span is not _UNSAMPLED and span.get_span_context().trace_flags.sampled


def _mark(failed: Span, error: Exception) -> None:
    if not hasattr(error, "failed_span"):  # for the log, which is written after it has ended
        error.failed_span = failed  # type: ignore[attr-defined]
    if isinstance(error, Refused):
        failed.set_attribute("refused", error.cause)
    else:
        failed.set_status(StatusCode.ERROR, str(error))
