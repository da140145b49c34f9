"""The SQL of the e-mail queue. A lease is a `due_at` some seconds ahead, as with orders."""

from collections.abc import Mapping
from datetime import timedelta

from shop_chassis.database import Database
from shop_notification.domain import Kind, Outgoing


class Queue:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def claim(self, most: int, lease: timedelta) -> list[Outgoing]:
        rows = await self._database.write(
            "mail.claim",
            """WITH claimed AS (
                   UPDATE outgoing SET due_at = now() + $2
                   WHERE id = ANY(ARRAY(SELECT id FROM outgoing WHERE due_at <= now()
                                        ORDER BY due_at LIMIT $1 FOR UPDATE SKIP LOCKED))
                   RETURNING id::text, kind, content, created_at, traceparent)
               SELECT * FROM claimed ORDER BY created_at""",
            most,
            lease,
        )
        return [Outgoing(id_, Kind(kind), *rest) for id_, kind, *rest in rows]

    async def settle(self, done: list[str], again: Mapping[str, timedelta]) -> None:
        """Remove those that are `done`, and make the others due `again` after a while."""
        await self._database.write(
            "mail.settle",
            """WITH removed AS (DELETE FROM outgoing WHERE id = ANY($1::uuid[])),
               sent AS (UPDATE messages SET sent_at = now() WHERE id = ANY($1::uuid[]))
               UPDATE outgoing SET due_at = now() + wait
               FROM unnest($2::uuid[], $3::interval[]) AS again (id, wait)
               WHERE outgoing.id = again.id""",
            done,
            list(again),
            list(again.values()),
        )
