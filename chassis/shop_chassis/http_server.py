"""The HTTP port of a process: probes and metrics first, then the application if there is one."""

import asyncio
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import cast

import prometheus_client
import uvicorn
from starlette.types import ASGIApp, Receive, Scope, Send

from shop_chassis import open_files
from shop_chassis.http_connection import HttpConnection
from shop_chassis.http_limits import ConnectionLimits
from shop_chassis.telemetry import metrics

LISTENERS = 32
CANCEL_GRACE = 0.2  # seconds in which a request that shutdown has cancelled can send its 503


async def respond(
    send: Send, status: int, body: bytes, content_type: str, *headers: tuple[bytes, bytes]
) -> None:
    framing = (b"content-type", content_type.encode()), (b"content-length", b"%d" % len(body))
    await send({"type": "http.response.start", "status": status, "headers": [*framing, *headers]})
    await send({"type": "http.response.body", "body": body})


class Probes:
    """Answers from memory, ahead of shedding and faults, so a busy process still looks alive."""

    def __init__(self, is_live: Callable[[], bool], is_ready: Callable[[], bool]) -> None:
        self.checks = {"/live": is_live, "/ready": is_ready}
        self.app: ASGIApp | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope["path"]
        if check := self.checks.get(path):
            status, text = (200, b"ok\n") if check() else (503, b"no\n")
            await respond(send, status, text, "text/plain")
        elif path == "/metrics":
            body = prometheus_client.generate_latest()
            await respond(send, 200, body, "text/plain; version=0.0.4; charset=utf-8")
        elif path == "/metrics.json":
            await respond(send, 200, metrics.as_json(), "application/json")
        elif self.app:
            await self.app(scope, receive, send)
        else:
            await respond(send, 404, b"not found\n", "text/plain")


class HttpServer(uvicorn.Server):
    def __init__(self, app: ASGIApp, host: str, port: int, grace: int) -> None:
        self._limits = ConnectionLimits(open_files.raise_limit())
        config = uvicorn.Config(
            app,
            host=host,
            port=port,
            http=cast(type[asyncio.Protocol], partial(HttpConnection, self._limits)),
            interface="asgi3",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            proxy_headers=False,
            backlog=4096,
            timeout_graceful_shutdown=grace,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        # uvloop accepts one connection for each listener in each turn of the loop. With one
        # listener, a surge waits in the kernel's queue, where no deadline or shedding can see it.
        with self.config.bind_socket() as listener:
            await super().startup([listener.dup() for _ in range(LISTENERS)])

    async def on_tick(self, counter: int) -> bool:
        if counter % 10 == 0:  # once a second
            self._limits.drop_overdue()
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        await super().shutdown(sockets)
        if cancelled := self.server_state.tasks:  # uvicorn does not wait for them
            await asyncio.wait(cancelled, timeout=CANCEL_GRACE)

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # the service decides when to stop, since callers must be told first
