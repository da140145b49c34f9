"""One HTTP connection, which tells `http_limits.py` whenever it is waiting for its client.

By itself uvicorn waits for good: for a request's headers, for its body, and for an answer to be
read. It also takes any amount of headers, and queues any number of pipelined requests.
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
    CROWDED,
    HEAD_TOO_LARGE,
    IDLE_FOR,
    MALFORMED,
    READ_WITHIN,
    ConnectionLimits,
    Refusal,
)

PATIENCE = READ_WITHIN + 1  # so that an application can answer a late body in its own words
MOST_HEADERS, MOST_HEAD_BYTES = 100, 64 * 1024
PROBES = (b"/live", b"/ready", b"/metrics", b"/metrics.json")
# On an answer that comes before the whole request. It tells a proxy not to wait for the rest.
EARLY = [(b"x-dropped", b"unread-body")]

_refused = Counter("shop_connections_refused", "Connections ended with a refusal.", ("cause",))


class _StopParsing(Exception):
    """The parser has no other way to be stopped in the middle of what it was fed."""


class HttpConnection(HttpToolsProtocol):
    def __init__(self, limits: ConnectionLimits, **uvicorns: Any) -> None:
        super().__init__(**uvicorns)
        self._limits = limits
        self._in_request = self._in_head = self._stopped = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._limits.opened(self)
        self._limits.wait(self, PATIENCE)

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
            self.cycle.default_headers = EARLY
            self.shutdown()
        if self._stopped or not self._owes_answer_to_partial_request():
            return
        if not self._in_head:
            self.cycle.default_headers = EARLY
        head_bytes = self._limits.held_by(self) + len(data) if self._in_head else 0
        if head_bytes > MOST_HEAD_BYTES or len(self.headers) > MOST_HEADERS:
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
        self._limits.wait(self, PATIENCE)

    def on_headers_complete(self) -> None:
        if len(self.headers) > MOST_HEADERS:
            self.drop(HEAD_TOO_LARGE)
            raise _StopParsing
        if self._limits.crowded and self.url not in PROBES:
            self.drop(CROWDED)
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
        self._note_whose_turn()

    def on_response_complete(self) -> None:
        super().on_response_complete()
        self._limits.release(self)
        self._note_whose_turn()

    def pause_writing(self) -> None:
        super().pause_writing()
        self._note_whose_turn()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._note_whose_turn()

    def timeout_keep_alive_handler(self) -> None:
        """The limits close an idle connection."""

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

    def _note_whose_turn(self) -> None:
        if self._in_request:
            return  # its deadline stands
        if self.flow.write_paused:
            self._limits.wait(self, PATIENCE)
        elif self.cycle.response_complete:
            self._limits.wait(self, IDLE_FOR)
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
        *(["retry-after: 1"] if refusal is CROWDED else []),
    ]
    return "\r\n".join(head).encode() + b"\r\n\r\n" + body
