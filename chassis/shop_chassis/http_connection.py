"""uvicorn's HTTP connection, with the timeouts and size limits of `http_limits.py` applied.

uvicorn has no setting for them. It waits without limit for a request's headers, for its body, and
for a response to be read. With httptools it also takes any amount of headers, and queues any
number of pipelined requests.
"""

import asyncio
from http import HTTPStatus
from typing import Any

import httptools
import orjson
from prometheus_client import Counter
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from shop_chassis.http_cork import Cork
from shop_chassis.http_limits import (
    HEAD_TOO_LARGE,
    IDLE_TIMEOUT,
    MALFORMED,
    OVERLOADED,
    READ_TIMEOUT,
    ConnectionLimits,
    Refusal,
)

CLIENT_TIMEOUT = READ_TIMEOUT + 1  # so that the application can send its own 408 first
MAX_HEADERS, MAX_HEAD_BYTES = 100, 64 * 1024
PROBES = (b"/live", b"/ready", b"/metrics", b"/metrics.json")
# For a response that is sent before the whole request has arrived: a proxy need not wait for it.
UNREAD_BODY = [(b"x-dropped", b"unread-body")]

_refused = Counter("shop_connections_refused", "Connections ended with a refusal.", ("cause",))


class _StopParsing(Exception):
    """The parser has no other way to be stopped in the middle of what it was fed."""


class HttpConnection(HttpToolsProtocol):
    def __init__(self, limits: ConnectionLimits, **options: Any) -> None:
        super().__init__(**options)
        self._limits = limits
        self._in_request = self._in_head = self._stopped = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._limits.opened(self)
        self._limits.wait(self, CLIENT_TIMEOUT)

    def connection_lost(self, exc: Exception | None) -> None:
        self._limits.closed(self)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._stopped:
            return
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserError:
            if not self._stopped:
                self.drop(MALFORMED)
        except httptools.HttpParserUpgrade:
            # No other protocol is on offer, so the request gets an ordinary answer. It is the last,
            # since the parser has skipped any body and would take it for the next request.
            self._stopped = True
            self.cycle.default_headers = UNREAD_BODY
            self.shutdown()
        if self._stopped or not self._owes_answer_to_partial_request():
            return
        if not self._in_head:
            self.cycle.default_headers = UNREAD_BODY
        head_bytes = self._limits.held_by(self) + len(data) if self._in_head else 0
        if head_bytes > MAX_HEAD_BYTES or len(self.headers) > MAX_HEADERS:
            self.drop(HEAD_TOO_LARGE)
        else:
            self._limits.hold(self, len(data))

    def on_message_begin(self) -> None:
        if self.flow.write_paused or (self.cycle and not self.cycle.response_complete):
            # The client asks again before it has read the last answer (pipelining). HTTP lets
            # that answer be the connection's last, and the client then asks on another.
            self._stopped = True
            self.shutdown()
            raise _StopParsing
        super().on_message_begin()
        self._in_request = self._in_head = True
        self._limits.wait(self, CLIENT_TIMEOUT)

    def on_headers_complete(self) -> None:
        if len(self.headers) > MAX_HEADERS:
            self.drop(HEAD_TOO_LARGE)
            raise _StopParsing
        if self._limits.overloaded and self.url not in PROBES:
            self.drop(OVERLOADED)
            raise _StopParsing
        super().on_headers_complete()
        self._in_head = False
        if self.scope["method"] != "HEAD":  # whose answer has no body to wait for
            self.cycle.transport = Cork(self.transport)  # type: ignore[assignment]

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._in_request = False
        self.cycle.default_headers = self.server_state.default_headers
        self._limits.release(self)
        self._update_timeout()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._limits.release(self)
        self._update_timeout()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._update_timeout()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._update_timeout()

    def timeout_keep_alive_handler(self) -> None:
        """Does nothing, since `ConnectionLimits` closes idle connections."""

    def drop(self, refusal: Refusal) -> None:
        """End the connection, and say why if the client still expects an answer."""
        self._stopped = True
        self._limits.release(self)
        if self._owes_answer_to_partial_request() and not self.transport.is_closing():
            _refused.labels(refusal.cause).inc()
            self.transport.write(_as_response(refusal))
            self.transport.close()
        else:
            self.transport.abort()  # `close` would wait for the client to read
        if self.cycle:
            self.cycle.disconnected = True

    def _owes_answer_to_partial_request(self) -> bool:
        return self._in_head or (self._in_request and not self.cycle.response_started)

    def _update_timeout(self) -> None:
        """A timeout runs only while the server waits for the client."""
        if self._in_request:
            return  # the timeout for reading the request still runs
        if self.flow.write_paused:
            self._limits.wait(self, CLIENT_TIMEOUT)
        elif self.cycle.response_complete:
            self._limits.wait(self, IDLE_TIMEOUT)
        else:
            self._limits.stop_waiting(self)


def _as_response(refusal: Refusal) -> bytes:
    status = HTTPStatus(refusal.status)
    problem = {
        "type": f"/problems/{refusal.cause}",
        "title": status.phrase,
        "status": refusal.status,
        "detail": refusal.detail,
    }
    body = orjson.dumps(problem)
    head = [
        f"HTTP/1.1 {status.value} {status.phrase}",
        "content-type: application/problem+json",
        f"content-length: {len(body)}",
        "connection: close",
        f"x-dropped: {refusal.cause}",  # tells a proxy to hang up on its own client too
        *(["retry-after: 1"] if refusal is OVERLOADED else []),
    ]
    return "\r\n".join(head).encode() + b"\r\n\r\n" + body
