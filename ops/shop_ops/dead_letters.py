"""List the events that a consumer gave up on, and have it replay or discard them.

Either only adds an entry to the stream, addressed to that consumer. The consumer deletes the letter
in the same commit as the effect, or as the record of its discarding. So an entry that is lost or
repeated does no harm.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from time import monotonic
from typing import Literal
from uuid import UUID

import asyncpg
from asyncpg import Connection
from redis.asyncio import Redis

from shop_chassis.events.dead_letters import DISCARD
from shop_chassis.events.stream import Envelope, stream_key
from shop_chassis.redis_client import redis_errors

COUNTED = 10_000  # in each schema, so that counting takes bounded time
UNREADABLE = (OSError, asyncpg.PostgresError, asyncpg.InterfaceError)

Action = Literal["replay", "discard"]
Outcome = Literal["applied", "discarded", "failed again", "waiting"]
Table = Literal["dead_letters", "discarded_letters"]


@dataclass(frozen=True, slots=True)
class DeadLetter:
    consumer: str
    id: str
    producer: str
    type: str
    error: str
    failed_at: datetime


@asynccontextmanager
async def connected(database_url: str, timeout: float = 3) -> AsyncIterator[Connection]:
    connection = await asyncpg.connect(database_url, timeout=timeout, command_timeout=timeout)
    try:
        yield connection
    finally:
        connection.terminate()  # close() would wait for a frozen server


async def consumers(connection: Connection, table: Table = "dead_letters") -> list[str]:
    """Each service that has the tables for events. Its schema is named after its role."""
    rows = await connection.fetch(
        """SELECT schemaname FROM pg_tables JOIN pg_roles ON rolname = schemaname
           WHERE tablename = $1 AND schemaname ~ '^[a-z0-9_-]+$' ORDER BY 1""",
        table,
    )
    return [name for (name,) in rows]


async def count(connection: Connection, among: list[str], table: Table = "dead_letters") -> int:
    counts = (f'(SELECT count(*) FROM (SELECT FROM "{c}".{table} LIMIT $1))' for c in among)
    return int(await connection.fetchval("SELECT " + " + ".join(counts), COUNTED)) if among else 0


async def find(
    connection: Connection,
    among: list[str],
    limit: int | None,
    event_id: UUID | None = None,
    table: Table = "dead_letters",
) -> list[DeadLetter]:
    """The newest events first."""
    if not among:
        return []
    wanted = "event_id = $2" if event_id else "$2::uuid IS NULL"
    each = (
        f"""(SELECT '{consumer}', event_id::text, producer, type, error, failed_at
             FROM "{consumer}".{table} WHERE {wanted}
             ORDER BY {table}.event_id DESC LIMIT $1)"""
        for consumer in among
    )
    sql = " UNION ALL ".join(each)
    rows = await connection.fetch(
        f"SELECT * FROM ({sql}) ORDER BY 2 DESC LIMIT $1", limit, event_id
    )
    return [DeadLetter(*row) for row in rows]


async def resolve(
    connection: Connection, redis: Redis, action: Action, letters: list[DeadLetter], wait: float = 5
) -> dict[DeadLetter, Outcome]:
    """Ask the consumers, and wait a while to learn what became of the letters."""
    for letter in letters:
        row = await connection.fetchrow(
            f"""SELECT event_id AS id, type, body, traceparent, created_at
                FROM "{letter.consumer}".dead_letters WHERE event_id = $1""",
            letter.id,
        )
        if row:
            envelope = Envelope(**row, replay_for=letter.consumer)
            if action == "discard":
                envelope = replace(envelope, type=DISCARD, body=b"")
            with redis_errors():
                await redis.xadd(stream_key(letter.producer), envelope.fields())
    give_up_at = monotonic() + wait
    while True:
        outcomes = await _outcomes(connection, letters)
        if "waiting" not in outcomes.values() or monotonic() > give_up_at:
            return outcomes
        await asyncio.sleep(0.1)


async def _outcomes(connection: Connection, letters: list[DeadLetter]) -> dict[DeadLetter, Outcome]:
    outcomes: dict[DeadLetter, Outcome] = dict.fromkeys(letters, "applied")
    discarding = await consumers(connection, "discarded_letters")
    for consumer in {letter.consumer for letter in letters}:
        theirs = {letter.id: letter for letter in letters if letter.consumer == consumer}
        for event_id, failed_at in await connection.fetch(
            f"""SELECT event_id::text, failed_at FROM "{consumer}".dead_letters
                WHERE event_id = ANY($1::uuid[])""",
            list(theirs),
        ):
            letter = theirs[event_id]
            outcomes[letter] = "waiting" if failed_at == letter.failed_at else "failed again"
        # Second, so that a letter which moves meanwhile is not missed in both tables.
        if consumer in discarding:
            for (event_id,) in await connection.fetch(
                f"""SELECT event_id::text FROM "{consumer}".discarded_letters
                    WHERE event_id = ANY($1::uuid[])""",
                list(theirs),
            ):
                outcomes[theirs[event_id]] = "discarded"
    return outcomes
