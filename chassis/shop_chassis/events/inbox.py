"""The inbox (idempotent consumer): an event that is delivered twice takes effect once.

An event's id is recorded in the same transaction as its effect, so a second delivery finds the
id and does nothing. A batch that fails or runs out of time is split. An event that keeps doing so
alone becomes a dead letter, and the others carry on. An outage is not the event's fault, and
never makes a dead letter.

Events that no handler wants are recorded too, so an audit can tell what has arrived without
knowing the consumer's code.
"""

import math
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from traceback import format_tb
from typing import Any, Generic, TypeVar
from uuid import UUID

from asyncpg import Connection
from google.protobuf.message import Message
from opentelemetry.trace import SpanKind

from shop_chassis.database import Database
from shop_chassis.errors import Unavailable
from shop_chassis.events import dead_letters
from shop_chassis.events.attempt import Attempt, explain
from shop_chassis.events.stream import Envelope
from shop_chassis.telemetry import metrics, tracing
from shop_chassis.telemetry.logs import log

M = TypeVar("M", bound=Message)

TRIES = 3
SPLIT_INTO = 8  # not 2, since each round with an event that hangs costs the whole time limit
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

_RECORD = """
    WITH arrived AS (
        SELECT * FROM unnest($2::uuid[], $3::timestamptz[], $4::bool[]) AS a (id, at, replayed)),
    replays AS (
        DELETE FROM dead_letters WHERE event_id IN (SELECT id FROM arrived WHERE replayed)
        RETURNING event_id),
    new AS (
        INSERT INTO inbox (event_id, producer, created_at)
        SELECT id, $1, at FROM arrived
        WHERE NOT replayed AND at >= coalesce(
            (SELECT handled_until FROM inbox_horizons WHERE producer = $1), '-infinity')
        ORDER BY id
        ON CONFLICT DO NOTHING RETURNING event_id)
    SELECT event_id FROM replays UNION SELECT event_id FROM new"""


class Inbox:
    def __init__(self, producer: str, database: Database, handlers: Handlers) -> None:
        self._producer = producer
        self._database = database
        self._handlers = {kind.DESCRIPTOR.full_name: (kind, h) for kind, h in handlers.items()}
        # The errors of each batch in progress. They are kept through an outage: otherwise two
        # replicas that wait for each other's locks would start from the whole batch each time.
        self._errors: dict[tuple[UUID, ...], list[str]] = {}

    async def receive(self, envelopes: list[Envelope]) -> None:
        """Returns once each event has taken effect, now or earlier, or is a dead letter."""
        if discarded := [each.id for each in envelopes if each.type == dead_letters.DISCARD]:
            async with self._database.transaction("inbox.discard") as connection:
                await dead_letters.discard(connection, discarded)
        # A replay that no handler wants must leave its dead letter in place.
        if events := [e for e in envelopes if e.type in self._handlers or not e.replay_for]:
            await self._apply_or_split(events, is_part=False)

    async def prune(self, low_watermark: datetime) -> bool:
        """Delete the ids below the low watermark, which from then on rejects their duplicates."""
        rows = await self._database.write(
            "inbox.prune",
            """WITH moved AS (
                   INSERT INTO inbox_horizons VALUES ($1, $2) ON CONFLICT (producer) DO UPDATE
                   SET handled_until = greatest(inbox_horizons.handled_until, $2))
               DELETE FROM inbox WHERE event_id = ANY(ARRAY(
                   SELECT event_id FROM inbox WHERE producer = $1 AND created_at < $2 LIMIT $3))
               RETURNING 1""",
            self._producer,
            low_watermark,
            PRUNE_BATCH,
        )
        return len(rows) == PRUNE_BATCH

    async def _apply_or_split(self, envelopes: list[Envelope], *, is_part: bool) -> None:
        batch = tuple(each.id for each in envelopes)
        errors = self._errors.get(batch, [])
        while len(errors) < (TRIES if len(batch) == 1 else 1):
            try:
                await self._apply(envelopes, is_retry=is_part or bool(errors))
                break
            except Unavailable:
                raise
            except Exception as error:
                errors = self._errors[batch] = [*errors, explain(error)]
                self._report(error, len(batch))
        else:
            await self._split_or_dead_letter(envelopes, errors[-1])
        self._errors.pop(batch, None)

    def _report(self, error: Exception, count: int) -> None:
        """Like `log.exception`, but without the whole message, in which Postgres quotes the row."""
        cause = error.__cause__ or error
        metrics.exceptions.labels(f"{self._producer} events", type(cause).__name__).inc()
        frames = "".join(format_tb(cause.__traceback__))
        log.warning("could not apply events", count=count, error=explain(error), traceback=frames)

    async def _split_or_dead_letter(self, envelopes: list[Envelope], error: str) -> None:
        if len(envelopes) > 1:
            size = math.ceil(len(envelopes) / SPLIT_INTO)
            for start in range(0, len(envelopes), size):
                await self._apply_or_split(envelopes[start : start + size], is_part=True)
            return
        async with self._database.transaction("inbox.bury") as connection:
            if await self._record(connection, envelopes):  # or another replica has dealt with it
                await dead_letters.add(connection, self._producer, envelopes[0], error)

    async def _apply(self, envelopes: list[Envelope], *, is_retry: bool) -> None:
        wanted = [each for each in envelopes if each.type in self._handlers]
        parents = {i: each.traceparent for i, each in enumerate(wanted) if each.traceparent}
        attempt = Attempt(self._database, is_retry=is_retry)
        with tracing.resume_batch(f"consume {self._producer} events", parents, SpanKind.CONSUMER):
            parents = tracing.batch_parents()
            async with attempt.transaction("inbox.apply") as connection:
                unseen = await self._record(connection, envelopes)
                # For each handler, its events by their positions in `wanted`.
                events: dict[str, dict[int, Event[Any]]] = {name: {} for name in self._handlers}
                for i, each in enumerate(wanted):
                    if each.id in unseen:
                        unseen.remove(each.id)  # a batch may hold one event twice
                        message = self._handlers[each.type][0].FromString(each.body)
                        event = Event(each.id, message, each.created_at, parents.get(i, ""))
                        events[each.type][i] = event
                async with attempt.handling():
                    for name, batch in events.items():
                        if batch:
                            with tracing.for_items(list(batch)):
                                await self._handlers[name][1](connection, list(batch.values()))

    async def _record(self, connection: Connection, envelopes: list[Envelope]) -> set[UUID]:
        """Record the events, and return the ids of those that have yet to take effect."""
        columns = ((e.id, e.created_at, bool(e.replay_for)) for e in envelopes)
        rows = await connection.fetch(_RECORD, self._producer, *zip(*columns, strict=True))
        return {row["event_id"] for row in rows}
