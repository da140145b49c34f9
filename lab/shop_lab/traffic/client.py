"""An HTTP/1.1 client with keep-alive. It never retries.

It is written by hand because it shares the CPU with what it measures. A request to the benchmark's
bare route costs the server about 155 µs of CPU, this client 57 µs, and aiohttp 139 µs.
"""

import asyncio
import errno
import resource
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any, cast
from urllib.parse import urlsplit

import httptools
import orjson

from shop_ops.errors import ShopError

NO_ANSWER = 0  # the status of a request that timed out or lost its connection


class OutOfFiles(ShopError):
    def __str__(self) -> str:
        limit, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
        return (
            f"The load generator reached its own limit of {limit:,} open files, so this run says "
            "nothing about the shop. Raise `ulimit -Hn`, or send less."
        )


@dataclass(slots=True)
class Reply:
    status: int = NO_ANSWER
    body: bytes = b""
    degraded: bool = False  # a page or a product that was made without some service
    kind: str = ""  # of request; the sender sets this and the next, for its `Sample`
    wrong: bool = False

    @property
    def complete(self) -> bool:
        return self.status in (200, 201) and not self.degraded

    def json(self) -> Any:
        return orjson.loads(self.body)


class _Connection(asyncio.Protocol):
    transport: asyncio.Transport
    answer: asyncio.Future[Reply] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)
        self._parser = httptools.HttpResponseParser(self)

    def data_received(self, data: bytes) -> None:
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserError:  # no HTTP server, which counts as no answer
            self.transport.abort()

    def connection_lost(self, error: Exception | None) -> None:
        self._finish(Reply())

    def on_message_begin(self) -> None:
        self._reply = Reply()

    def on_header(self, name: bytes, _value: bytes) -> None:
        if name.lower() == b"x-degraded":
            self._reply.degraded = True

    def on_body(self, part: bytes) -> None:
        self._reply.body += part

    def on_message_complete(self) -> None:
        reply = self._reply
        reply.status = self._parser.get_status_code()
        reply.degraded |= reply.body[:1] == b"{" and b'"degraded":["' in reply.body
        if not self._parser.should_keep_alive():
            self.transport.close()
        self._finish(reply)

    def _finish(self, reply: Reply) -> None:
        if self.answer and not self.answer.done():
            self.answer.set_result(reply)


class Client:
    def __init__(self, base_url: str, timeout: float = 10, connect_timeout: float = 0) -> None:
        self.timeout = timeout
        self._connect_timeout = connect_timeout
        self._url = urlsplit(base_url)
        self._idle: list[_Connection] = []

    async def send(
        self,
        method: str,
        path: str,
        body: object = None,
        token: str = "",
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        head = f"{method} {path} HTTP/1.1\r\nhost: {self._url.netloc}\r\n"
        if token:
            head += f"authorization: Bearer {token}\r\n"
        if headers:
            head += "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        content = b"" if body is None else orjson.dumps(body)
        if method != "GET":
            head += f"content-type: application/json\r\ncontent-length: {len(content)}\r\n"
        try:
            connection = self._take_idle() or await self._connect()
        except OSError as error:
            if error.errno == errno.EMFILE:
                raise OutOfFiles from None
            return Reply()
        loop = asyncio.get_running_loop()
        connection.answer = answer = loop.create_future()
        connection.transport.write(f"{head}\r\n".encode() + content)
        timer = loop.call_later(self.timeout, connection.transport.abort)
        try:
            reply: Reply = await answer
        except asyncio.CancelledError:
            connection.transport.abort()
            raise
        finally:
            timer.cancel()
        self._idle.append(connection)
        return reply

    @property
    def has_idle_connection(self) -> bool:
        return any(not each.transport.is_closing() for each in self._idle)

    def close(self) -> None:
        while connection := self._take_idle():
            connection.transport.close()

    def _take_idle(self) -> _Connection | None:
        while self._idle:
            if not (connection := self._idle.pop()).transport.is_closing():
                return connection
        return None

    async def _connect(self) -> _Connection:
        host, port = self._url.hostname or "", self._url.port or 80
        async with asyncio.timeout(self._connect_timeout or self.timeout):
            return (await asyncio.get_running_loop().create_connection(_Connection, host, port))[1]


async def get_each(base_url: str, paths: Iterable[str], connections: int = 1) -> set[int]:
    """Request each path once, as to warm a cache. Returns the statuses seen."""
    remaining = iter(paths)

    async def get_remaining() -> set[int]:
        return {(await client.send("GET", path)).status for path in remaining}

    with closing(Client(base_url)) as client:
        return set().union(*await asyncio.gather(*(get_remaining() for _ in range(connections))))
