"""Work that the shop has taken on and not finished yet."""

import asyncio
from datetime import datetime
from time import monotonic

from asyncpg import Connection, Record, UndefinedTableError

from shop_ops.audit.events import about, undelivered

_DUE_SOON = "due_at < now() + '1 minute'"
_ORDERS = f'FROM "order".orders WHERE {_DUE_SOON}'


async def wait_for_all(connection: Connection, seconds: float) -> str | None:
    """Wait for the orders placed so far, then all events, then e-mail, or say what is left."""
    give_up_at = monotonic() + seconds
    before = await connection.fetchval("SELECT now()")
    for work in orders, events, mail:
        if work is events:  # including those that the orders have just made
            before = await connection.fetchval("SELECT now()")
        while left := await work(connection, before):
            if monotonic() >= give_up_at:
                return left
            await asyncio.sleep(0.25)
    # Waiting would not help these, and yet they are not sent.
    count = await _unsent(connection, before)
    return (
        f"{count:,} e-mails were deferred by the mail server, to be tried later" if count else None
    )


async def orders(connection: Connection, placed_before: datetime) -> str | None:
    count = await connection.fetchval(
        f"SELECT count(*) {_ORDERS} AND placed_at < $1", placed_before
    )
    return f"{count:,} orders are still being worked on" if count else None


async def events(connection: Connection, created_before: datetime) -> str | None:
    sql = f"""SELECT consumer, count(*) FROM ({await undelivered(connection)})
              WHERE created_at < $1 GROUP BY consumer ORDER BY consumer"""
    rows = await connection.fetch(sql, created_before)
    return ", and ".join(f"{n:,} events have not reached {name} yet" for name, n in rows) or None


async def mail(connection: Connection, created_before: datetime) -> str | None:
    count = await _unsent(connection, created_before, _DUE_SOON)
    return f"{count:,} e-mails have not been sent yet" if count else None


async def oldest(connection: Connection, most: int) -> list[str]:
    """Name some of the orders, of the events and of the e-mails."""
    working = f"""
        SELECT format('order %s is %s, after %s attempts', id,
                      CASE status WHEN 'cancelled' THEN 'being refunded'
                                  WHEN 'rejected' THEN 'releasing what it held' ELSE status END,
                      attempt)
        {_ORDERS} ORDER BY placed_at LIMIT $1"""
    on_the_way = f"SELECT * FROM ({await undelivered(connection)}) ORDER BY created_at LIMIT $1"
    unsent = """
        SELECT format('the "%s" e-mail %s%s is not sent yet. Its next try is at %s',
                      o.kind, id, ' of order ' || order_id, date_trunc('second', due_at))
        FROM notification.outgoing o LEFT JOIN notification.messages USING (id)
        ORDER BY o.created_at LIMIT $1"""
    return [
        *(text for (text,) in await connection.fetch(working, most)),
        *map(_name_event, await connection.fetch(on_the_way, most)),
        *(text for (text,) in await _if_started(connection, unsent, most)),
    ]


async def _unsent(connection: Connection, created_before: datetime, only: str = "true") -> int:
    sql = f"SELECT count(*) FROM notification.outgoing WHERE created_at < $1 AND {only}"
    rows = await _if_started(connection, sql, created_before)
    return rows[0]["count"] if rows else 0


def _name_event(row: Record) -> str:
    known = about(row["type"], row["body"])
    subject = f" about {known[1]}" if known else ""
    return f"{row['type']} {row['id']}{subject} has not reached {row['consumer']}"


async def _if_started(connection: Connection, sql: str, *args: object) -> list[Record]:
    """A service that has never started has no tables, and no work. The checks report it."""
    try:
        return list(await connection.fetch(sql, *args))
    except UndefinedTableError:
        return []
