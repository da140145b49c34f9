"""Dead letters: events that a consumer gave up on, kept in its schema to replay or discard.

Both decisions arrive on the producer's stream, addressed to the one consumer, so nobody else
writes to its tables.
"""

from uuid import UUID

from asyncpg import Connection

from shop_chassis.events.stream import Envelope
from shop_chassis.telemetry.logs import log

DISCARD = "discard"  # the type of an envelope that carries that decision, and no event


async def add(connection: Connection, producer: str, envelope: Envelope, error: str) -> None:
    await connection.execute(
        "INSERT INTO dead_letters VALUES ($1, $2, $3, $4, $5, $6, $7)",
        envelope.id,
        producer,
        envelope.type,
        envelope.body,
        envelope.traceparent,
        envelope.created_at,
        error.replace("\0", ""),
    )
    log.error("dead letter", event_id=str(envelope.id), type=envelope.type, error=error)


async def discard(connection: Connection, event_ids: list[UUID]) -> None:
    await connection.execute(
        """WITH removed AS (DELETE FROM dead_letters WHERE event_id = ANY($1) RETURNING *)
           INSERT INTO discarded_letters SELECT * FROM removed ON CONFLICT DO NOTHING""",
        event_ids,
    )
