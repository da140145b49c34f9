"""What the clients of one HTTP port may hold: time, memory and connections.

A slow client (slowloris) costs nothing to be, so refusing newcomers at a limit would hand the port
to the slowest. At each limit, the connection that has kept the server waiting longest goes instead.
A request is refused only when the port is full of real work, and a probe never is.
"""

from dataclasses import dataclass
from time import monotonic
from typing import Protocol

READ_WITHIN = 10  # seconds for a request to arrive whole
IDLE_FOR = 120  # seconds; longer than any caller keeps an idle connection
MOST_CONNECTIONS = 6_000
OTHER_FILES = 256  # for the listeners, and for the process's own calls
# Of the requests that have arrived in part.
MOST_PARTIAL, MOST_PARTIAL_BYTES = 512, 16 * 2**20


@dataclass(frozen=True)
class Refusal:
    status: int
    cause: str
    detail: str


MALFORMED = Refusal(400, "bad-request", "The request is not valid HTTP.")
TOO_SLOW = Refusal(408, "request-timeout", f"A request must arrive within {READ_WITHIN} seconds.")
HEAD_TOO_LARGE = Refusal(431, "headers-too-large", "The request's headers are too large.")
CROWDED = Refusal(503, "overloaded", "There are too many connections. Try again in a moment.")


class Droppable(Protocol):
    def drop(self, refusal: Refusal) -> None: ...


class ConnectionLimits:
    def __init__(self, open_files: int) -> None:
        self._most = min(MOST_CONNECTIONS, max(open_files - OTHER_FILES, open_files // 2))
        self._open: set[Droppable] = set()
        # Both have the oldest first.
        self._deadlines: dict[Droppable, float] = {}  # of those that wait for their client
        self._partial: dict[Droppable, int] = {}  # bytes received
        self._partial_bytes = 0

    @property
    def crowded(self) -> bool:
        """A quarter is kept from work, so that a newcomer can say whether it is a probe."""
        return len(self._open) - len(self._deadlines) >= self._most * 3 // 4

    def opened(self, connection: Droppable) -> None:
        self._open.add(connection)
        if len(self._open) > self._most:
            self._drop(next(iter(self._deadlines), connection), CROWDED)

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
        while len(self._partial) > MOST_PARTIAL or self._partial_bytes > MOST_PARTIAL_BYTES:
            self._drop(next(iter(self._partial)), CROWDED)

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
