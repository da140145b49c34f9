"""Event handlers. They run in the inbox's transaction, so they only store. The postman sends."""

from functools import partial
from typing import Any

from asyncpg import Connection

from shop.account.v1.events_pb2 import PasswordResetRequested
from shop.order.v1 import events_pb2
from shop_chassis.events.inbox import Event, Handlers
from shop_notification import letters
from shop_notification.domain import Kind


async def tell_customers(kind: Kind, connection: Connection, events: list[Event[Any]]) -> None:
    rows = []
    for event in events:
        order = event.message.order
        subject, body = letters.summarise(kind, order)
        mail = order.SerializeToString(), event.traceparent
        rows.append((order.customer_id, order.id, subject, body, event.created_at, *mail))
    await connection.execute(
        """WITH new AS MATERIALIZED (
               SELECT uuidv7() AS id, * FROM unnest(
                   $2::uuid[], $3::uuid[], $4::text[], $5::text[], $6::timestamptz[],
                   $7::bytea[], $8::text[])
               AS given (customer_id, order_id, subject, body, created_at, content, traceparent)),
           shown AS (
               INSERT INTO messages (id, customer_id, order_id, kind, subject, body, created_at)
               SELECT id, customer_id, order_id, $1, subject, body, created_at FROM new)
           INSERT INTO outgoing SELECT id, $1, content, created_at, traceparent FROM new""",
        kind.value,
        *zip(*rows, strict=True),
    )


async def adopt(connection: Connection, events: list[Event[events_pb2.GuestAdopted]]) -> None:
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


FROM_ORDER: Handlers = {
    events_pb2.OrderPaid: partial(tell_customers, Kind.PAID),
    events_pb2.OrderRejected: partial(tell_customers, Kind.REJECTED),
    events_pb2.OrderShipped: partial(tell_customers, Kind.SHIPPED),
    events_pb2.OrderRefunded: partial(tell_customers, Kind.REFUNDED),
    events_pb2.GuestAdopted: adopt,
}
FROM_ACCOUNT: Handlers = {PasswordResetRequested: queue_resets}
