"""SQL. Each call is for one payment, and calls made together are coalesced into a statement."""

from shop_chassis.batching import Coalescer
from shop_chassis.database import Database
from shop_payment.domain import Payment, Status


class Store:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.status_of = Coalescer("postgres", self._read)
        self.record = Coalescer("postgres", self._write, batches=1)

    async def _read(self, order_ids: list[str]) -> list[Status | None]:
        sql = "SELECT order_id::text, status FROM payments WHERE order_id = ANY($1::uuid[])"
        known = dict(await self._database.read("payment.read", sql, order_ids))
        return [Status(known[each]) if each in known else None for each in order_ids]

    async def _write(self, payments: list[Payment]) -> list[Status]:
        # A refund is the only change, so an answer that arrives late cannot undo a newer one.
        await self._database.write(
            "payment.record",
            """INSERT INTO payments
               SELECT DISTINCT ON (id) * FROM unnest($1::uuid[], $2::bigint[], $3::text[])
                   AS answer (id, amount, status) ORDER BY id, status = 'refunded' DESC
               ON CONFLICT (order_id) DO UPDATE SET status = 'refunded', updated_at = now()
               WHERE excluded.status = 'refunded'""",
            [each.order_id for each in payments],
            [each.amount_minor for each in payments],
            [each.status.value for each in payments],
        )
        return [each.status for each in payments]
