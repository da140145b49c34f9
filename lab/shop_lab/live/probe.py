"""Ask one address the same question again and again, and tell dead from frozen.

Nothing accepts a connection for a dead process. The kernel still does for a frozen one, which
then never answers. A question is never withdrawn, so a slow answer still counts when it comes.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable
from contextlib import suppress
from time import monotonic
from typing import Literal
from urllib.parse import urlsplit

from shop_chassis.tasks import spawn

State = Literal["ready", "unready", "frozen", "stopped", "unknown"]

CONNECT_LIMIT = 0.4  # a killed container's address does not refuse; it goes silent
FROZEN_AFTER = 1.3
GIVE_UP_AFTER = 10


class Probe:
    """`ask` says whether the thing is ready, or raises ConnectionError if it is not there."""

    def __init__(self, ask: Callable[[], Awaitable[bool]]) -> None:
        self._ask = ask
        self._state: State = "unknown"
        self._asking: asyncio.Task[None] | None = None
        self._asked_at = 0.0

    @property
    def state(self) -> State:
        waiting = self._asking and not self._asking.done()
        return "frozen" if waiting and monotonic() - self._asked_at > FROZEN_AFTER else self._state

    def start(self) -> asyncio.Task[None]:
        if self._asking is None or self._asking.done():
            self._asked_at, self._asking = monotonic(), spawn(self._run())
        return self._asking

    async def _run(self) -> None:
        try:
            async with asyncio.timeout(GIVE_UP_AFTER):
                self._state = "ready" if await self._ask() else "unready"
        except TimeoutError:
            self._state = "frozen"
        except (OSError, EOFError, asyncio.LimitOverrunError):
            self._state = "stopped"


async def connect(host: str, port: int) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
    try:
        async with asyncio.timeout(CONNECT_LIMIT):
            return await asyncio.open_connection(host, port)
    except TimeoutError:
        raise ConnectionError(f"nothing accepts at {host}:{port}") from None


class Line:
    """A kept connection to one host and port."""

    def __init__(self, url: str, default_port: int = 80) -> None:
        self.url = url
        parts = urlsplit(url)
        self._address = parts.hostname or "", parts.port or default_port
        self._streams: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None

    async def get(self, path: str) -> tuple[int, bytes]:
        if self._streams and not self._streams[1].is_closing():
            with suppress(OSError, EOFError):  # only a new connection shows whether it is dead
                return await self._exchange(path, *self._streams)
        self._streams = await connect(*self._address)
        return await self._exchange(path, *self._streams)

    async def _exchange(
        self, path: str, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
    ) -> tuple[int, bytes]:
        try:
            writer.write(f"GET {path} HTTP/1.1\r\nhost: {self._address[0]}\r\n\r\n".encode())
            head = await reader.readuntil(b"\r\n\r\n")
            length = re.search(rb"(?i)\ncontent-length: *(\d+)", head)
            if not (length and head[9:12].isdigit()):
                raise ConnectionError(f"something else answers at {self.url}")
            return int(head[9:12]), await reader.readexactly(int(length[1]))
        except BaseException:
            self.close()
            raise

    async def knock(self) -> None:
        """Raise ConnectionError unless something accepts a connection."""
        (await connect(*self._address))[1].close()

    def close(self) -> None:
        if self._streams:
            self._streams[1].close()
            self._streams = None
