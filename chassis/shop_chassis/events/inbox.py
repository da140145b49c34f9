"""The inbox turns "delivered at least once" into "took effect exactly once".

An event's id is recorded in the same transaction as its effect, so a second delivery finds the
id and does nothing. An event whose handler keeps failing becomes a dead letter, and the others
carry on. An outage is not the event's fault, and never makes a dead letter.
"""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, TypeVar
from uuid import UUID

from asyncpg import Connection
from google.protobuf.message import Message
from opentelemetry.trace import SpanKind

from shop_chassis.database import Database
from shop_chassis.errors import Unavailable
from shop_chassis.events.stream import Envelope
from shop_chassis.telemetry import tracing
from shop_chassis.telemetry.logs import log

M = TypeVar("M", bound=Message)

TRIES = 3
PRUNE_BATCH = 10_000


@dataclass(frozen=True, slots=True)
class Event(Generic[M]):
    id: UUID
    message: M
    created_at: datetime
    traceparent: str  # store it with any work that is left for later


# Applies a batch of events of one type. Events may come late and in any order.
Handler = Callable[[Connection, list[Event[Any]]], Awaitable[None]]
Handlers = Mapping[type[Message], Handler]

_ADMIT = """
    WITH arrived AS (
        SELECT * FROM unnest($2::uuid[], $3::timestamptz[], $4::bool[]) AS a (id, at, replayed)),
    revived AS (
        DELETE FROM dead_letters WHERE event_id IN (SELECT id FROM arrived WHERE replayed)
        RETURNING event_id),
    new AS (
        INSERT INTO inbox (event_id, producer, created_at)
        SELECT id, $1, at FROM arrived
        WHERE NOT replayed AND at >= coalesce(
            (SELECT handled_until FROM inbox_horizons WHERE producer = $1), '-infinity')
        ORDER BY id
        ON CONFLICT DO NOTHING RETURNING event_id)
    SELECT event_id FROM revived UNION SELECT event_id FROM new"""


class Inbox:
    def __init__(self, producer: str, database: Database, handlers: Handlers) -> None:
        self._producer = producer
        self._database = database
        self._handlers = {kind.DESCRIPTOR.full_name: (kind, h) for kind, h in handlers.items()}

    async def receive(self, envelopes: list[Envelope]) -> None:
        """Returns once each event has taken effect, now or earlier, or is a dead letter."""
        wanted = [each for each in envelopes if each.type in self._handlers]
        if not wanted:
            return None
        for _ in range(TRIES if len(wanted) == 1 else 1):
            try:
                return await self._apply(wanted)
            except Unavailable:
                raise
            except Exception as error:
                failure = error
        if len(wanted) == 1:
            await self._bury(wanted[0], failure)
        else:
            await self.receive(wanted[: len(wanted) // 2])
            await self.receive(wanted[len(wanted) // 2 :])

    async def prune(self, horizon: datetime) -> bool:
        """Forget ids from before `horizon`. The horizon itself then keeps their copies out."""
        rows = await self._database.write(
            "inbox.prune",
            """WITH moved AS (
                   INSERT INTO inbox_horizons VALUES ($1, $2) ON CONFLICT (producer) DO UPDATE
                   SET handled_until = greatest(inbox_horizons.handled_until, $2))
               DELETE FROM inbox WHERE event_id = ANY(ARRAY(
                   SELECT event_id FROM inbox WHERE producer = $1 AND created_at < $2 LIMIT $3))
               RETURNING 1""",
            self._producer,
            horizon,
            PRUNE_BATCH,
        )
        return len(rows) == PRUNE_BATCH

    async def _apply(self, envelopes: list[Envelope]) -> None:
        parents = {i: each.traceparent for i, each in enumerate(envelopes) if each.traceparent}
        with tracing.resume_batch(f"consume {self._producer} events", parents, SpanKind.CONSUMER):
            parents = tracing.batch_parents()
            async with self._database.transaction("inbox.apply") as connection:
                columns = ((e.id, e.created_at, bool(e.replay_for)) for e in envelopes)
                rows = await connection.fetch(_ADMIT, self._producer, *zip(*columns, strict=True))
                unseen = {row["event_id"] for row in rows}
                events: dict[str, list[Event[Any]]] = {name: [] for name in self._handlers}
                for i, each in enumerate(envelopes):
                    if each.id in unseen:
                        unseen.remove(each.id)  # a batch may hold one event twice
                        message = self._handlers[each.type][0].FromString(each.body)
                        event = Event(each.id, message, each.created_at, parents.get(i, ""))
                        events[each.type].append(event)
                for name, batch in events.items():
                    if batch:
                        await self._handlers[name][1](connection, batch)

    async def _bury(self, envelope: Envelope, failure: Exception) -> None:
        cause = failure.__cause__ or failure
        error = f"{type(cause).__name__}: {cause}".splitlines()[0].replace("\0", "")
        async with self._database.transaction("inbox.bury") as connection:
            arrival = [envelope.id], [envelope.created_at], [bool(envelope.replay_for)]
            if not await connection.fetch(_ADMIT, self._producer, *arrival):
                return  # another replica has dealt with it meanwhile
            await connection.execute(
                "INSERT INTO dead_letters VALUES ($1, $2, $3, $4, $5, $6, $7)",
                envelope.id,
                self._producer,
                envelope.type,
                envelope.body,
                envelope.traceparent,
                envelope.created_at,
                error,
            )
        log.error("dead letter", event_id=str(envelope.id), type=envelope.type, error=error)
