"""Slowloris protection: limits on the time, memory and connections that HTTP clients may hold.

Slow connections are cheap to open, so refusing new ones at a limit would leave the port to them,
as uvicorn's `limit_concurrency` does. Here the connection that has kept the server waiting longest
is closed instead. A request is refused only when the port is full of real work, and a probe never.
"""

from dataclasses import dataclass
from time import monotonic
from typing import Protocol

READ_TIMEOUT = 10  # seconds for a request to arrive whole
IDLE_TIMEOUT = 120  # seconds; longer than any caller keeps an idle connection
MAX_CONNECTIONS = 6_000
RESERVED_FILES = 256  # for the listeners, and for the process's own calls
# Limits on the requests that have only partly arrived: their number, and their total size.
MAX_PARTIAL, MAX_PARTIAL_BYTES = 512, 16 * 2**20


@dataclass(frozen=True)
class Refusal:
    status: int
    cause: str
    detail: str


MALFORMED = Refusal(400, "bad-request", "The request is not valid HTTP.")
TOO_SLOW = Refusal(408, "request-timeout", f"A request must arrive within {READ_TIMEOUT} seconds.")
HEAD_TOO_LARGE = Refusal(431, "headers-too-large", "The request's headers are too large.")
OVERLOADED = Refusal(503, "overloaded", "There are too many connections. Try again in a moment.")


class Droppable(Protocol):
    def drop(self, refusal: Refusal) -> None: ...


class ConnectionLimits:
    def __init__(self, open_files: int) -> None:
        self._max_connections = min(
            MAX_CONNECTIONS, max(open_files - RESERVED_FILES, open_files // 2)
        )
        self._open: set[Droppable] = set()
        # Both have the oldest first.
        self._deadlines: dict[Droppable, float] = {}  # while waiting for the client
        self._partial: dict[Droppable, int] = {}  # bytes received
        self._partial_bytes = 0

    @property
    def overloaded(self) -> bool:
        """A quarter of the connections is reserved, so that a probe can always connect."""
        return len(self._open) - len(self._deadlines) >= self._max_connections * 3 // 4

    def opened(self, connection: Droppable) -> None:
        self._open.add(connection)
        if len(self._open) > self._max_connections:
            self._drop(next(iter(self._deadlines), connection), OVERLOADED)

    def closed(self, connection: Droppable) -> None:
        self._open.discard(connection)
        self.stop_waiting(connection)
        self.release(connection)

    def wait(self, connection: Droppable, seconds: float) -> None:
        self.stop_waiting(connection)
        if connection in self._open:
            self._deadlines[connection] = monotonic() + seconds

    def stop_waiting(self, connection: Droppable) -> None:
        self._deadlines.pop(connection, None)

    def hold(self, connection: Droppable, size: int) -> None:
        """Count more bytes of a request that is not yet whole."""
        self._partial[connection] = self._partial.get(connection, 0) + size
        self._partial_bytes += size
        while len(self._partial) > MAX_PARTIAL or self._partial_bytes > MAX_PARTIAL_BYTES:
            self._drop(next(iter(self._partial)), OVERLOADED)

    def held_by(self, connection: Droppable) -> int:
        return self._partial.get(connection, 0)

    def release(self, connection: Droppable) -> None:
        self._partial_bytes -= self._partial.pop(connection, 0)

    def drop_overdue(self) -> None:
        """One sweep for all costs less than a timer for each request."""
        now = monotonic()
        for connection in [each for each, deadline in self._deadlines.items() if deadline < now]:
            self._drop(connection, TOO_SLOW)

    def _drop(self, connection: Droppable, refusal: Refusal) -> None:
        self.closed(connection)
        connection.drop(refusal)
