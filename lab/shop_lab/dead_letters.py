"""List the events that a consumer gave up on, and offer them to it again.

A replay only adds the event to the stream, addressed to that consumer. The consumer deletes the
letter in the same commit as the effect, so a replay that is lost or repeated does no harm.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import datetime
from time import monotonic
from typing import Literal
from uuid import UUID

import asyncpg
from asyncpg import Connection
from redis.asyncio import Redis

from shop_chassis.events.stream import Envelope, stream_key
from shop_chassis.redis_client import redis_errors

COUNTED = 10_000  # in each schema, so that counting takes bounded time
UNREADABLE = (OSError, asyncpg.PostgresError, asyncpg.InterfaceError)

Outcome = Literal["applied", "failed again", "waiting"]


@dataclass(frozen=True, slots=True)
class Letter:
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
        connection.terminate()  # a polite goodbye would wait for a frozen server


async def consumers(connection: Connection) -> list[str]:
    """Each service that has ever started. Its schema is named after its role."""
    rows = await connection.fetch(
        """SELECT schemaname FROM pg_tables JOIN pg_roles ON rolname = schemaname
           WHERE tablename = 'dead_letters' AND schemaname ~ '^[a-z0-9_-]+$' ORDER BY 1"""
    )
    return [name for (name,) in rows]


async def count(connection: Connection, among: list[str]) -> int:
    counts = (f'(SELECT count(*) FROM (SELECT FROM "{c}".dead_letters LIMIT $1))' for c in among)
    return int(await connection.fetchval("SELECT " + " + ".join(counts), COUNTED)) if among else 0


async def find(
    connection: Connection, among: list[str], limit: int | None, event_id: UUID | None = None
) -> list[Letter]:
    """The newest events first."""
    if not among:
        return []
    wanted = "event_id = $2" if event_id else "$2::uuid IS NULL"
    each = (
        f"""(SELECT '{consumer}', event_id::text, producer, type, error, failed_at
             FROM "{consumer}".dead_letters WHERE {wanted}
             ORDER BY dead_letters.event_id DESC LIMIT $1)"""
        for consumer in among
    )
    sql = " UNION ALL ".join(each)
    rows = await connection.fetch(
        f"SELECT * FROM ({sql}) ORDER BY 2 DESC LIMIT $1", limit, event_id
    )
    return [Letter(*row) for row in rows]


async def replay(
    connection: Connection, redis: Redis, letters: list[Letter], wait: float = 5
) -> dict[Letter, Outcome]:
    """Send the letters, and wait a while to learn what became of them."""
    for letter in letters:
        row = await connection.fetchrow(
            f"""SELECT event_id AS id, type, body, traceparent, created_at
                FROM "{letter.consumer}".dead_letters WHERE event_id = $1""",
            letter.id,
        )
        if row:
            envelope = Envelope(**row, replay_for=letter.consumer)
            with redis_errors():
                await redis.xadd(stream_key(letter.producer), envelope.fields())
    give_up_at = monotonic() + wait
    while True:
        outcomes = await _outcomes(connection, letters)
        if "waiting" not in outcomes.values() or monotonic() > give_up_at:
            return outcomes
        await asyncio.sleep(0.1)


async def _outcomes(connection: Connection, letters: list[Letter]) -> dict[Letter, Outcome]:
    outcomes: dict[Letter, Outcome] = dict.fromkeys(letters, "applied")
    for consumer in {letter.consumer for letter in letters}:
        theirs = {letter.id: letter for letter in letters if letter.consumer == consumer}
        for event_id, failed_at in await connection.fetch(
            f"""SELECT event_id::text, failed_at FROM "{consumer}".dead_letters
                WHERE event_id = ANY($1::uuid[])""",
            list(theirs),
        ):
            letter = theirs[event_id]
            outcomes[letter] = "waiting" if failed_at == letter.failed_at else "failed again"
    return outcomes
