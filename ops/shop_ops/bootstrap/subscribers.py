"""Tell each producer who consumes its events, before either has ever started.

A producer keeps an event until all its subscribers have acknowledged it. Without this it would
know only those that have connected, and drop what a late one needs. Nobody is ever removed here:
that would drop events, so it takes a person.
"""

from collections.abc import Collection
from pathlib import Path

from asyncpg import Connection

from shop_chassis import events
from shop_chassis.migrations import apply_pending

EVENT_TABLES = Path(events.__file__).parent / "migrations"


async def declare(connection: Connection, subscriptions: Collection[tuple[str, str]]) -> None:
    """In an administrator's transaction. A subscription is a producer and a consumer."""
    # Consumers get their tables too, so that the audit can wait for one that has never started.
    for service in sorted({name for pair in subscriptions for name in pair}):
        await connection.execute(
            """SELECT set_config('role', $1, true),
                      set_config('search_path', quote_ident($1), true)""",
            service,
        )
        await apply_pending(connection, [EVENT_TABLES])
        await connection.execute(
            "INSERT INTO subscribers SELECT unnest($1::text[]) ON CONFLICT DO NOTHING",
            [consumer for producer, consumer in subscriptions if producer == service],
        )
    await connection.execute("RESET role; RESET search_path")
