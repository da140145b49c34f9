"""Work that the shop has taken on and not finished yet."""

import asyncio
from collections.abc import Iterator
from datetime import datetime
from time import monotonic
from typing import Any

from asyncpg import Connection

from shop.order.v1.events_pb2 import OrderPaid, OrderRefunded, OrderRejected, OrderShipped
from shop.pricing.v1.events_pb2 import PriceChanged

_KINDS: dict[Any, str] = {
    OrderPaid: "paid",
    OrderRejected: "rejected",
    OrderShipped: "shipped",
    OrderRefunded: "refunded",
    PriceChanged: "price",
}
_MESSAGES = {message.DESCRIPTOR.full_name: message for message in _KINDS}
# Producer, consumer, and the events whose effects the invariants count.
_SUBSCRIPTIONS: list[tuple[str, str, list[Any]]] = [
    ("order", "notification", [OrderPaid, OrderRejected, OrderShipped, OrderRefunded]),
    ("order", "review", [OrderPaid]),
    ("order", "catalog", [OrderPaid]),
    ("pricing", "catalog", [PriceChanged]),
]


async def outlast(connection: Connection, seconds: float) -> str | None:
    """Wait for the orders placed so far, their events and their e-mail, or say what is left."""
    give_up_at = monotonic() + seconds
    began = await connection.fetchval("SELECT now()")
    for work in orders, events, mail:
        before = await connection.fetchval("SELECT now()") if work is events else began
        while left := await work(connection, before):
            if monotonic() >= give_up_at:
                return left
            await asyncio.sleep(0.25)
    return None


async def orders(connection: Connection, placed_before: datetime) -> str | None:
    sql = """SELECT count(*) FROM "order".orders
             WHERE due_at < now() + '1 minute' AND placed_at < $1"""
    count = await connection.fetchval(sql, placed_before)
    return f"{count:,} orders are still being worked on" if count else None


async def events(connection: Connection, created_before: datetime) -> str | None:
    for consumer, rows in _undelivered():
        sql = f"SELECT count(*) {rows} AND created_at < $1"
        if count := await connection.fetchval(sql, created_before):
            return f"{count:,} events have not reached {consumer} yet"
    return None


async def mail(connection: Connection, placed_before: datetime) -> str | None:
    sql = """SELECT count(*) FROM notification.messages JOIN "order".orders o ON o.id = order_id
             WHERE sent_at IS NULL AND placed_at < $1"""
    count = await connection.fetchval(sql, placed_before)
    return f"{count:,} e-mails have not been sent yet" if count else None


async def list_events(connection: Connection) -> list[tuple[str, str, str]]:
    """The consumer, kind and subject (an order's id or a SKU) of each event on its way."""
    listed = []
    for consumer, rows in _undelivered():
        async for name, body in connection.cursor(f"SELECT type, body {rows}", prefetch=2000):
            event = _MESSAGES[name].FromString(body)
            subject = event.sku if isinstance(event, PriceChanged) else event.order.id
            listed.append((consumer, _KINDS[type(event)], subject))
    return listed


def _undelivered() -> Iterator[tuple[str, str]]:
    for producer, consumer, messages in _SUBSCRIPTIONS:
        names = ", ".join(f"'{message.DESCRIPTOR.full_name}'" for message in messages)
        yield (
            consumer,
            f"""FROM "{producer}".outbox WHERE type IN ({names})
                AND NOT EXISTS (SELECT FROM {consumer}.inbox WHERE event_id = outbox.id)
                AND NOT EXISTS (SELECT FROM {consumer}.inbox_horizons
                                WHERE producer = '{producer}' AND handled_until > created_at)""",
        )
