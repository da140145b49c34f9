"""Health probes that tell a dead process from a frozen one.

Nothing accepts a connection for a dead process. The kernel still does for a frozen one, which
then never answers. A probe outlives the poll that started it, so a slow answer still counts.
"""

import asyncio
from collections.abc import Awaitable, Callable
from time import monotonic
from typing import Literal
from urllib.parse import urlsplit

from shop_chassis.tasks import spawn
from shop_lab.traffic.client import NO_ANSWER, Client, Reply

State = Literal["ready", "unready", "frozen", "stopped", "unknown"]

CONNECT_TIMEOUT = 0.4  # a killed container's address drops a connection attempt without refusing
FROZEN_AFTER = 1.3
GIVE_UP_AFTER = 10


class Probe:
    """`check` returns whether its target is ready, or raises ConnectionError if it is dead."""

    def __init__(self, check: Callable[[], Awaitable[bool]]) -> None:
        self._check = check
        self._state: State = "unknown"
        self._task: asyncio.Task[None] | None = None
        self._started_at = 0.0

    @property
    def state(self) -> State:
        waiting = self._task and not self._task.done()
        late = monotonic() - self._started_at > FROZEN_AFTER
        return "frozen" if waiting and late else self._state

    def start(self) -> asyncio.Task[None]:
        if self._task is None or self._task.done():
            self._started_at, self._task = monotonic(), spawn(self._run())
        return self._task

    async def _run(self) -> None:
        try:
            async with asyncio.timeout(GIVE_UP_AFTER):
                self._state = "ready" if await self._check() else "unready"
        except TimeoutError:
            self._state = "frozen"
        except OSError:
            self._state = "stopped"


class ProbeClient(Client):
    def __init__(self, url: str) -> None:
        super().__init__(url, 2 * GIVE_UP_AFTER, CONNECT_TIMEOUT)  # the probe times out first

    async def get(self, path: str) -> Reply:
        reused = self.has_idle_connection
        reply = await self.send("GET", path)
        if reply.status == NO_ANSWER and reused:  # only a new connection shows that it is dead
            reply = await self.send("GET", path)
        if reply.status == NO_ANSWER:
            raise ConnectionError(f"no answer to GET {path}")
        return reply


async def require_listening(url: str, default_port: int) -> None:
    """Raise ConnectionError unless something accepts a connection."""
    parts = urlsplit(url)
    try:
        async with asyncio.timeout(CONNECT_TIMEOUT):
            _, writer = await asyncio.open_connection(parts.hostname, parts.port or default_port)
    except TimeoutError:
        raise ConnectionError(f"nothing accepts connections at {parts.hostname}") from None
    writer.close()
