"""The SQL of the e-mail queue. A lease is a `due_at` some seconds ahead.

An e-mail that is given up is stored as a dead letter, in the form of the event that caused it. The
audit then fails until a person replays or discards it.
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
from shop_notification.domain import Kind, QueuedEmail

ORDER_EVENTS: dict[Kind, Any] = {
    Kind.PAID: events_pb2.OrderPaid,
    Kind.REJECTED: events_pb2.OrderRejected,
    Kind.SHIPPED: events_pb2.OrderShipped,
    Kind.REFUNDED: events_pb2.OrderRefunded,
}


class EmailQueue:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def claim(self, limit: int, lease: timedelta) -> list[QueuedEmail]:
        rows = await self._database.write(
            "mail.claim",
            """WITH claimed AS (
                   UPDATE outgoing SET due_at = now() + $2
                   WHERE id = ANY(ARRAY(SELECT id FROM outgoing WHERE due_at <= now()
                                        ORDER BY due_at LIMIT $1 FOR UPDATE SKIP LOCKED))
                   RETURNING id::text, kind, content, created_at, traceparent)
               SELECT * FROM claimed ORDER BY created_at""",
            limit,
            lease,
        )
        return [QueuedEmail(id_, Kind(kind), *rest) for id_, kind, *rest in rows]

    async def settle(self, sent: list[str], retry_in: Mapping[str, timedelta]) -> None:
        """Remove the e-mails that were sent, and reschedule those to retry."""
        await self._database.write(
            "mail.settle",
            """WITH removed AS (DELETE FROM outgoing WHERE id = ANY($1::uuid[])),
               sent AS (UPDATE messages SET sent_at = now() WHERE id = ANY($1::uuid[]))
               UPDATE outgoing SET due_at = now() + wait
               FROM unnest($2::uuid[], $3::interval[]) AS retry (id, wait)
               WHERE outgoing.id = retry.id""",
            sent,
            list(retry_in),
            list(retry_in.values()),
        )

    async def dead_letter(self, queued: QueuedEmail, reason: str) -> None:
        if queued.kind is Kind.RESET:
            producer, about = "account", "a password reset"
            event = PasswordResetRequested.FromString(queued.content)
        else:
            order = Order.FromString(queued.content)
            producer, about = "order", f"order {order.id}"
            event = ORDER_EVENTS[queued.kind](order=order)
        name, body = event.DESCRIPTOR.full_name, event.SerializeToString()
        envelope = Envelope(UUID(queued.id), name, body, queued.traceparent, queued.created_at)
        async with self._database.transaction("mail.abandon") as connection:
            if await connection.fetch("DELETE FROM outgoing WHERE id = $1 RETURNING 1", queued.id):
                error = f"The e-mail about {about} was not sent. {reason}"
                await dead_letters.add(connection, producer, envelope, error)
