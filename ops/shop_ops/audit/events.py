"""Where each event stands, for every type of event and every consumer.

Producers' `subscribers` say who is owed an event, and inboxes record all that arrive. So a new
type or a new service is audited with no change here. Only the checks of an event's effect need
to know what it is about.
"""

from collections.abc import Callable
from typing import Any

from asyncpg import Connection
from google.protobuf.message import DecodeError

from shop.account.v1.events_pb2 import PasswordResetRequested
from shop.order.v1 import events_pb2 as order
from shop.pricing.v1.events_pb2 import PriceChanged
from shop_ops import dead_letters, topology

# For invariants.sql: each event's kind, and its subject.
_SUBJECTS: dict[Any, tuple[str, Callable[[Any], str]]] = {
    order.OrderPaid: ("paid", lambda event: event.order.id),
    order.OrderRejected: ("rejected", lambda event: event.order.id),
    order.OrderShipped: ("shipped", lambda event: event.order.id),
    order.OrderRefunded: ("refunded", lambda event: event.order.id),
    order.GuestAdopted: ("adopted", lambda event: event.guest_id),
    PasswordResetRequested: ("reset", lambda event: event.reset_id),
    PriceChanged: ("price", lambda event: f"{event.sku} v{event.version}"),
}
_MESSAGES = {message.DESCRIPTOR.full_name: message for message in _SUBJECTS}


def about(type_name: str, body: bytes) -> tuple[str, str] | None:
    """An event's kind and subject, if it is one of the shop's own and can be read."""
    try:
        event = _MESSAGES[type_name].FromString(body)
    except (KeyError, DecodeError):
        return None
    kind, subject_of = _SUBJECTS[type(event)]
    return kind, subject_of(event).replace("\0", "")


async def _subscriptions(connection: Connection) -> list[tuple[str, str]]:
    """Each producer with each of its subscribers that has an inbox."""
    services = await dead_letters.consumers(connection)
    sql = " UNION ALL ".join(f"""SELECT '{s}', name FROM "{s}".subscribers""" for s in services)
    rows = await connection.fetch(sql) if services else []
    return [(producer, consumer) for producer, consumer in rows if consumer in services]


async def undelivered(connection: Connection) -> str:
    """A query for each event in an outbox, with each subscriber that has yet to receive it."""
    queries = [
        f"""SELECT '{consumer}', id, type, body, created_at FROM "{producer}".outbox
            WHERE NOT EXISTS (SELECT FROM "{consumer}".inbox WHERE event_id = outbox.id)
              AND NOT EXISTS (SELECT FROM "{consumer}".inbox_horizons
                              WHERE producer = '{producer}' AND handled_until > created_at)"""
        for producer, consumer in await _subscriptions(connection)
    ]
    columns = """SELECT '' AS consumer, NULL::uuid AS id, '' AS type, ''::bytea AS body,
                        now() AS created_at WHERE false"""
    return " UNION ALL ".join([columns, *queries])


async def create_tables(connection: Connection) -> None:
    """`undelivered`, `letters` and `unapplied`, until the end of the transaction."""
    await connection.execute(f"""
        CREATE TEMP TABLE undelivered ON COMMIT DROP AS {await undelivered(connection)};
        CREATE TEMP TABLE letters (
            consumer text, event_id uuid, type text, body bytea, error text, discarded boolean
        ) ON COMMIT DROP;
        CREATE TEMP TABLE unapplied (
            consumer text, discarded boolean, kind text, subject text
        ) ON COMMIT DROP""")
    # The schema of a service that was removed may remain, and nobody could discard its letters.
    present = {*topology.parts(), *(consumer for _, consumer in await _subscriptions(connection))}
    tables: dict[dead_letters.Table, bool] = {"dead_letters": False, "discarded_letters": True}
    for table, discarded in tables.items():
        for consumer in present.intersection(await dead_letters.consumers(connection, table)):
            await connection.execute(
                f"""INSERT INTO letters
                    SELECT '{consumer}', event_id, type, body, error, {discarded}
                    FROM "{consumer}".{table}"""
            )
    sql = """SELECT consumer, false, type, body FROM undelivered
             UNION ALL SELECT consumer, true, type, body FROM letters WHERE discarded"""
    unapplied = [
        (consumer, is_discarded, *known)
        async for consumer, is_discarded, type_name, body in connection.cursor(sql, prefetch=2000)
        if (known := about(type_name, body))
    ]
    await connection.copy_records_to_table("unapplied", records=unapplied)
    await connection.execute("ANALYZE undelivered, letters, unapplied")
