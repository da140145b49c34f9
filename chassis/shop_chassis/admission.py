"""Load shedding (admission control) for an HTTP application, as ASGI middleware.

Past its capacity a server should do some requests well and refuse the rest at once, rather than
do all of them too late. Each lane (priority class) has its own slots, so ordinary requests are shed
long before critical ones. A request gets its slot and its deadline only once its body has arrived.
Its span, its metrics and any injected fault start here too. Probes never reach this code.
"""

import asyncio
from collections.abc import Awaitable, Callable
from enum import StrEnum
from time import monotonic

from opentelemetry.trace import SpanKind
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from shop_chassis import deadline, request_body
from shop_chassis.calls.bulkhead import Bulkhead
from shop_chassis.concurrency_limit import AdaptiveConcurrencyLimit
from shop_chassis.control import Control
from shop_chassis.errors import Unavailable
from shop_chassis.faults import Fault
from shop_chassis.http_server import respond
from shop_chassis.telemetry import metrics, tracing

# Why a request is refused.
OVERLOADED, LATE_BODY, DRAINED = "overloaded", "the body came too slowly", "cut off by a drain"
CLIENT_LEFT = 499  # the status in the metrics, as in nginx's logs


class Lane(StrEnum):
    ORDINARY = "ordinary"
    CRITICAL = "critical"
    STREAM = "stream"  # stays open, so it has no deadline


# Answers a request that is refused, in the application's own format.
Refuse = Callable[[Scope, Receive, Send, Unavailable], Awaitable[None]]


async def _refuse_in_plain_text(
    _scope: Scope, _receive: Receive, send: Send, error: Unavailable
) -> None:
    if error.reason == LATE_BODY:
        await respond(send, 408, f"{LATE_BODY}\n".encode(), "text/plain")
    else:
        body = f"{error.dependency} is unavailable\n".encode()
        await respond(send, 503, body, "text/plain", (b"retry-after", b"1"))


class Admission:
    def __init__(
        self,
        app: ASGIApp,
        service: str,
        control: Control,
        *,
        caller: str = "client",
        lane_of: Callable[[Scope], Lane] = lambda _: Lane.ORDINARY,
        refuse: Refuse = _refuse_in_plain_text,
        starts_traces: bool = True,
        max_body_bytes: int = 64 * 1024,
    ) -> None:
        self._app = app
        self._service = service
        self._control = control
        self._caller = caller
        self._lane_of = lane_of
        self._refuse = refuse
        self._starts_traces = starts_traces
        self._max_body_bytes = max_body_bytes
        self._adaptive_limit = AdaptiveConcurrencyLimit()
        self._slots = {lane: Bulkhead() for lane in Lane}
        for lane, slots in self._slots.items():
            metrics.requests_in_flight.labels(service, lane).set_function(slots.in_use)
        self._seconds = {lane: metrics.request_seconds.labels(service, lane) for lane in Lane}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        lane, started, status = self._lane_of(scope), monotonic(), 0
        headers = dict(scope["headers"])

        def send_and_record(message: Message) -> Awaitable[None]:
            nonlocal status
            status = message.get("status", status)
            return send(message)

        with self._trace(scope, headers, lane) as span:
            try:
                receive = await self._read_body(headers, receive)
                await self._admit(lane, scope, receive, send_and_record)
            except Unavailable as error:
                await self._refuse(scope, receive, send_and_record, error)
            except ClientDisconnect:
                status = CLIENT_LEFT
            except asyncio.CancelledError:
                # The server cancels what outlasts a drain, and would answer it with 500.
                if status:
                    raise
                await self._refuse(
                    scope, receive, send_and_record, Unavailable(self._service, DRAINED)
                )
            finally:
                status = status or 500
                # The route's pattern, never the path: a label must not grow with the input.
                matched = getattr(scope.get("route"), "path", None)
                route = f"{scope['method']} {matched}" if matched else f"({lane})"
                self._seconds[lane].observe(took := monotonic() - started)
                if took > metrics.SLOW and lane is not Lane.STREAM:
                    metrics.slow_requests.labels(self._service, route, status).inc()
                metrics.requests.labels(self._service, self._caller, route, status).inc()
                if span:
                    span.update_name(route)
                    span.set_attribute("http.response.status_code", status)

    async def _read_body(self, headers: dict[bytes, bytes], receive: Receive) -> Receive:
        try:
            return await request_body.buffered(headers, receive, self._max_body_bytes)
        except TimeoutError:
            raise Unavailable(self._service, LATE_BODY) from None

    def _trace(self, scope: Scope, headers: dict[bytes, bytes], lane: Lane) -> tracing.Scope:
        parent = headers.get(b"traceparent", b"").decode("latin-1")
        if not self._starts_traces:
            return tracing.resume(scope["method"], parent, SpanKind.SERVER)
        # Clicks in a browser are sampled separately, so they are traced during a load test.
        click = headers.get(b"sec-fetch-mode") == b"navigate"
        return tracing.begin(scope["method"], "clicks" if click else lane, parent)

    async def _admit(self, lane: Lane, scope: Scope, receive: Receive, send: Send) -> None:
        rules, slots = self._control.policy.serving, self._slots[lane]
        if lane is not Lane.STREAM:
            reading = scope["method"] in ("GET", "HEAD")
            timeout = rules.read_timeout if reading else rules.write_timeout
            deadline.expires_at.set(monotonic() + timeout)
        if not (slots.enter(self._limit(lane)) or await slots.queue(rules.slot_wait)):
            metrics.shed.labels(self._service, lane).inc()
            raise Unavailable(self._service, OVERLOADED)
        try:
            # Yield, so that every request which has arrived takes a slot. Otherwise handlers that
            # never await would run one at a time, and their backlog would never be counted.
            yielded_at = monotonic()
            await asyncio.sleep(0)
            if lane is Lane.ORDINARY:
                lagging = monotonic() - yielded_at > rules.max_lag
                self._adaptive_limit.observe(
                    lagging=lagging, in_flight=slots.taken, slots=rules.request_slots
                )
            if fault := self._control.faults.on_request(self._caller):
                await self._serve_with_fault(fault, scope, receive, send)
            else:
                await self._app(scope, receive, send)
        finally:
            slots.leave(self._limit(lane))

    def _limit(self, lane: Lane) -> float:
        rules = self._control.policy.serving
        if lane is Lane.ORDINARY:
            return self._adaptive_limit.limit(rules.request_slots)
        return rules.critical_slots

    async def _serve_with_fault(
        self, fault: Fault, scope: Scope, receive: Receive, send: Send
    ) -> None:
        await fault.apply()
        deadline.detach()  # the delay stands for slow work, which carries on to its end
        await self._app(scope, receive, _discard if fault.drop_reply else send)
        if fault.drop_reply:
            raise Unavailable(self._service, "injected fault")


async def _discard(_message: Message) -> None:
    pass
