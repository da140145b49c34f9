"""Event handlers. They run in the inbox's transaction, so they only queue the e-mail."""

from functools import partial
from typing import Any

from asyncpg import Connection

from shop.account.v1.events_pb2 import PasswordResetRequested
from shop.order.v1 import events_pb2
from shop_chassis.events.inbox import Event, Handlers
from shop_notification import emails
from shop_notification.domain import Kind
from shop_notification.store import ORDER_EVENTS


async def notify_customers(kind: Kind, connection: Connection, events: list[Event[Any]]) -> None:
    """Add an inbox message and queue an e-mail for each event.

    A dead-lettered e-mail is replayed with its message's id as the event's id. That message exists
    already, so only the e-mail is queued.
    """
    rows = []
    for event in events:
        order = event.message.order
        subject, body = emails.summarise(kind, order)
        mail = order.SerializeToString(), event.traceparent
        rows.append((event.id, order.customer_id, order.id, subject, body, event.created_at, *mail))
    await connection.execute(
        """WITH new AS MATERIALIZED (
               SELECT coalesce((SELECT id FROM messages WHERE id = event_id), uuidv7()) AS id, *
               FROM unnest(
                   $2::uuid[], $3::uuid[], $4::uuid[], $5::text[], $6::text[], $7::timestamptz[],
                   $8::bytea[], $9::text[])
               AS given (event_id, customer_id, order_id, subject, body, created_at, content,
                         traceparent)),
           shown AS (
               INSERT INTO messages (id, customer_id, order_id, kind, subject, body, created_at)
               SELECT id, customer_id, order_id, $1, subject, body, created_at FROM new
               WHERE id <> event_id)
           INSERT INTO outgoing SELECT id, $1, content, created_at, traceparent FROM new""",
        kind.value,
        *zip(*rows, strict=True),
    )


async def record_adoptions(
    connection: Connection, events: list[Event[events_pb2.GuestAdopted]]
) -> None:
    await connection.executemany(
        "INSERT INTO adoptions VALUES ($1, $2) ON CONFLICT DO NOTHING",
        [(event.message.guest_id, event.message.customer_id) for event in events],
    )


async def queue_resets(connection: Connection, events: list[Event[PasswordResetRequested]]) -> None:
    await connection.executemany(
        "INSERT INTO outgoing VALUES ($1, $2, $3, $4, $5)",
        [
            (e.id, Kind.RESET.value, e.message.SerializeToString(), e.created_at, e.traceparent)
            for e in events
        ],
    )
    await connection.execute(
        """WITH pruned AS (DELETE FROM resets WHERE queued_at < now() - interval '1 day')
           INSERT INTO resets SELECT * FROM unnest($1::uuid[], $2::text[])
           ON CONFLICT DO NOTHING""",
        [event.id for event in events],
        [event.message.reset_id for event in events],
    )


FROM_ORDER: Handlers = {
    **{event: partial(notify_customers, kind) for kind, event in ORDER_EVENTS.items()},
    events_pb2.GuestAdopted: record_adoptions,
}
FROM_ACCOUNT: Handlers = {PasswordResetRequested: queue_resets}
