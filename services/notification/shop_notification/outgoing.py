"""The SQL of the e-mail queue. A lease is a `due_at` some seconds ahead, as with orders.

An e-mail that is given up goes back to being the event that it came from, as a dead letter. So it
fails the audit until a person replays or discards it.
"""

from collections.abc import Mapping
from datetime import timedelta
from typing import Any
from uuid import UUID

from shop.account.v1.events_pb2 import PasswordResetRequested
from shop.order.v1 import events_pb2
from shop.order.v1.order_pb2 import Order
from shop_chassis.database import Database
from shop_chassis.events import dead_letters
from shop_chassis.events.stream import Envelope
from shop_notification.domain import Kind, Outgoing

ORDER_EVENTS: dict[Kind, Any] = {
    Kind.PAID: events_pb2.OrderPaid,
    Kind.REJECTED: events_pb2.OrderRejected,
    Kind.SHIPPED: events_pb2.OrderShipped,
    Kind.REFUNDED: events_pb2.OrderRefunded,
}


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

    async def abandon(self, mail: Outgoing, reason: str) -> None:
        if mail.kind is Kind.RESET:
            producer, about = "account", "a password reset"
            event = PasswordResetRequested.FromString(mail.content)
        else:
            order = Order.FromString(mail.content)
            producer, about = "order", f"order {order.id}"
            event = ORDER_EVENTS[mail.kind](order=order)
        name, body = event.DESCRIPTOR.full_name, event.SerializeToString()
        envelope = Envelope(UUID(mail.id), name, body, mail.traceparent, mail.created_at)
        async with self._database.transaction("mail.abandon") as connection:
            if await connection.fetch("DELETE FROM outgoing WHERE id = $1 RETURNING 1", mail.id):
                error = f"The e-mail about {about} was not sent. {reason}"
                await dead_letters.add(connection, producer, envelope, error)
