"""The transactional outbox: an event is stored in the same commit as the change it reports.

So there is never a change without its event, or an event without its change, wherever the
process dies. The relay publishes the rows afterwards.
"""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from asyncpg import Connection
from google.protobuf.message import Message

from shop_chassis.database import Database
from shop_chassis.telemetry import tracing


class Events:
    """The events of one transaction."""

    def __init__(self) -> None:
        self.rows: list[tuple[str, bytes, str]] = []

    def add(self, event: Message, traceparent: str | None = None) -> None:
        parent = tracing.traceparent() if traceparent is None else traceparent
        self.rows.append((event.DESCRIPTOR.full_name, event.SerializeToString(), parent))


class Outbox:
    def __init__(self, database: Database, wake_relay: Callable[[], None]) -> None:
        self._database = database
        self._wake_relay = wake_relay

    @asynccontextmanager
    async def transaction(self, name: str) -> AsyncIterator[tuple[Connection, Events]]:
        events = Events()
        async with self._database.transaction(name) as connection:
            yield connection, events
            if events.rows:
                await connection.execute(
                    """INSERT INTO outbox (type, body, traceparent)
                       SELECT * FROM unnest($1::text[], $2::bytea[], $3::text[])""",
                    *zip(*events.rows, strict=True),
                )
        self._wake_relay()
