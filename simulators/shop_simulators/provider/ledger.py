"""The durable record of every charge. The first request with a key decides what that key means."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from shop_chassis.batching import Coalescer
from shop_chassis.database import Database

PAGE = 2000


@dataclass(frozen=True, slots=True)
class Entry:
    order_id: str
    amount_minor: int
    status: str


class Ledger:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._enter = Coalescer("postgres", self._enter_all, batches=1)

    async def enter(self, key: str | None, entry: Entry) -> Entry:
        """Returns `entry` itself if it is new, and otherwise what the key already stands for."""
        return await self._enter((key, entry))

    async def refund(self, key: str) -> Entry | None:
        rows = await self._database.write(
            "ledger.refund",
            """UPDATE charges SET status = 'refunded'
               WHERE idempotency_key = $1 AND status IN ('succeeded', 'refunded')
               RETURNING order_id, amount_minor, status""",
            key,
        )
        return Entry(*rows[0]) if rows else None

    async def pages(self) -> AsyncIterator[list[Entry]]:
        last = 0
        sql = """SELECT id, order_id, amount_minor, status FROM charges
                 WHERE id > $1 ORDER BY id LIMIT $2"""
        while rows := await self._database.read("ledger.read", sql, last, PAGE):
            last = rows[-1]["id"]
            yield [Entry(*row[1:]) for row in rows]

    async def _enter_all(self, requests: list[tuple[str | None, Entry]]) -> list[Entry]:
        first = {key: entry for key, entry in reversed(requests) if key}
        new = [(key, entry) for key, entry in requests if not key or first[key] is entry]
        # The update changes nothing. It makes the statement return the earlier row.
        rows = await self._database.write(
            "ledger.enter",
            """INSERT INTO charges (idempotency_key, order_id, amount_minor, status)
               SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[], $4::text[])
               ON CONFLICT (idempotency_key) DO UPDATE SET status = charges.status
               RETURNING old.idempotency_key, order_id, amount_minor, status""",
            *zip(*((key, e.order_id, e.amount_minor, e.status) for key, e in new), strict=True),
        )
        first |= {key: Entry(*entry) for key, *entry in rows if key}
        return [first[key] if key else entry for key, entry in requests]
